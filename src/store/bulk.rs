//! Whole stores from and to plain values. Segments are independent, so threads cannot change a bit.

use std::ops::Range;

use rayon::prelude::*;
use zfarray_codec::BlocksMut;

use super::access::{PIECE_LEN, stretches};
use super::coding::Coding;
use super::coding::Purpose;
use super::layout::{Layout, Stretch};
use super::segment::{Segment, segment_blocks};
use super::{ReadBlocks, Settings, Store, WriteBlocks};
use crate::element::{Element, Float, components, scalars_mut};
use crate::error::{Error, ErrorKind, Result};
use crate::mode::Mode;
use crate::shape::{Tile, block_len};

/// The fewest values that repay handing work to another thread: about 50 µs of coding.
pub const TASK_LEN: usize = 1 << 16;

/// Whether to use the thread pool for this many values.
pub fn is_worth_threads(values: usize) -> bool {
    values >= 2 * TASK_LEN && rayon::current_num_threads() > 1
}

impl<T: Element, const D: usize> Store<T, D> {
    pub fn zeros(shape: [usize; D], mode: Mode) -> Result<Self> {
        Self::filled(shape, T::zeroed(), mode)
    }

    pub fn filled(shape: [usize; D], value: T, mode: Mode) -> Result<Self> {
        let mut store = Self::reserve(Settings::new(shape, mode)?)?;
        store.push_filled(value);
        Ok(store)
    }

    pub fn from_slice(shape: [usize; D], values: &[T], mode: Mode) -> Result<Self> {
        Self::load(Settings::new(shape, mode)?, values)
    }

    pub fn load(settings: Settings<T::Scalar, D>, values: &[T]) -> Result<Self> {
        let geometry = settings.geometry;
        if values.len() != geometry.len() {
            return Err(Error::invalid(format!(
                "shape {:?} has {} elements, but the slice has {}",
                geometry.shape(),
                geometry.len(),
                values.len()
            )));
        }
        let mut store = Self::reserve(settings)?;
        let count = settings.segment_count() * components::<T>();
        let layout = Layout::of_tile(&geometry.tile(), components::<T>());
        let encode = |place: usize| {
            let (number, component) = (place / components::<T>(), place % components::<T>());
            let first_slot = number * segment_blocks(D);
            settings.new_segment(number, component, first_slot, &layout, values)
        };
        if is_worth_threads(values.len() * components::<T>()) {
            let segments = (0..count).into_par_iter().with_max_len(32).map(encode);
            store.segments.par_extend(segments);
        } else {
            store.segments.extend((0..count).map(encode));
        }
        Ok(store)
    }

    /// Calls `value_at` once for each index, a few blocks at a time.
    pub fn from_fn(
        shape: [usize; D],
        mode: Mode,
        mut value_at: impl FnMut([usize; D]) -> T,
    ) -> Result<Self> {
        let mut store = Self::reserve(Settings::new(shape, mode)?)?;
        store.push_unwritten();
        let mut values = Vec::new();
        for piece in store.geometry().tile().pieces(PIECE_LEN) {
            values.clear();
            for mut index in piece.rows() {
                values.extend((index[D - 1]..piece.end()[D - 1]).map(|last| {
                    index[D - 1] = last;
                    value_at(index)
                }));
            }
            store.encode_tile(&piece, &values, Purpose::Load);
        }
        Ok(store)
    }

    /// Sets every element. Each block keeps its mode.
    pub fn fill(&mut self, value: T) {
        let width = segment_blocks(D).min(self.geometry().block_count());
        let line = vec![value; width * block_len(D)];
        let layout = Layout::of_lines(D, width, width, components::<T>());
        for number in 0..self.settings.segment_count() {
            let whole = Stretch {
                blocks: 0..self.settings.blocks_in(number),
                first_slot: 0,
            };
            self.encode_stretches(number, &[whole], &layout, &line, Purpose::Load);
        }
    }

    /// A store without its segments, but with room for them.
    pub(super) fn reserve(settings: Settings<T::Scalar, D>) -> Result<Self> {
        let mut store = Self {
            settings,
            segments: Vec::new(),
        };
        store.reserve_for(&settings)?;
        Ok(store)
    }

    /// Makes room for the segments of `settings`, or fails at once if memory cannot hold them.
    pub(super) fn reserve_for(&mut self, settings: &Settings<T::Scalar, D>) -> Result<()> {
        let count = settings.segment_count().saturating_mul(components::<T>());
        let added = count.saturating_sub(self.segments.len());
        let bits = Coding::new(settings.mode).coder(D).fixed_bits();
        let payload = added.saturating_mul(segment_blocks(D) * bits.unwrap_or(0) as usize / 8);
        // Many small allocations would succeed until the system killed the process, so ask for
        // their total once.
        let fits = payload < 1 << 26 || {
            let mut probe = Vec::<u8>::new();
            let granted = probe.try_reserve_exact(payload).is_ok();
            std::hint::black_box(probe);
            granted
        };
        let reserved = match self.segments.len() {
            0 => fits && self.segments.try_reserve_exact(added).is_ok(),
            _ => fits && self.segments.try_reserve(added).is_ok(),
        };
        if reserved {
            return Ok(());
        }
        let bytes = payload.saturating_add(added.saturating_mul(size_of::<Segment<T::Scalar>>()));
        Err(Error::new(
            ErrorKind::OutOfMemory,
            format!(
                "cannot allocate {bytes} bytes for an array of shape {:?} at {}",
                settings.geometry.shape(),
                settings.mode
            ),
        ))
    }

    /// Adds the blocks that the shape calls for, to be written before they are read.
    pub(super) fn push_unwritten(&mut self) {
        let (settings, coding) = (self.settings, Coding::new(self.settings.mode));
        let last = self.segments.len().saturating_sub(components::<T>());
        let count = settings.segment_count() * components::<T>();
        self.segments.resize(count, Segment::empty(coding));
        for (place, segment) in self.segments.iter_mut().enumerate().skip(last) {
            segment.grow(D, settings.blocks_in(place / components::<T>()), coding);
        }
    }

    /// Adds the segments that the shape calls for, full of `value`.
    pub(super) fn push_filled(&mut self, value: T) {
        let (settings, components) = (self.settings, components::<T>());
        let first = self.segments.len() / components;
        for number in first..settings.segment_count() {
            let blocks = settings.blocks_in(number);
            if number > first && blocks == segment_blocks(D) {
                (self.segments).extend_from_within(self.segments.len() - components..);
                continue;
            }
            let line = vec![value; blocks * block_len(D)];
            let layout = Layout::of_lines(D, blocks, blocks, components);
            let encode = |component| settings.new_segment(number, component, 0, &layout, &line);
            self.segments.extend((0..components).map(encode));
        }
    }

    /// Decodes the whole array, row-major.
    pub fn unload(&self, out: &mut [T]) {
        let whole = self.geometry().tile();
        assert_eq!(out.len(), whole.len(), "the slice must match the shape");
        if !is_worth_threads(out.len() * components::<T>()) {
            return self.decode_tile(&whole, out);
        }
        let planes = TASK_LEN.div_ceil(whole.strides[0]).next_multiple_of(4);
        let slabs = out.par_chunks_mut(planes * whole.strides[0]).enumerate();
        slabs.with_max_len(4).for_each(|(number, out)| {
            let mut slab = whole;
            slab.origin[0] = number * planes;
            slab.shape[0] = out.len() / whole.strides[0];
            self.unload_slab(&slab, out);
        });
    }

    /// Decodes whole layers of blocks, sharing out even a single one.
    fn unload_slab(&self, slab: &Tile<D>, out: &mut [T]) {
        let layout = Layout::of_tile(slab, components::<T>());
        let first = self.geometry().block_of(slab.origin);
        let count: usize = slab.shape.iter().map(|length| length.div_ceil(4)).product();
        let group = |number| self.group(number);
        unload_run(&group, first..first + count, 0, &layout, scalars_mut(out));
    }

    pub(super) fn segment(&self, number: usize, component: usize) -> &Segment<T::Scalar> {
        &self.segments[number * components::<T>() + component]
    }
}

/// Decodes one or more consecutive blocks into the slots from `first_slot` on, sharing out a long
/// run. `group` gives the segments with some number, one for each component.
pub fn unload_run<'a, S: Float>(
    group: &(impl Fn(usize) -> &'a [Segment<S>] + Sync),
    blocks: Range<usize>,
    first_slot: usize,
    layout: &Layout,
    out: &mut [S],
) {
    let rank = layout.rank();
    for component in 0..group(blocks.start / segment_blocks(rank)).len() {
        let (segment, out) = (|number| &group(number)[component], &mut out[component..]);
        let slots = layout.blocks_mut(out, first_slot..first_slot + blocks.len());
        unload_blocks(&segment, rank, blocks.start, slots);
        for (number, stretch) in stretches(rank, blocks.clone(), first_slot) {
            segment(number).restore_exceptions(&stretch, layout, out);
        }
    }
}

fn unload_blocks<'a, S: Float>(
    segment: &(impl Fn(usize) -> &'a Segment<S> + Sync),
    rank: usize,
    first: usize,
    mut out: BlocksMut<'_, S>,
) {
    if out.len() * block_len(rank) > 4 * TASK_LEN {
        let half = (out.len() / 2).next_multiple_of(segment_blocks(rank));
        let (left, right) = out.split_at(half);
        rayon::join(
            || unload_blocks(segment, rank, first, left),
            || unload_blocks(segment, rank, first + half, right),
        );
        return;
    }
    for (number, stretch) in stretches(rank, first..first + out.len(), 0) {
        let (share, rest) = out.split_at(stretch.blocks.len());
        segment(number).decode_bits(rank, stretch.blocks, share);
        out = rest;
    }
}
