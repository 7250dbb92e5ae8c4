//! `zfarray zfp`. `exchange.sh` compares it with zfp's own tool in every mode, type and rank.

use bytemuck::cast_slice;
use zfarray::zfp::{Encoder, Mode, Padding};

use crate::{Desk, wave};

#[test]
fn the_report_is_that_of_zfp() {
    let (desk, values) = (Desk::new(), [1.5, 2.5, 3.25, 4.5]);
    let output = desk.spawn("zfp -d -1 4 -r 17 -h -i - -o - -s", cast_slice(&values));
    assert_eq!(output.stdout, cast_slice::<_, u8>(&values));
    assert_eq!(
        String::from_utf8(output.stderr).unwrap(),
        "type=double nx=4 ny=1 nz=1 nw=1 raw=32 zfp=21 ratio=1.52 rate=42 \
         rmse=0 nrmse=0 maxe=0 psnr=inf\n"
    );
}

#[test]
fn flags_give_the_fastest_axis_first_and_the_last_one_wins() {
    let (desk, values) = (Desk::new(), wave(5 * 6 * 7));
    desk.write("in", cast_slice(&values));
    let expert = Mode::Expert {
        min_bits: 1,
        max_bits: 16658,
        max_precision: 20,
        min_exponent: -12,
    };
    for (flags, mode) in [
        ("-R -r 8", Mode::Rate(8.0)),
        ("-r 0.01", Mode::Rate(12.0 / 64.0)),
        ("-p 3 -p 0 -x omp=2,256", Mode::Precision(64)),
        ("-a 1e-3 -x serial", Mode::Accuracy(1e-3)),
        ("-c 0 0 20 -12", expert),
    ] {
        let field = format!("zfp -f -d -1 9 -3 7 6 5 {flags}");
        let encoder = Encoder::new(mode).without_header().padding(Padding::Byte);
        desk.run(&format!("{field} -i in -z stream -o direct"));
        assert!(
            desk.read("stream") == encoder.compress(&values, &[5, 6, 7]).unwrap(),
            "{flags}"
        );
        assert!(desk.pipe(&format!("{field} -z stream -o -"), &[]) == desk.read("direct"));
        let padded = desk.pipe(&format!("{field} -h --pad-to-word -i in -z -"), &[]);
        assert!(padded == Encoder::new(mode).compress(&values, &[5, 6, 7]).unwrap());
        assert!(desk.pipe("zfp -h -z - -o -", &padded) == desk.read("direct"));
    }
}

#[test]
fn a_missed_tolerance_gives_the_same_stream_and_a_warning() {
    let (desk, values) = (Desk::new(), [280.5, 281.25, 1e35, 282.0]);
    let output = desk.spawn("zfp -d -1 4 -a 0.01 -i - -o -", cast_slice(&values));
    assert_eq!(output.stdout, cast_slice::<_, u8>(&[0.0, 0.0, 1e35, 0.0]));
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(
        message.contains("warning") && message.contains("[2]"),
        "{message}"
    );
}

#[test]
fn what_zfp_gets_wrong_or_fails_at_is_named() {
    let desk = Desk::new();
    desk.write("nan", cast_slice(&[1.5, 2.5, f64::NAN, 4.5]));
    desk.write("long", vec![0; 4 * 65537]);
    for (flags, word) in [
        ("-d -1 4 -r 16 -i nan -z out", "index [2]"),
        ("-f -3 1 1 65537 -r 16 -h -i long -z out", "65536"),
        ("-d -1 5 -R -i nan -z out", "40 bytes"),
        ("-1 4 -R -i nan", "-f, -d or -t"),
        ("-d -R -i nan", "-1, -2"),
        ("-d -1 4 -z nan", "-R, -r"),
        ("-d -1 0 -R -i nan", "zero"),
        ("-d -h -z nan", "cannot be given"),
        ("-h -z nan -o out", "zfp"),
        ("-d -1 4 -R -i nan -z out -o out", "both"),
        ("-d -1 4 -R -i nan -x cuda", "serial"),
    ] {
        desk.refuses(&format!("zfp {flags}"), &[word]);
    }
}
