//! The list of windows, and the one lock that guards all of their bookkeeping.
//!
//! The kernel serialises changes to a process's mappings anyway, so one lock loses little, and
//! `fork` can take it and hand the child consistent windows. Nothing decodes while holding it.

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::ops::{Deref, DerefMut, Range};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::Mapping;

pub(super) struct Registry {
    windows: Vec<(Range<usize>, *const Mapping)>,
    /// Resident runs in all windows. Each costs up to two of the kernel's limited mappings.
    pub runs: usize,
}

// SAFETY: a `Mapping` is `Sync`, and leaves the list before it is freed.
unsafe impl Send for Registry {}

impl Registry {
    pub fn add(&mut self, addresses: Range<usize>, mapping: &Mapping) {
        self.windows.push((addresses, mapping));
    }

    pub fn remove(&mut self, addresses: Range<usize>) {
        self.windows.retain(|(other, _)| *other != addresses);
    }

    pub fn find(&self, address: usize) -> Option<*const Mapping> {
        let window = self.windows.iter().find(|(at, _)| at.contains(&address));
        window.map(|&(_, mapping)| mapping)
    }
}

static REGISTRY: Mutex<Registry> = Mutex::new(Registry {
    windows: Vec::new(),
    runs: 0,
});
/// The thread that holds the lock, or zero.
static OWNER: AtomicUsize = AtomicUsize::new(0);

/// The locked registry. Asynchronous signals wait while it exists, so that a program's own
/// handler cannot fault on a window and then wait for this thread.
pub(super) struct Locked {
    guard: MutexGuard<'static, Registry>,
    _signals: BlockedSignals,
}

pub(super) fn lock() -> Locked {
    let signals = BlockedSignals::new();
    let guard = REGISTRY.lock().unwrap_or_else(PoisonError::into_inner);
    OWNER.store(this_thread(), Relaxed);
    Locked {
        guard,
        _signals: signals,
    }
}

pub(super) fn is_held_by_this_thread() -> bool {
    OWNER.load(Relaxed) == this_thread()
}

fn this_thread() -> usize {
    // SAFETY: it has no preconditions.
    unsafe { libc::pthread_self() as usize }
}

impl Drop for Locked {
    fn drop(&mut self) {
        OWNER.store(0, Relaxed);
    }
}

impl Deref for Locked {
    type Target = Registry;

    fn deref(&self) -> &Registry {
        &self.guard
    }
}

impl DerefMut for Locked {
    fn deref_mut(&mut self) -> &mut Registry {
        &mut self.guard
    }
}

/// Restores the thread's signal mask on drop.
struct BlockedSignals(MaybeUninit<libc::sigset_t>);

impl BlockedSignals {
    fn new() -> Self {
        let (mut blocked, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
        // SAFETY: each set is filled before it is read.
        unsafe {
            libc::sigfillset(blocked.as_mut_ptr());
            // A stack overflow must still reach its handler.
            libc::sigdelset(blocked.as_mut_ptr(), libc::SIGSEGV);
            libc::pthread_sigmask(libc::SIG_BLOCK, blocked.as_ptr(), before.as_mut_ptr());
        }
        Self(before)
    }
}

impl Drop for BlockedSignals {
    fn drop(&mut self) {
        // SAFETY: `new` filled the set.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, self.0.as_ptr(), std::ptr::null_mut()) };
    }
}

/// The lock, held across a `fork`.
struct Forking(UnsafeCell<Option<Locked>>);

// SAFETY: only the thread that holds the lock touches it.
unsafe impl Sync for Forking {}

static FORKING: Forking = Forking(UnsafeCell::new(None));

/// Makes `fork` wait for the lock. Call it before first taking the lock.
pub(super) fn watch_forks() -> Option<()> {
    // A `Once` could be stranded by the very fork that this prepares for. Racing threads may
    // register twice instead, which the hooks allow.
    static WATCHING: AtomicBool = AtomicBool::new(false);
    if !WATCHING.load(Acquire) {
        // SAFETY: the hooks are plain functions that live as long as the process.
        let status = unsafe { libc::pthread_atfork(Some(prepare), Some(parent), Some(child)) };
        (status == 0).then(|| WATCHING.store(true, Release))?;
    }
    Some(())
}

extern "C" fn prepare() {
    if !is_held_by_this_thread() {
        let locked = lock();
        // SAFETY: this thread holds the lock.
        unsafe { *FORKING.0.get() = Some(locked) };
    }
}

fn take_forking() -> Option<Locked> {
    // SAFETY: this thread holds the lock.
    is_held_by_this_thread().then(|| unsafe { (*FORKING.0.get()).take() })?
}

extern "C" fn parent() {
    take_forking();
}

extern "C" fn child() {
    if let Some(mut locked) = take_forking() {
        for index in 0..locked.windows.len() {
            let (_, mapping) = locked.windows[index];
            // SAFETY: a listed mapping is alive.
            unsafe { &*mapping }.abandon_fills(&mut locked);
        }
    }
}
