//! `--gpu`, on whichever device there is.

use super::Desk;

#[cfg(not(feature = "gpu"))]
#[test]
fn a_build_without_the_feature_says_so() {
    let (desk, _) = Desk::with_field(&[9, 9]);
    desk.refuses(
        "compress in.npy out.zfa --rate 8 --gpu",
        &["--features gpu"],
    );
}

#[cfg(feature = "gpu")]
#[test]
fn files_and_reports_are_the_cpus() {
    // Two pieces, which meet within a segment.
    let shape = [700, 801];
    let (desk, mut values) = Desk::with_field(&shape);
    values[524_000..526_000].fill(-9999.0);
    values[100] = f64::NAN;
    values[530_000] = f64::INFINITY;
    desk.write("holes.npy", super::npy("<f8", &shape, &values));
    for (input, output, mode) in [
        ("in.npy", "out.zfp", "--rate 7.3"),
        ("holes.npy", "out.zfa", "--rate 7.3 --missing -9999"),
        ("holes.npy", "out.zfa", "--relative 1e-4 --missing -9999"),
    ] {
        let compress = format!("compress {input} {output} {mode}");
        let (report, file) = (desk.run(&compress), desk.read(output));
        assert_eq!(desk.run(&format!("{compress} --gpu")), report);
        assert!(desk.read(output) == file, "{compress}");
        for region in [":,:", "690:,3:77"] {
            let decompress = format!("decompress {output} - --region {region}");
            let values = desk.pipe(&format!("{decompress} --gpu"), &[]);
            assert!(values == desk.pipe(&decompress, &[]), "{decompress}");
        }
    }
    desk.refuses(
        "compress holes.npy new.zfp --rate 8 --gpu",
        &["NaN", "[0, 100]"],
    );
}

#[cfg(feature = "gpu")]
#[test]
fn what_it_cannot_code_is_refused() {
    let (desk, _) = Desk::with_field(&[3, 4, 5, 6]);
    desk.refuses(
        "compress in.npy out.zfa --rate 8 --gpu",
        &["in.npy", "1 to 3 axes"],
    );
    let (desk, _) = Desk::with_field(&[9, 9]);
    for rest in [
        "out.zfa --lossless",
        "out.zfp --accuracy 1",
        "out.zfr --accuracy 1",
    ] {
        desk.refuses(
            &format!("compress in.npy {rest} --gpu"),
            &["--gpu takes --rate"],
        );
    }
    for (name, mode, words) in [
        ("in.zfa", "--lossless", "not lossless"),
        ("in.zfp", "--precision 9", "fixed rate"),
        ("in.zfr", "--accuracy 1", "archive"),
    ] {
        desk.run(&format!("compress in.npy {name} {mode}"));
        desk.refuses(&format!("decompress {name} out.npy --gpu"), &[name, words]);
    }
}

#[cfg(feature = "gpu")]
#[test]
fn a_software_driver_is_named_in_a_warning() {
    let gpu = zfarray_gpu::Gpu::new().unwrap();
    assert!(gpu.is_software() || !gpu.name().contains("llvmpipe"));
    let (desk, _) = Desk::with_field(&[9]);
    for line in [
        "compress in.npy out.zfa --rate 8 --gpu",
        "decompress out.zfa out.npy --gpu",
    ] {
        let output = desk.spawn(line, &[]);
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{message}");
        let warning = format!("software driver {}", gpu.name());
        assert_eq!(message.contains(&warning), gpu.is_software(), "{message}");
    }
}

#[cfg(all(feature = "gpu", target_os = "linux"))]
#[test]
fn a_machine_without_a_device_gets_an_error() {
    let (desk, _) = Desk::with_field(&[9, 9]);
    let mut command = desk.command("compress in.npy out.zfa --rate 8 --gpu");
    command.env("CUDA_VISIBLE_DEVICES", "");
    for drivers in ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"] {
        command.env(drivers, desk.path("none.json"));
    }
    let output = command.output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(1), "{message}");
    let words = ["no GPU", "CUDA is not available", "Vulkan is not available"];
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
    assert!(!message.contains("panic"), "{message}");
}
