//! `zfarray verify`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::packed::{Format, Packed, Unpacker};
use crate::streams;

/// Check that compressed files are whole, and fail if any is not
#[derive(clap::Args)]
pub struct Verify {
    /// Compressed files; - for standard input
    #[arg(required = true)]
    files: Vec<PathBuf>,
}

impl Verify {
    pub fn run(self) -> Result<()> {
        let (total, mut failed) = (self.files.len(), 0);
        for path in &self.files {
            match verify(path) {
                Ok(verdict) => streams::report(None, verdict)?,
                Err(error) if total == 1 => return Err(error),
                Err(error) => {
                    eprintln!("zfarray: {error:#}");
                    failed += 1;
                }
            }
        }
        ensure!(failed == 0, "{failed} of {total} files failed");
        Ok(())
    }
}

fn verify(path: &Path) -> Result<String> {
    let packed = Packed::open(path)?;
    let verdict = match packed.format() {
        Format::Zfp => "ok: it decodes to its end (a zfp stream has no checksum to show damage)",
        _ => "ok: every checksum matches",
    };
    let verdict = format!("{}: {verdict}", packed.name);
    with_type!(packed.value_type, T => Unpacker::<T>::new(packed)?.verify()?);
    Ok(verdict)
}
