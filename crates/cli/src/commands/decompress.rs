//! `zfarray decompress`.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use crate::gpu::GpuOption;
use crate::packed::{Limit, Packed, Unpacker};
use crate::plain::{PlainFormat, write_plain};
use crate::region::Selection;
use crate::{progress, streams};

/// Restore a compressed file, or a region of it, to an .npy or raw file
#[derive(clap::Args)]
pub struct Decompress {
    /// A compressed file, whatever its name; - for standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// An .npy file, or raw values under any other name; - for standard output
    #[arg(value_name = "OUT")]
    output: PathBuf,
    /// Only this part, written as in NumPy, such as 5,10:20,-8:
    #[arg(long, allow_hyphen_values = true)]
    region: Option<String>,
    /// The format of OUT [default: by its extension; raw for -]
    #[arg(long)]
    format: Option<PlainFormat>,
    #[command(flatten)]
    limit: Limit,
    #[command(flatten)]
    gpu: GpuOption,
    /// Show no progress
    #[arg(short, long)]
    quiet: bool,
}

impl Decompress {
    pub fn run(self) -> Result<()> {
        progress::set_quiet(self.quiet);
        streams::check_distinct(&self.input, &self.output)?;
        let format = match (self.format, &*streams::extension(&self.output)) {
            (Some(format), _) => format,
            (None, "npy") => PlainFormat::Npy,
            (None, "zfa" | "zfp" | "npz") => bail!(
                "{}: decompress writes .npy or raw values; give --format to use this name anyway",
                self.output.display()
            ),
            (None, _) => PlainFormat::Raw,
        };
        let packed = Packed::open(&self.input)?;
        let selection = match &self.region {
            Some(text) => Selection::parse(text, &packed.original_shape),
            None => Ok(Selection::whole(&packed.original_shape)),
        };
        let selection = selection.context(packed.name.clone())?;
        packed.check_limit(&selection.shape, self.limit)?;
        let boxes = selection
            .boxes(&packed.shape)
            .context(packed.name.clone())?;

        let (value_type, components) = (packed.value_type, packed.components);
        let (mut shape, coded) = (selection.shape, packed.shape.clone());
        shape.extend((components > 1).then_some(components));
        with_type!(value_type, T => {
            let mut unpacker = Unpacker::<T>::new(packed)?;
            unpacker.gpu = self.gpu.open()?;
            write_plain(&self.output, format, (value_type, &shape), (&coded, components), |output| {
                unpacker.copy_to(&boxes, output)
            })
        })
    }
}
