//! The handles that front ends in other languages use. crates/capi tests their tables from C++.

use zfarray::lend::Lender;
use zfarray::{Array2, Array3, ErrorKind, Mode};

use crate::{Random, numbered};

#[test]
fn threads_write_neighbouring_blocks_through_private_handles() {
    let array = Lender::new(numbered([150, 203]));
    array.set_cache_budget(Some(0)).unwrap();
    array.write([0, 0], |value| *value = -1.0).unwrap();
    std::thread::scope(|scope| {
        for thread in 0..3 {
            let array = &array;
            scope.spawn(move || {
                let private = array.private();
                for j in 0..150 {
                    for i in (0..203).filter(|i| i / 4 % 3 == thread) {
                        private.write([j, i], |value| *value += 0.5).unwrap();
                    }
                    assert_eq!(private.inspect(|array| array.shape()), [150, 203]);
                }
            });
        }
    });
    let values = array.with_array(|array| Ok(array.to_vec())).unwrap();
    assert_eq!(values[0], -0.5);
    assert!((1..values.len()).all(|flat| values[flat] == flat as f64 + 0.5));
}

#[test]
fn the_arrays_own_cache_follows_a_private_handle() {
    let array = Lender::new(numbered([8, 8]));
    let private = array.private();
    assert_eq!(array.read([1, 1]).unwrap(), 9.0);
    private.write([1, 1], |value| *value = 0.5).unwrap();
    drop(private);
    array.write([1, 2], |value| *value = 0.25).unwrap();
    array.flush().unwrap();
    assert_eq!(array.read([1, 1]).unwrap(), 0.5);
}

#[test]
fn a_change_of_shape_loses_no_write_silently() {
    let array = Lender::new(numbered([8, 8]));
    let (reader, writer) = (array.private(), array.private());
    assert_eq!(reader.read([7, 7]).unwrap(), 63.0);
    writer.write([0, 0], |value| *value = 2.0).unwrap();
    let refused = array.resize([300, 300], 1.0).unwrap_err();
    assert_eq!(refused.kind(), ErrorKind::InvalidArgument);
    writer.flush().unwrap();
    array.resize([300, 300], 1.0).unwrap();
    assert_eq!(reader.read([299, 299]).unwrap(), 1.0);
    assert_eq!(reader.read([0, 0]).unwrap(), 2.0);

    writer.write([299, 299], |value| *value = 3.0).unwrap();
    let replace = |array: &mut _| Array2::zeros([4, 4], Mode::Lossless).map(|new| *array = new);
    array.with_array(replace).unwrap();
    assert!(writer.flush().is_err());
    assert_eq!(writer.read([3, 3]).unwrap(), 0.0);
}

#[test]
fn rounding_does_not_depend_on_which_handle_comes_first() {
    let run = |rows: [usize; 2]| {
        let array = Lender::new(Array2::<f64>::zeros([8, 8], Mode::Accuracy(0.01)).unwrap());
        for _ in 0..50 {
            for row in rows {
                let private = array.private();
                (0..8).for_each(|i| private.write([row, i], |value| *value += 0.001).unwrap());
            }
        }
        array.with_array(|array| Ok(array.to_vec())).unwrap()
    };
    let values = run([0, 4]);
    assert_eq!(values, run([4, 0]));
    let mean = values.iter().sum::<f64>() / 16.0;
    assert!((mean - 0.05).abs() < 0.02, "{mean}");
}

#[test]
fn sweeps_fetch_each_line_once_and_jumps_fetch_almost_none() {
    let fetched = |indices: &mut dyn Iterator<Item = [usize; 3]>| {
        let array = Lender::new(Array3::<f64>::zeros([256, 32, 64], Mode::Rate(4.0)).unwrap());
        indices.for_each(|index| assert_eq!(array.read(index).unwrap(), 0.0));
        assert_eq!(array.inspect(|array| array.memory().window), 0);
        array.inspect(|array| array.cache_stats().blocks_fetched)
    };
    let sweep = (0..256 * 32 * 16).map(|n| [n / 512, n / 16 % 32, n % 16 * 4]);
    assert_eq!(fetched(&mut { sweep }), 64 * 8 * 16);
    let jumps = (0..1000).map(|n| [n * 101 % 256, n * 7 % 32, n * 13 % 64]);
    assert!(fetched(&mut { jumps }) < 1000);
}

#[test]
fn a_small_array_is_held_whole_when_reads_keep_jumping() {
    let array = Lender::new(numbered([300, 1000]));
    let mut random = Random::new(1);
    for flat in (0..3000).map(|_| random.below(300_000)) {
        assert_eq!(array.read([flat / 1000, flat % 1000]).unwrap(), flat as f64);
    }
    assert!(array.cache_budget() >= 300_000 * size_of::<f64>());
}

#[test]
fn scattered_writes_fetch_few_lines_and_are_all_kept() {
    let array = Lender::new(numbered([300, 1000]));
    array.set_cache_budget(Some(0)).unwrap();
    let mut model: Vec<_> = (0..300_000).map(f64::from).collect();
    let mut random = Random::new(1);
    for handle in [&array, &array.private()] {
        for step in 0..2000 {
            let flat = random.below(model.len());
            let index = [flat / 1000, flat % 1000];
            model[flat] += 0.5;
            handle.write(index, |value| *value += 0.5).unwrap();
            if step % 700 == 699 {
                assert_eq!(handle.read(index).unwrap(), model[flat]);
            }
        }
        assert!(handle.with_array(|array| Ok(array.to_vec())).unwrap() == model);
    }
    assert!(array.inspect(|array| array.cache_stats().cache_misses) < 1200);
}

#[test]
fn scattered_writes_give_the_blocks_of_single_ones() {
    let shape = [203, 1001];
    let values: Vec<_> = (0..203 * 1001).map(|n| f64::from(n).sin()).collect();
    for rate in [2.0, 11.3, 16.0] {
        let mut array = Array2::from_slice(shape, &values, Mode::Rate(rate)).unwrap();
        (array.set_region_mode([0..8, 0..500], Mode::Lossless)).unwrap();
        let (mut model, array) = (array.clone(), Lender::new(array));
        array.set_cache_budget(Some(0)).unwrap();
        for (first, handle) in [(0, &array), (1, &array.private())] {
            // Each block is written once, so the time at which it is encoded does not matter.
            for step in 0..2000 {
                let block = (2 * step + first) * 1009 % (51 * 251);
                let index = [block / 251 * 4 + 2, block % 251 * 4];
                let value = if step % 700 == 99 { f64::NAN } else { 0.5 };
                handle.write(index, |element| *element += value).unwrap();
                model[index] += value;
                model.flush();
            }
            handle.flush().unwrap();
        }
        let patterns = |array: &Array2<f64>| array.to_vec().into_iter().map(f64::to_bits);
        assert!(array.inspect(|array| patterns(array).eq(patterns(&model))));
    }
}

#[test]
fn a_private_handle_sees_the_region_that_it_wrote() {
    let array = Lender::new(numbered([8, 8]));
    let private = array.private();
    (private.with_array(|array| array.write_region([0..1, 0..2], &[-1.0, -2.0]))).unwrap();
    assert_eq!(private.read([0, 1]).unwrap(), -2.0);
    private.write([0, 2], |value| *value = -3.0).unwrap();
    drop(private);
    assert_eq!(array.read([0, 2]).unwrap(), -3.0);
}
