//! The ranks of a program, and the one loop in which every wait moves all open messages on.

mod pipe;
mod request;
mod stream;
mod vote;

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::rc::Rc;
use std::time::{Duration, Instant};

use bytemuck::Pod;
use mpi::topology::SimpleCommunicator;
use mpi::traits::Communicator;
use zfarray::{Error, Result};

pub(crate) use pipe::{Pace, Pipe};
use request::InFlight;
pub(crate) use stream::Channel;
use stream::Stream;
use vote::Vote;

/// The highest tag that every MPI must support.
pub(crate) const MAX_TAG: u16 = 32767;

/// The ranks of an MPI communicator, between which arrays move in compressed form.
///
/// Its messages never meet those of the program's own MPI calls. A clone is another handle on the
/// same ranks. It stays on the thread that made it.
///
/// A *collective* call must be made by every rank, in the same order. If ranks differ in the call or
/// its arguments, or one of them fails, all get an error and can carry on.
#[derive(Clone)]
pub struct Comm(Rc<State>);

struct State {
    tagged: SimpleCommunicator,
    internal: SimpleCommunicator,
    /// Those that are not done, oldest first.
    streams: RefCell<Vec<Rc<RefCell<Stream>>>>,
    /// The same on every rank.
    votes: Cell<u64>,
    bytes_sent: Cell<u64>,
}

impl Comm {
    /// The ranks of `communicator`, for a program that starts MPI itself and not by
    /// [`run`](crate::run). Collective.
    ///
    /// Kernels use threads, so ask MPI for at least `Threading::Funneled`. Drop every handle and
    /// distributed array before MPI ends. The last waits for what is still to be sent.
    pub fn new(communicator: &SimpleCommunicator) -> Self {
        Self(Rc::new(State {
            tagged: communicator.duplicate(),
            internal: communicator.duplicate(),
            streams: RefCell::default(),
            votes: Cell::new(0),
            bytes_sent: Cell::new(0),
        }))
    }

    /// This process's number, from 0.
    pub fn rank(&self) -> usize {
        self.0.internal.rank() as usize
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.0.internal.size() as usize
    }

    /// The bytes of arrays that this rank has sent so far, with their headers and checksums.
    pub fn bytes_sent(&self) -> u64 {
        self.0.bytes_sent.get()
    }

    /// Waits for all ranks. Collective.
    ///
    /// # Errors
    /// If a rank makes another call.
    pub fn barrier(&self) -> Result<()> {
        self.agree("a barrier", Ok(()))
    }

    /// Returns `outcome` if it is good on every rank. Collective.
    ///
    /// Use it after a step that may fail on some ranks only, such as reading a file.
    ///
    /// # Errors
    /// That of the lowest rank that failed.
    pub fn check<T>(&self, outcome: Result<T>) -> Result<T> {
        self.agree("a check", outcome)
    }

    /// Merges the values of all ranks, in the order of the ranks, so that each gets the same bits.
    /// Collective.
    ///
    /// # Errors
    /// If a rank makes another call.
    pub fn reduce<A: Pod>(&self, value: A, merge: impl FnMut(A, A) -> A) -> Result<A> {
        let call = format!("a reduction of {} bytes", size_of::<A>());
        let all = self.all_gather(&call, Ok(value))?;
        Ok(all.into_iter().reduce(merge).unwrap_or(value))
    }

    /// The value of each rank.
    pub(crate) fn all_gather<A: Pod>(&self, call: &str, value: Result<A>) -> Result<Vec<A>> {
        let value = self.agree(call, value)?;
        let mut gather = InFlight::all_gather(&self.0.internal, bytemuck::bytes_of(&value));
        let bytes = self.wait_for(|| gather.test().map(std::mem::take));
        let value_of = |rank| &bytes[rank * size_of::<A>()..][..size_of::<A>()];
        let values = (0..self.size()).map(value_of);
        Ok(values.map(bytemuck::pod_read_unaligned).collect())
    }

    /// Returns `outcome` if it is good on every rank and all describe the same call.
    pub(crate) fn agree<T>(&self, call: &str, outcome: Result<T>) -> Result<T> {
        let mut vote = self.vote(call, outcome.as_ref().err());
        self.wait_for(|| vote.test()).into_result().and(outcome)
    }

    pub(crate) fn vote(&self, call: &str, failure: Option<&Error>) -> Vote {
        self.0.votes.set(self.0.votes.get() + 1);
        Vote::start(&self.0.internal, call, failure)
    }

    /// A channel of its own for the call that last voted, which no other open call has.
    pub(crate) fn channel_of_last_vote(&self) -> Channel {
        Channel::Internal((self.0.votes.get() % u64::from(MAX_TAG)) as u16)
    }

    pub(crate) fn check_rank(&self, rank: usize) -> Result<usize> {
        let (size, exists) = (self.size(), rank < self.size());
        let missing = || Error::invalid(format!("there is no rank {rank} among {size}"));
        exists.then_some(rank).ok_or_else(missing)
    }

    /// Opens a stream that takes frames from one rank, or else from this one, and passes them on.
    pub(crate) fn open(
        &self,
        channel: Channel,
        from: Option<usize>,
        to: Vec<usize>,
        gate: Option<Vote>,
    ) -> Pipe {
        let stream = Rc::new(RefCell::new(Stream::new(channel, from, to, gate)));
        self.0.streams.borrow_mut().push(Rc::clone(&stream));
        let comm = self.clone();
        Pipe { comm, stream }
    }

    fn advance(&self, stream: &mut Stream, may_receive: bool) {
        self.0.advance(stream, may_receive);
    }

    fn progress(&self) {
        self.0.progress();
    }

    /// Moves all streams on until `poll` has a result.
    pub(crate) fn wait_for<R>(&self, poll: impl FnMut() -> Option<R>) -> R {
        self.0.wait_for(poll)
    }

    pub(crate) fn has_unsent_frames(&self) -> bool {
        self.0.has_unsent_frames()
    }
}

impl State {
    fn advance(&self, stream: &mut Stream, may_receive: bool) {
        let comm = match stream.channel {
            Channel::Tagged(_) => &self.tagged,
            Channel::Internal(_) => &self.internal,
        };
        let bytes = stream.advance(comm, may_receive) as u64;
        self.bytes_sent.set(self.bytes_sent.get() + bytes);
    }

    fn progress(&self) {
        // Frames belong to the oldest open receive from their rank and channel.
        let mut claimed = HashSet::new();
        self.streams.borrow_mut().retain(|shared| {
            let stream = &mut *shared.borrow_mut();
            let is_waiting = stream.from.is_some() && !stream.has_ended;
            let may_receive = is_waiting && claimed.insert((stream.channel, stream.from));
            self.advance(stream, may_receive);
            if stream.has_ended && may_receive {
                claimed.remove(&(stream.channel, stream.from));
            }
            if Rc::strong_count(shared) == 1 {
                stream.received.clear();
            }
            !stream.is_done()
        });
    }

    fn wait_for<R>(&self, mut poll: impl FnMut() -> Option<R>) -> R {
        /// After this long, a wait no longer takes a core from ranks and threads that have work.
        const EAGER: Duration = Duration::from_millis(2);
        let start = Instant::now();
        let mut result = poll();
        loop {
            if let Some(result) = result {
                return result;
            }
            self.progress();
            result = poll();
            match result {
                Some(_) => {}
                None if start.elapsed() < EAGER => std::thread::yield_now(),
                None => std::thread::sleep(Duration::from_micros(20)),
            }
        }
    }

    fn has_unsent_frames(&self) -> bool {
        (self.streams.borrow().iter()).any(|stream| stream.borrow().is_owed())
    }
}

impl Drop for State {
    fn drop(&mut self) {
        if mpi::environment::is_finalized() {
            // Freeing a communicator now would end the process.
            for comm in [&mut self.tagged, &mut self.internal] {
                std::mem::forget(std::mem::replace(comm, SimpleCommunicator::world()));
            }
        } else if !std::thread::panicking() {
            self.wait_for(|| (!self.has_unsent_frames()).then_some(()));
        }
    }
}
