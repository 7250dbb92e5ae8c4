//! A cube of domains that pass photons to each other. It is lit from the top, and its sides wrap.
//!
//! The total opacity depends on the depth alone, so the light that has not scattered follows the
//! exact law of a slab. How it splits into absorption and scattering varies along every axis.

use std::f64::consts::TAU;

use fastrand::Rng;
use zfarray::{Mode, Storage};

use crate::domain::{Domain, EDGE, Photon};
use crate::process::Result;
use crate::study::{Check, Simulation};

const OPTICAL_DEPTH: f64 = 3.0;

pub struct Cube<S> {
    /// Domains along each edge.
    across: usize,
    domains: Vec<Domain<S>>,
    /// The photons that wait in each domain.
    queues: Vec<Vec<Photon>>,
    photons_per_cycle: usize,
    flushes_each_visit: bool,
    random: Rng,
    emitted: f64,
    escaped: f64,
    bytes: usize,
    peak_bytes: usize,
}

fn total_opacity(layer: usize, size: usize) -> f64 {
    let depth = (layer as f64 + 0.5) / size as f64;
    OPTICAL_DEPTH / size as f64 * (1.0 + 0.6 * (TAU * depth).sin())
}

fn opacities(cell: [usize; 3], size: usize) -> [f64; 2] {
    let [z, y, x] = cell.map(|at| TAU * (at as f64 + 0.5) / size as f64);
    let absorbing = 0.5 + 0.4 * (2.0 * x + z).sin() * (y - 0.7 * z).cos();
    [absorbing, 1.0 - absorbing].map(|share| share * total_opacity(cell[0], size))
}

/// The share of diffuse light that crosses a slab untouched: twice the exponential integral E₃.
pub fn transmission(optical_depth: f64) -> f64 {
    const NODES: u32 = 2000;
    let cosines = (0..NODES).map(|node| (f64::from(node) + 0.5) / f64::from(NODES));
    let shares = cosines.map(|cosine| 2.0 * cosine * (-optical_depth / cosine).exp());
    shares.sum::<f64>() / f64::from(NODES)
}

impl<S: Storage<f64>> Cube<S> {
    pub fn new(
        across: usize,
        photons_per_cycle: usize,
        flushes_each_visit: bool,
        uniform: Option<Mode>,
    ) -> Result<Self> {
        let domain = |number| {
            let corner = Self::corner(number, across);
            let in_cube = |cell: [usize; 3]| std::array::from_fn(|axis| corner[axis] + cell[axis]);
            Domain::new(|cell| opacities(in_cube(cell), across * EDGE), uniform)
        };
        let domains = (0..across.pow(3)).map(domain);
        let mut domains = domains.collect::<zfarray::Result<Vec<_>>>()?;
        Ok(Self {
            across,
            queues: domains.iter().map(|_| Vec::new()).collect(),
            bytes: domains.iter_mut().map(Domain::bytes).sum(),
            domains,
            photons_per_cycle,
            flushes_each_visit,
            random: Rng::with_seed(1),
            emitted: 0.0,
            escaped: 0.0,
            peak_bytes: 0,
        })
    }

    /// A domain's first cell.
    fn corner(number: usize, across: usize) -> [usize; 3] {
        [
            number / across / across,
            number / across % across,
            number % across,
        ]
        .map(|at| at * EDGE)
    }

    /// Queues a photon in the domain that holds its cell, which counts from `corner`.
    fn deliver(&mut self, mut photon: Photon, corner: [usize; 3]) {
        let (size, mut number) = ((self.across * EDGE) as isize, 0);
        if !(0..size).contains(&(corner[0] as isize + photon.cell[0])) {
            self.escaped += photon.weight;
            return;
        }
        for (cell, corner) in photon.cell.iter_mut().zip(corner) {
            let in_cube = (corner as isize + *cell).rem_euclid(size) as usize;
            (number, *cell) = (
                number * self.across + in_cube / EDGE,
                (in_cube % EDGE) as isize,
            );
        }
        self.queues[number].push(photon);
    }

    /// Tracks the photons that wait in a domain.
    fn visit(&mut self, number: usize) {
        let others = self.bytes - self.domains[number].bytes();
        let corner = Self::corner(number, self.across);
        for photon in std::mem::take(&mut self.queues[number]) {
            if let Some(leaver) = self.domains[number].track(photon) {
                self.deliver(leaver, corner);
            }
        }
        let domain = &mut self.domains[number];
        self.peak_bytes = self.peak_bytes.max(others + domain.bytes());
        if self.flushes_each_visit {
            domain.flush();
        }
        self.bytes = others + domain.bytes();
    }

    /// The farthest that the direct light below any layer is from the law.
    fn attenuation_error(&self) -> f64 {
        let size = self.across * EDGE;
        let mut layers = vec![0.0; size];
        for (number, domain) in self.domains.iter().enumerate() {
            for (cell, flux) in domain.direct_flux.values().enumerate() {
                layers[Self::corner(number, self.across)[0] + cell / (EDGE * EDGE)] += flux;
            }
        }
        let (mut left, mut depth, mut worst) = (1.0, 0.0, 0.0_f64);
        for (layer, flux) in layers.into_iter().enumerate() {
            left -= total_opacity(layer, size) * flux / self.emitted;
            depth += total_opacity(layer, size);
            worst = std::cmp::max_by(worst, (left - transmission(depth)).abs(), f64::total_cmp);
        }
        worst
    }
}

impl<S: Storage<f64>> Simulation for Cube<S> {
    fn cycle(&mut self) -> Result<()> {
        for _ in 0..self.photons_per_cycle {
            let photon = Photon::emit(self.random.fork(), (self.across * EDGE) as isize);
            self.emitted += photon.weight;
            self.deliver(photon, [0; 3]);
        }
        self.peak_bytes = 0;
        while self.queues.iter().any(|queue| !queue.is_empty()) {
            for number in 0..self.domains.len() {
                if !self.queues[number].is_empty() {
                    self.visit(number);
                }
            }
        }
        self.domains.iter_mut().for_each(Domain::flush);
        self.bytes = self.domains.iter_mut().map(Domain::bytes).sum();
        Ok(())
    }

    fn bytes(&self) -> usize {
        self.bytes
    }

    fn peak_bytes(&self) -> usize {
        self.peak_bytes
    }

    fn field(&self) -> Vec<f64> {
        let domains = self.domains.iter();
        domains.flat_map(|domain| domain.flux.values()).collect()
    }

    /// Chance alone takes the attenuation past its limit less than once in a thousand runs.
    fn checks(&self) -> Vec<Check> {
        let absorbed = self
            .domains
            .iter()
            .flat_map(|domain| domain.absorbed.values());
        let balance = (absorbed.sum::<f64>() + self.escaped) / self.emitted - 1.0;
        vec![
            Check::new(
                "attenuation",
                self.attenuation_error(),
                2.5 / self.emitted.sqrt(),
            ),
            Check::new("energy", balance, 1e-4),
        ]
    }
}
