use super::*;

fn advanced<G: Grid>(mut chamber: Chamber<G>, cycles: usize) -> Chamber<G> {
    for _ in 0..cycles {
        chamber.cycle().unwrap();
    }
    chamber
}

fn plain(size: usize) -> Chamber<Plain<f64>> {
    Chamber::new(size, Plain::new(size, f64::from))
}

#[test]
fn the_upright_leg_follows_sods_exact_solution() {
    let (size, cycles) = (64, 40);
    let time = cycles as f64 * euler::STEP_RATIO / size as f64;
    let cells = advanced(plain(size), cycles).now.cells();
    let cell_at = |speed: f64| cells[((0.75 - speed * time) * size as f64) as usize * size + 4];
    // The contact moves at 0.927 and the shock at 1.752.
    let [density, momentum, ..] = cell_at(1.36);
    approx::assert_relative_eq!(density, 0.26557, max_relative = 0.03);
    approx::assert_relative_eq!(-momentum / density, 0.92745, max_relative = 0.03);
    assert!(cell_at(1.6)[0] > 0.23 && cell_at(1.95)[0] < 0.16);
}

#[test]
fn a_lossless_array_gives_the_bits_of_the_vec() {
    let lossless = advanced(compressed(16, Mode::Lossless).unwrap(), 48);
    assert_eq!(lossless.now.cells(), advanced(plain(16), 48).now.cells());
    assert!(lossless.checks().iter().all(|it| it.error.abs() < 1e-13));
}

#[test]
fn adaptive_beats_fixed_rate_which_beats_half() {
    let size = 24;
    let mut study = Study::new(3 * size).unwrap();
    let mut run = |name: &str, simulation: &mut dyn Simulation| {
        let run = study.run(name, simulation).unwrap();
        let error = rms_error(run).unwrap_or(0.0);
        (error, run.failure().is_none(), equal_rate(run, size))
    };
    run("Vec", &mut plain(size));
    let mut half = Chamber::new(size, Plain::new(size, f16::from_f64));
    let (half, half_passes, _) = run("half", &mut half);
    let (fixed, ..) = run("rate 16", &mut compressed(size, Mode::Rate(16.0)).unwrap());
    let (adaptive, passes, rate) = run("adaptive", &mut compressed(size, RECOMMENDED).unwrap());
    let (equal, ..) = run("equal", &mut compressed(size, rate).unwrap());
    assert!(passes && !half_passes);
    assert!(30.0 * fixed < half, "{fixed:e} against {half:e}");
    assert!(3.0 * adaptive < equal, "{adaptive:e} against {equal:e}");
}
