//! One box of the cube: its opacities, its tallies, and the photons that cross it.
//!
//! Lengths are in cells, and axis 0 is the depth. Absorption wears a photon's weight down along its
//! track, and scattering turns it in a random direction.

use std::f64::consts::TAU;

use fastrand::Rng;
use zfarray::{Mode, Storage};

/// Cells along each edge of a domain.
pub const EDGE: usize = 16;

/// Opacities are smooth and only read. A relative error here is one in the optical depth.
const OPACITY: Mode = Mode::Rate(8.0);
/// Tallies grow by small additions, which stochastic rounding keeps unbiased. A photon weighs 1.
const TALLY: Mode = Mode::Accuracy(1e-3);

/// A photon below this weight is absorbed where it is.
const LEAST_WEIGHT: f64 = 1e-4;

pub struct Photon {
    /// Within its domain, until it leaves.
    pub cell: [isize; 3],
    /// From the cell's corner.
    offset: [f64; 3],
    direction: [f64; 3],
    pub weight: f64,
    /// The scattering depth that it will cross before it next scatters.
    depth_left: f64,
    has_scattered: bool,
    /// Its own sequence, so that its path does not depend on the order of work.
    random: Rng,
}

impl Photon {
    /// Diffuse light that enters a random cell of the top of a cube of `size`³.
    pub fn emit(mut random: Rng, size: isize) -> Self {
        let mut photon = Self {
            cell: [0, random.isize(0..size), random.isize(0..size)],
            offset: [0.0, random.f64(), random.f64()],
            direction: [0.0; 3],
            weight: 1.0,
            depth_left: 0.0,
            has_scattered: false,
            random,
        };
        let cosine = (1.0 - photon.random.f64()).sqrt();
        photon.turn(cosine);
        photon
    }

    /// Starts a flight at this cosine to the depth axis.
    fn turn(&mut self, cosine: f64) {
        let (sine, around) = ((1.0 - cosine * cosine).sqrt(), TAU * self.random.f64());
        self.direction = [cosine, sine * around.sin(), sine * around.cos()];
        self.depth_left = -(1.0 - self.random.f64()).ln();
    }

    /// The distance to the nearest face ahead, and its axis.
    #[inline]
    fn next_face(&self) -> (f64, usize) {
        let mut nearest = (f64::INFINITY, 0);
        for (axis, (offset, direction)) in self.offset.iter().zip(self.direction).enumerate() {
            let distance = ((f64::from(direction > 0.0) - offset) / direction).abs();
            if distance < nearest.0 {
                nearest = (distance, axis);
            }
        }
        nearest
    }
}

pub struct Domain<S> {
    absorption: S,
    scattering: S,
    pub absorbed: S,
    /// Weight times distance, of all photons and of those that have not scattered yet.
    pub flux: S,
    pub direct_flux: S,
}

impl<S: Storage<f64>> Domain<S> {
    /// `opacities` gives a cell's absorption and scattering. A `uniform` mode replaces the
    /// recommended ones.
    pub fn new(
        opacities: impl Fn([usize; 3]) -> [f64; 2],
        uniform: Option<Mode>,
    ) -> zfarray::Result<Self> {
        let opacity = |kind: usize| {
            let value =
                |cell| opacities([cell / (EDGE * EDGE), cell / EDGE % EDGE, cell % EDGE])[kind];
            S::generate(&[EDGE; 3], uniform.unwrap_or(OPACITY), value)
        };
        let tally = || S::zeroed(&[EDGE; 3], uniform.unwrap_or(TALLY));
        Ok(Self {
            absorption: opacity(0)?,
            scattering: opacity(1)?,
            absorbed: tally()?,
            flux: tally()?,
            direct_flux: tally()?,
        })
    }

    /// Follows a photon until it is spent, or returns it once it has left this domain.
    pub fn track(&mut self, mut photon: Photon) -> Option<Photon> {
        while photon.cell.iter().all(|at| (0..EDGE as isize).contains(at)) {
            let cell = (photon.cell.iter()).fold(0, |flat, &at| flat * EDGE + at as usize);
            // A coarse mode can take an opacity to zero or below.
            let absorption = self.absorption[cell].max(1e-9);
            let scattering = self.scattering[cell].max(1e-9);
            let ((to_face, axis), to_scatter) =
                (photon.next_face(), photon.depth_left / scattering);
            let distance = to_face.min(to_scatter);

            let lost = photon.weight * (1.0 - (-absorption * distance).exp());
            photon.weight -= lost;
            self.absorbed[cell] += lost;
            self.flux[cell] += lost / absorption;
            if !photon.has_scattered {
                self.direct_flux[cell] += lost / absorption;
            }
            if photon.weight < LEAST_WEIGHT {
                self.absorbed[cell] += photon.weight;
                return None;
            }

            for (offset, direction) in photon.offset.iter_mut().zip(photon.direction) {
                *offset += distance * direction;
            }
            if to_scatter < to_face {
                let cosine = 2.0 * photon.random.f64() - 1.0;
                photon.turn(cosine);
                photon.has_scattered = true;
            } else {
                let is_forward = photon.direction[axis] > 0.0;
                photon.cell[axis] += if is_forward { 1 } else { -1 };
                photon.offset[axis] = f64::from(!is_forward);
                photon.depth_left -= distance * scattering;
            }
        }
        Some(photon)
    }

    pub fn bytes(&mut self) -> usize {
        self.arrays().iter().map(|array| array.held_bytes()).sum()
    }

    pub fn flush(&mut self) {
        self.arrays().into_iter().for_each(S::compact);
    }

    fn arrays(&mut self) -> [&mut S; 5] {
        [
            &mut self.absorption,
            &mut self.scattering,
            &mut self.absorbed,
            &mut self.flux,
            &mut self.direct_flux,
        ]
    }
}
