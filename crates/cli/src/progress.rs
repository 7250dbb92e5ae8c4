//! The progress bar, which shows only when standard error is a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use std::sync::atomic::{AtomicBool, Ordering};

static IS_SILENCED: AtomicBool = AtomicBool::new(false);

/// Hides the bars that start from now on, or shows them again.
pub fn set_quiet(quiet: bool) {
    IS_SILENCED.store(quiet, Ordering::Relaxed);
}

/// A bar for a pass over this many uncompressed bytes. It is erased when it is dropped.
pub fn start(action: &'static str, bytes: u64) -> ProgressBar {
    if IS_SILENCED.load(Ordering::Relaxed) {
        return ProgressBar::hidden();
    }
    let template = "{msg} {wide_bar} {bytes}/{total_bytes}, {bytes_per_sec}, {eta} left";
    ProgressBar::new(bytes)
        .with_style(ProgressStyle::with_template(template).expect("the template is valid"))
        .with_message(action)
        .with_finish(ProgressFinish::AndClear)
}
