//! The library's arrays behind one interface for all ranks, so that only this is compiled for each.

use std::any::Any;
use std::array::from_fn;
use std::io::{Read, Seek, Write};
use std::ops::Range;

use zfarray::checkpoint::{Checkpoint, Step};
use zfarray::{Array, ArrayBuilder, Memory, Mode, Norm, Result, Rounding, Zip};

use crate::values::Float;

pub type Boxed<T> = Box<dyn Ranked<T>>;
type Region<'a> = &'a [Range<usize>];
type RowChange<'a, T> = &'a (dyn Fn(&[usize], &mut [T]) + Sync);

/// Regions and lists have one entry for each coded axis. Plain indices are row-major.
pub trait Ranked<T: Float>: Any + Send + Sync {
    fn value(&self, index: usize) -> T;
    fn set_value(&mut self, index: usize, value: T);
    fn read_all(&self, out: &mut [T]) -> Result<()>;
    fn read_box(&self, region: Region, out: &mut [T]) -> Result<()>;
    fn read_lists(&self, lists: &[Vec<usize>], out: &mut [T]) -> Result<()>;
    fn read_scattered(&self, indices: &[usize]) -> Result<Vec<T>>;
    fn write_box(&mut self, region: Region, values: &[T]) -> Result<()>;
    fn write_lists(&mut self, lists: &[Vec<usize>], values: &[T]);
    /// Calls `change` with the first index and the values of each row, in parallel.
    fn change_rows(&mut self, region: Region, overwrite: bool, change: RowChange<T>) -> Result<()>;
    /// The same beside the rows of an array of the same shape.
    fn combine(
        &mut self,
        other: &dyn Ranked<T>,
        overwrite: bool,
        change: fn(&mut [T], &[T]),
    ) -> Result<()>;

    fn whole_mode(&self) -> Mode;
    fn mode_at(&self, index: &[usize]) -> Option<Mode>;
    fn change_mode(&mut self, region: Option<Region>, mode: Mode) -> Result<()>;
    fn choose_modes(&mut self, choose: &(dyn Fn(&[usize]) -> Mode + Sync)) -> Result<()>;
    fn rates(&self, out: &mut [f32]) -> Result<()>;
    fn fit(&mut self, bytes: usize, norm: Norm) -> Result<f64>;
    fn fill_value(&self) -> Option<T>;
    fn set_fill_value(&mut self, missing: Option<T>);
    fn round(&mut self, rounding: Rounding);

    fn settle(&mut self);
    fn held(&self) -> Memory;
    fn duplicate(&self) -> Boxed<T>;
    fn write_file(&self, sink: &mut dyn Write, shape: &[usize]) -> Result<()>;
    fn add_to(&self, step: &mut Step<'_>, name: &str, shape: &[usize]) -> Result<()>;
}

fn fixed<A: Clone, const D: usize>(axes: &[A]) -> [A; D] {
    from_fn(|axis| axes[axis].clone())
}

impl<T: Float, const D: usize> Ranked<T> for Array<T, D> {
    fn value(&self, index: usize) -> T {
        self.get(index).expect("the index was checked")
    }

    fn set_value(&mut self, index: usize, value: T) {
        self.set(index, value);
    }

    fn read_all(&self, out: &mut [T]) -> Result<()> {
        self.copy_to_slice(out)
    }

    fn read_box(&self, region: Region, out: &mut [T]) -> Result<()> {
        self.read_region(fixed::<_, D>(region), out)
    }

    fn read_lists(&self, lists: &[Vec<usize>], out: &mut [T]) -> Result<()> {
        self.read_lattice(from_fn(|axis| &lists[axis][..]), out)
    }

    fn read_scattered(&self, indices: &[usize]) -> Result<Vec<T>> {
        self.gather(indices)
    }

    fn write_box(&mut self, region: Region, values: &[T]) -> Result<()> {
        self.write_region(fixed::<_, D>(region), values)
    }

    fn write_lists(&mut self, lists: &[Vec<usize>], values: &[T]) {
        let last = &lists[D - 1];
        let span = last[0]..last[last.len() - 1] + 1;
        for (mut row, values) in values.chunks(last.len()).enumerate() {
            let mut index = [0; D];
            for (at, list) in index.iter_mut().zip(lists).rev().skip(1) {
                (*at, row) = (list[row % list.len()], row / list.len());
            }
            if span.len() == last.len() && span.len() >= 32 {
                let mut region = index.map(|at| at..at + 1);
                region[D - 1] = span.clone();
                (self.write_region(region, values)).expect("the row lies within the array");
                continue;
            }
            for (&at, &value) in last.iter().zip(values) {
                index[D - 1] = at;
                self.set(index, value);
            }
        }
    }

    fn change_rows(&mut self, region: Region, overwrite: bool, change: RowChange<T>) -> Result<()> {
        let output = if overwrite {
            self.overwrite()
        } else {
            self.update()
        };
        let zip = Zip::new(output).within(fixed::<_, D>(region));
        zip.for_each_row(|index, row| change(&index, row))
    }

    fn combine(
        &mut self,
        other: &dyn Ranked<T>,
        overwrite: bool,
        change: fn(&mut [T], &[T]),
    ) -> Result<()> {
        let other: &Self = (other as &dyn Any)
            .downcast_ref()
            .expect("the shapes agree");
        let output = if overwrite {
            self.overwrite()
        } else {
            self.update()
        };
        Zip::new((output, other)).for_each_row(|_, (own, other)| change(own, other))
    }

    fn whole_mode(&self) -> Mode {
        self.mode()
    }

    fn mode_at(&self, index: &[usize]) -> Option<Mode> {
        self.block_mode(fixed(index))
    }

    fn change_mode(&mut self, region: Option<Region>, mode: Mode) -> Result<()> {
        match region {
            Some(region) => self.set_region_mode(fixed::<_, D>(region), mode),
            None => self.set_mode(mode),
        }
    }

    fn choose_modes(&mut self, choose: &(dyn Fn(&[usize]) -> Mode + Sync)) -> Result<()> {
        self.retune(|origin, _| choose(&origin))
    }

    fn rates(&self, out: &mut [f32]) -> Result<()> {
        self.rate_map()?.copy_to_slice(out)
    }

    fn fit(&mut self, bytes: usize, norm: Norm) -> Result<f64> {
        self.fit_to_bytes(bytes, norm)
    }

    fn fill_value(&self) -> Option<T> {
        self.missing()
    }

    fn set_fill_value(&mut self, missing: Option<T>) {
        self.set_missing(missing);
    }

    fn round(&mut self, rounding: Rounding) {
        self.set_rounding(rounding);
    }

    fn settle(&mut self) {
        self.flush();
    }

    fn held(&self) -> Memory {
        self.memory()
    }

    fn duplicate(&self) -> Boxed<T> {
        Box::new(self.clone())
    }

    fn write_file(&self, sink: &mut dyn Write, shape: &[usize]) -> Result<()> {
        self.write_to_as(sink, shape)
    }

    fn add_to(&self, step: &mut Step<'_>, name: &str, shape: &[usize]) -> Result<()> {
        step.array_as(name, self, shape)
    }
}

pub trait Builder<T: Float>: Send {
    fn add(&mut self, region: Region, values: &[T]) -> Result<()>;
    fn build(self: Box<Self>) -> Result<Boxed<T>>;
}

impl<T: Float, const D: usize> Builder<T> for ArrayBuilder<T, D> {
    fn add(&mut self, region: Region, values: &[T]) -> Result<()> {
        self.push(region, values)
    }

    fn build(self: Box<Self>) -> Result<Boxed<T>> {
        Ok(Box::new(self.finish()?))
    }
}

/// Boxes the result of `$make`, with `$D` as a rank from 1 to 4.
macro_rules! boxed_for_rank {
    ($rank:expr, $D:ident => $make:expr) => {
        boxed_for_rank!($rank, $D => $make, 1 2 3 4)
    };
    ($rank:expr, $D:ident => $make:expr, $($each:literal)*) => {
        match $rank {
            $($each => {
                const $D: usize = $each;
                Ok(Box::new($make?))
            })*
            _ => unreachable!("a coded shape has one to four axes"),
        }
    };
}

pub fn filled<T: Float>(shape: &[usize], value: T, mode: Mode) -> Result<Boxed<T>> {
    boxed_for_rank!(shape.len(), D => Array::<T, D>::from_elem(fixed(shape), value, mode))
}

pub fn builder<T: Float>(
    shape: &[usize],
    mode: Mode,
    missing: Option<T>,
) -> Result<Box<dyn Builder<T>>> {
    boxed_for_rank!(shape.len(), D => ArrayBuilder::<T, D>::new(fixed(shape), mode, missing))
}

pub fn read_file<T: Float>(rank: usize, source: &mut dyn Read) -> Result<Boxed<T>> {
    boxed_for_rank!(rank, D => Array::<T, D>::read_from_with_limit(&mut *source, usize::MAX))
}

pub fn read_variable<T: Float>(
    rank: usize,
    file: &mut Checkpoint<impl Read + Seek>,
    name: &str,
) -> Result<Boxed<T>> {
    boxed_for_rank!(rank, D => file.read_array::<T, D>(name))
}
