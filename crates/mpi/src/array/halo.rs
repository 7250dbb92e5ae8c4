//! Halo exchange. Ghost blocks are fetched afresh for each use and kept apart from the array, so
//! they are never stale and cost no memory in between.

use std::ops::Index;

use zfarray::distributed::Ghost;
use zfarray::{Array, Element, Result};

use super::{DistributedArray, not_held, origin_of, within};
use crate::comm::Pace;
use crate::transfer::Sending;

/// A rank's part of an array with copies of the blocks around it, read by the whole array's indices.
pub struct Neighbourhood<'a, T: Element, const D: usize> {
    array: &'a DistributedArray<T, D>,
    ghosts: Vec<Ghost<T, D>>,
}

impl<T: Element, const D: usize> DistributedArray<T, D> {
    /// Fetches the blocks within `radii` of this rank's region, corners included, for loops that
    /// index. Along a `periodic` axis they include those at its other end. Collective.
    ///
    /// A stencil does this by itself.
    ///
    /// # Errors
    /// If the ranks disagree, or memory runs out on one.
    pub fn exchange_halo(
        &self,
        radii: [usize; D],
        periodic: [bool; D],
    ) -> Result<Neighbourhood<'_, T, D>> {
        let call = format!("a halo exchange with radii {radii:?}, periodic {periodic:?},");
        self.agree_on(&call, Ok(()))?;
        Ok(Neighbourhood {
            array: self,
            ghosts: self.comm.check(self.exchange(radii, periodic))?,
        })
    }

    pub(super) fn exchange(
        &self,
        radii: [usize; D],
        periodic: [bool; D],
    ) -> Result<Vec<Ghost<T, D>>> {
        let (comm, channel) = (&self.comm, self.comm.channel_of_last_vote());
        let [incoming, outgoing] = self.layout.halo(comm.rank(), radii, periodic);
        let receives: Vec<_> = (incoming.iter())
            .map(|(from, region)| (origin_of(region), comm.listen(channel, *from)))
            .collect();
        let sends: Vec<_> = (outgoing.iter())
            .map(|(to, region)| {
                let blocks = (&self.local, self.local_region(region));
                comm.post(channel, *to, blocks, Pace::Buffered)
            })
            .collect();
        let ghosts = (receives.into_iter())
            .map(|(origin, receive)| receive.wait().map(|blocks| Ghost { origin, blocks }))
            .collect();
        // Some transports move data only while the sender is in an MPI call.
        sends.into_iter().for_each(Sending::wait);
        ghosts
    }
}

impl<T: Element, const D: usize> Neighbourhood<'_, T, D> {
    /// The element at `index`, if it is this rank's or was fetched.
    #[inline]
    pub fn get(&self, index: [usize; D]) -> Option<T> {
        let (array, local) = self.find(index)?;
        array.get(local)
    }

    #[inline]
    fn find(&self, index: [usize; D]) -> Option<(&Array<T, D>, [usize; D])> {
        match self.array.to_local(index) {
            Some(local) => Some((&self.array.local, local)),
            None => self.ghosts.iter().find_map(|Ghost { origin, blocks }| {
                Some((blocks, within(*origin, blocks.shape(), index)?))
            }),
        }
    }
}

/// # Panics
/// If the element is neither this rank's nor was fetched.
impl<T: Element, const D: usize> Index<[usize; D]> for Neighbourhood<'_, T, D> {
    type Output = T;

    #[inline]
    #[track_caller]
    fn index(&self, index: [usize; D]) -> &T {
        match self.find(index) {
            Some((array, local)) => &array[local],
            None => not_held(index, &self.array.region),
        }
    }
}
