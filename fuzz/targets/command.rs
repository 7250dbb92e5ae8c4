//! The command's readers: `.npy` headers, footers, and the regions that its arguments spell.

#![no_main]

mod seal;

use std::sync::LazyLock;

use clap::Parser;
use tempfile::NamedTempFile;

static INPUT: LazyLock<NamedTempFile> = LazyLock::new(|| NamedTempFile::new().unwrap());

/// An error is fine, whether of the arguments or of the file.
fn run(command: &str, arguments: &[&str]) {
    let start = ["zfarray", command, INPUT.path().to_str().unwrap()];
    if let Ok(cli) = zfarray_cli::Cli::try_parse_from(start.iter().chain(arguments)) {
        cli.run_on_current_pool().ok();
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // A first line that starts with `--region=` is an argument, and the file follows it.
    let line_end = bytes.iter().position(|&byte| byte == b'\n');
    let (region, file) = match line_end.filter(|_| bytes.starts_with(b"--region=")) {
        Some(end) => (String::from_utf8_lossy(&bytes[..end]), &bytes[end + 1..]),
        None => ("--format=npy".into(), bytes),
    };
    std::fs::write(INPUT.path(), seal::sealed(file)).unwrap();
    if file.starts_with(b"\x93") {
        let mode = ["--rate=20", "--relative=1e-3", "--lossless", "--budget=500"][file.len() % 4];
        let format = ["--format=zfa", "--format=zfp"][file.len() / 4 % 2];
        return run("compress", &["/dev/null", mode, format]);
    }
    run("decompress", &["/dev/null", "--limit=256KiB", &region]);
    run("info", &[]);
    // Drawing is slow, so few inputs get it.
    if file.len() % 64 == 0 {
        run("map", &["/dev/null"]);
    }
});
