//! Cutting a field into chunks, which are coded apart, and bands, which are streamed.
//!
//! Chunks are boxes of one shape, clipped at the far edges and numbered in raster order. A *band*
//! is the shortest run of them that fills a stretch of the row-major values.

use std::array::from_fn;
use std::ops::Range;

use crate::shape::Tile;

/// About the most values in a chunk that is written, and the most in one that is read.
const CHUNK: usize = 1 << 20;
const MAX_CHUNK: usize = 1 << 22;
/// The most values in a band.
const BAND: usize = 1 << 23;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// Lower ranks start with ones.
    shape: [usize; 4],
    pub chunk: [usize; 4],
}

/// `lengths` with ones in front. From more than four, ones are dropped and the first are merged.
fn four_axes(lengths: &[usize]) -> [usize; 4] {
    let mut kept =
        (lengths.iter().rev().copied()).filter(|&length| length != 1 || lengths.len() <= 4);
    let [x, y, z] = [(); 3].map(|()| kept.next().unwrap_or(1));
    [kept.product(), z, y, x]
}

/// A length up to a quarter longer that stays odd when it is halved a few times. An even one leaves
/// its last slice to be extrapolated, which nearly doubles the size of very smooth fields.
fn halving_well(length: usize) -> usize {
    (length - 1).next_multiple_of(1 << (length / 4).clamp(1, 32).ilog2()) + 1
}

impl Layout {
    pub fn new(shape: &[usize]) -> Self {
        let shape = four_axes(shape);
        if shape.contains(&0) {
            return Self {
                shape,
                chunk: [1; 4],
            };
        }
        let slice = |axis: usize| shape[axis + 1..].iter().product::<usize>();
        let mut chunk: [usize; 4] =
            from_fn(|axis| (BAND / 4 * 3 / slice(axis)).clamp(1, shape[axis]));
        while chunk.iter().product::<usize>() > CHUNK {
            // Near-cubes predict best, and long rows run fastest.
            let size = |&axis: &usize| if axis == 3 { chunk[3] / 8 } else { chunk[axis] };
            let axis = (0..4).rev().max_by_key(size).expect("four axes");
            chunk[axis] = chunk[axis].div_ceil(2);
        }
        let even = |axis: usize| shape[axis].div_ceil(shape[axis].div_ceil(chunk[axis]));
        let chunk = from_fn(|axis| halving_well(even(axis)).min(shape[axis]));
        Self { shape, chunk }
    }

    /// A stored layout, if reading it takes bounded memory. The shape must be a valid one.
    pub fn checked(shape: &[usize], chunk: [usize; 4]) -> Option<Self> {
        let layout = Self {
            shape: four_axes(shape),
            chunk,
        };
        if shape.contains(&0) {
            return Some(Self::new(shape)).filter(|&only| only == layout);
        }
        let fits = (0..4).all(|axis| (1..=layout.shape[axis]).contains(&layout.chunk[axis]));
        (fits && chunk.iter().product::<usize>() <= MAX_CHUNK && layout.band(0).len() <= BAND)
            .then_some(layout)
    }

    /// The first axis along which a chunk has some length.
    fn band_axis(&self) -> usize {
        (0..3).find(|&axis| self.chunk[axis] > 1).unwrap_or(3)
    }

    fn band_shape(&self) -> [usize; 4] {
        from_fn(|axis| {
            if axis <= self.band_axis() {
                self.chunk[axis]
            } else {
                self.shape[axis]
            }
        })
    }

    fn whole(&self) -> Tile<4> {
        Tile::new([0; 4], self.shape)
    }

    pub fn bands(&self) -> usize {
        if self.shape.contains(&0) {
            return 0;
        }
        self.whole()
            .piece_counts(self.band_shape())
            .iter()
            .product()
    }

    pub fn band(&self, number: usize) -> Tile<4> {
        self.whole().piece(self.band_shape(), number)
    }

    /// The first axis of a band, and its length along that.
    pub fn slices(&self, band: &Tile<4>) -> (usize, usize) {
        (self.band_axis(), band.shape[self.band_axis()])
    }

    pub fn chunks_per_band(&self) -> usize {
        self.band(0).piece_counts(self.chunk).iter().product()
    }

    /// The bands from `first` on that keep every thread busy, and the number of their values.
    pub fn batch(&self, first: usize) -> (Range<usize>, usize) {
        let wanted = if self.bands() > 1 {
            2 * rayon::current_num_threads() - 1
        } else {
            1
        };
        let bands = first
            ..self
                .bands()
                .min(first + wanted.div_ceil(self.chunks_per_band()));
        (bands.clone(), bands.map(|band| self.band(band).len()).sum())
    }

    pub fn batches(&self) -> impl Iterator<Item = (Range<usize>, usize)> {
        let from = |first: usize| (first < self.bands()).then(|| self.batch(first));
        std::iter::successors(from(0), move |(bands, _)| from(bands.end))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bands_follow_each_other_and_stay_small() {
        let shapes: [&[usize]; 7] = [
            &[1],
            &[50_000_001],
            &[3, 20_000_000],
            &[9_000_001, 3],
            &[513; 3],
            &[2, 5000, 5001],
            &[3, 300, 301, 302],
        ];
        for shape in shapes {
            let layout = Layout::new(shape);
            assert_eq!(Layout::checked(shape, layout.chunk), Some(layout));
            assert!(layout.chunk.iter().product::<usize>() <= 2 * CHUNK);
            let mut next = 0;
            for band in (0..layout.bands()).map(|number| layout.band(number)) {
                assert_eq!(layout.whole().offset(band.origin), next);
                next += band.len();
                assert_eq!(
                    layout.whole().offset(band.end().map(|end| end - 1)),
                    next - 1
                );
            }
            assert_eq!(next, shape.iter().product());
        }
    }
}
