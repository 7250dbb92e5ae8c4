//! Explicit diffusion in a box whose walls keep their temperature, for any storage.

use zfarray::{Edge, Halo, Stencil};

/// The diffusion number. The scheme is stable up to 1/6.
const ALPHA: f64 = 0.125;

/// The temperature at time zero in a grid of `size`³.
pub fn warm_spots(index: [usize; 3], size: usize) -> f64 {
    let [z, y, x] = index.map(|position| position as f64 / size as f64);
    let spot = |at: f64| (z - at).powi(2) + (y - at).powi(2) + (x - 0.5).powi(2);
    1.0 / (1.0 + 200.0 * spot(0.35)) + 0.5 / (1.0 + 2000.0 * spot(0.7))
}

/// A cell's next temperature, from its own and the sum of its six neighbours'.
#[inline(always)]
pub fn advance(centre: f64, around: f64) -> f64 {
    (1.0 - 6.0 * ALPHA) * centre + ALPHA * around
}

/// The stencil for [`advance_row`], which leaves the walls alone.
pub fn stencil(shape: [usize; 3]) -> Stencil<3> {
    Stencil::new(1, Edge::Clamp).within(shape.map(|length| 1..length.saturating_sub(1)))
}

/// One time step of a run of cells, which arrive as plain slices.
#[inline(always)]
pub fn advance_row(u: Halo<f64, 3>, next: &mut [f64]) {
    let (centre, west, east) = (u.at([0, 0, 0]), u.at([0, 0, -1]), u.at([0, 0, 1]));
    let (south, north) = (u.at([0, -1, 0]), u.at([0, 1, 0]));
    let (below, above) = (u.at([-1, 0, 0]), u.at([1, 0, 0]));
    for (i, next) in next.iter_mut().enumerate() {
        let around = below[i] + above[i] + south[i] + north[i] + west[i] + east[i];
        *next = advance(centre[i], around);
    }
}
