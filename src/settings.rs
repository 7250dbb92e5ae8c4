//! Process-wide settings for the decoded copies that arrays keep.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicUsize};

const UNDECIDED: u8 = 2;

static WINDOW: AtomicU8 = AtomicU8::new(UNDECIDED);
static GROWTH_ALLOWANCE: AtomicUsize = AtomicUsize::new(256 << 20);
static GROWTH: AtomicUsize = AtomicUsize::new(0);

/// Whether `a[i]` may use remapped pages and a `SIGSEGV` handler to stay within its budget.
///
/// It may unless [`set_window`] said otherwise, or the environment variable `ZFARRAY_WINDOW` is
/// `off` or `0`. Only Linux has a window.
pub fn window() -> bool {
    if WINDOW.load(Relaxed) == UNDECIDED {
        let off = std::env::var_os("ZFARRAY_WINDOW").is_some_and(|it| it == "off" || it == "0");
        let _ = WINDOW.compare_exchange(UNDECIDED, u8::from(!off), Relaxed, Relaxed);
    }
    crate::window::SUPPORTED && WINDOW.load(Relaxed) == 1
}

/// Turns the [`window`] on or off for reads from now on. Without it no signal handler is
/// installed, and whatever `a[i]` decodes stays in memory until the array is next written or
/// flushed.
pub fn set_window(enabled: bool) {
    WINDOW.store(enabled.into(), Relaxed);
}

/// The bytes by which all default budgets together may grow when they prove too small.
pub fn growth_allowance() -> usize {
    GROWTH_ALLOWANCE.load(Relaxed)
}

/// Sets the [`growth_allowance`], which starts at 256 MiB. Zero stops budgets from growing.
pub fn set_growth_allowance(bytes: usize) {
    GROWTH_ALLOWANCE.store(bytes, Relaxed);
}

/// Takes up to `wanted` bytes of the allowance, and returns how many it got.
pub(crate) fn claim_growth(wanted: usize) -> usize {
    let mut granted = 0;
    let _ = GROWTH.fetch_update(Relaxed, Relaxed, |used| {
        granted = wanted.min(growth_allowance().saturating_sub(used));
        Some(used + granted)
    });
    granted
}

pub(crate) fn return_growth(bytes: usize) {
    if bytes != 0 {
        GROWTH.fetch_sub(bytes, Relaxed);
    }
}
