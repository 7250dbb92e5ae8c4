//! The fault handler among other handlers, real crashes and system calls.

use std::mem::{transmute, zeroed};
use std::os::unix::process::ExitStatusExt;
use std::ptr::{null, null_mut};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize};

use libc::{SIGABRT, SIGSEGV, c_int, c_void, siginfo_t};
use zfarray::Array1;

use crate::{cramped_vector, has_window, in_own_process, passes_alone, reread, skim};

type Handler = extern "C" fn(c_int, *mut siginfo_t, *mut c_void);

/// Tells ours from Rust's and a sanitizer's.
pub fn handler_blocks_all_signals() -> bool {
    // SAFETY: this only reads the current action.
    unsafe {
        let mut action: libc::sigaction = zeroed();
        libc::sigaction(SIGSEGV, null(), &mut action);
        libc::sigismember(&action.sa_mask, libc::SIGUSR1) == 1
    }
}

/// Installs `handler`, as another library would, and returns the one that it displaced.
fn install(signal: c_int, handler: usize) -> usize {
    // SAFETY: callers pass a `Handler` or `SIG_DFL`.
    unsafe {
        let (mut action, mut old): (libc::sigaction, libc::sigaction) = (zeroed(), zeroed());
        action.sa_sigaction = handler;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(signal, &action, &mut old);
        old.sa_sigaction
    }
}

/// A reference whose page has been taken away.
fn evicted<'a>(array: &'a Array1<f64>, values: &[f64]) -> (&'a f64, f64) {
    let _ = &array[0];
    let held = &array[40_000];
    skim(array, values);
    (held, values[40_000])
}

/// Faults once on a window, so that the handler is installed and known to work.
fn use_the_handler() -> Array1<f64> {
    let (array, values) = cramped_vector(1.0);
    let (held, value) = evicted(&array, &values);
    assert_eq!((reread(held), array.cache_stats().faults), (value, 1));
    array
}

fn crash() {
    let no_core_file = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: the read ends the process, which is the point. The alarm ends a handler loop.
    unsafe {
        libc::setrlimit(libc::RLIMIT_CORE, &no_core_file);
        libc::alarm(30);
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        let page = libc::mmap(null_mut(), 4096, libc::PROT_NONE, flags, -1, 0);
        page.cast::<u8>().read_volatile();
    }
}

/// Asserts that `body` ends its process with `signal`, and returns what it wrote to stderr.
fn dies_of(signal: c_int, body: impl FnOnce()) -> String {
    let output = in_own_process(&[], body).expect("the process should have ended");
    let errors = String::from_utf8_lossy(&output.stderr).into_owned();
    assert_eq!(output.status.signal(), Some(signal), "{errors}");
    errors
}

#[test]
fn a_real_crash_is_still_a_crash() {
    dies_of(SIGSEGV, || {
        let _array = use_the_handler();
        crash();
    });
}

#[test]
fn a_sent_signal_still_ends_a_process_that_had_no_handler() {
    dies_of(SIGSEGV, || {
        install(SIGSEGV, libc::SIG_DFL);
        let _array = use_the_handler();
        // SAFETY: it has no preconditions.
        unsafe { libc::raise(SIGSEGV) };
    });
}

#[test]
fn a_stack_overflow_still_reports_as_one() {
    fn recurse(array: &Array1<f64>, depth: usize) -> f64 {
        let frame = std::hint::black_box([array[depth * 512 % 150_000]; 1024]);
        match depth {
            usize::MAX => 0.0,
            _ => recurse(array, depth + 1) + frame[depth % 1024],
        }
    }
    let errors = dies_of(SIGABRT, || println!("{}", recurse(&use_the_handler(), 0)));
    assert!(errors.contains("has overflowed its stack"), "{errors}");
}

static DISPLACED: AtomicUsize = AtomicUsize::new(0);

fn report_foreign_handler() {
    // SAFETY: the buffer has that length.
    unsafe { libc::write(libc::STDERR_FILENO, b"foreign\n".as_ptr().cast(), 8) };
}

/// Passes every fault on, as crash reporters and language runtimes do.
extern "C" fn calls_the_displaced(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    report_foreign_handler();
    // SAFETY: every handler in these tests has this type.
    unsafe { transmute::<usize, Handler>(DISPLACED.load(SeqCst))(signal, info, context) };
}

/// Puts the old handler back and lets the fault repeat, as Python's `faulthandler` does.
extern "C" fn restores_the_displaced(signal: c_int, _: *mut siginfo_t, _: *mut c_void) {
    report_foreign_handler();
    install(signal, DISPLACED.load(SeqCst));
}

/// Our faults go to us again, and a real one reaches the other library once and then kills.
fn survives_displacement_by(foreign: Handler) {
    let errors = dies_of(SIGSEGV, || {
        let _first = use_the_handler();
        for _ in 0..40 {
            DISPLACED.store(install(SIGSEGV, foreign as usize), SeqCst);
            let (array, values) = crate::cramped([20_000], 0.0);
            skim(&array, &values);
        }
        let _last = use_the_handler();
        eprintln!("crashing");
        crash();
    });
    assert!(errors.ends_with("crashing\nforeign\n"), "{errors}");
    assert_eq!(errors.matches("foreign").count(), 1, "{errors}");
}

#[test]
fn a_displacing_handler_that_calls_ours_does_not_loop() {
    survives_displacement_by(calls_the_displaced);
}

#[test]
fn a_displacing_handler_that_restores_ours_does_not_loop() {
    survives_displacement_by(restores_the_displaced);
}

#[test]
fn a_later_handler_that_passes_faults_on_keeps_references_valid() {
    passes_alone(|| {
        let (array, values) = cramped_vector(2.0);
        let (held, value) = evicted(&array, &values);
        DISPLACED.store(
            install(SIGSEGV, calls_the_displaced as Handler as usize),
            SeqCst,
        );
        assert_eq!((reread(held), array.cache_stats().faults), (value, 1));
    });
}

#[test]
fn a_fault_keeps_errno_and_a_system_call_reports_efault() {
    if !has_window() {
        return;
    }
    let (array, values) = cramped_vector(3.0);
    let (held, value) = evicted(&array, &values);
    let (_reader, mut writer) = std::io::pipe().unwrap();
    let refused = std::io::Write::write(&mut writer, bytemuck::bytes_of(held)).unwrap_err();
    assert_eq!(refused.raw_os_error(), Some(libc::EFAULT));
    assert_eq!(reread(held), value);
    assert_eq!(
        std::io::Error::last_os_error().raw_os_error(),
        Some(libc::EFAULT)
    );
    assert_eq!(array.cache_stats().faults, 1);
}

#[test]
fn get_and_iterators_work_while_the_signal_is_blocked() {
    let (array, values) = cramped_vector(4.0);
    std::thread::scope(|scope| {
        let blocked = scope.spawn(|| {
            // SAFETY: the set is filled before it is read.
            unsafe {
                let mut all = zeroed();
                libc::sigfillset(&mut all);
                libc::pthread_sigmask(libc::SIG_BLOCK, &all, null_mut());
            }
            assert!(
                (0..values.len())
                    .step_by(3)
                    .all(|i| array.get(i) == Some(values[i]))
            );
            assert!(array.iter().eq(values.iter().copied()));
        });
        while !blocked.is_finished() {
            skim(&array, &values);
        }
    });
}

#[test]
fn a_programs_own_handler_may_read_a_reference_while_its_thread_is_filling() {
    static HELD: AtomicPtr<f64> = AtomicPtr::new(null_mut());
    static READ: AtomicU64 = AtomicU64::new(0);
    extern "C" fn reads(_: c_int) {
        // SAFETY: the array outlives the signals.
        READ.store(reread(unsafe { &*HELD.load(SeqCst) }).to_bits(), SeqCst);
    }
    passes_alone(|| {
        let (array, values) = cramped_vector(5.0);
        let (held, value) = evicted(&array, &values);
        HELD.store(std::ptr::from_ref(held).cast_mut(), SeqCst);
        // SAFETY: the handler has the right type, and this thread outlives the sender.
        let this_thread = unsafe {
            libc::alarm(60);
            libc::signal(libc::SIGUSR1, reads as extern "C" fn(c_int) as usize);
            libc::pthread_self() as usize
        };
        std::thread::scope(|scope| {
            let sender = scope.spawn(move || {
                for _ in 0..300 {
                    // SAFETY: as above.
                    unsafe { libc::pthread_kill(this_thread as _, libc::SIGUSR1) };
                    std::thread::sleep(std::time::Duration::from_micros(700));
                }
            });
            while !sender.is_finished() {
                skim(&array, &values);
            }
        });
        assert_eq!(f64::from_bits(READ.load(SeqCst)), value);
        assert!(array.cache_stats().faults > 0);
    });
}
