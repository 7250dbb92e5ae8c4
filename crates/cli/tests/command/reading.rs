//! `decompress`, `info`, `verify` and `map`.

use bytemuck::cast_slice;
use serde_json::json;
use zfarray::{Array2, Array3, Mode};

use crate::Desk;

#[test]
fn regions_are_those_of_numpy_in_the_original_shape() {
    let shape = [3, 1, 4, 5, 9, 10];
    let (desk, values) = Desk::with_field(&shape);
    let index =
        |flat: usize, axis: usize| flat / shape[axis + 1..].iter().product::<usize>() % shape[axis];
    for name in ["a.zfa", "a.zfp"] {
        desk.run(&format!("compress in.npy {name} --lossless"));
        for (text, region, result) in [
            (
                "1:3,0,1:3,:,-2:,3..8",
                [1..3, 0..1, 1..3, 0..5, 7..9, 3..8],
                &[2, 2, 5, 2, 5][..],
            ),
            (
                "-1",
                [2..3, 0..1, 0..4, 0..5, 0..9, 0..10],
                &[1, 4, 5, 9, 10],
            ),
            ("[0,0,3,4,8,9]", [0..1, 0..1, 3..4, 4..5, 8..9, 9..10], &[]),
            (
                ":,:,2:2",
                [0..3, 0..1, 2..2, 0..5, 0..9, 0..10],
                &[3, 1, 0, 5, 9, 10],
            ),
        ] {
            let inside =
                |&flat: &usize| (0..6).all(|axis| region[axis].contains(&index(flat, axis)));
            let expected: Vec<_> = (0..values.len())
                .filter(inside)
                .map(|flat| values[flat])
                .collect();
            desk.run(&format!("decompress {name} out.npy --region {text}"));
            assert!(
                desk.load("out.npy") == (result.to_vec(), expected),
                "{name} {text}"
            );
        }
    }
    for text in ["3", "0:4", "2:1", "-4", "::2", "a", "0,0,0,0,0,0,0"] {
        desk.refuses(
            &format!("decompress a.zfa b.npy --region {text}"),
            &["a.zfa", "[3, 1, 4"],
        );
    }
}

#[test]
fn vector_elements_get_a_last_axis() {
    let desk = Desk::new();
    let array =
        Array2::from_fn([6, 7], Mode::Lossless, |[j, i]| [j as f32, i as f32, 0.5]).unwrap();
    array.save(desk.path("saved")).unwrap();
    desk.run("decompress saved out.npy --region 5,1:3");
    assert_eq!(
        desk.load("out.npy"),
        (vec![2, 3], vec![5.0, 1.0, 0.5, 5.0, 2.0, 0.5_f32])
    );
    assert!(desk.pipe("decompress saved -", &[]) == cast_slice::<_, u8>(&array.to_vec()));
}

#[test]
fn a_stream_of_bytes_rather_than_words_is_read_and_a_cut_one_is_not() {
    let desk = Desk::new();
    let hex = "7a66700533000000000090ca05687100b50a000000";
    let byte = |at: usize| u8::from_str_radix(&hex[2 * at..][..2], 16).unwrap();
    let stream: Vec<u8> = (0..hex.len() / 2).map(byte).collect();
    assert_eq!(
        desk.pipe("decompress - -", &stream),
        cast_slice::<_, u8>(&[1.5, 2.5, 3.25, 4.5])
    );

    let (desk, _) = Desk::with_field(&[16]);
    desk.run("compress in.npy a.zfp --rate 16");
    assert_eq!(desk.read("a.zfp").len(), 48);
    desk.write("cut.zfp", &desk.read("a.zfp")[..28]);
    desk.refuses("decompress cut.zfp out.npy", &["cut.zfp", "cut short"]);
    desk.refuses("verify cut.zfp", &["cut.zfp", "cut short"]);
}

#[test]
fn info_describes_both_formats() {
    let (desk, _) = Desk::with_field(&[1, 8, 12]);
    desk.run("compress in.npy a.zfa --accuracy 1e-3 --missing -9999");
    desk.run("compress in.npy a.zfp --rate 8");
    let facts = |name| serde_json::from_str(&desk.run(&format!("info {name} --json"))).unwrap();
    let [file, stream]: [serde_json::Value; 2] = ["a.zfa", "a.zfp"].map(facts);
    for (facts, name) in [(&file, "a.zfa"), (&stream, "a.zfp")] {
        assert_eq!(
            [&facts["shape"], &facts["coded_shape"]],
            [&json!([1, 8, 12]), &json!([8, 12])]
        );
        assert!(facts["type"] == "f64" && facts["format"] == name[2..]);
        assert!(facts["bytes"] == desk.read(name).len() && facts["decoded_bytes"] == 768);
    }
    assert!(file["mode"] == "accuracy" && file["tolerance"] == 1e-3 && file["missing"] == -9999.0);
    assert!(stream["mode"] == "rate" && stream["rate"] == 8);
    assert!(
        desk.run("info a.zfa")
            .contains("shape           [1, 8, 12]\n")
    );
    desk.refuses("info in.npy", &["in.npy", "neither"]);
}

#[test]
fn verify_names_each_damaged_file() {
    let (desk, _) = Desk::with_field(&[30, 30]);
    desk.run("compress in.npy good.zfa --rate 8");
    assert!(desk.run("verify good.zfa").contains("good.zfa: ok"));
    let mut bytes = desk.read("good.zfa");
    desk.write("cut.zfa", &bytes[..500]);
    bytes[500] ^= 4;
    desk.write("flipped.zfa", bytes);
    let words = [
        "cut.zfa: the .zfa file is cut short",
        "flipped.zfa: ",
        "checksum",
        "2 of 3",
    ];
    desk.refuses("verify cut.zfa good.zfa flipped.zfa", &words);
    desk.refuses(
        "decompress flipped.zfa out.npy",
        &["flipped.zfa", "checksum"],
    );
    desk.refuses("info cut.zfa", &["cut short"]);
}

#[test]
fn a_small_file_of_a_huge_field_is_refused_until_the_limit_is_raised() {
    let desk = Desk::new();
    let zeros = Array3::<f64>::zeros([513, 512, 512], Mode::Lossless).unwrap();
    zeros.save(desk.path("zeros.zfa")).unwrap();
    desk.refuses("decompress zeros.zfa out.npy", &["zeros.zfa", "--limit"]);
    desk.refuses(
        "decompress zeros.zfa out.npy --region 0,0 --limit 4095",
        &["4096 bytes"],
    );
    assert_eq!(
        desk.pipe("decompress zeros.zfa - --region 0,0 --limit 4KiB", &[]),
        [0; 4096]
    );
}

#[test]
fn a_map_shows_values_on_the_left_and_rates_on_the_right() {
    let desk = Desk::new();
    let value = |[k, j, i]: [usize; 3]| match (k, j, i) {
        (3, 0, 0) => f32::NAN,
        (3, _, 8..) => 1.0 + (j * i % 7) as f32,
        _ => 0.0,
    };
    let array = Array3::from_fn([6, 8, 16], Mode::Lossless, value).unwrap();
    array.save(desk.path("a.zfa")).unwrap();
    desk.write("a.zfp", array.to_zfp().unwrap());
    for name in ["a.zfa", "a.zfp"] {
        assert!(
            desk.run(&format!("map {name} map.png"))
                .contains("values, 0 to 7;")
        );
        let decoder = png::Decoder::new(std::io::Cursor::new(desk.read("map.png")));
        let mut reader = decoder.read_info().unwrap();
        let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
        assert_eq!(reader.next_frame(&mut pixels).unwrap().width, 2 * 512 + 8);
        let at = |y: usize, x: usize| pixels.as_chunks::<3>().0[y * 1032 + x];
        let lowest = |gradient: colorous::Gradient| gradient.eval_continuous(0.0).into_array();
        assert_eq!(
            [at(0, 0), at(200, 100)],
            [[160; 3], lowest(colorous::VIRIDIS)]
        );
        assert_eq!(at(200, 520 + 200), lowest(colorous::MAGMA));
        assert_ne!(at(200, 520 + 400), lowest(colorous::MAGMA));
        assert!(
            desk.run(&format!("map {name} map.png --slice :,:,2"))
                .contains("values, 0 to 0;")
        );
    }
    desk.refuses("map a.zfa b.png --slice :", &["two axes"]);
}
