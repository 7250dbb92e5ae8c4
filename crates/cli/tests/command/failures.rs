//! Whatever goes wrong, no file is lost or left half written.

use std::fs::File;

use crate::Desk;

#[test]
fn the_input_is_never_overwritten_under_any_name() {
    let (desk, _) = Desk::with_field(&[40]);
    desk.run("compress in.npy a.zfa --rate 8");
    std::fs::hard_link(desk.path("in.npy"), desk.path("link.zfa")).unwrap();
    let before = [desk.read("in.npy"), desk.read("a.zfa")];
    for line in [
        "compress in.npy ./in.npy --format zfa --rate 8",
        "compress in.npy link.zfa --rate 8",
        "decompress a.zfa a.zfa",
        "map a.zfa a.zfa",
        "zfp -d -1 4 -r 8 -i in.npy -z b.zfp -o in.npy",
    ] {
        desk.refuses(line, &["never overwritten"]);
    }
    let mut redirected = desk.command("compress - link.zfa --rate 8");
    let output = redirected
        .stdin(File::open(desk.path("in.npy")).unwrap())
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(before == [desk.read("in.npy"), desk.read("a.zfa")]);
}

#[test]
fn bad_arguments_are_named_and_keep_the_old_output() {
    let (desk, _) = Desk::with_field(&[40]);
    desk.write("a.zfa", "old");
    for (arguments, word) in [
        ("in.npy a.zfa", "--rate"),
        ("in.npy a.zfa --rate 8 --lossless", "cannot be used with"),
        ("in.npy a.zfa --rate 1", "from 3 to 128"),
        ("in.npy a.zfp --rate 2", "lowest rate"),
        ("in.npy a.zfa --rate -8", "-8"),
        ("in.npy a.zfa --precision 65", "1 to 64"),
        ("in.npy a.zfa --accuracy 0", "positive"),
        ("in.npy a.zfa --relative nan", "positive"),
        ("in.npy a.zfa --budget lots", "bytes"),
        ("in.npy a.zfa --rate 8 --threads 0", "--threads"),
        ("in.npy a.bin --rate 8", "--format"),
        ("absent.npy a.zfa --rate 8", "absent.npy"),
        ("in.npy absent/a.zfa --rate 8", "absent/a.zfa"),
    ] {
        desk.refuses(&format!("compress {arguments}"), &[word]);
    }
    assert_eq!(desk.read("a.zfa"), b"old");
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_named() {
    let (desk, _) = Desk::with_field(&[40]);
    desk.refuses(
        "compress in.npy /dev/full --format zfa --rate 8",
        &["/dev/full", "No space"],
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_kill_leaves_no_partial_output() {
    use std::io::Write;
    use std::process::Stdio;

    let desk = Desk::new();
    let mut command = desk.command("compress - a.zfa --type f32 --shape 100000000 --rate 8");
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    // More than the pipe and two pieces hold, so some output has been written.
    child
        .stdin
        .as_mut()
        .unwrap()
        .write_all(&vec![0; 8 << 20])
        .unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(desk.names().is_empty());
}

#[test]
fn a_reader_that_stops_early_causes_no_message() {
    use std::process::Stdio;

    let (desk, _) = Desk::with_field(&[100_000]);
    desk.run("compress in.npy a.zfa --rate 8");
    let mut command = desk.command("decompress a.zfa -");
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!(
        (output.status.code(), &output.stderr[..]),
        (Some(141), &[][..])
    );
}
