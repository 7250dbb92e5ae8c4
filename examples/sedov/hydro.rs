//! Lagrangian hydrodynamics on a staggered grid: velocities on points, and heat in zones.
//!
//! A cycle predicts the mesh half a step on, finds the forces there, and corrects. The forces that
//! push the points also do the work on the zones, so energy is conserved to rounding. Every loop
//! uses plain indexing.

use zfarray::Storage;

use crate::mesh::{Mesh, Vector, add_scaled, dot, length, minus, scaled, triangle};
use crate::state::{Sides, State};
use crate::taylor::GAMMA;

const COURANT: f64 = 0.6;
/// The share of a side's excess density that counts as pressure.
const HOURGLASS: f64 = 0.5;
const LINEAR_VISCOSITY: f64 = 0.25;
const QUADRATIC_VISCOSITY: f64 = 0.5 * (GAMMA + 1.0);

/// One loop over the mesh, for a time step.
pub type Pass<S, V> = fn(&mut State<S, V>, &Mesh, f64);

impl<S: Storage<f64>, V: Storage<Vector>> State<S, V> {
    pub const CYCLE: [Pass<S, V>; 11] = [
        Self::predict_points,
        Self::find_centres,
        Self::measure_sides,
        Self::measure_widths,
        Self::predict_gas,
        Self::find_pressure_forces,
        Self::find_viscous_forces,
        Self::sum_forces,
        Self::move_points,
        Self::find_work,
        Self::update_zones,
    ];

    fn predict_points(&mut self, mesh: &Mesh, step: f64) {
        let points = &mut self.points;
        for p in 0..mesh.points() {
            points.half_position[p] =
                add_scaled(points.position[p], 0.5 * step, points.velocity[p]);
            points.force[p] = [0.0; 2];
        }
    }

    fn find_centres(&mut self, mesh: &Mesh, _: f64) {
        for z in 0..mesh.zones() {
            self.zones.centre[z] = mesh.centre(z, |p| self.points.half_position[p]);
        }
    }

    fn measure_sides(&mut self, mesh: &Mesh, _: f64) {
        let (position, zones, sides) =
            (&self.points.half_position, &mut self.zones, &mut self.sides);
        for z in 0..mesh.zones() {
            let (centre, mut zone_area) = (zones.centre[z], 0.0);
            for (s, edge) in mesh.sides_of(z) {
                let (from, to) = (position[edge[0]], position[edge[1]]);
                let area = triangle([centre, from, to]);
                let [x, y] = minus(add_scaled(from, 0.5, minus(to, from)), centre);
                sides.area[s] = area;
                sides.surface[s] = [-y, x];
                sides.edge_length[s] = length(minus(to, from));
                zone_area += area;
            }
            zones.half_area[z] = zone_area;
        }
    }

    fn measure_widths(&mut self, mesh: &Mesh, _: f64) {
        for z in 0..mesh.zones() {
            let width = |(s, _)| 4.0 * self.sides.area[s] / self.sides.edge_length[s];
            self.zones.width[z] = mesh.sides_of(z).map(width).fold(f64::MAX, f64::min);
        }
    }

    fn predict_gas(&mut self, mesh: &Mesh, _: f64) {
        let zones = &mut self.zones;
        for z in 0..mesh.zones() {
            let expansion = zones.half_area[z] / zones.area[z] - 1.0;
            let heat = (zones.heat[z] * (1.0 - (GAMMA - 1.0) * expansion)).max(0.0);
            let density = zones.mass[z] / zones.half_area[z];
            zones.density[z] = density;
            zones.pressure[z] = (GAMMA - 1.0) * density * heat;
            zones.sound_speed[z] = (GAMMA * (GAMMA - 1.0) * heat).sqrt();
        }
    }

    /// A side that is denser than its zone pushes back, which stops the mesh from folding.
    fn find_pressure_forces(&mut self, mesh: &Mesh, _: f64) {
        let (zones, sides) = (&self.zones, &mut self.sides);
        for z in 0..mesh.zones() {
            let (pressure, mass, density) = (zones.pressure[z], zones.mass[z], zones.density[z]);
            let stiffness = HOURGLASS * zones.sound_speed[z].powi(2);
            for (s, _) in mesh.sides_of(z) {
                let excess = mass * sides.mass_share[s] / sides.area[s] - density;
                let surface = sides.surface[s];
                sides.pressure_force[s] = scaled(-pressure, surface);
                sides.hourglass_force[s] = scaled(-stiffness * excess, surface);
            }
        }
    }

    /// An edge that is shrinking resists, which spreads the shock over a few zones.
    fn find_viscous_forces(&mut self, mesh: &Mesh, _: f64) {
        let (velocity, zones, sides) = (&self.points.velocity, &mut self.zones, &mut self.sides);
        for z in 0..mesh.zones() {
            let (density, sound, mut fastest) = (zones.density[z], zones.sound_speed[z], 0.0);
            for (s, [from, to]) in mesh.sides_of(z) {
                let jump = minus(velocity[to], velocity[from]);
                let (inflow, speed) = (-dot(jump, sides.surface[s]), length(jump));
                let mut drag = 0.0;
                if inflow > 0.0 && speed > 0.0 {
                    let signal = QUADRATIC_VISCOSITY * speed + LINEAR_VISCOSITY * sound;
                    (drag, fastest) = (density * signal * inflow / speed, speed.max(fastest));
                }
                sides.viscous_force[s] = scaled(drag, jump);
            }
            zones.closing_speed[z] = fastest;
        }
    }

    fn sum_forces(&mut self, mesh: &Mesh, _: f64) {
        let total = &mut self.points.force;
        for z in 0..mesh.zones() {
            for (s, [from, to]) in mesh.sides_of(z) {
                let force = self.sides.force(s);
                total[from] = add_scaled(total[from], 1.0, force);
                total[to] = minus(total[to], force);
            }
        }
    }

    fn move_points(&mut self, mesh: &Mesh, step: f64) {
        let points = &mut self.points;
        let mut walls = mesh.walls().iter().peekable();
        for p in 0..mesh.points() {
            let before = points.velocity[p];
            let mut after = add_scaled(before, step / points.mass[p], points.force[p]);
            while let Some(&(_, axis)) = walls.next_if(|wall| wall.0 == p) {
                after[axis] = 0.0;
            }
            let mean = add_scaled(before, 0.5, minus(after, before));
            points.velocity[p] = after;
            points.mean_velocity[p] = mean;
            points.position[p] = add_scaled(points.position[p], step, mean);
        }
    }

    fn find_work(&mut self, mesh: &Mesh, step: f64) {
        let velocity = &self.points.mean_velocity;
        for z in 0..mesh.zones() {
            let mut power = 0.0;
            for (s, [from, to]) in mesh.sides_of(z) {
                power += dot(self.sides.force(s), minus(velocity[to], velocity[from]));
            }
            self.zones.work[z] = step * power;
        }
    }

    fn update_zones(&mut self, mesh: &Mesh, _: f64) {
        let zones = &mut self.zones;
        for z in 0..mesh.zones() {
            zones.area[z] = mesh.area(z, |p| self.points.position[p]);
            zones.heat[z] += zones.work[z] / zones.mass[z];
        }
    }

    /// The longest stable step after the last cycle, unless a zone has turned inside out.
    pub fn stable_step(&self, mesh: &Mesh) -> Option<f64> {
        let (zones, mut rate) = (&self.zones, 0.0_f64);
        for z in 0..mesh.zones() {
            let signal = zones.sound_speed[z] + 2.0 * zones.closing_speed[z];
            if !(zones.area[z] > 0.0 && zones.width[z] > 0.0 && signal.is_finite()) {
                return None;
            }
            rate = rate.max(signal / zones.width[z]);
        }
        Some(COURANT / rate)
    }

    pub fn total_energy(&self) -> f64 {
        let (points, zones) = (&self.points, &self.zones);
        let moving = points.mass.values().zip(points.velocity.values());
        let kinetic = moving.map(|(mass, velocity)| 0.5 * mass * dot(velocity, velocity));
        let heat = zones.mass.values().zip(zones.heat.values());
        kinetic.chain(heat.map(|(mass, heat)| mass * heat)).sum()
    }
}

impl<S, V: Storage<Vector>> Sides<S, V> {
    #[inline(always)]
    fn force(&self, s: usize) -> Vector {
        let correction = add_scaled(self.hourglass_force[s], 1.0, self.viscous_force[s]);
        add_scaled(self.pressure_force[s], 1.0, correction)
    }
}
