//! Arrays into and out of streams, as the bytes of a `.zfa` file.

use std::cell::RefCell;
use std::io::{self, Read, Write};
use std::rc::Rc;

use zfarray::{Array, Element, Error, Result};

use super::Comm;
use super::stream::{FAILED, Frame, LAST, MORE, Stream};
use super::vote::{error_from_bytes, error_to_bytes};

/// Large enough for a network's full speed, and small enough to stay in the processor's cache.
const FRAME_BYTES: usize = 1 << 20;

/// The frames by which a blocking sender may be ahead of its receiver.
const LEAD: usize = 3;

/// Whether writing waits for the receiver.
#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    /// It does, and so holds only a few frames.
    Blocking,
    /// It does not, and the frames are a compressed copy.
    Buffered,
}

/// A handle on a stream. Without one the stream still runs to its end, so that its peer is not left
/// waiting, but what it receives is dropped.
pub struct Pipe {
    pub(super) comm: Comm,
    pub(super) stream: Rc<RefCell<Stream>>,
}

impl Pipe {
    /// Sends an array, or else the reason that there is none.
    pub fn write<T: Element, const D: usize>(
        &self,
        array: Result<&Array<T, D>, &Error>,
        pace: Pace,
    ) -> Result<()> {
        let mut writer = Writer {
            pipe: self,
            frame: Vec::new(),
            pace,
        };
        let outcome = (array.map_err(Error::clone)).and_then(|array| array.write_to(&mut writer));
        if let Err(error) = &outcome {
            writer.frame = error_to_bytes(error);
        }
        writer.ship(if outcome.is_ok() { LAST } else { FAILED });
        outcome
    }

    /// Receives the array. Whether that succeeds or not, the whole message is taken.
    pub fn read<T: Element, const D: usize>(&self) -> Result<Array<T, D>> {
        let mut reader = Reader {
            pipe: self,
            frame: Rc::new(vec![MORE]),
            position: 0,
        };
        let array = Array::read_from_with_limit(&mut reader, usize::MAX);
        while reader.next_frame() {}
        match reader.frame.split_last() {
            Some((&FAILED, error)) => Err(error_from_bytes(error)),
            _ => array,
        }
    }

    /// Moves every stream on, and tells whether this one is done.
    pub fn test(&self) -> bool {
        self.comm.progress();
        self.stream.borrow().is_done()
    }

    /// Waits until the stream is done, and fails if its vote did.
    pub fn finish(&self) -> Result<()> {
        self.wait_until(Stream::is_done);
        self.stream.borrow().verdict()
    }

    fn wait_until(&self, condition: impl Fn(&Stream) -> bool) {
        (self.comm).wait_for(|| condition(&self.stream.borrow()).then_some(()));
    }
}

struct Writer<'a> {
    pipe: &'a Pipe,
    frame: Vec<u8>,
    pace: Pace,
}

impl Writer<'_> {
    fn ship(&mut self, sequel: u8) {
        let mut frame = std::mem::take(&mut self.frame);
        frame.push(sequel);
        self.pipe.stream.borrow_mut().push(Rc::new(frame));
        self.pipe
            .comm
            .advance(&mut self.pipe.stream.borrow_mut(), false);
        if self.pace == Pace::Blocking {
            self.pipe.wait_until(|stream| stream.backlog() <= LEAD);
        }
    }
}

impl Write for Writer<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.frame.len() == FRAME_BYTES {
            self.ship(MORE);
            self.frame.reserve_exact(FRAME_BYTES + 1);
            (self.pipe.stream.borrow().verdict()).map_err(io::Error::other)?;
        }
        let count = bytes.len().min(FRAME_BYTES - self.frame.len());
        self.frame.reserve_exact(count + 1);
        self.frame.extend_from_slice(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Reader<'a> {
    pipe: &'a Pipe,
    frame: Frame,
    position: usize,
}

impl Reader<'_> {
    fn next_frame(&mut self) -> bool {
        (self.pipe).wait_until(|stream| stream.has_ended || !stream.received.is_empty());
        let next = self.pipe.stream.borrow_mut().received.pop_front();
        next.map(|next| (self.frame, self.position) = (next, 0))
            .is_some()
    }
}

impl Read for Reader<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.position + 1 == self.frame.len() {
            if !self.next_frame() {
                return Ok(0);
            }
        }
        let count = (&self.frame[self.position..self.frame.len() - 1]).read(out)?;
        self.position += count;
        Ok(count)
    }
}
