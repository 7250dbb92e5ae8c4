//! Views, readers, tuning, growth and checkpoints, and arrays on each back end.

use std::array::from_fn;

use zfarray::checkpoint::{self, Checkpoint};
use zfarray::{Array, Array1, Backend, Mode, Zip};

use crate::arrays::{keep, positive};
use crate::inputs::scramble;
use crate::streams::{Codec, Sample};
use crate::table::Table;

pub fn survey<T: Sample, const D: usize>(
    table: &mut Table,
    a: &Array<T, D>,
    values: &[T],
    codec: Codec,
) {
    let (shape, mode, len, both) = (a.shape(), a.mode(), a.len(), codec.encode + codec.decode);
    let (mut b, mut out) = (a.clone(), values.to_vec());
    let mut add =
        |name: &str, reference, work: &mut dyn FnMut()| table.add(name, reference, len, work);

    let best = Backend::current();
    for backend in Backend::ALL
        .into_iter()
        .filter(|&other| other != best && other.force())
    {
        add(&format!("from_slice, {backend}"), codec.encode, &mut || {
            keep(Array::from_slice(shape, values, mode).unwrap())
        });
        add(
            &format!("copy_to_slice, {backend}"),
            codec.decode,
            &mut || a.copy_to_slice(&mut out).unwrap(),
        );
    }
    assert!(best.force());

    add("zip", both, &mut || {
        Zip::new((b.overwrite(), a))
            .for_each(|(b, a)| *b = *a)
            .unwrap()
    });
    add("split views", both, &mut || {
        for mut part in b.view_mut().split(0, 2).unwrap() {
            part.for_each_mut(|_, value| *value = -*value);
        }
    });
    add("reader in a band", codec.decode, &mut || {
        let mut reader = a.reader();
        keep(
            (0..len)
                .map(|at| positive(reader.at((at + scramble(at) % 64) % len)))
                .sum::<usize>(),
        );
    });
    add("retune", both, &mut || {
        let choose = |_, values: &[T]| Mode::Accuracy([1e-3, 1e-5][positive(values[0])]);
        a.clone().retune(choose).unwrap();
    });
    add("copy_blocks", codec.decode, &mut || {
        keep(
            a.copy_blocks(from_fn::<_, D, _>(|axis| 0..shape[axis]))
                .unwrap(),
        )
    });
    add("to_zfp", both, &mut || keep(a.to_zfp()));
    if D == 1 {
        add("push", codec.encode, &mut || {
            let mut grown = Array1::new(mode).unwrap();
            values.iter().for_each(|&value| grown.push(value));
            grown.flush();
        });
    }

    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("survey.zfc");
    let save = || checkpoint::save(&path, |step| step.array("a", a)).unwrap();
    save();
    add("checkpoint, write", codec.encode, &mut { save });
    add("checkpoint, read", codec.decode, &mut || {
        keep(
            Checkpoint::open(&path)
                .unwrap()
                .read_array::<T, D>("a")
                .unwrap(),
        )
    });
}
