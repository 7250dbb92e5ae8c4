//! Inputs as people save them, and through pipes.

use bytemuck::cast_slice;

use crate::{Desk, npy, npy_with_header, wave};

const SHAPE: [usize; 3] = [5, 6, 7];

#[test]
fn every_spelling_of_one_array_gives_one_file() {
    let (desk, values) = Desk::with_field(&SHAPE);
    let expected = desk.pipe("compress in.npy - --rate 20", &[]);
    let column_major = |n: usize| values[(n % 5 * 6 + n / 5 % 6) * 7 + n / 30];
    let columns: Vec<f64> = (0..values.len()).map(column_major).collect();
    let swapped = |values: &[f64]| {
        values
            .iter()
            .flat_map(|value| value.to_be_bytes())
            .collect()
    };
    let plain = |values: &[f64]| cast_slice::<_, u8>(values).to_vec();
    let header = |descr: &str, order: &str, shape: &str| {
        format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': {shape}, }}    \n")
    };
    let other_writer = r#"{"shape":(5,6,7),"fortran_order":False,"descr":"<f8"}"#;
    for (version, text, body) in [
        (2, header("<f8", "False", "(5, 6, 7)"), plain(&values)),
        (3, header(">f8", "False", "(5, 6, 7)"), swapped(&values)),
        (1, header("<f8", "True", "(5L, 6L, 7L)"), plain(&columns)),
        (1, header(">f8", "True", "(5, 6, 7,)"), swapped(&columns)),
        (1, other_writer.to_owned(), plain(&values)),
    ] {
        let file = npy_with_header(version, &text, &body);
        desk.write("field.dat", &file);
        assert!(
            desk.pipe("compress field.dat - --rate 20", &[]) == expected,
            "{text}"
        );
        assert!(
            desk.pipe("compress - - --rate 20", &file) == expected,
            "{text}"
        );
    }
    for (flags, body) in [
        ("--type f64 --shape 5,6,7", plain(&values)),
        ("--type double --shape 5x6x7", plain(&values)),
        ("--type >f8 --shape (5,6,7)", swapped(&values)),
    ] {
        assert!(desk.pipe(&format!("compress - - --rate 20 {flags}"), &body) == expected);
    }
}

#[test]
fn modes_that_read_twice_take_pipes_too() {
    let (desk, _) = Desk::with_field(&[40, 50]);
    for flag in [
        "--relative 1e-3",
        "--budget 3000",
        "--budget 3000 --format zfp",
    ] {
        let from_file = desk.pipe(&format!("compress in.npy - {flag}"), &[]);
        assert!(desk.pipe(&format!("compress - - {flag}"), &desk.read("in.npy")) == from_file);
    }
}

/// Four layers are more than a piece in the first shape, and more than a pipe's slab in the second.
#[test]
fn large_layers_pass_through_files_and_pipes() {
    let desk = Desk::new();
    for shape in [[5, 150_001], [2, 2_100_000]] {
        let values = wave(shape[0] * shape[1]);
        desk.write("in.npy", npy("<f8", &shape, &values));
        desk.run("compress in.npy a.zfp --lossless -q");
        let stream = desk.pipe(
            "compress - - --lossless --format zfp -q",
            &desk.read("in.npy"),
        );
        assert!(stream == desk.read("a.zfp"));
        desk.run("decompress a.zfp out.raw");
        assert!(desk.read("out.raw") == cast_slice::<_, u8>(&values));
        assert!(desk.pipe("decompress - -", &stream) == cast_slice::<_, u8>(&values));
    }
}

#[test]
fn sizes_that_do_not_match_are_named() {
    let (desk, values) = Desk::with_field(&SHAPE);
    let raw = cast_slice::<_, u8>(&values);
    desk.write("a.raw", raw);
    desk.refuses(
        "compress a.raw a.zfa --rate 8",
        &["a.raw", "--type", "--shape"],
    );
    for (shape, needed) in [("5,6,8", "1920"), ("5,6,6", "1440")] {
        let flags = format!("a.zfa --type f64 --shape {shape}");
        desk.refuses(
            &format!("compress a.raw {flags} --rate 8"),
            &["a.raw", needed, "1680"],
        );
        for mode in ["--rate 8", "--relative 0.1"] {
            let line = format!("compress - {flags} {mode}");
            desk.refuses_piped(&line, raw, &["standard input", needed]);
        }
    }
    desk.refuses(
        "compress in.npy a.zfa --rate 8 --shape 7,6,5",
        &["in.npy", "[5, 6, 7]"],
    );
}

#[test]
fn bad_npy_files_are_named() {
    let (desk, _) = Desk::with_field(&[2]);
    let whole = desk.read("in.npy");
    let records = "{'descr': [('x', '<f8')], 'fortran_order': False, 'shape': (2,), }";
    for (file, word) in [
        (Vec::new(), "empty"),
        (whole[..30].to_vec(), "header"),
        (whole[..whole.len() - 1].to_vec(), "16 bytes"),
        (b"PK\x03\x04 and so on".to_vec(), "npz"),
        (npy("<f2", &[2], &[0_u16; 2]), "<f2"),
        (npy("<c16", &[1], &[0.0; 2]), "<c16"),
        (npy("<f8", &[1 << 40, 1 << 40], &[0.0]), "too large"),
        (npy("<f8", &[1 << 40], &[0.0]), "but it has 8"),
        (npy_with_header(1, records, &[0; 16]), "records"),
        (npy_with_header(1, &"(".repeat(1000), &[]), "records"),
        (npy_with_header(1, "{'shape': (2,)}", &[0; 16]), "not valid"),
        (npy_with_header(4, "{}", &[]), "version"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff".to_vec(), "4294967295"),
    ] {
        desk.write("bad.npy", &file);
        desk.refuses("compress bad.npy a.zfa --lossless", &["bad.npy", word]);
    }
}
