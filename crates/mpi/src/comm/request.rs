//! Non-blocking MPI calls that own their buffers, so that they need no scope.
#![allow(unsafe_code)]

use std::rc::Rc;

use mpi::collective::SystemOperation;
use mpi::point_to_point::Message;
use mpi::request::{Request, Scope, StaticScope, scope};
use mpi::topology::{Process, SimpleCommunicator};
use mpi::traits::{Communicator, CommunicatorCollectives, Destination};

/// A request and the heap memory that MPI uses for it. The memory is neither lent nor freed until
/// the request is complete, and leaks if it never is.
pub struct InFlight<B: Default> {
    request: Option<Request<'static, ()>>,
    buffer: B,
}

/// Frees a request from the borrow of its buffers.
///
/// # Safety
/// They must be on the heap, and go into an [`InFlight`] with the result.
unsafe fn detach<'a, B: ?Sized>(
    request: Request<'a, B, impl Scope<'a>>,
) -> Option<Request<'static, ()>> {
    // SAFETY: the request is active, and the caller keeps its buffers for as long as it is.
    Some(unsafe { Request::from_raw(request.into_raw().0, &(), StaticScope) })
}

impl InFlight<Rc<Vec<u8>>> {
    pub fn send(to: &Process, tag: mpi::Tag, buffer: Rc<Vec<u8>>) -> Self {
        // SAFETY: the bytes are on the heap, and cannot change while this holds their `Rc`.
        let request = scope(|s| unsafe { detach(to.immediate_send_with_tag(s, &buffer[..], tag)) });
        Self { request, buffer }
    }
}

impl InFlight<Vec<u8>> {
    pub fn receive(message: Message, length: usize) -> Self {
        let mut buffer = vec![0; length];
        let bytes = &mut buffer[..];
        // SAFETY: the bytes are on the heap, and go into the result.
        let request =
            scope(|s| unsafe { detach(message.immediate_matched_receive_into(s, bytes)) });
        Self { request, buffer }
    }

    /// The buffer gets `own` of each rank in turn, and then this rank's again.
    pub fn all_gather(comm: &SimpleCommunicator, own: &[u8]) -> Self {
        let mut buffer = own.repeat(comm.size() as usize + 1);
        let (all, own) = buffer.split_at_mut(own.len() * comm.size() as usize);
        // SAFETY: both halves are on the heap, and go into the result.
        let request = scope(|s| unsafe { detach(comm.immediate_all_gather_into(s, &*own, all)) });
        Self { request, buffer }
    }
}

impl InFlight<Vec<i64>> {
    /// The first half of the buffer gets the largest of all ranks' numbers at each position.
    pub fn all_max(comm: &SimpleCommunicator, own: &[i64]) -> Self {
        let mut buffer = own.repeat(2);
        let ((all, own), max) = (buffer.split_at_mut(own.len()), SystemOperation::max());
        // SAFETY: both halves are on the heap, and go into the result.
        let request =
            scope(|s| unsafe { detach(comm.immediate_all_reduce_into(s, &*own, all, max)) });
        Self { request, buffer }
    }
}

impl<B: Default> InFlight<B> {
    /// The buffer, once MPI has finished with it.
    pub fn test(&mut self) -> Option<&mut B> {
        self.request = self.request.take().and_then(|request| request.test().err());
        self.request.is_none().then_some(&mut self.buffer)
    }
}

impl<B: Default> Drop for InFlight<B> {
    fn drop(&mut self) {
        if let Some(request) = self.request.take() {
            std::mem::forget((request, std::mem::take(&mut self.buffer)));
        }
    }
}
