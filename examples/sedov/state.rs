//! The 24 arrays of the solver, their recommended modes and their first values.
//!
//! Lengths are in zones, the cold gas has unit density, and the shock ends near unit speed.

use zfarray::{Mode, Result, Storage};

use crate::mesh::{Mesh, Vector, triangle};
use crate::taylor::{Blast, GAMMA};

/// Positions, the state that each cycle adds to, and what feeds it directly. Areas are differences
/// of positions, so the error must be small beside a zone, and not beside the coordinate.
const FINE: Mode = Mode::Accuracy(1e-5);
/// Energy is conserved for any side forces, since the same ones push the points and do the work.
const SIDE: Mode = Mode::Accuracy(1e-4);
/// Viscosity and hourglass control are rules of thumb to begin with.
const DAMPING: Mode = Mode::Accuracy(1e-3);
/// These only set the time step.
const ROUGH: Mode = Mode::Accuracy(1e-2);
/// The density falls by many powers of ten towards the centre, so its error must be relative.
const DENSITY: Mode = Mode::Precision(20);

/// `S` holds numbers, and `V` vectors.
pub struct State<S, V> {
    pub points: Points<S, V>,
    pub zones: Zones<S, V>,
    pub sides: Sides<S, V>,
}

pub struct Points<S, V> {
    pub mass: S,
    pub position: V,
    /// Half a step on.
    pub half_position: V,
    pub velocity: V,
    /// Over the step.
    pub mean_velocity: V,
    pub force: V,
}

pub struct Zones<S, V> {
    pub mass: S,
    pub centre: V,
    pub area: S,
    pub half_area: S,
    pub width: S,
    pub density: S,
    /// Internal energy of unit mass.
    pub heat: S,
    pub pressure: S,
    pub sound_speed: S,
    /// The fastest that two neighbouring points approach.
    pub closing_speed: S,
    pub work: S,
}

/// A side's forces act on the first point of its edge, and in reverse on the second.
pub struct Sides<S, V> {
    pub mass_share: S,
    pub area: S,
    pub edge_length: S,
    /// The normal of the line from the zone's centre to the edge's middle, as long as that line.
    pub surface: V,
    pub pressure_force: V,
    pub hourglass_force: V,
    pub viscous_force: V,
}

impl<S: Storage<f64>, V: Storage<Vector>> State<S, V> {
    /// The exact solution with its shock at `radius`, or if that is zero, all of the energy in the
    /// first zone. A `uniform` mode replaces the recommended ones.
    pub fn new(mesh: &Mesh, blast: Blast, radius: f64, uniform: Option<Mode>) -> Result<Self> {
        let mode = |recommended| uniform.unwrap_or(recommended);
        let (points, zones, sides) = ([mesh.points()], [mesh.zones()], [mesh.sides()]);
        let rest = |point| mesh.rest_position(point);
        let parcel = |rest| blast.parcel(rest, radius);
        let rests = V::generate(&points, Mode::Lossless, rest)?;
        let position = V::generate(&points, mode(FINE), |p| parcel(rests[p]).position)?;
        let velocity = V::generate(&points, mode(FINE), |p| parcel(rests[p]).velocity)?;
        let mass = S::generate(&zones, mode(FINE), |z| mesh.area(z, |p| rests[p]))?;
        let area = S::generate(&zones, mode(FINE), |z| mesh.area(z, |p| position[p]))?;
        let heat = S::generate(&zones, mode(FINE), |z| match (z, radius) {
            (0, 0.0) => blast.energy() / mass[z],
            _ => parcel(mesh.centre(z, |p| rests[p])).pressure * area[z] / mass[z] / (GAMMA - 1.0),
        })?;
        drop(rests);

        let mut point_mass = S::zeroed(&points, mode(FINE))?;
        let mut mass_share = S::zeroed(&sides, mode(SIDE))?;
        for z in 0..mesh.zones() {
            let (centre, corners) = (mesh.centre(z, |p| position[p]), mesh.sides_of(z).len());
            for (s, [from, to]) in mesh.sides_of(z) {
                mass_share[s] = triangle([centre, position[from], position[to]]) / area[z];
                point_mass[from] += mass[z] / corners as f64;
            }
        }
        let mut state = Self {
            points: Points {
                mass: point_mass,
                position,
                half_position: V::zeroed(&points, mode(FINE))?,
                velocity,
                mean_velocity: V::zeroed(&points, mode(FINE))?,
                force: V::zeroed(&points, mode(FINE))?,
            },
            zones: Zones {
                mass,
                centre: V::zeroed(&zones, mode(SIDE))?,
                area,
                half_area: S::zeroed(&zones, mode(FINE))?,
                width: S::zeroed(&zones, mode(ROUGH))?,
                density: S::zeroed(&zones, mode(DENSITY))?,
                heat,
                pressure: S::zeroed(&zones, mode(FINE))?,
                sound_speed: S::zeroed(&zones, mode(DAMPING))?,
                closing_speed: S::zeroed(&zones, mode(ROUGH))?,
                work: S::zeroed(&zones, mode(FINE))?,
            },
            sides: Sides {
                mass_share,
                area: S::zeroed(&sides, mode(SIDE))?,
                edge_length: S::zeroed(&sides, mode(ROUGH))?,
                surface: V::zeroed(&sides, mode(SIDE))?,
                pressure_force: V::zeroed(&sides, mode(SIDE))?,
                hourglass_force: V::zeroed(&sides, mode(DAMPING))?,
                viscous_force: V::zeroed(&sides, mode(DAMPING))?,
            },
        };
        state.flush();
        Ok(state)
    }

    pub fn bytes(&mut self) -> usize {
        let (numbers, vectors) = self.arrays();
        let numbers = numbers.iter().map(|array| array.held_bytes());
        numbers
            .chain(vectors.iter().map(|array| array.held_bytes()))
            .sum()
    }

    pub fn flush(&mut self) {
        let (numbers, vectors) = self.arrays();
        numbers.into_iter().for_each(S::compact);
        vectors.into_iter().for_each(V::compact);
    }

    fn arrays(&mut self) -> ([&mut S; 14], [&mut V; 10]) {
        let (points, zones, sides) = (&mut self.points, &mut self.zones, &mut self.sides);
        let numbers = [
            &mut points.mass,
            &mut zones.mass,
            &mut zones.area,
            &mut zones.half_area,
            &mut zones.width,
            &mut zones.density,
            &mut zones.heat,
            &mut zones.pressure,
            &mut zones.sound_speed,
            &mut zones.closing_speed,
            &mut zones.work,
            &mut sides.mass_share,
            &mut sides.area,
            &mut sides.edge_length,
        ];
        let vectors = [
            &mut points.position,
            &mut points.half_position,
            &mut points.velocity,
            &mut points.mean_velocity,
            &mut points.force,
            &mut zones.centre,
            &mut sides.surface,
            &mut sides.pressure_force,
            &mut sides.hourglass_force,
            &mut sides.viscous_force,
        ];
        (numbers, vectors)
    }
}
