//! A message of any length, as a series of frames.
//!
//! MPI counts bytes in an `int`, and a receiver cannot know a compressed length in advance. So a
//! message goes in frames, each of which is probed for, and whose last byte says what follows.

use std::collections::VecDeque;
use std::rc::Rc;

use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Equivalence, Source};
use zfarray::{Error, Result};

use super::request::InFlight;
use super::vote::Vote;

pub type Frame = Rc<Vec<u8>>;

/// The last byte of a frame.
pub const MORE: u8 = 0;
pub const LAST: u8 = 1;
/// The frame is the last, and holds the sender's error.
pub const FAILED: u8 = 2;

/// What keeps messages between the same two ranks apart.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Channel {
    /// The caller's tag.
    Tagged(u16),
    /// Traffic within collective calls.
    Internal(u16),
}

/// One rank's share in a message: it sends, receives, or receives and passes on.
pub struct Stream {
    pub channel: Channel,
    pub from: Option<usize>,
    to: Vec<usize>,
    /// A vote that must pass before anything moves.
    gate: Option<Vote>,
    refusal: Option<Error>,
    unsent: Vec<Frame>,
    sending: VecDeque<InFlight<Frame>>,
    receiving: Option<InFlight<Vec<u8>>>,
    pub received: VecDeque<Frame>,
    /// Whether the last frame has been written or received.
    pub has_ended: bool,
}

impl Stream {
    pub fn new(channel: Channel, from: Option<usize>, to: Vec<usize>, gate: Option<Vote>) -> Self {
        Self {
            channel,
            from,
            to,
            gate,
            refusal: None,
            unsent: Vec::new(),
            sending: VecDeque::new(),
            receiving: None,
            received: VecDeque::new(),
            has_ended: false,
        }
    }

    /// Takes the next frame, from this rank's writer or from another rank.
    pub fn push(&mut self, frame: Frame) {
        if self.refusal.is_some() {
            return;
        }
        self.has_ended = frame.last() != Some(&MORE);
        if self.from.is_some() {
            self.received.push_back(Rc::clone(&frame));
        }
        self.unsent.push(frame);
    }

    /// The frames that have not left yet.
    pub fn backlog(&self) -> usize {
        self.unsent.len() + self.sending.len().div_ceil(self.to.len().max(1))
    }

    pub fn is_done(&self) -> bool {
        self.has_ended && self.gate.is_none() && self.backlog() == 0
    }

    /// Whether another rank still needs this one to move the stream on.
    pub fn is_owed(&self) -> bool {
        !self.to.is_empty() && !self.is_done()
    }

    /// Fails if the vote did.
    pub fn verdict(&self) -> Result<()> {
        self.refusal.clone().map_or(Ok(()), Err)
    }

    /// Does what can be done without waiting, and returns the bytes that it began to send.
    pub fn advance(&mut self, comm: &SimpleCommunicator, may_receive: bool) -> usize {
        if let Some(vote) = &mut self.gate {
            let Some(verdict) = vote.test() else { return 0 };
            (self.gate, self.refusal) = (None, verdict.into_result().err());
            if self.refusal.is_some() {
                self.unsent.clear();
                self.has_ended = true;
            }
        }
        let (Channel::Tagged(tag) | Channel::Internal(tag)) = self.channel;
        let peer = |rank: usize| comm.process_at_rank(rank as mpi::Rank);
        if let Some(from) = self.from.filter(|_| may_receive && !self.has_ended) {
            self.receiving = self.receiving.take().or_else(|| {
                let (message, status) = peer(from).immediate_matched_probe_with_tag(tag.into())?;
                let length = status.count(u8::equivalent_datatype());
                Some(InFlight::receive(message, length as usize))
            });
            let arrived = self.receiving.as_mut().and_then(InFlight::test);
            if let Some(frame) = arrived.map(std::mem::take) {
                self.receiving = None;
                self.push(Rc::new(frame));
            }
        }
        let mut bytes = 0;
        for frame in self.unsent.drain(..) {
            for &to in &self.to {
                bytes += frame.len();
                (self.sending).push_back(InFlight::send(&peer(to), tag.into(), Rc::clone(&frame)));
            }
        }
        while (self.sending.front_mut()).is_some_and(|send| send.test().is_some()) {
            self.sending.pop_front();
        }
        bytes
    }
}
