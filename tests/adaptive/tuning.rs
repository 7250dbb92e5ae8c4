use zfarray::{Array1, Array2, Edge, Mode, Stencil};

use super::*;

const SHAPE: [usize; 2] = [70, 90];

fn exact() -> Array2<f64> {
    Array2::from_fn(SHAPE, Mode::Lossless, front).unwrap()
}

#[test]
fn blocks_keep_their_own_modes_through_writes_fills_and_resizes() {
    let mut a = exact();
    a.set_block_mode([5, 6], Mode::Rate(20.0)).unwrap();
    a.set_region_mode([7..9, 50..90], Mode::Accuracy(3e-5))
        .unwrap();
    a.set_region_mode([60..70, 0..1], Mode::Precision(24))
        .unwrap();
    assert!(largest_error(&a.to_vec(), &exact().to_vec()) < 1e-4);
    for step in 0..4 {
        assert_eq!(a.block_mode([4, 4]), Some(Mode::Rate(20.0)));
        assert_eq!(a.block_bits([7, 7]), Some(320));
        assert_eq!(a.block_mode([11, 48]), Some(Mode::Accuracy(3e-5)));
        assert_eq!(a.block_mode([69, 3]), Some(Mode::Precision(24)));
        assert_eq!(a.block_mode([12, 48]), Some(Mode::Lossless));
        match step {
            0 => a.map_inplace(|x| *x += 1.0),
            1 => a.fill(2.0),
            _ => a.resize([75, 60], 0.0).unwrap(),
        }
    }
    assert_eq!((a.block_mode([75, 0]), a.block_bits([0, 60])), (None, None));
    assert!(a.set_block_mode([usize::MAX, 0], Mode::Lossless).is_err());
}

#[test]
fn a_closure_sees_each_block_and_the_rate_map_shows_its_choice() {
    let mut a = exact();
    let chosen = a.retune(|[j, i], values| {
        let width = (SHAPE[1] - i).min(4);
        assert_eq!(values.len(), (SHAPE[0] - j).min(4) * width);
        assert_eq!(values[width + 1], front([j + 1, i + 1]));
        Mode::Rate(if values.iter().any(|&x| x > 0.5) {
            12.0
        } else {
            4.5
        })
    });
    chosen.unwrap();
    let rates = a.rate_map().unwrap();
    assert_eq!(
        (rates.shape(), rates[[3, 0]], rates[[17, 22]]),
        ([18, 23], 12.0, 4.5)
    );
    let payload = (2.0 * rates.sum()) as usize;
    assert!((payload..payload + 3).contains(&a.memory().payload));
}

#[test]
fn an_invalid_choice_is_reported_and_loses_nothing() {
    let mut a = exact();
    let outcome = a.retune(|origin, _| Mode::Accuracy(if origin == [8, 12] { -1.0 } else { 1e-6 }));
    let message = outcome.unwrap_err().to_string();
    assert!(
        message.contains("[8, 12]") && message.contains("tolerance -1"),
        "{message}"
    );
    assert_eq!(a.block_mode([8, 12]), Some(Mode::Lossless));
    assert_eq!(a.block_mode([69, 89]), Some(Mode::Accuracy(1e-6)));
    assert!(largest_error(&a.to_vec(), &exact().to_vec()) <= 1e-6);
}

#[test]
fn a_stencil_retunes_blocks_as_it_writes_them() {
    let (u, mut v) = (
        exact(),
        Array2::<f64>::zeros(SHAPE, Mode::Rate(1.0)).unwrap(),
    );
    let fine_where_large = |_, values: &[f64]| match values.iter().any(|&x| x > 0.5) {
        true => Mode::Accuracy(1e-9),
        false => Mode::Accuracy(1e-3),
    };
    let output = v.overwrite().retune(fine_where_large);
    let shift =
        Stencil::new(1, Edge::Clamp).apply(&u, output, |_, u, v| v.copy_from_slice(u.at([0, 1])));
    shift.unwrap();
    assert!((v[[20, 5]] - front([20, 6])).abs() <= 1e-9);
    assert_eq!(v.block_mode([20, 80]), Some(Mode::Accuracy(1e-3)));
}

#[test]
fn a_new_mode_applies_to_pushed_values_and_to_every_component() {
    let mut a = Array1::from_elem([3], [1.0_f32, 100.0], Mode::Lossless).unwrap();
    a.push([2.0, 3.0]);
    a.set_mode(Mode::Rate(24.0)).unwrap();
    a.push([4.0, 5.0]);
    assert_eq!(
        (a.mode(), a.block_mode([4])),
        (Mode::Rate(24.0), Some(Mode::Rate(24.0)))
    );
    a.flush();
    assert_eq!(a.block_bits([4]), Some(2 * 4 * 24));
    assert_eq!(a.to_vec()[2..], [[1.0, 100.0], [2.0, 3.0], [4.0, 5.0]]);
}
