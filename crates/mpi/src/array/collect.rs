//! Between a distributed array and a whole one, in memory or in a file. No block is decoded.

use std::array::from_fn;
use std::ops::Range;
use std::path::Path;

use zfarray::file::{Reader, Writer, write_atomically};
use zfarray::{Array, Element, Error, Result};

use super::{DistributedArray, origin_of, relative, shape_of};
use crate::comm::Pace;
use crate::{Comm, Layout};

/// The decoded bytes of the layers that the writing rank holds at a time, unless four are more.
const SLAB_BYTES: usize = 32 << 20;

impl<T: Element, const D: usize> DistributedArray<T, D> {
    /// Shares out the `array` that rank `root` passes. The others pass `None`. Collective.
    ///
    /// # Errors
    /// If the root passes no array, the ranks disagree, or memory runs out on one.
    pub fn scatter(comm: &Comm, root: usize, array: Option<&Array<T, D>>) -> Result<Self> {
        let array = array.filter(|_| comm.rank() == root);
        let shape = comm.check_rank(root).and_then(|_| match array {
            Some(array) => Ok(array.shape()),
            None if comm.rank() == root => Err(Error::invalid("the root has no array to scatter")),
            None => Ok([0; D]),
        });
        let call = format!("a scatter of {D} axes from rank {root}");
        let layout = Layout::from(comm.all_gather(&call, shape)?[root]).fit(comm.size())?;
        let channel = comm.channel_of_last_vote();
        Self::build(comm, layout, "scattered", |own| {
            let Some(array) = array else {
                return comm.listen(channel, root).wait();
            };
            for rank in (0..comm.size()).filter(|&rank| rank != root) {
                let blocks = (array, layout.region(rank));
                comm.post(channel, rank, blocks, Pace::Blocking).wait();
            }
            array.copy_blocks(own.clone())
        })
    }

    /// The whole array on rank `root`, and `None` on the others. Collective.
    ///
    /// # Errors
    /// If there is no such rank, the ranks disagree, or memory runs out.
    pub fn gather(&self, root: usize) -> Result<Option<Array<T, D>>> {
        let call = format!("a gather to rank {root}");
        self.agree_on(&call, self.comm.check_rank(root))?;
        let whole = self.shape().map(|length| 0..length);
        self.comm.check(match self.comm.rank() == root {
            true => self.assemble(&whole).map(Some),
            false => {
                self.contribute(root, &whole);
                Ok(None)
            }
        })
    }

    /// Makes an array of `region`, to which the other ranks contribute.
    fn assemble(&self, region: &[Range<usize>; D]) -> Result<Array<T, D>> {
        let (comm, channel) = (&self.comm, self.comm.channel_of_last_vote());
        // An empty copy has this rank's mode, fill value and rounding state.
        let mut outcome = self
            .local
            .copy_blocks(from_fn(|_| 0..0))
            .and_then(|mut all| {
                all.resize(shape_of(region), T::zeroed())?;
                Ok(all)
            });
        for (rank, share) in self.layout.owners(region) {
            // Every message is taken, even after a failure.
            let blocks = match rank == comm.rank() {
                true => self.local.copy_blocks(self.local_region(&share)),
                false => comm.listen(channel, rank).wait(),
            };
            let origin = origin_of(&relative(&share, origin_of(region)));
            outcome = outcome.and_then(|mut all| all.paste_blocks(origin, &blocks?).map(|()| all));
        }
        outcome
    }

    fn contribute(&self, root: usize, region: &[Range<usize>; D]) {
        let (comm, owners) = (&self.comm, self.layout.owners(region));
        if let Some((_, share)) = owners.iter().find(|owner| owner.0 == comm.rank()) {
            let blocks = (&self.local, self.local_region(share));
            (comm.post(comm.channel_of_last_vote(), root, blocks, Pace::Blocking)).wait();
        }
    }

    /// Writes the whole array as one `.zfa` file, which [`load`](Self::load) reads on any number of
    /// ranks and [`Array::load`] without MPI. Collective.
    ///
    /// Rank 0 writes it a few layers at a time, and replaces an old file only once it is whole.
    ///
    /// # Errors
    /// If the file cannot be written, or the ranks disagree.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let (comm, path, shape) = (&self.comm, path.as_ref(), self.shape());
        self.agree_on("saving", Ok(()))?;
        let layer_bytes = shape[1..].iter().product::<usize>() * size_of::<T>();
        let layers = (SLAB_BYTES / layer_bytes.max(1)).max(1).next_multiple_of(4);
        let end = if layer_bytes == 0 { 0 } else { shape[0] };
        let slabs = (0..end).step_by(layers).map(|first| {
            let mut slab = shape.map(|length| 0..length);
            slab[0] = first..end.min(first + layers);
            slab
        });
        // The ranks meet before each slab and at the end, so all stop as soon as the writer fails.
        if comm.rank() != 0 {
            for slab in slabs {
                comm.check(Ok(()))?;
                self.contribute(0, &slab);
            }
            return comm.check(Ok(()));
        }
        comm.check(write_atomically(path, |file| {
            let write = || {
                let mut writer = Writer::like(file, shape, &self.local)?;
                for slab in slabs {
                    comm.check(Ok(()))?;
                    writer.write_blocks(&self.assemble(&slab)?)?;
                }
                writer.finish().map(drop)
            };
            write().map_err(|error| error.prefixed(path.display()))
        }))
    }

    /// Reads a `.zfa` file that every rank can open, each only the chunks that hold its part. A run
    /// that restarts from it goes on bit for bit, on any number of ranks. Collective.
    ///
    /// # Errors
    /// If a rank cannot read the file, or it is damaged or holds another type or number of axes.
    pub fn load(comm: &Comm, path: impl AsRef<Path>) -> Result<Self> {
        Self::load_on_grid(comm, path, [0; D])
    }

    /// As [`load`](Self::load), with the grid of a [`Layout`].
    ///
    /// # Errors
    /// As for `load`, or if the grid does not fit the ranks.
    pub fn load_on_grid(comm: &Comm, path: impl AsRef<Path>, grid: [usize; D]) -> Result<Self> {
        let path = path.as_ref();
        let opened = Reader::<T>::open(path).and_then(|reader| {
            let shape = &reader.header().shape[..];
            let unfit = |_| format!("{}: shape {shape:?} does not have {D} axes", path.display());
            let shape = shape.try_into().map_err(unfit).map_err(Error::invalid)?;
            Ok((shape, reader))
        });
        let (shape, mut reader) = comm.agree("loading", opened)?;
        // Blocks stay compressed, so memory follows the file's length and not its shape.
        reader.set_limit(usize::MAX);
        let mode = reader.header().mode;
        Self::build(comm, Layout::new(shape, grid), mode, |own| {
            reader.read_blocks(own.clone())
        })
    }
}
