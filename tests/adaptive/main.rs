//! Variable-length modes, tuning and budgets, through the public interface.

mod bound;
mod budget;
mod cases;
mod sizes;
mod tuning;

use zfarray::Float;

fn narrow<T: Float>(value: f64) -> T {
    T::from(value).unwrap()
}

fn widen<T: Float>(value: T) -> f64 {
    value.to_f64().unwrap()
}

/// Still on one side of a wavy line and rough on the other.
fn front([j, i]: [usize; 2]) -> f64 {
    let (y, x) = (j as f64, i as f64);
    let rough = 2.0 + (0.9 * x).sin() * (0.7 * y).cos();
    if x < 30.0 + 8.0 * (0.1 * y).sin() {
        rough
    } else {
        0.001 * y
    }
}

fn largest_error<T: Float>(got: &[T], expected: &[T]) -> f64 {
    assert_eq!(got.len(), expected.len());
    let errors = got
        .iter()
        .zip(expected)
        .map(|(&a, &b)| (widen(a) - widen(b)).abs());
    errors.max_by(f64::total_cmp).unwrap_or(0.0)
}
