//! False-colour PNGs of 2-D fields.

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;

use colorous::Gradient;

use crate::process::Result;

/// Values in rows, of which the first is drawn at the bottom. NaN is grey.
#[derive(Clone, Copy)]
pub struct Panel<'a> {
    pub values: &'a [f64],
    pub range: [f64; 2],
    pub gradient: Gradient,
}

impl Panel<'_> {
    fn colour(&self, position: usize) -> [u8; 3] {
        let (value, [low, high]) = (self.values[position], self.range);
        let share = match value.is_nan() {
            true => return [128; 3],
            false if high == low => 0.0,
            false => (value - low) / (high - low),
        };
        self.gradient.eval_continuous(share).into_array()
    }
}

/// The least and the greatest value that is not NaN.
pub fn extent(values: &[f64]) -> [f64; 2] {
    [f64::min, f64::max].map(|pick| values.iter().copied().fold(f64::NAN, pick))
}

/// Draws panels of `width` columns side by side, enlarged if they are small.
pub fn write(path: &Path, width: usize, panels: &[Panel]) -> Result<()> {
    let (height, all_width) = (panels[0].values.len() / width, panels.len() * width);
    let zoom = (512 / all_width.max(height)).max(1);
    let mut bytes = Vec::new();
    for row in (0..zoom * height).rev().map(|y| y / zoom) {
        for column in (0..zoom * all_width).map(|x| x / zoom) {
            bytes.extend(panels[column / width].colour(row * width + column % width));
        }
    }
    let file = BufWriter::new(File::create(path)?);
    let (width, height) = ((zoom * all_width).try_into()?, (zoom * height).try_into()?);
    let mut encoder = png::Encoder::new(file, width, height);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&bytes)?;
    Ok(writer.finish()?)
}
