//! One 7-point diffusion step at rate 16: the stencil call beside zfp's C++ arrays with a large
//! cache, and beside a plain `Vec`.

#[path = "../../../benches/common/fields.rs"]
mod fields;
#[path = "../../../benches/common/ratios.rs"]
mod ratios;

use zfarray::{Array3, Edge, Mode, Stencil};
use zfarray_array_bench::ZfpArray;

const RATE: f64 = 16.0;

/// The centre row, then its six neighbours.
#[inline(always)]
fn diffuse_row(rows: [&[f64]; 7], next: &mut [f64]) {
    let [centre, below, above, south, north, west, east] = rows;
    for i in 0..next.len() {
        let around = below[i] + above[i] + south[i] + north[i] + west[i] + east[i];
        next[i] = 0.994 * centre[i] + 0.001 * around;
    }
}

fn step_plain([nz, ny, nx]: [usize; 3], u: &[f64], next: &mut [f64]) {
    for k in 1..nz - 1 {
        for j in 1..ny - 1 {
            let (at, plane) = ((k * ny + j) * nx + 1, ny * nx);
            let starts = [at, at - plane, at + plane, at - nx, at + nx, at - 1, at + 1];
            let rows = starts.map(|start| &u[start..][..nx - 2]);
            diffuse_row(rows, &mut next[at..][..nx - 2]);
        }
    }
}

fn step_by_stencil(u: &Array3<f64>, next: &mut Array3<f64>) {
    let interior = Stencil::new(1, Edge::Clamp).within(u.shape().map(|length| 1..length - 1));
    let applied = interior.apply(
        u,
        next.overwrite(),
        #[inline(always)]
        |_, u, next| {
            let (centre, west, east) = (u.at([0, 0, 0]), u.at([0, 0, -1]), u.at([0, 0, 1]));
            let (south, north) = (u.at([0, -1, 0]), u.at([0, 1, 0]));
            let (below, above) = (u.at([-1, 0, 0]), u.at([1, 0, 0]));
            diffuse_row([centre, below, above, south, north, west, east], next);
        },
    );
    applied.unwrap();
}

fn main() {
    let mut table = String::from("| ns per cell | one thread | two | `Vec` | zfp's C++ arrays |\n");
    let generated = [[256; 3], [61; 3]].map(|shape| fields::generated::<f64>(&shape));
    for field in generated.into_iter().chain(fields::real()) {
        let Ok(shape) = <[usize; 3]>::try_from(&field.shape[..]) else {
            continue;
        };
        let time = |name: &str, work: &mut (dyn FnMut() + Send), threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
            let len = field.values.len();
            (pool.unwrap())
                .install(|| ratios::time(&mut ratios::quick(), &field.name, name, len, work))
        };
        let u = Array3::from_slice(shape, &field.values, Mode::Rate(RATE)).unwrap();
        let (mut next, mut plain) = (u.clone(), field.values.clone());
        let one = time("one_thread", &mut || step_by_stencil(&u, &mut next), 1);
        let two = time("two_threads", &mut || step_by_stencil(&u, &mut next), 2);
        let vec = time(
            "vec",
            &mut || step_plain(shape, &field.values, &mut plain),
            1,
        );

        // Four layers of blocks, where a sweep needs two.
        let cache = 16 * shape[1] * shape[2] * size_of::<f64>();
        let [u, mut next] = [(); 2].map(|()| ZfpArray::new(shape, &field.values, RATE, cache));
        let (criterion, len) = (&mut ratios::quick(), field.values.len());
        let zfp = ratios::time(criterion, &field.name, "zfp", len, || next.stencil(&u));
        table += &format!(
            "| {} | {one:.2} | {two:.2} | {vec:.2} | {zfp:.1} |\n",
            field.name
        );
    }
    print!("{table}");
}
