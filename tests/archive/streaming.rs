//! The bytes do not depend on threads, back ends or the pieces that values come in.

use std::io::{self, Write};

use zfarray::archive::{self, Bound, Encoder, Reader, ValueRange};
use zfarray::{Backend, ErrorKind};

use crate::fields::waves;
use crate::{assert_holds, noise, same_bits};

fn on_threads<R: Send>(threads: usize, work: impl FnOnce() -> R + Send) -> R {
    rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()
        .unwrap()
        .install(work)
}

#[test]
fn many_chunks_give_the_same_bytes_on_any_threads_and_in_any_pieces() {
    let values: Vec<f32> = (0..2_205_000)
        .map(|i| (i % 1050 * (i / 1050 % 21)) as f32 * 0.37 + i as f32 * 0.01)
        .collect();
    let (bound, mut range) = (Bound::Relative(1e-5), ValueRange::of::<f32>(&[], None));
    values.chunks(777_777).for_each(|piece| range.add(piece));
    for shape in [&[2_205_000][..], &[100, 21, 1050], &[3, 735_000]] {
        let packed = on_threads(1, || archive::compress(&values, shape, bound).unwrap());
        assert!(packed == on_threads(3, || archive::compress(&values, shape, bound).unwrap()));
        let decoded = on_threads(3, || archive::decompress::<f32>(&packed).unwrap().0);
        assert_holds(&values, &decoded, Bound::Absolute(1e-5 * range.width()));

        let mut writer = Encoder::new(bound)
            .range(range.width())
            .writer(Vec::new(), shape)
            .unwrap();
        let (mut reader, mut read) = (Reader::new(&packed[..]).unwrap(), vec![0.0; values.len()]);
        for (threads, piece) in [
            (4, 0..5),
            (4, 5..2_000_000),
            (1, 2_000_000..2_000_001),
            (2, 2_000_001..values.len()),
        ] {
            on_threads(threads, || writer.write(&values[piece.clone()]).unwrap());
            on_threads(threads, || reader.read(&mut read[piece]).unwrap());
        }
        assert!(writer.finish().unwrap() == packed);
        reader.finish().unwrap();
        assert!(same_bits(&read, &decoded));
    }
}

#[test]
fn every_back_end_gives_the_same_bytes_and_values() {
    let (shape, mut noise) = ([3, 13, 30, 50], noise(3));
    let mut doubles: Vec<f64> = waves::<f64>(&shape)
        .iter()
        .map(|wave| wave + 1e-5 * noise())
        .collect();
    doubles[20_000..20_100].fill(f64::NAN);
    let singles: Vec<f32> = doubles.iter().map(|&value| value as f32).collect();
    let run = || {
        let bounds = [1e-2, 1e-4, 1e-6, 1e-12, 0.0]
            .map(Bound::Relative)
            .into_iter()
            .chain([Bound::Pointwise(1e-3)]);
        let both = |bound| {
            let (a, b) = (
                archive::compress(&doubles, &shape, bound).unwrap(),
                archive::compress(&singles, &[1170, 50], bound).unwrap(),
            );
            let (c, d) = (
                archive::decompress::<f64>(&a).unwrap().0,
                archive::decompress::<f32>(&b).unwrap().0,
            );
            [
                &a[..],
                &b[..],
                bytemuck::cast_slice(&c),
                bytemuck::cast_slice(&d),
            ]
            .concat()
        };
        bounds.map(both).collect::<Vec<_>>()
    };
    let (usual, expected) = (Backend::current(), run());
    for backend in Backend::ALL {
        if backend.force() {
            assert!(run() == expected, "{backend}");
        } else {
            eprintln!("skipped: this CPU has no {backend}");
        }
    }
    assert!(usual.force());
}

#[test]
fn too_many_or_too_few_values_are_refused_and_lose_nothing() {
    let encoder = Encoder::new(Bound::Exact);
    let mut writer = encoder.writer(Vec::new(), &[2, 3]).unwrap();
    writer.write(&[1.0f32; 4]).unwrap();
    assert!(writer.write(&[2.0; 3]).is_err());
    writer.write(&[3.0; 2]).unwrap();
    let packed = writer.finish().unwrap();
    let (mut reader, mut values) = (Reader::new(&packed[..]).unwrap(), [0f32; 7]);
    assert!(reader.read(&mut values).is_err());
    reader.read(&mut values[..6]).unwrap();
    assert_eq!(values, [1.0, 1.0, 1.0, 1.0, 3.0, 3.0, 0.0]);

    assert!(
        encoder
            .writer::<f32, _>(Vec::new(), &[1])
            .unwrap()
            .finish()
            .is_err()
    );
    let unranged = Encoder::new(Bound::Relative(0.1)).writer::<f32, _>(Vec::new(), &[1]);
    assert!(
        unranged
            .err()
            .unwrap()
            .to_string()
            .contains("needs the range")
    );
}

#[test]
fn a_failed_write_is_not_forgotten() {
    struct FailsOnce(usize);
    impl Write for FailsOnce {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += 1;
            if self.0 == 4 {
                Err(io::ErrorKind::StorageFull.into())
            } else {
                Ok(bytes.len())
            }
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut writer = Encoder::new(Bound::Exact)
        .writer(FailsOnce(0), &[2])
        .unwrap();
    assert!(writer.write(&[1.0f32, 2.0]).is_err());
    assert_eq!(
        writer.finish().err().unwrap().kind(),
        ErrorKind::Io(io::ErrorKind::StorageFull)
    );
}
