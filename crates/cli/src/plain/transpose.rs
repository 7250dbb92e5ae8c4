//! Column-major files of any size, turned row-major in bounded memory.
//!
//! Blocks are coded in row-major order, and reading such a slab from a column-major file would
//! touch all of it. So it is first copied in tiles that are long in both orders.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};

use anyhow::Result;
use bytemuck::Pod;

use crate::progress;
use crate::shape::{self, Region};
use crate::streams::{self, Output};

/// The values in each read and each write of a tile, where the shape allows.
const RUN_LEN: usize = 1 << 10;

/// A temporary file of the values from the position of `source` on, which are `size` bytes each.
pub fn to_row_major(source: &mut (impl Read + Seek), shape: &[usize], size: usize) -> Result<File> {
    let mut file = streams::temporary_file()?;
    let mut output = Output::new(&mut file, streams::temporary_name(), true);
    match size {
        4 => copy::<u32>(source, &mut output, shape, RUN_LEN)?,
        _ => copy::<u64>(source, &mut output, shape, RUN_LEN)?,
    }
    file.rewind()?;
    Ok(file)
}

fn copy<T: Pod>(
    source: &mut (impl Read + Seek),
    target: &mut (impl Write + Seek),
    shape: &[usize],
    run_len: usize,
) -> Result<()> {
    let (start, size) = (source.stream_position()?, size_of::<T>() as u64);
    let reversed = |region: &Region| region.iter().rev().cloned().collect::<Region>();
    let (whole, tile_shape) = (shape::whole(shape), tile_shape(shape, run_len));
    let counts = std::iter::zip(shape, &tile_shape).map(|(all, own)| all.div_ceil(*own));
    let counts: Vec<_> = counts.collect();
    let bar = progress::start("transposing", shape::len(&whole) as u64 * size);
    let (mut columns, mut rows) = (Vec::new(), Vec::new());
    for mut number in 0..counts.iter().product() {
        let mut tile = whole.clone();
        for axis in (0..shape.len()).rev() {
            let first = number % counts[axis] * tile_shape[axis];
            tile[axis] = first..shape[axis].min(first + tile_shape[axis]);
            number /= counts[axis];
        }
        columns.resize(shape::len(&tile), T::zeroed());
        let mut done = 0;
        for run in shape::runs(&reversed(&whole), &reversed(&tile)) {
            source.seek(SeekFrom::Start(start + run.start as u64 * size))?;
            source.read_exact(bytemuck::cast_slice_mut(&mut columns[done..][..run.len()]))?;
            done += run.len();
        }
        rows.clear();
        gather(&columns, &shape::lengths(&tile), 1, &mut rows);
        done = 0;
        for run in shape::runs(&whole, &tile) {
            target.seek(SeekFrom::Start(run.start as u64 * size))?;
            target.write_all(bytemuck::cast_slice(&rows[done..][..run.len()]))?;
            done += run.len();
        }
        bar.inc(done as u64 * size);
    }
    Ok(())
}

/// A tile whose first axes, and whose last, together have about `run_len` values.
fn tile_shape(shape: &[usize], run_len: usize) -> Vec<usize> {
    let mut tile = vec![1; shape.len()];
    let mut widen = |axes: &mut dyn Iterator<Item = usize>| {
        let mut room = run_len;
        for axis in axes {
            let length = shape[axis].min(room);
            tile[axis] = tile[axis].max(length);
            room = room.div_ceil(length);
        }
    };
    widen(&mut (0..shape.len()));
    widen(&mut (0..shape.len()).rev());
    tile
}

/// Appends column-major values, whose first axis has this stride, in row-major order.
fn gather<T: Copy>(columns: &[T], shape: &[usize], stride: usize, rows: &mut Vec<T>) {
    match *shape {
        [] => rows.push(columns[0]),
        [length] => rows.extend((0..length).map(|index| columns[index * stride])),
        [length, ref rest @ ..] => {
            for index in 0..length {
                gather(&columns[index * stride..], rest, stride * length, rows);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use super::*;

    #[test]
    fn tiles_of_every_size_give_row_major_order() {
        let flat = |n: u32| (n % 7 * 3 + n / 7 % 3) * 11 + n / 21;
        let columns: Vec<u32> = (0..7 * 3 * 11).map(flat).collect();
        for run_len in [1, 2, 8, 15, 1000] {
            let mut source = Cursor::new(bytemuck::cast_slice(&columns));
            let mut target = Cursor::new(Vec::new());
            copy::<u32>(&mut source, &mut target, &[7, 3, 1, 11], run_len).unwrap();
            let rows: Vec<u32> = bytemuck::pod_collect_to_vec(target.get_ref());
            assert!(rows.into_iter().eq(0..7 * 3 * 11), "{run_len}");
        }
    }
}
