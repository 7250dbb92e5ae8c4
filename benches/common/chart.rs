//! A bar chart of our times beside the peer's.

use std::error::Error;
use std::path::Path;

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

/// Nanoseconds per value to compress and to decompress.
pub struct Row {
    pub label: String,
    pub ours: [f64; 2],
    pub peer: [f64; 2],
}

const COLOURS: [RGBColor; 2] = [RGBColor(0, 114, 178), RGBColor(170, 170, 170)];
const PANEL: i32 = 340;
const LEFT: i32 = 80;
const TOP: i32 = 60;
const BAR: i32 = 14;

pub fn draw(path: &Path, peer: &str, rows: &[Row]) -> Result<(), Box<dyn Error>> {
    let size = (LEFT + 2 * PANEL, TOP + 3 * BAR * rows.len() as i32);
    let canvas = SVGBackend::new(path, (size.0 as u32, size.1 as u32)).into_drawing_area();
    canvas.fill(&WHITE)?;
    let font = TextStyle::from(("sans-serif", 15)).pos(Pos::new(HPos::Left, VPos::Center));
    let bar = |(x, y): (i32, i32), length: i32, colour: RGBColor, label: &str| {
        canvas.draw(&Rectangle::new(
            [(x, y), (x + length, y + BAR - 1)],
            colour.filled(),
        ))?;
        canvas.draw_text(label, &font, (x + length + 5, y + BAR / 2))
    };
    bar((LEFT, 8), BAR, COLOURS[0], "zfarray")?;
    bar((LEFT + 90, 8), BAR, COLOURS[1], peer)?;

    let longest = rows.iter().flat_map(|row| row.peer).fold(0.0, f64::max);
    for (way, title) in ["compress", "decompress"].into_iter().enumerate() {
        let x = LEFT + PANEL * way as i32;
        canvas.draw_text(&format!("ns per value to {title}"), &font, (x, TOP - BAR))?;
        for (row, y) in rows.iter().zip((TOP..).step_by(3 * BAR as usize)) {
            for (place, time) in [row.ours[way], row.peer[way]].into_iter().enumerate() {
                let length = (time / longest * f64::from(PANEL - 50)) as i32;
                bar(
                    (x, y + BAR * place as i32),
                    length,
                    COLOURS[place],
                    &format!("{time:.1}"),
                )?;
            }
            if way == 0 {
                canvas.draw_text(&row.label, &font, (10, y + BAR))?;
            }
        }
    }
    Ok(canvas.present()?)
}
