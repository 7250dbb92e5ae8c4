//! Every feature on inputs that nothing was tuned to, on one thread.
//!
//! Streams are set beside zfp-rs. The rest is set beside the fixed-rate stream calls that would
//! read or write the same shape. A first argument picks inputs by name, and a second features.

#[path = "../common"]
mod common {
    pub mod fields;
    pub mod peer;
    pub mod ratios;
}
mod arrays;
mod inputs;
mod others;
mod streams;
mod table;

use inputs::Input;
use table::Table;

fn survey<T: streams::Sample, const D: usize>(table: &mut Table, input: &Input) {
    if !table.start(input) {
        return;
    }
    let values = input.values::<T>();
    let codec = streams::bulk_codec::<T>(input);
    streams::survey(table, input, &values, codec);
    arrays::survey::<T, D>(table, input, &values, codec);
}

fn main() {
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1);
    one_thread.use_current_thread().build_global().unwrap();
    let filters = std::env::args().skip(1).filter(|word| word != "--bench");
    let mut table = Table::new(filters.collect());
    for input in inputs::all() {
        match input.shape.len() {
            1 => survey::<f64, 1>(&mut table, &input),
            2 => survey::<f64, 2>(&mut table, &input),
            3 => survey::<f64, 3>(&mut table, &input),
            _ => survey::<f32, 4>(&mut table, &input),
        }
    }
    table.finish();
}
