//! Archives, `compare` and `sweep`.

use serde_json::Value as Json;

use crate::{Desk, largest_error, npy, number_after, wave};

fn json(desk: &Desk, line: &str) -> Json {
    serde_json::from_str(&desk.run(line)).unwrap()
}

#[test]
fn each_bound_holds_and_is_read_back() {
    let (desk, values) = Desk::with_field(&[1, 12, 20, 30]);
    let range = json(&desk, "compare in.npy in.npy --json")["range"]
        .as_f64()
        .unwrap();
    let cases = [
        ("--accuracy 1e-3", "largest_error", 1e-3),
        ("--relative 1e-4", "largest_error", 1e-4 * range),
        (
            "--accuracy 1e-2 --relative 1e-4",
            "largest_error",
            1e-4 * range,
        ),
        (
            "--accuracy 1e-2 --relative 1e-4 --either",
            "largest_error",
            1e-2,
        ),
        ("--pointwise 1e-3", "largest_pointwise_error", 1e-3),
        ("--rmse 1e-3", "rmse", 1e-3),
        ("--psnr 80", "rmse", 1e-4 * range),
        ("--lossless", "largest_error", 0.0),
    ];
    for (flags, measure, bound) in cases {
        let report = desk.run(&format!("compress --archive in.npy out {flags}"));
        let measured = json(&desk, "compare in.npy out --json")[measure]
            .as_f64()
            .unwrap();
        assert!(
            (bound / 2.0..=bound).contains(&measured),
            "{flags}: {measured}"
        );
        desk.run("decompress out back.npy");
        let (shape, decoded) = desk.load::<f64>("back.npy");
        assert_eq!(shape, [1, 12, 20, 30]);
        let error = largest_error(&values, &decoded);
        assert!(
            (number_after(&report, "largest error ") - error).abs() <= 1e-5 * error,
            "{report}"
        );
    }
}

#[test]
fn archives_work_through_pipes_regions_info_and_verify() {
    let (desk, mut values) = (Desk::new(), wave(1200));
    values[7] = -7.5;
    let packed = desk.pipe(
        "compress - - --archive --relative 1e-3 --missing -7.5",
        &npy("<f8", &[30, 40], &values),
    );
    let decoded: Vec<f64> = bytemuck::pod_collect_to_vec(&desk.pipe("decompress - -", &packed));
    assert!(decoded[7] == -7.5 && largest_error(&values, &decoded) <= 2.4e-3);
    desk.write("a.zfr", &packed);
    desk.run("decompress a.zfr part.npy --region 3,10:20");
    assert_eq!(
        desk.load("part.npy"),
        (vec![10], decoded[130..140].to_vec())
    );
    let info = json(&desk, "info a.zfr --json");
    assert_eq!(
        (info["format"].as_str(), info["missing"].as_f64()),
        (Some("archive"), Some(-7.5))
    );
    assert!((2e-3..2.4e-3).contains(&info["tolerance"].as_f64().unwrap()));
    assert!(desk.run("verify a.zfr").contains("ok"));

    desk.write("cut.zfr", &packed[..packed.len() - 1]);
    desk.refuses("verify cut.zfr", &["cut.zfr", "cut short"]);
    desk.refuses("decompress cut.zfr never.npy", &["cut.zfr", "cut short"]);
    desk.refuses("map a.zfr never.png", &["no blocks"]);
    desk.refuses("compress part.npy never.zfr --rate 8", &["takes a bound"]);
    desk.refuses("compress part.npy never.zfa --psnr 60", &["--archive"]);
    desk.refuses(
        "compress part.npy never.zfa --archive --rmse 1",
        &["never.zfa", ".zfr"],
    );
    desk.refuses(
        "compress part.npy never.zfr --rmse 1 --accuracy 1",
        &["cannot be used with"],
    );
    desk.refuses("compare part.npy a.zfr", &["[10]", "[30, 40]"]);
}

#[test]
fn compare_reads_every_format_and_reports_statistics() {
    let (desk, values) = Desk::with_field(&[30, 41]);
    let shifted: Vec<f32> = values.iter().map(|&value| value as f32 + 0.25).collect();
    desk.write("shifted.npy", npy("<f4", &[30, 41], &shifted));
    let report = json(&desk, "compare in.npy shifted.npy --json");
    for (fact, expected) in [
        (&report["bias"], 0.25),
        (&report["median"]["change"], 0.25),
        (&report["variance"]["change"], 0.0),
    ] {
        assert!((fact.as_f64().unwrap() - expected).abs() < 1e-6);
    }
    for name in ["a.zfa", "a.zfp"] {
        desk.run(&format!("compress in.npy {name} --lossless"));
        assert!(
            desk.run(&format!("compare in.npy {name}"))
                .contains("largest error            0\n")
        );
    }
}

#[test]
fn sweep_tabulates_and_plots_each_method() {
    let (desk, _) = Desk::with_field(&[30, 40]);
    let line = "sweep in.npy --relative 1e-2,1e-4 --rates 8,500 --precisions 10";
    let rows = json(&desk, &format!("{line} --json --plot curves.svg"));
    let methods: Vec<_> = rows
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row["method"].as_str().unwrap())
        .collect();
    assert_eq!(
        methods,
        [
            "archive",
            "archive",
            "accuracy",
            "accuracy",
            "zfp",
            "zfp",
            "rate",
            "precision"
        ]
    );
    desk.run("compress in.npy a.zfr --relative 1e-4");
    assert_eq!(rows[1]["bytes"], desk.read("a.zfr").len());
    assert!((1e-4..2.4e-4).contains(&rows[1]["largest_error"].as_f64().unwrap()));
    let picture = String::from_utf8(desk.read("curves.svg")).unwrap();
    assert!(
        picture.matches("<circle").count() == 4 * methods.len() && picture.contains("precision")
    );
    let csv = desk.run(&format!("{line} --csv --methods archive"));
    assert!(
        csv.starts_with("method,setting,bytes,")
            && csv.lines().map(|line| line.split(',').count()).eq([10; 3])
    );
}
