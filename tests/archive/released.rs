//! Files of each released format version, which every later release must open.
//!
//! `cargo test --test archive -- --ignored` writes those of the current version that are missing.

use std::path::PathBuf;

use zfarray::archive::{self, Bound};
use zfarray::checkpoint::{self, Checkpoint};
use zfarray::{Array2, Mode};

use crate::{assert_holds, noise};

const SHAPE: [usize; 4] = [2, 4, 9, 28];
/// Each file's name, its roughness and bound, and the checksum of its decoded values.
const ARCHIVES: [(&str, f64, Bound, u32); 5] = [
    ("smooth", 0.0, Bound::Relative(1e-2), 0xc4112d2d),
    ("smooth-tight", 0.0, Bound::Absolute(1e-7), 0x5375d24b),
    ("rough", 1.0, Bound::Absolute(1e-2), 0xaf6e8fcb),
    ("rough-tight", 1.0, Bound::Absolute(1e-8), 0x2ee8816a),
    ("pointwise", 0.0, Bound::Pointwise(1e-3), 0x39ef53f4),
];

fn path(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR"))
        .join("tests/archive/version1")
        .join(name)
}

/// Plain arithmetic, so that it is the same on every platform.
fn field(roughness: f64) -> Vec<f64> {
    let (mut noise, mut walk) = (noise(1), 0.0);
    let value = |i: usize| {
        let [x, y, z] = [i % 28, i / 28 % 9, i / 252].map(|index| index as f64);
        walk += roughness * noise();
        match i {
            700..720 => f64::NAN,
            900 => f64::INFINITY,
            _ => walk + 50.0 / (40.0 + (x - 9.0) * (x - 11.0) + y * z) - 0.5,
        }
    };
    (0..SHAPE.iter().product()).map(value).collect()
}

fn array() -> Array2<f32> {
    Array2::from_fn([9, 10], Mode::Lossless, |[y, x]| {
        y as f32 / (1.0 + x as f32)
    })
    .unwrap()
}

#[test]
fn version_1_archives_decode_to_the_same_values() {
    let sums = ARCHIVES.map(|(name, roughness, bound, _)| {
        let packed = std::fs::read(path(&format!("{name}.zfr"))).unwrap();
        let (decoded, shape) = archive::decompress::<f64>(&packed).unwrap();
        assert_eq!(
            (
                &shape[..],
                archive::Header::read(&packed[..]).unwrap().bound
            ),
            (&SHAPE[..], bound)
        );
        assert_holds(&field(roughness), &decoded, bound);
        crc32fast::hash(bytemuck::cast_slice(&decoded))
    });
    assert_eq!(sums, ARCHIVES.map(|archive| archive.3));
}

#[test]
fn a_version_1_checkpoint_opens() {
    let mut file = Checkpoint::open(path("two-steps.zfc")).unwrap();
    assert_eq!((file.steps(), file.metadata("iteration").unwrap()), (2, 7));
    assert!(file.read_array::<f32, 2>("array").unwrap() == array());
    assert_holds(
        &array().to_vec(),
        &file.read("bounded").unwrap().0,
        Bound::Absolute(0.01),
    );
}

#[test]
#[ignore = "writes into the source tree"]
fn write_missing_files() {
    std::fs::create_dir_all(path("")).unwrap();
    for (name, roughness, bound, _) in ARCHIVES {
        let path = path(&format!("{name}.zfr"));
        if !path.exists() {
            std::fs::write(
                path,
                archive::compress(&field(roughness), &SHAPE, bound).unwrap(),
            )
            .unwrap();
        }
    }
    let path = path("two-steps.zfc");
    if !path.exists() {
        checkpoint::save(&path, |step| {
            step.array("array", &array())
                .and(step.metadata("iteration", 7))
        })
        .unwrap();
        checkpoint::append(&path, |step| {
            step.array_within("bounded", &array(), Bound::Absolute(0.01))
        })
        .unwrap();
    }
    a_version_1_checkpoint_opens();
}
