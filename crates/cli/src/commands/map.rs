//! `zfarray map`.

use std::io::Write;
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use colorous::Gradient;

use crate::packed::{Format, Packed, Unpacker};
use crate::region::Selection;
use crate::shape::{self, PIECE_LEN, Region};
use crate::statistics::Extremes;
use crate::streams;
use crate::value::{Value, general};

/// A larger slice is sampled at a stride, and a smaller one is enlarged.
const MOST_SAMPLES: usize = 2048;
const LEAST_PIXELS: usize = 512;
/// The height of a single row of values, and of the colour scale below each panel.
const STRIP_PIXELS: usize = 24;
const GAP_PIXELS: usize = 8;

const BACKGROUND: [u8; 3] = [255; 3];
const NO_VALUE: [u8; 3] = [160; 3];

/// Draw a slice and, beside it, the bits per value of its blocks
#[derive(clap::Args)]
pub struct Map {
    /// A compressed file; - for standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// A PNG file; - for standard output
    #[arg(value_name = "OUT")]
    output: PathBuf,
    /// A region with at most two axes, such as 5 or :,40,: [default: the middle of the slow axes]
    #[arg(
        long,
        alias = "region",
        value_name = "REGION",
        allow_hyphen_values = true
    )]
    slice: Option<String>,
    /// Which component of a vector element to draw
    #[arg(long, value_name = "N", default_value_t = 0)]
    component: usize,
}

impl Map {
    pub fn run(self) -> Result<()> {
        streams::check_distinct(&self.input, &self.output)?;
        let packed = Packed::open(&self.input)?;
        anyhow::ensure!(
            packed.format() != Format::Archive,
            "{}: an archive has no blocks, and so no rates to map",
            packed.name
        );
        let mut samples = self.choose(&packed).context(packed.name.clone())?;
        let missing = packed.missing();
        with_type!(packed.value_type, T => samples.take(&mut Unpacker::<T>::new(packed)?)?);

        let panels = [
            Panel::new(&samples.values, missing, colorous::VIRIDIS),
            Panel::new(&samples.rates, None, colorous::MAGMA),
        ];
        streams::write_output(&self.output, |output| {
            draw(&panels, samples.counts(), output)
        })?;
        let [values, rates] = panels.map(|panel| match panel.extremes {
            Extremes { least, greatest } if least > greatest => "all missing".to_owned(),
            Extremes { least, greatest } => {
                format!("{} to {}", general(least, 6), general(greatest, 6))
            }
        });
        let (name, slice) = (streams::output_name(&self.output), samples.slice);
        let legend =
            format!("{name}: {slice:?}; left: values, {values}; right: bits per value, {rates}");
        streams::report(Some(&self.output), legend)
    }

    fn choose(&self, packed: &Packed) -> Result<Samples> {
        let (rank, components) = (packed.shape.len(), packed.components);
        ensure!(
            self.component < components,
            "its elements have components 0 to {}",
            components - 1
        );
        let boxes = match &self.slice {
            Some(text) => Selection::parse(text, &packed.original_shape)?.boxes(&packed.shape)?,
            None => {
                let mut middle = shape::whole(&packed.shape);
                for range in &mut middle[..rank.saturating_sub(2)] {
                    *range = range.end / 2..range.end.min(range.end / 2 + 1);
                }
                Vec::from_iter((shape::len(&middle) > 0).then_some(middle))
            }
        };
        let slice = match &boxes[..] {
            [] => bail!("there are no values to draw"),
            [slice] if slice.iter().filter(|range| range.len() > 1).count() <= 2 => slice.clone(),
            _ => bail!("a slice must have at most two axes; give an index for each of the others"),
        };
        let strides = slice.iter().map(|range| range.len().div_ceil(MOST_SAMPLES));
        Ok(Samples {
            strides: strides.collect(),
            slice,
            component: self.component,
            values: Vec::new(),
            rates: Vec::new(),
        })
    }
}

/// Values and rates on a lattice within a slice, row-major.
struct Samples {
    slice: Region,
    strides: Vec<usize>,
    component: usize,
    values: Vec<f64>,
    rates: Vec<f64>,
}

impl Samples {
    /// The points of the lattice that lie in `region`, numbered along each axis.
    fn points(&self, region: &[Range<usize>]) -> Option<Region> {
        let axes = shape::overlap(region, &self.slice)?.into_iter().enumerate();
        let points = axes.map(|(axis, range)| {
            let point =
                |index: usize| (index - self.slice[axis].start).div_ceil(self.strides[axis]);
            Some(point(range.start)..point(range.end)).filter(|points| !points.is_empty())
        });
        points.collect()
    }

    fn lattice(&self) -> Region {
        self.points(&self.slice).expect("the slice is not empty")
    }

    /// The rows and the columns.
    fn counts(&self) -> [usize; 2] {
        let lengths = shape::lengths(&self.lattice());
        let columns = lengths.iter().rfind(|&&length| length > 1).unwrap_or(&1);
        [self.values.len() / columns, *columns]
    }

    fn take<T: Value>(&mut self, unpacker: &mut Unpacker<T>) -> Result<()> {
        self.values = vec![f64::NAN; shape::len(&self.lattice())];
        self.rates = self.values.clone();
        let (end, mut values) = (self.slice[0].end, Vec::new());
        for piece in unpacker
            .pieces(PIECE_LEN)?
            .take_while(|piece| piece[0].start < end)
        {
            if self.points(&piece).is_none() {
                unpacker.read(&piece, None, &mut values)?;
                continue;
            }
            for mut block in zfarray::file::pieces(&shape::lengths(&piece), 1)? {
                for (range, outer) in block.iter_mut().zip(&piece) {
                    *range = outer.start + range.start..outer.start + range.end;
                }
                match self.points(&block) {
                    Some(points) => {
                        let bits = unpacker.read_block(&block, &mut values)?;
                        self.record(&block, &points, &values, bits);
                    }
                    None => drop(unpacker.read(&block, None, &mut values)?),
                }
            }
        }
        Ok(())
    }

    fn record<T: Value>(&mut self, block: &Region, points: &Region, values: &[T], bits: u64) {
        let (lattice, components) = (self.lattice(), values.len() / shape::len(block));
        for sample in shape::runs(&lattice, points).flatten() {
            let (mut rest, mut cell, mut stride) = (sample, 0, 1);
            for axis in (0..block.len()).rev() {
                let index = self.slice[axis].start + rest % lattice[axis].end * self.strides[axis];
                cell += (index - block[axis].start) * stride;
                (rest, stride) = (rest / lattice[axis].end, stride * block[axis].len());
            }
            self.values[sample] = values[cell * components + self.component].as_();
            self.rates[sample] = bits as f64 / (components << (2 * block.len())) as f64;
        }
    }
}

/// Samples and the colours that they get.
struct Panel<'a> {
    samples: &'a [f64],
    missing: Option<f64>,
    extremes: Extremes,
    gradient: Gradient,
}

impl<'a> Panel<'a> {
    fn new(samples: &'a [f64], missing: Option<f64>, gradient: Gradient) -> Self {
        let mut extremes = Extremes::NONE;
        extremes.add(samples, missing);
        Self {
            samples,
            missing,
            extremes,
            gradient,
        }
    }

    fn colour(&self, sample: usize) -> [u8; 3] {
        let (value, half_range) = (self.samples[sample], self.extremes.share(0.5));
        if !value.is_finite() || Some(value) == self.missing {
            NO_VALUE
        } else if half_range == 0.0 {
            self.shade(0.5)
        } else {
            self.shade((value / 2.0 - self.extremes.least / 2.0) / half_range)
        }
    }

    fn shade(&self, fraction: f64) -> [u8; 3] {
        self.gradient.eval_continuous(fraction).into_array()
    }
}

/// The panels side by side, with the first row on top and each one's scale below it.
fn draw(panels: &[Panel; 2], [rows, columns]: [usize; 2], output: &mut impl Write) -> Result<()> {
    let zoom = LEAST_PIXELS.div_ceil(rows.max(columns));
    let row_pixels = zoom.max(STRIP_PIXELS.div_ceil(rows));
    let (width, height) = (columns * zoom, rows * row_pixels);
    let (all_width, all_height) = (2 * width + GAP_PIXELS, height + GAP_PIXELS + STRIP_PIXELS);
    let pixel = |y: usize, x: usize| {
        let (panel, x) = (&panels[x / (width + GAP_PIXELS)], x % (width + GAP_PIXELS));
        if x < width && y < height {
            panel.colour(y / row_pixels * columns + x / zoom)
        } else if x < width && y >= height + GAP_PIXELS {
            panel.shade(x as f64 / width as f64)
        } else {
            BACKGROUND
        }
    };
    let pixels = (0..all_height).flat_map(|y| (0..all_width).flat_map(move |x| pixel(y, x)));
    let mut encoder = png::Encoder::new(output, all_width as u32, all_height as u32);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels.collect::<Vec<_>>())?;
    Ok(writer.finish()?)
}
