//! Kernels give a part what they give the whole array.

use std::ops::Range;

use zfarray::distributed::{Ghost, Part, Place};
use zfarray::{Array2, Edge, Halo, Mode, Result, Stencil, Zip};

use crate::{MODES, assert_same, tuned};

type Grid = Array2<[f32; 2]>;

const SHAPE: [usize; 2] = [70, 131];

/// A box of an array, whose only neighbour is a copy of the whole.
struct Cutout {
    own: Grid,
    origin: [usize; 2],
    whole: Grid,
}

impl Cutout {
    fn new(whole: &Grid, region: &[Range<usize>; 2]) -> Self {
        Self {
            own: whole.copy_blocks(region.clone()).unwrap(),
            origin: region.clone().map(|range| range.start),
            whole: whole.clone(),
        }
    }
}

impl Part<2> for Cutout {
    type Element = [f32; 2];

    fn place(&self) -> Place<2> {
        let (whole, origin) = (self.whole.shape(), self.origin);
        Place { whole, origin }
    }

    fn local(&self) -> &Grid {
        &self.own
    }

    fn local_mut(&mut self) -> &mut Grid {
        &mut self.own
    }

    fn agree(&self, _: &str, outcome: &Result<()>) -> Result<()> {
        outcome.clone()
    }

    fn fetch_ghosts(&self, _: [usize; 2], _: [Edge; 2]) -> Result<Vec<Ghost<[f32; 2], 2>>> {
        let (origin, blocks) = ([0; 2], self.whole.clone());
        Ok(vec![Ghost { origin, blocks }])
    }
}

fn shift([j, i]: [usize; 2], from: Halo<[f32; 2], 2>, to: &mut [[f32; 2]]) {
    for (step, to) in to.iter_mut().enumerate() {
        let ramp = from.at([-5, 2])[step][1] / 3.0 + (j * (i + step)) as f32 / 7.0;
        *to = [from.at([0, -1])[step][0] * 0.7, ramp];
    }
}

#[test]
fn a_part_gets_the_bits_of_the_whole() {
    let regions = [
        [8..40, 60..131],
        [0..70, 0..4],
        [68..70, 0..131],
        [4..4, 0..8],
    ];
    let choose = |[j, i]: [usize; 2], _: &[_]| MODES[(j / 12 + i / 20) % MODES.len()];
    for (mode, edge) in [
        (Mode::Accuracy(1e-4), Edge::Periodic),
        (Mode::Accuracy(0.1), Edge::Constant(2.0)),
        (Mode::Rate(5.0), Edge::Clamp),
    ] {
        let stencil = Stencil::new(5, edge).within((1..67, 2..));
        let input = tuned(SHAPE, mode);
        let mut stepped = input.clone();
        stencil.apply(&input, stepped.overwrite(), shift).unwrap();
        let mut scaled = stepped.clone();
        let zip = Zip::new(scaled.update().retune(choose)).within((9.., ..));
        zip.for_each(|cell| cell[1] *= 1.01).unwrap();

        for region in &regions {
            let mut part = Cutout::new(&input, region);
            let from = Cutout::new(&input, region);
            stencil.apply(&from, part.overwrite(), shift).unwrap();
            assert_same(&part.own, &stepped.copy_blocks(region.clone()).unwrap());
            let zip = Zip::new(part.update().retune(choose)).within((9.., ..));
            zip.for_each(|cell| cell[1] *= 1.01).unwrap();
            assert_same(&part.own, &scaled.copy_blocks(region.clone()).unwrap());
        }
    }
}

#[test]
fn parts_must_share_a_place() {
    let (whole, stencil) = (tuned(SHAPE, Mode::Lossless), Stencil::new(5, Edge::Clamp));
    let first = Cutout::new(&whole, &[0..8, 0..8]);
    let mut second = Cutout::new(&whole, &[8..16, 0..8]);
    let moved = stencil
        .apply(&first, second.overwrite(), shift)
        .unwrap_err();
    assert!(
        moved.to_string().contains("decompositions differ"),
        "{moved}"
    );
    let mixed = stencil.apply(&first, &mut second.own, shift).unwrap_err();
    assert!(mixed.to_string().contains("all distributed"), "{mixed}");
}
