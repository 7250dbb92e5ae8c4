//! Kernels beside the bulk codec on the same arrays, at rate 16, on one thread and on two.
//!
//! A kernel's floor is one `decode` for each array that it reads and one `encode` for each that it
//! writes. The stencil beside zfp's C++ arrays is in `crates/array-bench`.

#[path = "common/fields.rs"]
mod fields;
#[path = "common/ratios.rs"]
mod ratios;

use std::array::from_fn;

use criterion::Criterion;
use fields::Field;
use ratios::Summary;
use zfarray::{Array, Edge, Float, Mode, Stencil, Zip};

const MODE: Mode = Mode::Rate(16.0);

fn diffuse<T: Float, const D: usize>(u: &Array<T, D>, next: &mut Array<T, D>, weight: T) {
    let applied = Stencil::new(1, Edge::Periodic).apply(
        u,
        next.overwrite(),
        #[inline(always)]
        |_, u, next| {
            let centre = u.at([0; D]);
            next.copy_from_slice(centre);
            for axis in 0..D {
                let before = u.at(from_fn(|other| -isize::from(other == axis)));
                let after = u.at(from_fn(|other| isize::from(other == axis)));
                for i in 0..next.len() {
                    next[i] += weight * (before[i] + after[i] - centre[i] - centre[i]);
                }
            }
        },
    );
    applied.unwrap();
}

/// Each kernel, with the arrays that it decodes and encodes.
const KERNELS: [(&str, f64, f64); 9] = [
    ("sum", 1.0, 0.0),
    ("max", 1.0, 0.0),
    ("norm_l2", 1.0, 0.0),
    ("dot", 2.0, 0.0),
    ("map_inplace", 1.0, 1.0),
    ("zip", 2.0, 1.0),
    ("stencil", 1.0, 1.0),
    ("gather", 1.0, 0.0),
    ("scatter_add", 1.0, 1.0),
];

/// The times of encoding, of decoding, and of [`KERNELS`], on the current thread pool.
fn times<T: Float, const D: usize>(
    criterion: &mut Criterion,
    group: &str,
    field: &Field<T>,
) -> (f64, f64, [f64; 9]) {
    let shape: [usize; D] = from_fn(|axis| field.shape[axis]);
    let (values, len) = (&field.values, field.values.len());
    let source = Array::from_slice(shape, values, MODE).unwrap();
    let (mut target, mut plain) = (source.clone(), values.clone());
    let [half, weight] = [0.5, 0.5 / D as f64].map(|number| T::from(number).unwrap());
    // One index for each element, each within a band around its place in the list.
    let jitter = |place: usize| place.wrapping_mul(0x9e37_79b9) >> 20 & 4095;
    let list: Vec<usize> = (0..len)
        .map(|place| (place + jitter(place)) % len)
        .collect();

    macro_rules! time {
        ($name:expr, $work:expr) => {
            ratios::time(criterion, group, $name, len, || $work)
        };
    }
    let encode = time!("encode", Array::from_slice(shape, values, MODE));
    let decode = time!("decode", source.copy_to_slice(&mut plain));
    let kernels = [
        time!("sum", source.sum()),
        time!("max", source.max()),
        time!("norm_l2", source.norm_l2()),
        time!("dot", source.dot(&target)),
        time!("map_inplace", target.map_inplace(|x| *x = -*x)),
        time!(
            "zip",
            Zip::new((&mut target, &source)).for_each(|(y, &x)| *y = half * *y + x)
        ),
        time!("stencil", diffuse(&source, &mut target, weight)),
        time!("gather", source.gather(&list)),
        time!("scatter_add", target.scatter_add(&list, values)),
    ];
    (encode, decode, kernels)
}

fn bench_type<T: Float + npyz::Deserialize>(summary: &mut Summary) {
    let shapes: [&[usize]; 5] = [&[1 << 21], &[1001, 1500], &[24; 3], &[160; 3], &[30; 4]];
    let generated = shapes.into_iter().map(fields::generated::<T>);
    for field in generated.chain(fields::real()) {
        let case = format!("{}_{}", field.name, std::any::type_name::<T>());
        let on_threads = |threads: usize| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
            pool.unwrap().install(|| {
                let (criterion, group) = (&mut ratios::quick(), format!("{case}/{threads}"));
                match field.shape.len() {
                    1 => times::<T, 1>(criterion, &group, &field),
                    2 => times::<T, 2>(criterion, &group, &field),
                    3 => times::<T, 3>(criterion, &group, &field),
                    _ => times::<T, 4>(criterion, &group, &field),
                }
            })
        };
        let (encode, decode, alone) = on_threads(1);
        for ((name, decodes, encodes), time) in KERNELS.into_iter().zip(alone) {
            let codec = decodes * decode + encodes * encode;
            summary.add(&format!("{name} against the codec"), &case, codec / time);
        }
        if field.values.len() >= 500_000 {
            for (((name, ..), one), two) in KERNELS.into_iter().zip(alone).zip(on_threads(2).2) {
                summary.add(&format!("{name} on two threads"), &case, one / two);
            }
        }
    }
}

fn main() {
    let mut summary = Summary::default();
    bench_type::<f64>(&mut summary);
    bench_type::<f32>(&mut summary);
    summary.print();
}
