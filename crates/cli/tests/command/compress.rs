//! Each mode does what its flag says, and the report tells the truth.

use zfarray::{Array3, Mode, zfp};

use crate::{Desk, largest_error, npy, number_after, wave};

#[test]
fn every_mode_reports_its_true_ratio_and_error() {
    let (desk, values) = Desk::with_field(&[12, 20, 28]);
    for name in ["a.zfa", "a.zfp"] {
        for (flag, bound) in [
            ("--rate 16", 1e-2),
            ("--precision 20", 1e-3),
            ("--accuracy 1e-4", 1e-4),
            ("--relative 1e-3", 2.4e-3),
            ("--lossless", 0.0),
        ] {
            let report = desk.run(&format!("compress in.npy {name} {flag}"));
            desk.run(&format!("decompress {name} out.npy"));
            let (shape, decoded) = desk.load::<f64>("out.npy");
            let error = largest_error(&values, &decoded);
            assert!(shape == [12, 20, 28] && error <= bound, "{report}");
            assert!((number_after(&report, "largest error ") - error).abs() <= 1e-5 * error);
            let ratio = 8.0 * values.len() as f64 / desk.read(name).len() as f64;
            assert!(
                (number_after(&report, "ratio ") / ratio - 1.0).abs() < 1e-3,
                "{report}"
            );
        }
    }
}

#[test]
fn files_are_those_of_the_library_on_any_number_of_threads() {
    let shape = [9, 250, 300];
    let (desk, values) = Desk::with_field(&shape);
    let array = Array3::from_slice(shape, &values, Mode::Rate(6.0)).unwrap();
    array.save(desk.path("saved.zfa")).unwrap();
    let stream = zfp::compress(&values, &shape, zfp::Mode::Precision(9)).unwrap();
    for threads in [1, 3] {
        desk.run(&format!(
            "compress in.npy a.zfa --rate 6 --threads {threads}"
        ));
        desk.run(&format!(
            "compress in.npy a.zfp --precision 9 --threads {threads} -q"
        ));
        assert!(desk.read("a.zfa") == desk.read("saved.zfa") && desk.read("a.zfp") == stream);
    }
}

#[test]
fn a_budget_is_met_and_mostly_spent() {
    let (desk, values) = Desk::with_field(&[100, 200]);
    for name in ["a.zfa", "a.zfp"] {
        let errors = [("10kB", 10_000), ("30KiB", 30_720)].map(|(budget, bytes)| {
            let report = desk.run(&format!("compress in.npy {name} --budget {budget}"));
            assert!(
                (bytes * 95 / 100..=bytes).contains(&desk.read(name).len()),
                "{report}"
            );
            number_after(&report, "largest error ")
        });
        assert!(errors[1] < errors[0] / 50.0, "{errors:?}");
        desk.run(&format!("compress in.npy {name} --budget 1MB"));
        desk.run(&format!("decompress {name} out.npy"));
        assert!(desk.load::<f64>("out.npy").1 == values);
        desk.refuses(
            &format!("compress in.npy b{name} --budget 50"),
            &["in.npy", "at least"],
        );
    }
}

#[test]
fn fill_values_and_nan_come_back_and_stay_out_of_the_range() {
    let desk = Desk::new();
    for fill in [-9999.0, 9.96921e36_f32] {
        let mut values: Vec<f32> = wave(600).into_iter().map(|value| value as f32).collect();
        values[40..90].fill(fill);
        (values[7], values[599]) = (f32::NAN, f32::INFINITY);
        desk.write("in.npy", npy("<f4", &[20, 30], &values));
        desk.run(&format!(
            "compress in.npy a.zfa --relative 1e-3 --missing {fill:e}"
        ));
        desk.run("decompress a.zfa out.npy");
        let decoded = desk.load::<f32>("out.npy").1;
        assert!(decoded[7].is_nan() && decoded[599] == f32::INFINITY && decoded[50] == fill);
        assert!(largest_error(&values, &decoded) <= 2.4e-3);
    }
    desk.refuses(
        "compress in.npy a.zfp --rate 8",
        &["in.npy", "[0, 7]", ".zfa"],
    );
    desk.refuses(
        "compress in.npy a.zfp --rate 8 --missing 0",
        &["fill value", ".zfa"],
    );
}

#[test]
fn a_field_without_a_range_is_kept_exactly() {
    let desk = Desk::new();
    desk.write("in.npy", npy("<f8", &[50], &[0.1; 50]));
    desk.run("compress in.npy a.zfa --relative 0.5");
    desk.run("decompress a.zfa out.npy");
    assert_eq!(desk.load::<f64>("out.npy").1, [0.1; 50]);
}

#[test]
fn axes_of_length_one_cost_nothing_and_come_back() {
    for name in ["a.zfa", "a.zfp"] {
        let sizes = [&[16, 16][..], &[1, 1, 16, 16]].map(|shape| {
            let (desk, _) = Desk::with_field(shape);
            desk.run(&format!("compress in.npy {name} --rate 8"));
            desk.run(&format!("decompress {name} out.npy"));
            assert_eq!(desk.load::<f64>("out.npy").0, shape);
            desk.read(name).len()
        });
        assert!(sizes[1] <= sizes[0] + 48, "{sizes:?}");
    }
}

#[test]
fn any_shape_comes_back() {
    for shape in [
        &[][..],
        &[65537, 1, 1],
        &[1, 1, 1, 4097],
        &[2, 3, 1, 2, 5, 6],
        &[0],
        &[0, 4],
    ] {
        let (desk, values) = Desk::with_field(shape);
        for name in ["a.zfa", "a.zfp"]
            .iter()
            .take(if values.is_empty() { 1 } else { 2 })
        {
            desk.run(&format!("compress in.npy {name} --lossless"));
            desk.run(&format!("decompress {name} out.npy"));
            assert!(desk.load::<f64>("out.npy") == (shape.to_vec(), values.clone()));
        }
    }
}

#[test]
fn a_shape_beyond_the_zfp_header_names_the_limit() {
    let (desk, _) = Desk::with_field(&[2, 2, 2, 4097]);
    desk.refuses(
        "compress in.npy a.zfp --rate 8",
        &["in.npy", "4096", ".zfa"],
    );
    desk.run("compress in.npy a.zfa --rate 8");
}

#[test]
fn rate_33_in_three_dimensions_takes_the_long_header() {
    let (desk, values) = Desk::with_field(&[4, 8, 8]);
    desk.run("compress in.npy a.zfp --rate 33");
    assert_eq!(
        desk.read("a.zfp").len(),
        (148 + 33 * 256_usize).div_ceil(64) * 8
    );
    desk.run("decompress a.zfp out.npy");
    assert!(largest_error(&values, &desk.load("out.npy").1) < 1e-7);
}

#[test]
fn integers_go_to_zfp_streams() {
    let (desk, values) = (Desk::new(), [i64::MIN, -3, 0, 1 << 60, i64::MAX]);
    desk.write("in.npy", npy("<i8", &[5], &values));
    desk.run("compress in.npy a.zfp --lossless");
    desk.run("decompress a.zfp out.npy");
    assert_eq!(desk.load::<i64>("out.npy").1, values);
    desk.refuses("compress in.npy a.zfa --lossless", &["i64", ".zfp"]);
    desk.refuses("compress in.npy b.zfp --accuracy 1", &["tolerance"]);
}
