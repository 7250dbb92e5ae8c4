//! Checkpoints restore what they were given, and a failed sub-step loses nothing else.

use std::fs;
use std::io::Cursor;
use std::path::PathBuf;

use zfarray::archive::Bound;
use zfarray::checkpoint::{self, Checkpoint, Form};
use zfarray::{Array2, ErrorKind, Mode, Result};

use crate::damage::reseal;
use crate::fields::waves;
use crate::{assert_holds, same_bits};

fn fresh(name: &str) -> PathBuf {
    let path = PathBuf::from(env!("CARGO_TARGET_TMPDIR"))
        .join(format!("{name}-{}.zfc", std::process::id()));
    let _ = fs::remove_file(&path);
    path
}

/// The file after each of two sub-steps.
fn two_steps(name: &str) -> (PathBuf, [Vec<u8>; 2]) {
    let path = fresh(name);
    let files = [1.0, 2.0].map(|level: f64| {
        checkpoint::append(&path, |step| {
            step.slice("u", &[level, 0.5], &[2], Bound::Exact)?;
            step.slice(
                &format!("only {level}"),
                &[level as f32],
                &[1],
                Bound::Exact,
            )?;
            step.metadata("level", level)
        })
        .unwrap();
        fs::read(&path).unwrap()
    });
    (path, files)
}

#[test]
fn slices_arrays_and_metadata_come_back() -> Result<()> {
    let (path, shape) = (fresh("variables"), [45, 70]);
    let values = waves::<f64>(&shape);
    let mut array = Array2::from_slice(shape, &values, Mode::Accuracy(1e-3))?;
    array.set_region_mode([0..8, 0..8], Mode::Rate(20.0))?;
    array[[40, 3]] = f64::NAN;
    checkpoint::save(&path, |step| {
        step.slice("bounded", &values, &shape, Bound::Absolute(1e-5))?;
        step.slice("exact", &values, &shape, Bound::Exact)?;
        step.array("array", &array)?;
        step.array_within("smaller", &array, Bound::Relative(1e-2))?;
        step.metadata("time", 0.1 + 0.2)
    })?;

    let mut file = Checkpoint::open(&path)?;
    assert_eq!(file.metadata::<f64>("time")?, 0.1 + 0.2);
    let listed: Vec<_> = file
        .variables()
        .map(|variable| (&variable.name[..], variable.form))
        .collect();
    assert_eq!(
        listed[..2],
        [("array", Form::Array), ("bounded", Form::Archive)]
    );
    assert_holds(&values, &file.read("bounded")?.0, Bound::Absolute(1e-5));
    assert_eq!(file.read("exact")?, (values, shape.to_vec()));
    assert_holds(
        &array.to_vec(),
        &file.read("smaller")?.0,
        Bound::Relative(1e-2),
    );
    let mut target = Array2::<f64>::zeros(shape, Mode::Lossless)?;
    file.read_into_array("smaller", &mut target)?;
    assert!(same_bits(&target.to_vec(), &file.read("smaller")?.0));
    let restored = file.read_array::<f64, 2>("array")?;
    array.flush();
    assert!(same_bits(&restored.to_vec(), &array.to_vec()));
    assert_eq!(restored.block_mode([1, 1]), Some(Mode::Rate(20.0)));

    let message = |error: zfarray::Error| error.to_string();
    assert!(message(file.read::<f64>("absent").unwrap_err()).contains(".zfc: variable \"absent\""));
    assert!(message(file.read::<f64>("array").unwrap_err()).contains("read_array"));
    assert!(message(file.read::<f32>("exact").unwrap_err()).contains("holds f64"));
    assert!(message(file.metadata::<u32>("time").unwrap_err()).contains("invalid digit"));
    file.set_limit(100);
    assert_eq!(
        file.read::<f64>("exact").unwrap_err().kind(),
        ErrorKind::TooLarge
    );
    Ok(fs::remove_file(path)?)
}

#[test]
fn later_sub_steps_hide_earlier_names_until_rewound() -> Result<()> {
    let (path, _) = two_steps("rewind");
    let mut file = Checkpoint::open(&path)?;
    assert_eq!(
        (
            file.steps(),
            file.variables().count(),
            file.read::<f64>("u")?.0[0]
        ),
        (2, 3, 2.0)
    );
    file.rewind(1);
    assert_eq!(
        (
            file.metadata("level")?,
            file.variables().count(),
            file.read::<f64>("u")?.0[0]
        ),
        (1, 2, 1.0)
    );
    Ok(fs::remove_file(path)?)
}

#[test]
fn a_kill_at_any_byte_of_a_sub_step_loses_only_that() -> Result<()> {
    let (path, [before, after]) = two_steps("kill");
    for written in before.len()..=after.len() {
        let torn = [&before[..], &after[before.len()..written]].concat();
        let mut file = Checkpoint::new(Cursor::new(&torn))?;
        file.verify()?;
        assert_eq!((file.steps(), file.read::<f64>("u")?.0[0]), (1, 1.0));
        if written % 100 == 0 {
            fs::write(&path, torn)?;
            checkpoint::append(&path, |step| step.metadata("level", 3))?;
            let file = Checkpoint::open(&path)?;
            assert_eq!((file.steps(), file.metadata("level")?), (2, 3));
        }
    }
    Ok(fs::remove_file(path)?)
}

#[test]
fn a_failed_write_leaves_the_file_as_it_was() -> Result<()> {
    let (path, [_, before]) = two_steps("failure");
    let twice = |step: &mut checkpoint::Step<'_>| {
        (0..2).try_for_each(|_| step.slice("v", &[1.0], &[1], Bound::Exact))
    };
    for result in [
        checkpoint::save(&path, twice),
        checkpoint::append(&path, twice),
    ] {
        assert!(
            result
                .unwrap_err()
                .to_string()
                .contains("has \"v\" already")
        );
        assert_eq!(fs::read(&path)?, before);
    }
    fs::write(&path, "some other file")?;
    assert!(checkpoint::append(&path, |_| Ok(())).is_err());
    assert_eq!(fs::read(&path)?, b"some other file");
    Ok(fs::remove_file(path)?)
}

#[test]
fn every_cut_and_flipped_bit_is_an_error_and_spares_other_variables() -> Result<()> {
    let (path, [_, bytes]) = two_steps("damage");
    let mut spared = 0;
    for bit in 0..8 * bytes.len() {
        assert_eq!(
            Checkpoint::new(Cursor::new(&bytes[..bit / 8]))
                .err()
                .unwrap()
                .kind(),
            ErrorKind::Truncated
        );
        let mut flipped = bytes.clone();
        flipped[bit / 8] ^= 1 << (bit % 8);
        if let Ok(mut file) = Checkpoint::new(Cursor::new(&flipped)) {
            assert!(file.verify().is_err());
            spared += usize::from(
                file.read::<f64>("u")
                    .inspect(|read| assert_eq!(read.0, [2.0, 0.5]))
                    .is_ok(),
            );
        }
        reseal(&mut flipped);
        if let Ok(mut file) = Checkpoint::new(Cursor::new(&flipped)) {
            file.set_limit(1 << 20);
            let _ = (file.verify(), file.read::<f64>("u"));
        }
    }
    assert!(spared > 8 * 200);
    Ok(fs::remove_file(path)?)
}
