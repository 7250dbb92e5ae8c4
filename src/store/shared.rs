//! Handles through which several threads write to one store.
//!
//! Each segment gets a lock for as long as the store is shared, so threads whose blocks meet
//! inside a segment take turns and no word is ever written by two at once. The locks live in the
//! handles, not the store: a handle that is forgotten leaves nothing locked.

use std::sync::{Arc, PoisonError, RwLock};

use super::access::{ReadBlocks, WriteBlocks};
use super::numbering::Numbering;
use super::segment::{Segment, segment_blocks};
use super::settings::Settings;
use crate::element::{Element, Float, components};
use crate::shape::{Place, Tile};

/// A clone repeats the original's rounding keys, as the tasks of one kernel must; see
/// [`SharedStore::fork`] for an independent handle.
#[derive(Clone)]
pub struct SharedStore<'a, T: Element, const D: usize> {
    pub(super) settings: Settings<T::Scalar, D>,
    pub(super) numbering: Option<Numbering>,
    pub(super) segments: Arc<dyn LockedSegments<T::Scalar> + 'a>,
}

/// Hides the locks' type, which is invariant in its lifetime, so that handles can be reborrowed.
pub(super) trait LockedSegments<S>: Send + Sync {
    fn read(&self, number: usize, read: &mut dyn FnMut(&[Segment<S>]));
    fn write(&self, number: usize, write: &mut dyn FnMut(&mut [Segment<S>]));
}

struct Locks<'a, S> {
    first: usize,
    locks: Box<[RwLock<&'a mut [Segment<S>]>]>,
}

// No caller's code runs under a lock, so a poisoned one holds no half-made edit of theirs.
impl<S: Float> LockedSegments<S> for Locks<'_, S> {
    fn read(&self, number: usize, read: &mut dyn FnMut(&[Segment<S>])) {
        let guard = self.locks[number - self.first].read();
        read(&guard.unwrap_or_else(PoisonError::into_inner));
    }

    fn write(&self, number: usize, write: &mut dyn FnMut(&mut [Segment<S>])) {
        let guard = self.locks[number - self.first].write();
        write(&mut guard.unwrap_or_else(PoisonError::into_inner));
    }
}

impl<'a, T: Element, const D: usize> SharedStore<'a, T, D> {
    /// Locks the segments from the first to the last that `tile` touches.
    pub(super) fn new(
        settings: Settings<T::Scalar, D>,
        segments: &'a mut [Segment<T::Scalar>],
        tile: &Tile<D>,
    ) -> Self {
        let number_of = |index| settings.geometry.block_of(index) / segment_blocks(D);
        let numbers = if tile.is_empty() {
            0..0
        } else {
            number_of(tile.origin)..number_of(tile.end().map(|end| end - 1)) + 1
        };
        let groups = segments.chunks_mut(components::<T>()).skip(numbers.start);
        let locks = Locks {
            first: numbers.start,
            locks: groups.take(numbers.len()).map(RwLock::new).collect(),
        };
        Self {
            settings,
            numbering: None,
            segments: Arc::new(locks),
        }
    }

    /// Rounds as the whole array would, of which this store is a part.
    pub fn round_as_part(&mut self, place: &Place<D>) {
        self.numbering = Some(Numbering::new(self.geometry().shape(), place));
    }

    /// A second handle on the same blocks.
    pub fn fork(&mut self) -> Self {
        Self {
            settings: self.settings.fork(),
            numbering: self.numbering,
            segments: Arc::clone(&self.segments),
        }
    }
}

impl<T: Element, const D: usize> ReadBlocks<T, D> for SharedStore<'_, T, D> {
    #[inline(always)]
    fn settings(&self) -> &Settings<T::Scalar, D> {
        &self.settings
    }

    #[inline]
    fn with_segments(&self, number: usize, mut read: impl FnMut(&[Segment<T::Scalar>])) {
        self.segments.read(number, &mut read);
    }
}

impl<T: Element, const D: usize> WriteBlocks<T, D> for SharedStore<'_, T, D> {
    fn settings_mut(&mut self) -> &mut Settings<T::Scalar, D> {
        &mut self.settings
    }

    fn with_segments_mut(
        &mut self,
        number: usize,
        mut write: impl FnMut(&mut [Segment<T::Scalar>]),
    ) {
        self.segments.write(number, &mut write);
    }

    fn numbering(&self) -> Option<Numbering> {
        self.numbering
    }

    fn share(&mut self, _tile: &Tile<D>) -> SharedStore<'_, T, D> {
        self.fork()
    }
}
