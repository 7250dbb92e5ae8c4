//! 3-D f32 streams beside Intel IPP's, which has no other rank or type, on one thread.
//!
//! IPP takes whole blocks only, so fields are cut to multiples of four.

#![allow(unsafe_code)]

#[path = "../../../benches/common/fields.rs"]
mod fields;
#[path = "../../../benches/common/ratios.rs"]
mod ratios;

use std::ffi::c_int;

use fields::Field;
use zfarray::zfp::{self, Mode};

/// Opaque, and aligned as IPP's own allocator would.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct State([u8; 64]);

#[allow(clippy::duplicated_attributes, reason = "three libraries of one kind")]
#[link(name = "ippdc", kind = "static")]
#[link(name = "ipps", kind = "static")]
#[link(name = "ippcore", kind = "static")]
unsafe extern "C" {
    safe fn ippInit() -> c_int;
    safe fn ippsEncodeZfpGetStateSize_32f(size: &mut c_int) -> c_int;
    safe fn ippsDecodeZfpGetStateSize_32f(size: &mut c_int) -> c_int;
    fn ippsEncodeZfpInit_32f(out: *mut u8, length: c_int, state: *mut State) -> c_int;
    fn ippsDecodeZfpInit_32f(stream: *const u8, length: c_int, state: *mut State) -> c_int;
    fn ippsEncodeZfpSet_32f(
        min: c_int,
        max: c_int,
        planes: c_int,
        exponent: c_int,
        state: *mut State,
    ) -> c_int;
    fn ippsDecodeZfpSet_32f(
        min: c_int,
        max: c_int,
        planes: c_int,
        exponent: c_int,
        state: *mut State,
    ) -> c_int;
    fn ippsEncodeZfp444_32f(
        block: *const f32,
        row: c_int,
        plane: c_int,
        state: *mut State,
    ) -> c_int;
    fn ippsDecodeZfp444_32f(state: *mut State, block: *mut f32, row: c_int, plane: c_int) -> c_int;
    fn ippsEncodeZfpFlush_32f(state: *mut State) -> c_int;
}

struct Ipp {
    state: Vec<State>,
    corners: Vec<usize>,
    /// Bytes between rows and between planes.
    steps: [c_int; 2],
    bits: c_int,
}

impl Ipp {
    fn new([nz, ny, nx]: [usize; 3], rate: c_int) -> Self {
        let (mut encoder, mut decoder) = (0, 0);
        ippsEncodeZfpGetStateSize_32f(&mut encoder);
        ippsDecodeZfpGetStateSize_32f(&mut decoder);
        let is_corner = |i: &usize| (i | (i / nx) | (i / nx / ny)).is_multiple_of(4);
        Self {
            state: vec![State([0; 64]); encoder.max(decoder) as usize / 64 + 1],
            corners: (0..nz * ny * nx).filter(is_corner).collect(),
            steps: [4 * nx as c_int, 4 * (nx * ny) as c_int],
            bits: 64 * rate,
        }
    }

    fn compress(&mut self, values: &[f32], out: &mut [u8]) {
        assert_eq!(values.len(), 64 * self.corners.len());
        let (state, [row, plane]) = (self.state.as_mut_ptr(), self.steps);
        // SAFETY: the state has the size that IPP asked for, and every block lies in `values`.
        unsafe {
            assert_eq!(
                ippsEncodeZfpInit_32f(out.as_mut_ptr(), out.len() as c_int, state),
                0
            );
            assert_eq!(
                ippsEncodeZfpSet_32f(self.bits, self.bits, 64, -1074, state),
                0
            );
            for &corner in &self.corners {
                ippsEncodeZfp444_32f(values.as_ptr().add(corner), row, plane, state);
            }
            ippsEncodeZfpFlush_32f(state);
        }
    }

    fn decompress(&mut self, stream: &[u8], values: &mut [f32]) {
        assert_eq!(values.len(), 64 * self.corners.len());
        let (state, [row, plane]) = (self.state.as_mut_ptr(), self.steps);
        // SAFETY: as in `compress`.
        unsafe {
            assert_eq!(
                ippsDecodeZfpInit_32f(stream.as_ptr(), stream.len() as c_int, state),
                0
            );
            assert_eq!(
                ippsDecodeZfpSet_32f(self.bits, self.bits, 64, -1074, state),
                0
            );
            for &corner in &self.corners {
                ippsDecodeZfp444_32f(state, values.as_mut_ptr().add(corner), row, plane);
            }
        }
    }
}

fn whole_blocks(field: &Field<f32>) -> Option<([usize; 3], Vec<f32>)> {
    let [nz, ny, nx] = field.shape[..].try_into().ok()?;
    let [z, y, x] = [nz, ny, nx].map(|length: usize| length / 4 * 4);
    let rows = field
        .values
        .chunks(ny * nx)
        .take(z)
        .flat_map(|plane| plane.chunks(nx).take(y));
    Some(([z, y, x], rows.flat_map(|row| &row[..x]).copied().collect()))
}

fn main() {
    ippInit();
    rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .use_current_thread()
        .build_global()
        .unwrap();
    let (mut criterion, mut summary) = (ratios::quick(), ratios::Summary::default());
    let mut all = fields::real::<f32>();
    all.push(fields::generated(&[60, 64, 68]));
    for field in all {
        let Some((shape, values)) = whole_blocks(&field) else {
            continue;
        };
        for rate in [4, 8, 16, 32] {
            let (case, count, mode) = (
                format!("{}/{rate}", field.name),
                values.len(),
                Mode::Rate(rate.into()),
            );
            let (mut ipp, mut theirs) = (Ipp::new(shape, rate), vec![0; 4 * count + 1024]);
            let (stream, mut decoded) = (
                zfp::compress(&values, &shape, mode).unwrap(),
                values.clone(),
            );

            // Shows that both do the same job.
            let error = |decoded: &[f32]| {
                let pairs = values.iter().zip(decoded);
                pairs
                    .map(|(&a, &b)| (f64::from(a) - f64::from(b)).abs())
                    .sum::<f64>()
            };
            ipp.compress(&values, &mut theirs);
            ipp.decompress(&theirs, &mut decoded);
            let errors = [error(&decoded), error(&zfp::decompress(&stream).unwrap().0)];
            println!(
                "{case}: summed error {:e} by IPP, {:e} by zfarray",
                errors[0], errors[1]
            );

            let mut time = |name, work: &mut dyn FnMut()| {
                ratios::time(&mut criterion, &case, name, count, work)
            };
            let peer = time("compress/ipp", &mut || ipp.compress(&values, &mut theirs));
            let own = time("compress/zfarray", &mut || {
                drop(zfp::compress(&values, &shape, mode))
            });
            summary.add("compress", &case, peer / own);
            let peer = time("decompress/ipp", &mut || {
                ipp.decompress(&theirs, &mut decoded)
            });
            let own = time("decompress/zfarray", &mut || {
                zfp::decompress_into(&stream, &mut decoded).unwrap()
            });
            summary.add("decompress", &case, peer / own);
        }
    }
    summary.print();
}
