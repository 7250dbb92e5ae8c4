//! Distributed arrays against plain ones.

use std::array::from_fn;

use zfarray::{Array, Array2, Edge, ErrorKind, Halo, Mode, Result, Stencil, Zip};
use zfarray_mpi::{Comm, DistributedArray, Layout};

use crate::{MODES, assert_fails, assert_same, awkward, noise, on_ranks, scratch, varied};

#[track_caller]
fn assert_part_of<const D: usize>(part: &DistributedArray<f64, D>, whole: &Array<f64, D>) {
    assert_same(part.local(), &whole.copy_blocks(part.region()).unwrap());
}

/// Reads two far corners of the halo, and the index.
fn smear<const D: usize>(radius: usize) -> impl Fn([usize; D], Halo<f64, D>, &mut [f64]) + Copy {
    let corner = move |sign: isize| from_fn(|axis| [sign, -sign][axis % 2] * radius as isize);
    move |mut index, u, next| {
        for (i, next) in next.iter_mut().enumerate() {
            let around = u.at(corner(1))[i] + 0.5 * u.at(corner(-1))[i];
            *next = 0.3 * (around + u.at([0; D])[i]) + 0.01 * noise(index);
            index[D - 1] += 1;
        }
    }
}

fn check_stencil<const D: usize>(comm: &Comm, layout: Layout<D>, radius: usize) -> Result<()> {
    let (shape, accuracy) = (layout.shape(), Mode::Accuracy(1e-3));
    let edges = [Edge::Periodic, Edge::Clamp, Edge::Constant(2.0)];
    let cases = (MODES.into_iter().zip(edges.into_iter().cycle())).chain([(accuracy, edges[0])]);
    for (mode, edge) in cases {
        let mut whole = Array::from_fn(shape, mode, awkward)?;
        let mut part = DistributedArray::from_fn(comm, layout, mode, awkward)?;
        let (mut whole_next, mut part_next) = (whole.clone(), part.clone());
        let all = Stencil::new(radius, edge);
        // The second step leaves some ranks with nothing to do.
        for stencil in [
            all.clone(),
            all.clone().within(shape.map(|n| n / 7..n / 3)),
            all,
        ] {
            stencil.apply(&whole, whole_next.overwrite(), smear(radius))?;
            stencil.apply(&part, part_next.overwrite(), smear(radius))?;
            std::mem::swap(&mut whole, &mut whole_next);
            std::mem::swap(&mut part, &mut part_next);
            assert_part_of(&part, &whole);
        }
        assert_part_of(&part_next, &whole_next);
    }
    Ok(())
}

#[test]
fn stencils_give_the_bits_of_one_process() {
    on_ranks(&[1, 2, 3, 4], |comm| {
        check_stencil(comm, [1001].into(), 3)?;
        check_stencil(comm, [50, 61].into(), 1)?;
        check_stencil(comm, Layout::new([37, 18], [1, 0]), 6)?;
        check_stencil(comm, [3, 6].into(), 9)?;
        check_stencil(comm, [0, 6].into(), 1)?;
        check_stencil(comm, [14, 17, 21].into(), 2)
    });
}

#[test]
fn tuples_zips_and_tuning_do_too() {
    on_ranks(&[1, 2, 4], |comm| {
        let (shape, mode) = ([300, 470], Mode::Accuracy(1e-5));
        let stencil = Stencil::per_axis([0, 2], [Edge::Clamp, Edge::Periodic]);
        let mix = |_: [usize; 2], (a, b): (Halo<f64, 2>, Halo<f64, 2>), out: &mut [f64]| {
            (out.iter_mut().enumerate())
                .for_each(|(i, out)| *out += a.at([0, 2])[i] * b.at([0, -1])[i]);
        };
        macro_rules! compute {
            ($a:expr) => {{
                let mut a = $a?;
                let (mut b, mut c) = (a.clone(), a.clone());
                a.retune(varied)?;
                Zip::new((&mut b, &a))
                    .within((7..201, 3..))
                    .for_each(|(b, a)| *b += a / 3.0)?;
                stencil.apply((&a, &b), c.update().retune(varied), mix)?;
                c
            }};
        }
        let part = compute!(DistributedArray::from_fn(comm, shape, mode, noise));
        assert_part_of(&part, &compute!(Array::from_fn(shape, mode, noise)));
        Ok(())
    });
}

#[test]
fn reductions_cover_the_whole() {
    on_ranks(&[1, 2, 4], |comm| {
        for shape in [[50, 61], [2, 3]] {
            let whole = Array::from_fn(shape, Mode::Lossless, noise)?;
            let mut part = DistributedArray::from_fn(comm, shape, Mode::Lossless, noise)?;
            assert_eq!((part.min()?, part.max()?), (whole.min(), whole.max()));
            assert_eq!(part.norm_max()?, whole.norm_max());
            for (found, expected) in [
                (part.sum()?, whole.sum()),
                (part.dot(&part)?, whole.dot(&whole)?),
                (part.norm_l1()?, whole.norm_l1()),
                (part.norm_l2()?, whole.norm_l2()),
            ] {
                assert!((found - expected).abs() < 1e-10, "{found} {expected}");
                assert_eq!(comm.reduce(found, f64::min)?, comm.reduce(found, f64::max)?);
            }
            if let Some(cell) = part.get_mut([1, 1]) {
                *cell = f64::NAN;
            }
            assert!(part.sum()?.is_nan() && part.norm_max()?.is_nan());
            assert!(part.max()?.is_some());
            part.local_mut().fill(f64::NAN);
            assert_eq!(part.min()?, None);
        }
        Ok(())
    });
}

#[test]
fn scattering_and_gathering_lose_nothing() {
    on_ranks(&[1, 2, 4], |comm| {
        let root = comm.size() - 1;
        for shape in [[90, 131], [3, 5], [0, 5]] {
            let mut whole = Array::from_fn(shape, Mode::Rate(9.0), awkward)?;
            whole.retune(varied)?;
            let part = DistributedArray::scatter(comm, root, Some(&whole))?;
            assert_part_of(&part, &whole);
            let gathered = part.gather(root)?;
            assert_eq!(gathered.is_some(), comm.rank() == root);
            gathered.inspect(|gathered| assert_same(gathered, &whole));
        }
        Ok(())
    });
}

/// Each job takes one step from the checkpoint of the one before.
#[test]
fn a_run_restarts_on_other_numbers_of_ranks() {
    on_ranks(&[4, 1, 3, 2], |comm| {
        let (shape, mode) = ([150, 131], Mode::Accuracy(1e-3));
        let [path, reference] = ["part.zfa", "whole.zfa"].map(|name| scratch().join(name));
        let (mut part, mut whole) = match comm.size() {
            4 => (
                DistributedArray::from_fn(comm, shape, mode, awkward)?,
                Array::from_fn(shape, mode, awkward)?,
            ),
            _ => (
                DistributedArray::load(comm, &path)?,
                Array::load(&reference)?,
            ),
        };
        let stencil = Stencil::new(1, Edge::Periodic);
        stencil.apply(&part.clone(), part.overwrite(), smear(1))?;
        stencil.apply(&whole.clone(), whole.overwrite(), smear(1))?;
        assert_part_of(&part, &whole);
        part.save(&path)?;
        if comm.rank() == 0 {
            assert_same(&Array::load(&path)?, &whole);
            whole.save(&reference)?;
        }
        Ok(())
    });
}

#[test]
fn a_checkpoint_of_several_slabs_comes_back() {
    on_ranks(&[3], |comm| {
        let (path, layout) = (scratch().join("a.zfa"), Layout::new([4300, 2001], [1, 3]));
        let mut part = DistributedArray::<f64, 2>::zeros(comm, layout, Mode::Rate(2.0))?;
        let marks = (0..4300).step_by(99).map(|j| [j, j * 7 % 2001]);
        for index in marks.clone() {
            part.get_mut(index)
                .into_iter()
                .for_each(|cell| *cell = f64::INFINITY);
        }
        part.save(&path)?;
        let loaded = DistributedArray::<f64, 2>::load_on_grid(comm, &path, [3, 1])?;
        let is_marked = |&index: &_| loaded.get(index) == Some(f64::INFINITY);
        let found = marks.clone().filter(is_marked).count();
        assert_eq!(comm.reduce(found, |a, b| a + b)?, marks.count());
        Ok(())
    });
}

#[test]
fn held_references_outlast_eviction_and_messages() {
    on_ranks(&[1, 2, 4], |comm| {
        let (shape, value) = ([1024, 1024], |[j, i]: [usize; 2]| (1024 * j + i) as f64);
        let mut part = DistributedArray::from_fn(comm, shape, Mode::Lossless, value)?;
        part.local_mut().set_cache_budget(256 << 10);
        let [rows, columns] = part.region();
        let cells = rows
            .clone()
            .step_by(4)
            .flat_map(|j| columns.clone().step_by(16).map(move |i| [j, i]));
        let held: Vec<(_, &f64)> = cells.map(|index| (index, &part[index])).collect();
        let near = part.exchange_halo([1, 1], [true, false])?;
        let above = [(rows.start + 1023) % 1024, columns.end.min(1023)];
        let ghost = &near[above];
        part.sum()?;
        // Most of their pages are gone by now, so these reads fault, with MPI's handler installed.
        assert!(part.local().memory().window < 1 << 20 || !zfarray::settings::window());
        assert!(held.iter().all(|&(index, cell)| *cell == value(index)));
        assert_eq!(*ghost, value(above));
        assert_eq!(
            near.get([(rows.end + 100) % 1024, 0]).is_some(),
            comm.size() == 1
        );
        Ok(())
    });
}

#[test]
fn halo_bytes_follow_the_compressed_size() {
    on_ranks(&[2], |comm| {
        for rate in [4_u8, 16, 64] {
            let part = DistributedArray::from_fn(comm, [64; 3], Mode::Rate(rate.into()), noise)?;
            let before = comm.bytes_sent();
            part.exchange_halo([1; 3], [false; 3])?;
            let blocks = 4 * 64 * 64 * u64::from(rate) / 8;
            let sent = comm.bytes_sent() - before;
            assert!(
                (blocks..blocks + 300).contains(&sent),
                "{sent} at rate {rate}"
            );
        }
        Ok(())
    });
}

#[test]
fn a_mismatch_on_one_rank_is_an_error_on_all() {
    on_ranks(&[2, 4], |comm| {
        let (is_odd_one, mode) = (comm.rank() == 1, Mode::Rate(16.0));
        let pick = |odd: usize, usual| if is_odd_one { odd } else { usual };
        let zeros = |shape, mode| DistributedArray::<f64, 2>::zeros(comm, shape, mode);
        assert_fails(zeros([pick(44, 40), 40], mode), "shape [44, 40]");
        assert_fails(zeros([40, 40], Mode::Rate(pick(8, 16) as f64)), "rate 8");
        assert_fails(
            zeros([40, 40], Mode::Rate(pick(0, 16) as f64)),
            "rank 1: rate 0",
        );

        let (u, stencil) = (zeros([40, 40], mode)?, Stencil::new(1, Edge::Clamp));
        let mut outputs = [u.clone(), zeros([40, 44], mode)?];
        let wider = Stencil::new(pick(5, 1), Edge::Clamp);
        assert_fails(
            wider.apply(&u, outputs[0].overwrite(), smear(1)),
            "radii [5, 5]",
        );
        let output = outputs[pick(1, 0)].overwrite();
        assert_fails(
            stencil.apply(&u, output, smear(1)),
            "rank 1: the operands' shapes",
        );
        let output = outputs[0]
            .overwrite()
            .retune(|_, _| Mode::Precision(pick(0, 9) as u32));
        assert_fails(stencil.apply(&u, output, smear(1)), "rank 1: block at");
        assert_fails(outputs[pick(1, 0)].sum(), "[40, 44]");
        assert_fails(if is_odd_one { u.sum() } else { u.norm_l1() }, "an L1 norm");
        if is_odd_one {
            outputs[0].local_mut().resize([4, 4], 0.0)?;
        }
        assert_fails(outputs[0].gather(0), "rank 1: the local part");
        assert_fails(
            DistributedArray::<f64, 2>::scatter(comm, 0, None),
            "no array",
        );

        let path = scratch().join("u.zfa");
        assert_fails(u.save(scratch().join("absent/u.zfa")), "absent/u.zfa");
        u.save(&path)?;
        let load = |path| DistributedArray::<f64, 2>::load(comm, path);
        let absent = load([&path, &scratch().join("absent")][pick(1, 0)].clone())
            .err()
            .unwrap();
        assert_eq!(absent.kind(), ErrorKind::Io(std::io::ErrorKind::NotFound));
        assert_fails(
            DistributedArray::<f32, 2>::load(comm, &path),
            "not 2-D with 1 f32",
        );
        assert_fails(
            DistributedArray::<f64, 1>::load(comm, &path),
            "does not have 1 axes",
        );
        assert_part_of(&load(path)?, &Array2::zeros([40, 40], mode)?);
        Ok(())
    });
}
