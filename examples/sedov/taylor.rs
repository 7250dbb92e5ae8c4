//! The exact Sedov-Taylor blast wave of a line source, in cold gas of unit density.

use crate::mesh::{Vector, length, scaled};

pub const GAMMA: f64 = 1.4;

/// The energy of a blast of radius 1 at time 1, for this `GAMMA`.
const UNIT_ENERGY: f64 = 0.984_074;

const COMPRESSION: f64 = (GAMMA + 1.0) / (GAMMA - 1.0);

#[derive(Clone, Copy)]
pub struct Blast {
    /// The radius at which the shock has slowed to unit speed.
    pub scale: f64,
}

#[derive(Default)]
pub struct Parcel {
    pub position: Vector,
    pub velocity: Vector,
    pub pressure: f64,
}

impl Blast {
    /// The energy in one quadrant.
    pub fn energy(self) -> f64 {
        UNIT_ENERGY * self.scale * self.scale
    }

    /// The Sedov-Taylor law.
    pub fn radius(self, time: f64) -> f64 {
        (2.0 * self.scale * time).sqrt()
    }

    pub fn time(self, radius: f64) -> f64 {
        radius * radius / (2.0 * self.scale)
    }

    /// The internal energy of unit mass that has just been shocked.
    pub fn shock_heat(self, radius: f64) -> f64 {
        2.0 * (self.scale / radius / (GAMMA + 1.0)).powi(2)
    }

    /// The gas that began at `rest`, when the shock is at `radius`.
    pub fn parcel(self, rest: Vector, radius: f64) -> Parcel {
        if length(rest) >= radius {
            return Parcel {
                position: rest,
                ..Parcel::default()
            };
        }
        let enclosed = (length(rest) / radius).powi(2).max(1e-100);
        // Sedov's solution is in terms of a parameter that runs from 0 at the centre to 1 at the
        // shock. Newton's method finds the one within which this share of the swept mass lies.
        let terms = |parameter: f64| {
            let rate = (1.0 + parameter / COMPRESSION) / (2.0 * GAMMA);
            let (a, b) = (1.0 - GAMMA * rate, 1.0 - 2.0 * rate);
            [rate, a, b, (GAMMA - 1.0) * a / b]
        };
        let (mut parameter, power) = (enclosed, GAMMA / (2.0 - GAMMA));
        for _ in 0..5 {
            let [rate, a, b, ratio] = terms(parameter);
            let mass = parameter * ratio.powf(power) / ((GAMMA + 1.0) * rate);
            let steepness = (power * (2.0 / b - GAMMA / a) - 1.0 / rate) / (2.0 * GAMMA);
            parameter -=
                parameter * (1.0 - enclosed / mass) / (1.0 + parameter * steepness / COMPRESSION);
        }
        let [rate, a, _, ratio] = terms(parameter);
        let reach = (parameter.powf(1.0 - 1.0 / GAMMA) / (rate * a)).sqrt() / (GAMMA + 1.0);
        let position = scaled(reach / enclosed.sqrt(), rest);
        Parcel {
            position,
            velocity: scaled(rate / self.time(radius), position),
            pressure: 2.0 * (self.scale / radius).powi(2) * rate * ratio.powf(power),
        }
    }
}
