//! Coding the chunks of some bands in parallel.

use std::io::{Read, Write};
use std::ops::Range;
use std::sync::Mutex;

use rayon::prelude::*;
use zfarray_archive::{Coded, Damaged, Scratch};

use super::Header;
use crate::element::Float;
use crate::error::Result;
use crate::file::container::{ChunkReader, ChunkWriter, Tag};
use crate::shape::{Tile, copy_overlap};

const TAG: Tag = *b"PART";

#[derive(Default)]
struct Workspace {
    scratch: Scratch,
    /// A chunk that is not contiguous in the field.
    values: Vec<u64>,
}

/// Workspaces that are not in use. Touching new memory takes as long as coding a chunk in it, so
/// they are kept while any [`Lease`] lasts, and one is kept after that.
static IDLE: Mutex<(usize, Vec<Workspace>)> = Mutex::new((0, Vec::new()));

fn idle<R>(change: impl FnOnce(&mut usize, &mut Vec<Workspace>) -> R) -> Option<R> {
    // Never waiting keeps a process that forked at the wrong moment from hanging.
    let (leases, workspaces) = &mut *(0..100).find_map(|_| IDLE.try_lock().ok())?;
    Some(change(leases, workspaces))
}

/// Keeps workspaces from being freed between batches.
pub struct Lease(bool);

impl Lease {
    pub fn new() -> Self {
        Self(idle(|leases, _| *leases += 1).is_some())
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        idle(|leases, workspaces| {
            *leases -= usize::from(self.0);
            workspaces.split_off(if *leases == 0 {
                workspaces.len().min(1)
            } else {
                workspaces.len()
            })
        });
    }
}

fn with_workspace<R>(work: impl FnOnce(&mut Workspace) -> R) -> R {
    let mut workspace = idle(|_, workspaces| workspaces.pop())
        .flatten()
        .unwrap_or_default();
    let result = work(&mut workspace);
    idle(|_, workspaces| workspaces.push(workspace));
    result
}

/// The first `len` values of `words`, which grows to hold them.
pub(super) fn room<T: Float>(words: &mut Vec<u64>, len: usize) -> &mut [T] {
    words.resize(words.len().max((len * size_of::<T>()).div_ceil(8)), 0);
    &mut bytemuck::cast_slice_mut(words)[..len]
}

/// Maps in parallel, unless there is a single job.
fn map<A: Send, B: Send>(jobs: Vec<A>, work: impl Fn(A) -> B + Sync + Send) -> Vec<B> {
    if jobs.len() > 1 && rayon::current_num_threads() > 1 {
        return jobs.into_par_iter().with_max_len(1).map(work).collect();
    }
    jobs.into_iter().map(work).collect()
}

/// Calls `work` with each band, its box in an array of rank `D`, and room for its values.
pub fn for_each_band<T: Float, const D: usize>(
    header: &Header,
    mut work: impl FnMut(Range<usize>, &Tile<D>, &mut [T]) -> Result<()>,
) -> Result<()> {
    let (mut values, _lease) = (Vec::new(), Lease::new());
    (0..header.layout.bands()).try_for_each(|number| {
        let band = header.layout.band(number);
        let [origin, shape] =
            [band.origin, band.shape].map(|axes| std::array::from_fn(|axis| axes[4 - D + axis]));
        work(
            number..number + 1,
            &Tile::new(origin, shape),
            room(&mut values, band.len()),
        )
    })
}

/// Writes the chunks of `bands`, which hold exactly `values`. Returns their largest error if it is
/// to be measured, and otherwise zero.
pub fn write_bands<T: Float>(
    chunks: &mut ChunkWriter<impl Write>,
    header: &Header,
    bands: Range<usize>,
    mut values: &[T],
    measure: bool,
) -> Result<f64> {
    let (layout, limit, missing) = (
        header.layout,
        header.limit(),
        header.missing.unwrap_or(f64::NAN),
    );
    let mut jobs = Vec::new();
    for band in bands.map(|number| layout.band(number)) {
        let values = values
            .split_off(..band.len())
            .expect("the values of the bands");
        jobs.extend(
            (0..layout.chunks_per_band())
                .map(|number| (band, values, band.piece(layout.chunk, number))),
        );
    }
    let bodies = map(jobs, |(band, values, chunk)| {
        with_workspace(
            |Workspace {
                 scratch,
                 values: copy,
             }| {
                let mut values = values;
                if chunk.len() < band.len() {
                    let copy = room(copy, chunk.len());
                    copy_overlap(&band, values, &chunk, copy);
                    values = copy;
                }
                let body = match size_of::<T>() {
                    4 => f32::encode_chunk(
                        bytemuck::cast_slice(values),
                        chunk.shape,
                        limit,
                        missing,
                        scratch,
                    ),
                    _ => f64::encode_chunk(
                        bytemuck::cast_slice(values),
                        chunk.shape,
                        limit,
                        missing,
                        scratch,
                    ),
                };
                let error = if measure {
                    largest_error(&body, &chunk, scratch, values)
                } else {
                    0.0
                };
                (body, error)
            },
        )
    });
    bodies
        .iter()
        .try_for_each(|(body, _)| chunks.write(TAG, body))?;
    Ok(bodies
        .iter()
        .fold(0.0, |largest, (_, error)| error.max(largest)))
}

fn largest_error<T: Float>(
    body: &[u8],
    chunk: &Tile<4>,
    scratch: &mut Scratch,
    values: &[T],
) -> f64 {
    let mut decoded = vec![T::zero(); values.len()];
    decode(body, chunk, scratch, &mut decoded).expect("a chunk just coded decodes");
    let errors = values
        .iter()
        .zip(decoded)
        .map(|(value, decoded)| (value.widen() - decoded.widen()).abs());
    // NaN and infinities come back as they were, and give NaN here.
    errors.fold(
        0.0,
        |largest, error| if error > largest { error } else { largest },
    )
}

/// Reads the chunks of `bands`, which hold exactly `values`.
pub fn read_bands<T: Float>(
    chunks: &mut ChunkReader<impl Read>,
    header: &Header,
    bands: Range<usize>,
    mut values: &mut [T],
) -> Result<()> {
    let layout = header.layout;
    let mut jobs = Vec::new();
    for band in bands.map(|number| layout.band(number)) {
        let mut bodies = Vec::new();
        for _ in 0..layout.chunks_per_band() {
            let mut body = Vec::new();
            chunks.expect(TAG, &mut body)?;
            bodies.push(body);
        }
        jobs.push((
            band,
            bodies,
            values
                .split_off_mut(..band.len())
                .expect("room for the bands"),
        ));
    }
    let results = map(jobs, |(band, bodies, values)| {
        if let [body] = &bodies[..] {
            return with_workspace(|workspace| decode(body, &band, &mut workspace.scratch, values));
        }
        // Every chunk lies in every slice of its band, so threads lock one slice at a time.
        let (axis, count) = layout.slices(&band);
        let slices: Vec<_> = values
            .chunks_mut(band.len() / count)
            .map(Mutex::new)
            .collect();
        let results = map(bodies.iter().enumerate().collect(), |(number, body)| {
            with_workspace(|Workspace { scratch, values }| {
                let (chunk, mut slice) = (band.piece(layout.chunk, number), band);
                let values = room(values, chunk.len());
                decode(body, &chunk, scratch, values)?;
                slice.shape[axis] = 1;
                for target in &slices {
                    copy_overlap(
                        &chunk,
                        values,
                        &slice,
                        &mut target.lock().expect("no copy panics"),
                    );
                    slice.origin[axis] += 1;
                }
                Ok(())
            })
        });
        results.into_iter().collect()
    });
    results
        .into_iter()
        .try_for_each(|result| result.map_err(|Damaged(cause)| chunks.damaged(cause)))
}

fn decode<T: Float>(
    body: &[u8],
    chunk: &Tile<4>,
    scratch: &mut Scratch,
    values: &mut [T],
) -> Result<(), Damaged> {
    match size_of::<T>() {
        4 => f32::decode_chunk(body, chunk.shape, scratch, bytemuck::cast_slice_mut(values)),
        _ => f64::decode_chunk(body, chunk.shape, scratch, bytemuck::cast_slice_mut(values)),
    }
}
