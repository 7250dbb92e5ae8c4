use super::*;

fn options(arguments: &str) -> (Mesh, Options) {
    let options = Options::parse_from(["sedov"].into_iter().chain(arguments.split(' ')));
    (Mesh::square(options.size.into()), options)
}

fn failure(mut simulation: impl Simulation, cycles: usize) -> Option<String> {
    let mut study = Study::new(cycles).unwrap();
    study.run("test", &mut simulation).unwrap().failure()
}

#[test]
fn the_exact_solution_holds_the_energy_of_the_law() {
    let (mesh, options) = options("--size 100 --start 0.9");
    let sedov = Plain::new(&mesh, &options, None).unwrap();
    approx::assert_relative_eq!(
        sedov.initial_energy,
        sedov.blast.energy(),
        max_relative = 0.01
    );
}

#[test]
fn one_hot_zone_follows_the_law_and_conserves_energy() {
    let (mesh, options) = options("--size 16");
    let mut sedov = Plain::new(&mesh, &options, None).unwrap();
    while sedov.law() < 12.0 {
        sedov.cycle().unwrap();
    }
    assert!(sedov.checks().iter().all(Check::passes));
    approx::assert_relative_eq!(
        sedov.state.total_energy(),
        sedov.blast.energy(),
        max_relative = 1e-12
    );
}

#[test]
fn lossless_arrays_give_the_bits_of_the_vec() {
    let (mesh, options) = options("--size 16 --start 0.5");
    let mut plain = Plain::new(&mesh, &options, None).unwrap();
    let mut lossless = Compressed::new(&mesh, &options, Some(Mode::Lossless)).unwrap();
    for _ in 0..8 {
        plain.cycle().unwrap();
        lossless.cycle().unwrap();
    }
    assert_eq!(lossless.field(), plain.field());
}

#[test]
fn the_recommended_modes_keep_the_physics_and_rate_8_does_not() {
    let (mesh, options) = options("--size 20 --start 0.4");
    let compressed = |mode| Compressed::new(&mesh, &options, mode).unwrap();
    assert_eq!(failure(compressed(None), 40), None);
    assert_ne!(failure(compressed(Some(Mode::Rate(8.0))), 40), None);
}
