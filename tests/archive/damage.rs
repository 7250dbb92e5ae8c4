//! No bytes make a reader panic, hang or allocate from an unchecked header.

use zfarray::ErrorKind;
use zfarray::archive::{self, Bound};

use crate::fields::waves;
use crate::noise;

/// Makes the checksums of a file's chunks match again, as a forger would.
pub fn reseal(bytes: &mut [u8]) {
    let mut start = 12;
    while let Some(head) = bytes.get(start..start + 16) {
        let end = start + 16 + u32::from_le_bytes(head[4..8].try_into().unwrap()) as usize;
        let Some(body) = bytes.get(start + 16..end) else {
            return;
        };
        let sum = crc32fast::hash(body);
        bytes[start + 8..start + 12].copy_from_slice(&sum.to_le_bytes());
        let sum =
            crc32fast::hash(&[&(start as u64).to_le_bytes(), &bytes[start..start + 12]].concat());
        bytes[start + 12..start + 16].copy_from_slice(&sum.to_le_bytes());
        start = end;
    }
}

/// Small archives that between them use each method and lane width.
fn samples() -> Vec<Vec<u8>> {
    let (shape, mut noise) = ([4, 5, 26], noise(4));
    let mut smooth = waves::<f64>(&shape);
    smooth[100..110].fill(f64::NAN);
    smooth[300] = f64::INFINITY;
    let rough: Vec<f64> = smooth.iter().map(|wave| wave + 0.1 * noise()).collect();
    let bounds = [
        Bound::Absolute(1e-2),
        Bound::Absolute(1e-7),
        Bound::Pointwise(1e-2),
        Bound::Pointwise(1e-6),
    ];
    let all = [smooth, rough]
        .map(|values| bounds.map(|bound| archive::compress(&values, &shape, bound).unwrap()));
    all.concat()
}

#[test]
fn every_cut_and_flipped_bit_is_an_error() {
    let packed = &samples()[0];
    for bit in 0..8 * packed.len() {
        let cut = archive::decompress::<f64>(&packed[..bit / 8]).unwrap_err();
        assert_eq!(cut.kind(), ErrorKind::Truncated);
        let mut flipped = packed.clone();
        flipped[bit / 8] ^= 1 << (bit % 8);
        assert_eq!(
            archive::decompress::<f64>(&flipped).unwrap_err().kind(),
            ErrorKind::Corrupt
        );
    }
    assert!(archive::decompress::<f64>(&[&packed[..], &[0]].concat()).is_err());
}

#[test]
fn damage_behind_valid_checksums_gives_an_error_or_values() {
    let (mut tried, mut refused) = (0, 0);
    for packed in samples() {
        for bit in (96..8 * packed.len()).filter(|&bit| bit < 2400 || bit % 13 == 0) {
            let mut forged = packed.clone();
            forged[bit / 8] ^= 1 << (bit % 8);
            reseal(&mut forged);
            match archive::decompress_with_limit::<f64>(&forged, 1 << 20) {
                Ok((values, shape)) => assert_eq!(values.len(), shape.iter().product()),
                Err(_) => refused += 1,
            }
            tried += 1;
        }
    }
    assert!(refused > tried / 4, "{refused} of {tried}");
}

#[test]
fn a_huge_shape_is_refused_at_once_and_the_limit_can_be_set() {
    let packed = archive::compress(&[0f32; 1000], &[1000], Bound::Exact).unwrap();
    let kind = |bytes: &[u8], limit| {
        archive::decompress_with_limit::<f32>(bytes, limit)
            .err()
            .map(|error| error.kind())
    };
    assert_eq!(
        (kind(&packed, 3999), kind(&packed, 4000)),
        (Some(ErrorKind::TooLarge), None)
    );
    let mut forged = packed;
    forged[31..39].copy_from_slice(&(1u64 << 40).to_le_bytes());
    reseal(&mut forged);
    assert_eq!(
        archive::decompress::<f32>(&forged).unwrap_err().kind(),
        ErrorKind::TooLarge
    );
}
