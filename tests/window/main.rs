//! References from `a[i]`, and the pages, signals and limits behind them.
#![allow(unsafe_code)]

mod allocations;
mod budget;
#[cfg(target_os = "linux")]
mod process;
mod references;
#[cfg(target_os = "linux")]
mod signals;

use std::process::{Command, Output};

use zfarray::{Array, Array1, Mode};

/// An array of distinct values whose budget is as small as can be, and what it reads as.
fn cramped<const D: usize>(shape: [usize; D], seed: f64) -> (Array<f64, D>, Vec<f64>) {
    let len = shape.iter().product();
    let values: Vec<f64> = (0..len).map(|i| seed + (i as f64 * 1e-3).sin()).collect();
    let mut array = Array::from_slice(shape, &values, Mode::Rate(24.0)).unwrap();
    array.set_cache_budget(0);
    let values = array.to_vec();
    (array, values)
}

/// Long enough to exceed the least budget with pages of 64 KiB too.
fn cramped_vector(seed: f64) -> (Array1<f64>, Vec<f64>) {
    cramped([150_000], seed)
}

/// Reads an element in every 256, which is enough to touch each line of a vector.
fn skim(array: &Array1<f64>, values: &[f64]) {
    for i in (0..values.len()).step_by(256) {
        assert_eq!(array[i], values[i]);
    }
}

/// A read that the compiler cannot replace with an earlier one.
fn reread(reference: &f64) -> f64 {
    // SAFETY: it is a reference.
    unsafe { std::ptr::read_volatile(reference) }
}

/// Whether there is a window to test. If not, says that the test is skipped.
fn has_window() -> bool {
    let has_window = zfarray::settings::window();
    if !has_window {
        eprintln!("skipped: this system or its settings allow no window");
    }
    has_window
}

/// Runs the calling test again as a process of its own, in which `body` runs. Returns how that
/// process ended, or nothing in that process itself.
fn in_own_process(environment: &[(&str, &str)], body: impl FnOnce()) -> Option<Output> {
    if std::env::var_os("ZFARRAY_TEST_CHILD").is_some() {
        body();
        return None;
    }
    let test = std::thread::current().name().unwrap().to_owned();
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.args(["--exact", &test, "--nocapture", "--test-threads=2"]);
    child
        .env("ZFARRAY_TEST_CHILD", "1")
        .env_remove("ZFARRAY_WINDOW");
    // These tests are about what happens without a sanitizer's own crash handler.
    child.env("ASAN_OPTIONS", "handle_segv=0:use_sigaltstack=0");
    let output = child.envs(environment.iter().copied()).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("running 1 test"));
    Some(output)
}

/// For tests that change or measure the whole process.
fn passes_alone(body: impl FnOnce()) {
    passes_alone_with(&[], body);
}

fn passes_alone_with(environment: &[(&str, &str)], body: impl FnOnce()) {
    if let Some(output) = in_own_process(environment, body) {
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{}: {errors}", output.status);
        eprint!("{errors}");
    }
}
