//! Sending, receiving and broadcasting arrays and their regions, without decoding a block.

use std::borrow::Cow;
use std::ops::Range;

use zfarray::{Array, Element, Error, Region, Result};

use crate::comm::{Channel, Comm, MAX_TAG, Pace, Pipe};
use crate::describe_element;

/// What to send: `&array`, or `(&array, region)` for a region of whole blocks.
pub struct Source<'a, T: Element, const D: usize> {
    array: &'a Array<T, D>,
    region: Option<[Range<usize>; D]>,
}

/// Where to receive: `&mut array`, which is replaced, or `(&mut array, region)` for a region of
/// whole blocks.
pub struct Target<'a, T: Element, const D: usize> {
    array: &'a mut Array<T, D>,
    region: Option<[Range<usize>; D]>,
}

macro_rules! array_or_region {
    ($name:ident, $reference:ty) => {
        impl<'a, T: Element, const D: usize> From<$reference> for $name<'a, T, D> {
            fn from(array: $reference) -> Self {
                let region = None;
                Self { array, region }
            }
        }

        impl<'a, T: Element, R: Region<D>, const D: usize> From<($reference, R)>
            for $name<'a, T, D>
        {
            fn from((array, region): ($reference, R)) -> Self {
                let region = Some(region.ranges(array.shape()));
                Self { array, region }
            }
        }
    };
}

array_or_region!(Source, &'a Array<T, D>);
array_or_region!(Target, &'a mut Array<T, D>);

impl<T: Element, const D: usize> Source<'_, T, D> {
    /// Sends the blocks. If there are none to send, the receiver gets the error too.
    pub(crate) fn write(&self, pipe: &Pipe, pace: Pace) -> Result<()> {
        let blocks = match &self.region {
            Some(region) => self.array.copy_blocks(region.clone()).map(Cow::Owned),
            None => Ok(Cow::Borrowed(self.array)),
        };
        pipe.write(blocks.as_deref(), pace)
    }
}

impl<T: Element, const D: usize> Target<'_, T, D> {
    /// The shape that must arrive.
    fn shape(&self) -> Result<[usize; D]> {
        match &self.region {
            Some(region) => self.array.check_blocks(region.clone()),
            None => Ok(self.array.shape()),
        }
    }

    fn store(self, blocks: Array<T, D>) -> Result<()> {
        let (expected, shape) = (self.shape()?, blocks.shape());
        if shape != expected {
            return Err(Error::invalid(format!(
                "it has shape {shape:?}, not {expected:?}"
            )));
        }
        match self.region {
            Some(region) => (self.array).paste_blocks(region.map(|range| range.start), &blocks)?,
            None => *self.array = blocks,
        }
        Ok(())
    }
}

impl Comm {
    /// Sends an array or region to rank `to`, and returns once it is on its way. Blocks keep their
    /// bits, modes and exceptions.
    ///
    /// Like `MPI_Send`, it may wait for the receiver. Messages between two ranks with one `tag`,
    /// which is at most 32767, arrive in order.
    ///
    /// # Errors
    /// If there is no such rank or tag, or the region is not whole blocks of the array. The receiver
    /// gets the last error too.
    pub fn send<'a, T: Element, const D: usize>(
        &self,
        to: usize,
        tag: u16,
        source: impl Into<Source<'a, T, D>>,
    ) -> Result<()> {
        // A rank cannot receive while it waits for itself.
        if to == self.rank() {
            return self.start_send(to, tag, source).map(drop);
        }
        let pipe = self.open(tagged(tag)?, None, vec![self.check_rank(to)?], None);
        let outcome = source.into().write(&pipe, Pace::Blocking);
        pipe.finish().and(outcome)
    }

    /// As [`send`](Self::send), without waiting. It takes a compressed copy, so the array is free
    /// at once.
    ///
    /// # Errors
    /// As for `send`.
    pub fn start_send<'a, T: Element, const D: usize>(
        &self,
        to: usize,
        tag: u16,
        source: impl Into<Source<'a, T, D>>,
    ) -> Result<Sending> {
        let pipe = self.open(tagged(tag)?, None, vec![self.check_rank(to)?], None);
        source.into().write(&pipe, Pace::Buffered)?;
        Ok(Sending(pipe))
    }

    /// Receives an array or region of any shape from rank `from`, as a new array.
    ///
    /// # Errors
    /// If there is no such rank or tag, the message has another element type or number of axes, or
    /// the sender failed. The message is taken all the same.
    pub fn receive<T: Element, const D: usize>(
        &self,
        from: usize,
        tag: u16,
    ) -> Result<Array<T, D>> {
        self.start_receive(from, tag)?.wait()
    }

    /// Receives into an array or region, whose blocks take the sender's modes.
    ///
    /// # Errors
    /// As for [`receive`](Self::receive), or if the shapes differ or the region is not whole blocks
    /// of the array. Nothing is changed then.
    pub fn receive_into<'a, T: Element, const D: usize>(
        &self,
        from: usize,
        tag: u16,
        target: impl Into<Target<'a, T, D>>,
    ) -> Result<()> {
        self.start_receive(from, tag)?.wait_into(target)
    }

    /// Starts to receive the next message from rank `from` with this tag. It advances whenever this
    /// rank tests or waits for anything through this `Comm`.
    ///
    /// # Errors
    /// If there is no such rank or tag.
    pub fn start_receive(&self, from: usize, tag: u16) -> Result<Receiving> {
        Ok(self.listen(tagged(tag)?, self.check_rank(from)?))
    }

    pub(crate) fn listen(&self, channel: Channel, from: usize) -> Receiving {
        let pipe = self.open(channel, Some(from), Vec::new(), None);
        Receiving { pipe, from }
    }

    /// Sends within a collective call. A failure is left for the receiver to report.
    pub(crate) fn post<'a, T: Element, const D: usize>(
        &self,
        channel: Channel,
        to: usize,
        source: impl Into<Source<'a, T, D>>,
        pace: Pace,
    ) -> Sending {
        let pipe = self.open(channel, None, vec![to], None);
        let _ = source.into().write(&pipe, pace);
        Sending(pipe)
    }

    /// Copies the array or region of rank `root` to those of all others. Collective.
    ///
    /// Regions may lie differently on each rank.
    ///
    /// # Errors
    /// If the ranks differ in root, element type or shape, or a region is not whole blocks of its
    /// array. Nothing is changed then.
    pub fn broadcast<'a, T: Element, const D: usize>(
        &self,
        root: usize,
        target: impl Into<Target<'a, T, D>>,
    ) -> Result<()> {
        Broadcast::start(self, root, target.into(), Pace::Blocking).wait()
    }

    /// As [`broadcast`](Self::broadcast), without waiting. The root takes a compressed copy.
    pub fn start_broadcast<'a, T: Element, const D: usize>(
        &self,
        root: usize,
        target: impl Into<Target<'a, T, D>>,
    ) -> Broadcast<'a, T, D> {
        Broadcast::start(self, root, target.into(), Pace::Buffered)
    }
}

fn tagged(tag: u16) -> Result<Channel> {
    match tag {
        ..=MAX_TAG => Ok(Channel::Tagged(tag)),
        _ => Err(Error::invalid(format!("tag {tag} is above {MAX_TAG}"))),
    }
}

/// A message on its way out. It is still sent if this is dropped.
pub struct Sending(Pipe);

impl Sending {
    /// Whether the message has left.
    pub fn test(&self) -> bool {
        self.0.test()
    }

    /// Waits until it has.
    pub fn wait(self) {
        self.0.finish().expect("only a broadcast can be refused");
    }
}

/// A message on its way in. If this is dropped, the message is taken and thrown away.
#[must_use = "the message is lost unless it is waited for"]
pub struct Receiving {
    pipe: Pipe,
    from: usize,
}

impl Receiving {
    /// Whether the whole message has arrived.
    pub fn test(&self) -> bool {
        self.pipe.test()
    }

    /// Waits for the message, and returns it as a new array.
    ///
    /// # Errors
    /// As for [`Comm::receive`].
    pub fn wait<T: Element, const D: usize>(self) -> Result<Array<T, D>> {
        self.named(self.pipe.read())
    }

    /// Waits for the message, and stores it in an array or region.
    ///
    /// # Errors
    /// As for [`Comm::receive_into`].
    pub fn wait_into<'a, T: Element, const D: usize>(
        self,
        target: impl Into<Target<'a, T, D>>,
    ) -> Result<()> {
        let stored = (self.pipe.read()).and_then(|blocks| target.into().store(blocks));
        self.named(stored)
    }

    fn named<R>(&self, outcome: Result<R>) -> Result<R> {
        let from = self.from;
        outcome.map_err(|error| error.prefixed(format_args!("the message from rank {from}")))
    }
}

/// A broadcast that has started. If this is dropped, the rank's array stays as it is.
#[must_use = "nothing is stored unless the broadcast is waited for"]
pub struct Broadcast<'a, T: Element, const D: usize> {
    pipe: Pipe,
    /// Where the blocks go, or on the root, how sending them went.
    role: Role<'a, T, D>,
}

enum Role<'a, T: Element, const D: usize> {
    Root(Result<()>),
    Receiver(Target<'a, T, D>),
}

impl<'a, T: Element, const D: usize> Broadcast<'a, T, D> {
    fn start(comm: &Comm, root: usize, target: Target<'a, T, D>, pace: Pace) -> Self {
        let shape = comm.check_rank(root).and_then(|_| target.shape());
        let call = shape.as_ref().map_or("a broadcast".into(), |shape| {
            let element = describe_element::<T>();
            format!("a broadcast from rank {root} of shape {shape:?} with {element}")
        });
        let vote = comm.vote(&call, shape.as_ref().err());

        // Frames flow down a binary tree, each rank passing one on while it receives the next.
        let (size, root) = (comm.size(), root % comm.size());
        let (own, rank_of) = ((comm.rank() + size - root) % size, |node| {
            (node + root) % size
        });
        let parent = own.checked_sub(1).map(|before| rank_of(before / 2));
        let children = (2 * own + 1..size.min(2 * own + 3)).map(rank_of).collect();
        let pipe = comm.open(comm.channel_of_last_vote(), parent, children, Some(vote));
        let role = match (parent, target) {
            (Some(_), target) => Role::Receiver(target),
            (None, Target { array, region }) => {
                Role::Root(Source { array, region }.write(&pipe, pace))
            }
        };
        Self { pipe, role }
    }

    /// Whether this rank has done its share, so that [`wait`](Self::wait) will not block.
    pub fn test(&self) -> bool {
        self.pipe.test()
    }

    /// Waits for the blocks, and stores them.
    ///
    /// # Errors
    /// As for [`Comm::broadcast`].
    pub fn wait(self) -> Result<()> {
        match self.role {
            Role::Root(outcome) => self.pipe.finish().and(outcome),
            Role::Receiver(target) => {
                let blocks = self.pipe.read();
                self.pipe.finish().and_then(|()| target.store(blocks?))
            }
        }
    }
}
