//! Error and speed against size, with a line for each method.

use anyhow::Result;
use plotters::prelude::*;

use super::Row;
use super::method::Outcome;
use crate::value::general;

type Measure = fn(&Outcome) -> f64;

const PANELS: [(&str, Measure); 4] = [
    ("largest error", |outcome| outcome.largest_error),
    ("RMSE", |outcome| outcome.rmse),
    ("compression, MB/s", |outcome| outcome.speeds[0]),
    ("decompression, MB/s", |outcome| outcome.speeds[1]),
];

/// An SVG picture.
pub fn draw(title: &str, rows: &[Row]) -> Result<String> {
    let mut picture = String::new();
    let canvas = SVGBackend::with_string(&mut picture, (1100, 820)).into_drawing_area();
    canvas.fill(&WHITE)?;
    let areas = canvas
        .titled(title, ("sans-serif", 22))?
        .split_evenly((2, 2));
    let most_bits = rows.iter().map(|row| row.outcome.bits).fold(0.0, f64::max);
    for (number, (area, (label, measure))) in areas.into_iter().zip(PANELS).enumerate() {
        // Heights are powers of ten, so an error of zero has no place.
        let points = |rows: &[Row]| {
            let all = rows
                .iter()
                .map(|row| (row.outcome.bits, measure(&row.outcome).log10()));
            all.filter(|point| point.1.is_finite()).collect::<Vec<_>>()
        };
        let end = |pick: fn(f64, f64) -> f64| {
            points(rows)
                .iter()
                .map(|point| point.1)
                .reduce(pick)
                .unwrap_or(0.0)
        };
        let (low, high) = (end(f64::min).floor(), end(f64::max).floor() + 1.0);
        let mut chart = ChartBuilder::on(&area)
            .margin(16)
            .x_label_area_size(44)
            .y_label_area_size(76)
            .build_cartesian_2d(0.0..1.05 * most_bits, low..high)?;
        (chart
            .configure_mesh()
            .x_desc("bits per value")
            .y_desc(label))
        .label_style(("sans-serif", 15))
        .max_light_lines(0)
        .y_labels((high - low) as usize + 2)
        .y_label_formatter(&|power| general(10f64.powf(*power), 2))
        .draw()?;
        for rows in rows.chunk_by(|a, b| a.method == b.method) {
            let (red, green, blue) = colorous::TABLEAU10[rows[0].method as usize].as_tuple();
            let style = RGBColor(red, green, blue).filled().stroke_width(2);
            (chart.draw_series(LineSeries::new(points(rows), style).point_size(3))?)
                .label(rows[0].method.to_string())
                .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
        }
        if number == 0 {
            let mut legend = chart.configure_series_labels();
            legend
                .position(SeriesLabelPosition::UpperRight)
                .label_font(("sans-serif", 15));
            legend.background_style(WHITE).border_style(BLACK).draw()?;
        }
    }
    canvas.present()?;
    drop(canvas);
    Ok(picture)
}
