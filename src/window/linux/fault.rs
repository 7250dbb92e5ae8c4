//! The `SIGSEGV` handler that decodes a page again when a held reference reads it.
//!
//! Another library may displace the handler, remember it, and later pass faults back to it. If we
//! then came back under the same address, a foreign fault would circle between us for ever. So
//! each installation uses its own entry point, which passes faults only to the handler that it
//! displaced, and every chain leads to older handlers.

use std::mem::{transmute, zeroed};
use std::ptr::{null, null_mut};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicUsize};

use libc::{SIG_DFL, SIG_IGN, SIGSEGV, c_int, c_void, siginfo_t};

use super::Mapping;
use super::pages::Pages;
use super::registry::{self, Locked};

/// Enough for the largest decode in an unoptimised build. Only the part used costs memory.
const STACK_BYTES: usize = 16 << 20;

type Handler = extern "C" fn(c_int, *mut siginfo_t, *mut c_void);

macro_rules! entry_points {
    ($($generation:literal)*) => { [$(on_fault::<$generation>),*] };
}

const GENERATIONS: usize = 16;
// A static, so that each function has one address.
static ENTRY_POINTS: [Handler; GENERATIONS] = entry_points!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
static DISPLACED: [Displaced; GENERATIONS] = [const { Displaced::new() }; GENERATIONS];
static INSTALLATIONS: AtomicUsize = AtomicUsize::new(0);

/// The handler that one of our entry points replaced.
struct Displaced {
    handler: AtomicUsize,
    flags: AtomicI32,
}

impl Displaced {
    const fn new() -> Self {
        Self {
            handler: AtomicUsize::new(SIG_DFL),
            flags: AtomicI32::new(0),
        }
    }

    fn get(&self) -> (usize, c_int) {
        (self.handler.load(SeqCst), self.flags.load(SeqCst))
    }

    fn set(&self, (handler, flags): (usize, c_int)) {
        self.flags.store(flags, SeqCst);
        self.handler.store(handler, SeqCst);
    }
}

/// Makes ours the current handler, unless it is already.
pub(super) fn install_handler(_proof: &mut Locked) {
    // SAFETY: all zeros is a valid `sigaction`, and this call only reads the current one.
    let mut action = unsafe {
        let mut action: libc::sigaction = zeroed();
        libc::sigaction(SIGSEGV, null(), &mut action);
        action
    };
    let current = action.sa_sigaction;
    let is_ours = ENTRY_POINTS.iter().any(|&ours| ours as usize == current);
    // A library that saves and restores handlers with `signal` loses their flags.
    let flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
    if is_ours && action.sa_flags & flags == flags {
        return;
    }
    if !is_ours {
        action.sa_sigaction = ENTRY_POINTS[next_generation(current, action.sa_flags)] as usize;
    }
    action.sa_flags = flags;
    // SAFETY: the action names a handler of the right type. It blocks all signals, because one
    // that ran on the alternate stack would overwrite our frames while we are on our own.
    unsafe {
        libc::sigfillset(&mut action.sa_mask);
        libc::sigaction(SIGSEGV, &action, null_mut());
    }
}

/// Picks the entry point that displaces `handler`.
fn next_generation(handler: usize, flags: c_int) -> usize {
    let generation = match INSTALLATIONS.fetch_add(1, SeqCst) {
        0 => 0,
        // The first keeps the program's original handler for good; the others take turns.
        count => 1 + (count - 1) % (GENERATIONS - 1),
    };
    // A library that displaces us again now passes faults to the entry point that passed them to
    // it. Cut that loop.
    if DISPLACED[0].get().0 == handler {
        DISPLACED[0].set((SIG_DFL, 0));
    }
    for older in DISPLACED.iter().filter(|older| older.get().0 == handler) {
        older.set(DISPLACED[0].get());
    }
    DISPLACED[generation].set((handler, flags));
    generation
}

extern "C" fn on_fault<const GENERATION: usize>(
    signal: c_int,
    info: *mut siginfo_t,
    context: *mut c_void,
) {
    // SAFETY: the kernel, or a handler that passes its arguments on, gives a valid `info`.
    unsafe {
        let errno = *libc::__errno_location();
        // Codes up to zero mean that a process sent the signal, and there is no address.
        let is_fault = !info.is_null() && (*info).si_code > 0;
        let restored = is_fault && restore_page((*info).si_addr().addr());
        *libc::__errno_location() = errno;
        if !restored {
            pass_on(&DISPLACED[GENERATION], is_fault, signal, info, context);
        }
    }
}

/// Decodes the page at `address`, if it belongs to a window.
fn restore_page(address: usize) -> bool {
    // Code under the lock never reads a window, so this is a real crash or a stack overflow.
    if registry::is_held_by_this_thread() {
        return false;
    }
    let Some(mapping) = registry::lock().find(address) else {
        return false;
    };
    // SAFETY: the reference that faulted borrows the mapping's owner.
    if restore_on_own_stack(unsafe { &*mapping }, address).is_none() {
        let message = b"zfarray: no memory to decode a page that a reference points into\n";
        // SAFETY: both calls are safe in a signal handler.
        unsafe {
            libc::write(libc::STDERR_FILENO, message.as_ptr().cast(), message.len());
            libc::abort();
        }
    }
    true
}

/// The alternate signal stack has a few KiB, far too little for a decode.
fn restore_on_own_stack(mapping: &Mapping, address: usize) -> Option<()> {
    let mut stack = Pages::stack(STACK_BYTES)?;
    let base = stack.bytes().as_mut_ptr();
    // SAFETY: the stack is page-aligned and ours. A panic aborts rather than unwinds off it.
    unsafe { psm::on_stack(base, STACK_BYTES, || mapping.restore(address)) }
}

/// Treats a signal that is not ours as it would have been treated without us.
///
/// # Safety
/// The last three arguments are those of a signal handler.
unsafe fn pass_on(
    displaced: &Displaced,
    is_fault: bool,
    signal: c_int,
    info: *mut siginfo_t,
    context: *mut c_void,
) {
    let (handler, flags) = displaced.get();
    if flags & libc::SA_RESETHAND != 0 {
        displaced.set((SIG_DFL, 0));
    }
    // SAFETY: the flags say which of the two types the handler has.
    unsafe {
        match handler {
            SIG_IGN if !is_fault => {}
            SIG_DFL | SIG_IGN => {
                // A fault repeats when we return, and then ends the process at the right place.
                libc::signal(signal, SIG_DFL);
                if !is_fault {
                    libc::raise(signal);
                }
            }
            _ => {
                unblock_for_foreign_handler(flags, context);
                if flags & libc::SA_SIGINFO != 0 {
                    transmute::<usize, Handler>(handler)(signal, info, context);
                } else {
                    transmute::<usize, extern "C" fn(c_int)>(handler)(signal);
                }
            }
        }
    }
}

/// Undoes our blocking of all signals: a handler that jumps away would leave them blocked.
///
/// # Safety
/// `context` is null or a signal handler's.
unsafe fn unblock_for_foreign_handler(flags: c_int, context: *mut c_void) {
    // SAFETY: the context holds the mask of the interrupted code.
    unsafe {
        if let Some(context) = context.cast::<libc::ucontext_t>().as_ref() {
            let mut mask = context.uc_sigmask;
            if flags & libc::SA_NODEFER == 0 {
                libc::sigaddset(&mut mask, SIGSEGV);
            }
            libc::pthread_sigmask(libc::SIG_SETMASK, &mask, null_mut());
        }
    }
}
