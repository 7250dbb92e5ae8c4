//! Iterators and `push` beside the bulk calls on one thread, and split views on one and two.

#[path = "common/fields.rs"]
mod fields;
#[path = "common/ratios.rs"]
mod ratios;

use std::array::from_fn;

use criterion::Criterion;
use fields::Field;
use ratios::{Summary, time};
use zfarray::{Array, Array1, Array3, CollectArray, Float, Mode, ViewMut};

const MODE: Mode = Mode::Rate(16.0);

/// Each loop counts the positive values: a sum would time the latency of addition as well.
fn iterators<T: Float, const D: usize>(
    criterion: &mut Criterion,
    summary: &mut Summary,
    field: &Field<T>,
) {
    let a = Array::<T, D>::from_slice(from_fn(|axis| field.shape[axis]), &field.values, MODE);
    let (a, mut out) = (a.unwrap(), field.values.clone());
    let case = format!("{}/{}", field.name, std::any::type_name::<T>());
    let group = format!("iterate/{case}");
    let bulk = time(criterion, &group, "bulk", a.len(), || {
        a.copy_to_slice(&mut out)
    });
    let mut compare = |name: &str, work: &dyn Fn() -> usize| {
        let ours = time(criterion, &group, name, a.len(), work);
        summary.add(&format!("{name} against copy_to_slice"), &case, bulk / ours);
    };

    let is_positive = |value: T| usize::from(value > T::zero());
    compare("iter", &|| a.iter().map(is_positive).sum());
    compare("for", &|| {
        let mut count = 0;
        for value in &a {
            count += is_positive(value);
        }
        count
    });
    compare("indexed_iter", &|| {
        let weighted = |(index, value): ([usize; D], T)| index[0] + is_positive(value);
        a.indexed_iter().map(weighted).sum()
    });
    compare("blocks", &|| {
        let count = |values: &[T]| values.iter().copied().map(is_positive).sum::<usize>();
        a.blocks().map(|block| count(block.values())).sum()
    });
}

fn iterators_of<T: Float + npyz::Deserialize>(criterion: &mut Criterion, summary: &mut Summary) {
    let shapes: [&[usize]; 4] = [&[2_000_000], &[1500; 2], &[128; 3], &[38; 4]];
    let generated = shapes.into_iter().map(fields::generated::<T>);
    for field in generated.chain(fields::real()) {
        match field.shape.len() {
            1 => iterators::<T, 1>(criterion, summary, &field),
            2 => iterators::<T, 2>(criterion, summary, &field),
            3 => iterators::<T, 3>(criterion, summary, &field),
            _ => iterators::<T, 4>(criterion, summary, &field),
        }
    }
}

fn push(criterion: &mut Criterion, summary: &mut Summary) {
    let all = fields::waves::<f64>(&[10_000_000]);
    for len in [100_000, 1_000_000, 10_000_000] {
        let (values, group) = (&all[..len], format!("push/{len}"));
        let load = || Array1::from_slice([len], values, MODE);
        let push = || {
            let mut a = Array1::new(MODE).unwrap();
            for &value in values {
                a.push(value);
            }
            a
        };
        let collect = || values.iter().copied().collect_array(MODE);
        let bulk = time(criterion, &group, "from_slice", len, load);
        let pushed = time(criterion, &group, "push", len, push);
        let collected = time(criterion, &group, "collect", len, collect);
        summary.add("push against from_slice", &group, bulk / pushed);
        summary.add("collect_array against from_slice", &group, bulk / collected);
    }
}

/// One Gauss-Seidel sweep along the rows of a part.
fn relax(mut part: ViewMut<f64, 3>) {
    let [nz, ny, nx] = part.shape();
    for k in 0..nz {
        for j in 0..ny {
            for i in 1..nx - 1 {
                let around = part[[k, j, i - 1]] + part[[k, j, i + 1]];
                part[[k, j, i]] = 0.998 * part[[k, j, i]] + 0.001 * around;
            }
        }
    }
}

fn split_views(criterion: &mut Criterion, summary: &mut Summary) {
    let shape = [192; 3];
    let mut a = Array3::from_slice(shape, &fields::waves::<f64>(&shape), MODE).unwrap();
    for axis in 0..3 {
        let group = format!("split/axis_{axis}");
        let [one, two] = [1, 2].map(|threads| {
            time(
                criterion,
                &group,
                &format!("{threads}_threads"),
                a.len(),
                || {
                    let parts = a.view_mut().split(axis, threads).unwrap();
                    std::thread::scope(|scope| {
                        for part in parts {
                            scope.spawn(|| relax(part));
                        }
                    });
                },
            )
        });
        summary.add("split views, two threads against one", &group, one / two);
    }
}

fn main() {
    let one_thread = rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .use_current_thread();
    one_thread.build_global().unwrap();
    let (mut criterion, mut summary) = (ratios::quick(), Summary::default());
    iterators_of::<f64>(&mut criterion, &mut summary);
    iterators_of::<f32>(&mut criterion, &mut summary);
    push(&mut criterion, &mut summary);
    split_views(&mut criterion, &mut summary);
    summary.print();
}
