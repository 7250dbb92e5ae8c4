//! `save` and `load` beside moving the same bytes, and random reads from a file.
//!
//! Files go to `$TMPDIR`. A save waits for the disk, so its peer does too.

#[path = "common/fields.rs"]
mod fields;
#[path = "common/ratios.rs"]
mod ratios;

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use criterion::Criterion;
use ratios::time;
use zfarray::{Array, Mode, file};

fn measure<const D: usize>(
    criterion: &mut Criterion,
    directory: &Path,
    shape: [usize; D],
) -> String {
    let field = fields::generated::<f64>(&shape);
    let [path, copy] = ["a.zfa", "copy"].map(|name| directory.join(name));
    let mut rows = String::new();
    for mode in [Mode::Rate(16.0), Mode::Accuracy(1e-6), Mode::Lossless] {
        let mut array = Array::from_slice(shape, &field.values, mode).unwrap();
        // As in a running program, some writes are pending.
        array[[0; D]] = 0.5;
        array.save(&path).unwrap();
        let bytes = fs::read(&path).unwrap();
        let group = format!("{} {mode}", field.name);
        let mut run =
            |name, work: &mut dyn FnMut()| time(criterion, &group, name, bytes.len(), work);
        let fresh = || {
            fs::remove_file(&copy).ok();
            File::create(&copy).unwrap()
        };
        let save = run("save", &mut || array.save(&path).unwrap());
        let synced = run("write and sync", &mut || {
            let mut file = fresh();
            file.write_all(&bytes)
                .and_then(|()| file.sync_all())
                .unwrap();
        });
        let write_to = run("write_to", &mut || array.write_to(fresh()).unwrap());
        let write = run("write", &mut || fresh().write_all(&bytes).unwrap());
        let load = run("load", &mut || drop(Array::<f64, D>::load(&path).unwrap()));
        let read = run("read", &mut || drop(fs::read(&path).unwrap()));

        let (mut reader, mut step) = (file::Reader::<f64>::open(&path).unwrap(), 0_u64);
        let get = time(criterion, &group, "random get", 1000, || {
            let index = shape.map(|length| {
                step = step.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
                (step >> 32) as usize % length
            });
            reader.get(&index).unwrap()
        });
        rows += &format!(
            "| {group} | {} | {:.2} | {:.2} | {:.2} | {:.1} | {get:.0} |\n",
            bytes.len() >> 20,
            save / synced,
            write_to / write,
            load / read,
            1.0 / load,
        );
    }
    rows
}

fn main() {
    let mut criterion = ratios::quick().measurement_time(Duration::from_millis(100));
    let directory = tempfile::tempdir().unwrap();
    let rows = [
        measure(&mut criterion, directory.path(), [1 << 24]),
        measure(&mut criterion, directory.path(), [256; 3]),
    ];
    println!("| array | MiB | save | write_to | load | load, GB/s | random get, µs |");
    print!("|---|---|---|---|---|---|---|\n{}", rows.concat());
}
