//! The Euler equations of an ideal gas in a closed L-shaped chamber, by finite volumes.
//!
//! The scheme is MUSCL-Hancock, unsplit, with minmod slopes and HLLC fluxes. The chamber is the unit
//! square without its upper right quarter. Sod's shock tube fills the upright leg, and its shock
//! runs down, round the corner and along the other leg.
//!
//! A cell of zeros is solid, so walls need no indices. Nothing here knows how cells are stored.

use std::array::from_fn;

use zfarray::{Edge, Stencil};

/// Density, momentum along each axis, and total energy.
pub type Cell = [f64; 4];

/// Density, velocity along each axis, and pressure.
type Gas = [f64; 4];

/// How far a cell's update reads, corners included.
pub const RADIUS: usize = 2;

/// The time step over the width of a cell. The waves of this problem allow up to about 0.25.
pub const STEP_RATIO: f64 = 0.2;

const GAMMA: f64 = 1.4;

/// The cell at time zero in a grid of `size`². A multiple of 8 puts the walls between blocks.
pub fn initial([j, i]: [usize; 2], size: usize) -> Cell {
    if j >= size / 2 && i >= size / 2 {
        [0.0; 4]
    } else if j >= size / 4 * 3 {
        conserved([1.0, 0.0, 0.0, 1.0])
    } else {
        conserved([0.125, 0.0, 0.0, 0.1])
    }
}

/// The stencil for [`advance_row`], with solid cells all round the grid.
pub fn stencil() -> Stencil<2> {
    Stencil::new(RADIUS, Edge::Constant(0.0))
}

/// One time step of a run of cells. `at(offset)` is the present run, moved by `offset`.
#[inline(always)]
pub fn advance_row<'r>(at: impl Fn([isize; 2]) -> &'r [Cell], next: &mut [Cell]) {
    let rows = each_offset(
        #[inline(always)]
        |j| {
            each_offset(
                #[inline(always)]
                |i| &at([j, i])[..next.len()],
            )
        },
    );
    for i in 0..next.len() {
        next[i] = advance(
            #[inline(always)]
            |y, x| rows[y][x][i],
        );
    }
}

/// Spelled out, since a loop would hide the runs' common length and leave bounds checks behind.
#[inline(always)]
fn each_offset<T>(value: impl Fn(isize) -> T) -> [T; 5] {
    [value(-2), value(-1), value(0), value(1), value(2)]
}

/// The next state of the middle one of 5 × 5 cells. It has no branches, so rows vectorise.
#[inline(always)]
fn advance(cell: impl Fn(usize, usize) -> Cell + Copy) -> Cell {
    let own = faces(cell, 2, 2);
    let south = flux(
        or_mirror(faces(cell, 1, 2)[0][1], own[0][0], 0),
        own[0][0],
        0,
    );
    let north = flux(
        own[0][1],
        or_mirror(faces(cell, 3, 2)[0][0], own[0][1], 0),
        0,
    );
    let west = flux(
        or_mirror(faces(cell, 2, 1)[1][1], own[1][0], 1),
        own[1][0],
        1,
    );
    let east = flux(
        own[1][1],
        or_mirror(faces(cell, 2, 3)[1][0], own[1][1], 1),
        1,
    );
    let now = cell(2, 2);
    let next = from_fn(|c| now[c] + STEP_RATIO * ((south[c] - north[c]) + (west[c] - east[c])));
    select(now[0] > 0.0, next, [0.0; 4])
}

/// A cell's gas half a step later, on its low and high face along each axis. NaN if it is solid.
#[inline(always)]
fn faces(cell: impl Fn(usize, usize) -> Cell, y: usize, x: usize) -> [[Gas; 2]; 2] {
    let gas @ [density, v, u, pressure] = primitive(cell(y, x));
    let dy = slope(primitive(cell(y - 1, x)), gas, primitive(cell(y + 1, x)), 0);
    let dx = slope(primitive(cell(y, x - 1)), gas, primitive(cell(y, x + 1)), 1);
    let (divergence, volume) = (dy[1] + dx[2], 1.0 / density);
    let sources = [
        density * divergence,
        volume * dy[3],
        volume * dx[3],
        GAMMA * pressure * divergence,
    ];
    let later: Gas = from_fn(|c| gas[c] - 0.5 * STEP_RATIO * (v * dy[c] + u * dx[c] + sources[c]));
    let face = |slope: Gas, side: f64| from_fn(|c| later[c] + side * slope[c]);
    [
        [face(dy, -0.5), face(dy, 0.5)],
        [face(dx, -0.5), face(dx, 0.5)],
    ]
}

#[inline(always)]
fn slope(low: Gas, gas: Gas, high: Gas, axis: usize) -> Gas {
    let (low, high) = (or_mirror(low, gas, axis), or_mirror(high, gas, axis));
    from_fn(|c| {
        let (behind, ahead) = (gas[c] - low[c], high[c] - gas[c]);
        let gentler = select(behind.abs() < ahead.abs(), behind, ahead);
        select(behind * ahead > 0.0, gentler, 0.0)
    })
}

/// The neighbour, or if that is solid, the reflection of `own` in the wall.
#[inline(always)]
fn or_mirror(neighbour: Gas, mut own: Gas, axis: usize) -> Gas {
    own[1 + axis] = -own[1 + axis];
    from_fn(|c| select(neighbour[0] > 0.0, neighbour[c], own[c]))
}

/// The HLLC flux through a face with these states on its two sides.
#[inline(always)]
fn flux(low: Gas, high: Gas, axis: usize) -> Cell {
    let normal = 1 + axis;
    let sound = |gas: Gas| (GAMMA * gas[3] / gas[0]).sqrt();
    let slowest = (low[normal] - sound(low)).min(high[normal] - sound(high));
    let fastest = (low[normal] + sound(low)).max(high[normal] + sound(high));
    let swept_low = low[0] * (slowest - low[normal]);
    let swept_high = high[0] * (fastest - high[normal]);
    let contact = (high[3] - low[3] + swept_low * low[normal] - swept_high * high[normal])
        / (swept_low - swept_high);

    // The face lies on one side of the contact. A wave that has not crossed it changes nothing.
    let gas: Gas = from_fn(|c| select(contact >= 0.0, low[c], high[c]));
    let wave = select(contact >= 0.0, slowest.min(0.0), fastest.max(0.0));
    let speed = select(wave == 0.0, gas[normal], contact);
    let pressure = gas[3] + gas[0] * (wave - gas[normal]) * (speed - gas[normal]);
    let mut jump = conserved(gas).map(|amount| amount * (wave - gas[normal]));
    jump[normal] += pressure - gas[3];
    jump[3] += pressure * speed - gas[3] * gas[normal];
    let carried = speed / (wave - speed);
    let mut flux = jump.map(|amount| amount * carried);
    flux[normal] += pressure;
    flux[3] += pressure * speed;
    flux
}

#[inline(always)]
fn primitive([density, upward, rightward, energy]: Cell) -> Gas {
    let volume = 1.0 / density;
    let (v, u) = (upward * volume, rightward * volume);
    let heat = energy - 0.5 * (v * upward + u * rightward);
    [density, v, u, (GAMMA - 1.0) * heat]
}

#[inline(always)]
fn conserved([density, v, u, pressure]: Gas) -> Cell {
    let energy = pressure * (1.0 / (GAMMA - 1.0)) + 0.5 * density * (v * v + u * u);
    [density, density * v, density * u, energy]
}

#[inline(always)]
fn select<T>(condition: bool, yes: T, no: T) -> T {
    if condition { yes } else { no }
}
