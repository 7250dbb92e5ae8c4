//! Spending a given number of bytes where they lower the error most.
//!
//! Both the largest and the RMS error are least when all blocks share one tolerance, so a search
//! finds the finest power of two that fits. That leaves up to a bit per value unspent, which goes
//! to halving the tolerance of the blocks that gain most by it.

use bitvec::prelude::*;
use rayon::prelude::*;

use crate::array::Array;
use crate::element::Real;
use crate::element::{Element, components};
use crate::error::{Error, Result};
use crate::exponent::{FINEST, floor_log2, power_of_two};
use crate::mode::Mode;
use crate::store::{BlockError, ReadBlocks, Store, WriteBlocks};

/// The exponent of the largest power of two.
const COARSEST: i32 = 1023;

/// A measure of the error over a whole array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Norm {
    /// The largest error of any value.
    Max,
    /// The root of the mean squared error.
    Rms,
}

impl<T: Element, const D: usize> Array<T, D> {
    /// Gives the blocks the tolerances that minimise the error while `memory().total()` is at most
    /// `bytes`, and returns the error reached.
    ///
    /// The error is measured from the values that the array holds now, leaving out those that are
    /// missing or not finite, so start from [`Mode::Lossless`] or a fine tolerance. If lossless
    /// blocks fit, they are used. Later writes keep each block's tolerance, not its size.
    ///
    /// ```
    /// use zfarray::{Array2, Mode, Norm};
    ///
    /// let bump = |[j, i]: [usize; 2]| (-0.001 * (j * j + i * i) as f64).exp();
    /// let mut a = Array2::from_fn([100, 100], Mode::Lossless, bump)?;
    /// let error = a.fit_to_bytes(5000, Norm::Max)?;
    /// assert!(a.memory().total() <= 5000 && error < 1e-3);
    /// assert!((a[[7, 9]] - bump([7, 9])).abs() <= error);
    /// # Ok::<(), zfarray::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If no tolerance makes the array that small. It is then flushed, and otherwise unchanged.
    pub fn fit_to_bytes(&mut self, bytes: usize, norm: Norm) -> Result<f64> {
        self.flush();
        let overhead = self.memory().total() - self.store().memory().total();
        let store = self.store_mut();
        let search = Search {
            store,
            overhead,
            room: bytes,
        };
        if search.size(|_| Mode::Lossless) <= bytes {
            store.commit(|_| Mode::Lossless, 1.0);
            store.settings_mut().mode = Mode::Lossless;
            return Ok(0.0);
        }
        let (exponent, used) = search.finest_fit().map_err(|least| {
            Error::invalid(format!(
                "{bytes} bytes are too few: this array needs at least {least}"
            ))
        })?;
        let refined = search.refine(exponent, norm, used);
        let scale = power_of_two(exponent);
        let error = store.commit(
            |block| accuracy(exponent - i32::from(refined[block])),
            scale,
        );
        store.settings_mut().mode = accuracy(exponent);
        Ok(match norm {
            Norm::Max => error.largest,
            Norm::Rms => (error.squares / error.values.max(1) as f64).sqrt() * scale,
        })
    }
}

fn accuracy(exponent: i32) -> Mode {
    Mode::Accuracy(power_of_two(exponent))
}

struct Search<'a, T: Element, const D: usize> {
    store: &'a Store<T, D>,
    /// What the array holds beside its store.
    overhead: usize,
    room: usize,
}

impl<T: Element, const D: usize> Search<'_, T, D> {
    /// The bytes that the array would hold in these modes.
    fn size(&self, mode_of: impl Fn(usize) -> Mode + Sync) -> usize {
        let sizes = self
            .store
            .trials()
            .map(|trial| trial.recode(&mode_of).bytes());
        self.overhead + sizes.sum::<usize>()
    }

    /// The exponent of the finest tolerance that fits and the bytes that it uses, or else the
    /// least bytes seen.
    fn finest_fit(&self) -> Result<(i32, usize), usize> {
        // Size does not always fall as the tolerance grows: huge outliers are cheap exceptions
        // until the grid can hold them. So the search starts among the small values.
        let (mut exponent, largest) = magnitudes(self.store);
        let values = (self.store.geometry().len() * components::<T>()).max(1) as f64;
        let (mut too_fine, mut fitting) = (FINEST - 1, (largest + 2).min(COARSEST) + 1);
        let (mut fit, mut least, mut least_stride) = (None, usize::MAX, 1.0);
        while too_fine + 1 < fitting {
            let used = self.size(|_| accuracy(exponent));
            least = least.min(used);
            // Halving the tolerance costs at most about one bit per value. The stride grows in
            // case it costs much less.
            let bits_off = used.abs_diff(self.room) as f64 * 8.0 / values;
            let stride = bits_off.max(least_stride) as i32;
            least_stride *= 1.5;
            let next = if used <= self.room {
                (fitting, fit) = (exponent, Some((exponent, used)));
                exponent.saturating_sub(stride)
            } else {
                too_fine = exponent;
                exponent.saturating_add(stride)
            };
            let is_open = too_fine < next && next < fitting;
            exponent = if is_open {
                next
            } else {
                too_fine.midpoint(fitting)
            };
        }
        fit.ok_or(least)
    }

    /// The blocks whose tolerance can be halved within the room.
    fn refine(&self, exponent: i32, norm: Norm, used: usize) -> BitVec {
        let offers = offers(self.store, exponent, norm);
        let mut spare = self.room - used;
        // Mixed tolerances enlarge the index by an amount that only a trial can tell.
        for attempt in 0..6 {
            let refined = best_offers(&offers, 8 * spare);
            let used = self.size(|block| accuracy(exponent - i32::from(refined[block])));
            if used <= self.room {
                return refined;
            }
            spare = spare.saturating_sub((used - self.room + 8) << attempt);
        }
        BitVec::repeat(false, offers.len())
    }
}

/// The exponents of a small magnitude among the values, and of the largest.
fn magnitudes<T: Element, const D: usize>(store: &Store<T, D>) -> (i32, i32) {
    let empty = || vec![0_usize; (COARSEST - FINEST + 1) as usize];
    let counts = store.trials().fold(empty, |mut counts, trial| {
        let magnitudes = trial.scalars().iter().map(|value| value.widen().abs());
        for magnitude in magnitudes.filter(|&magnitude| magnitude > 0.0 && magnitude.is_finite()) {
            counts[(i32::from(floor_log2(magnitude)) - FINEST) as usize] += 1;
        }
        counts
    });
    let counts = counts.reduce(empty, |a, b| a.iter().zip(b).map(|(a, b)| a + b).collect());
    let (tenth, mut seen) = (counts.iter().sum::<usize>() / 10, 0);
    let small = counts.iter().position(|count| {
        seen += count;
        seen > tenth
    });
    let largest = counts.iter().rposition(|&count| count > 0);
    [small, largest]
        .map(|place| place.map_or(0, |place| place as i32 + FINEST))
        .into()
}

/// What halving one block's tolerance would bring.
#[derive(Clone, Copy)]
struct Offer {
    /// Higher is better, and zero is no gain.
    merit: u8,
    bits: u32,
}

fn offers<T: Element, const D: usize>(
    store: &Store<T, D>,
    exponent: i32,
    norm: Norm,
) -> Vec<Offer> {
    let scale = power_of_two(exponent);
    let merit = |coarse: BlockError, fine: BlockError, bits: u32| match norm {
        Norm::Max => (255.0 * coarse.largest / scale).ceil() as u8,
        Norm::Rms => {
            let gain_per_bit = (coarse.squares - fine.squares) / f64::from(bits.max(1));
            (192.0 + 16.0 * gain_per_bit.log2()) as u8
        }
    };
    let offers = store.trials().flat_map_iter(|trial| {
        let [coarse, fine] = [exponent, exponent - 1].map(|at| trial.recode(|_| accuracy(at)));
        let errors = std::iter::zip(trial.errors(&coarse, scale), trial.errors(&fine, scale));
        errors.enumerate().map(move |(block, errors)| {
            let bits = fine
                .block_bits(block)
                .saturating_sub(coarse.block_bits(block)) as u32;
            let merit = merit(errors.0, errors.1, bits);
            Offer { merit, bits }
        })
    });
    offers.collect()
}

/// Takes offers in order of merit until `bits` are spent.
fn best_offers(offers: &[Offer], mut bits: usize) -> BitVec {
    let mut costs = [0; 256];
    for offer in offers {
        costs[usize::from(offer.merit)] += offer.bits as usize;
    }
    let mut marginal = u8::MAX;
    while marginal > 1 && costs[usize::from(marginal)] <= bits {
        bits -= costs[usize::from(marginal)];
        marginal -= 1;
    }
    let take = |offer: &Offer| {
        let is_last = offer.merit == marginal && offer.bits as usize <= bits;
        bits -= if is_last { offer.bits as usize } else { 0 };
        offer.merit > marginal || is_last
    };
    offers.iter().map(take).collect()
}
