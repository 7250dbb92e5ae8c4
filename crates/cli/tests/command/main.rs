//! The command, run as a user runs it.

mod archives;
mod compress;
mod failures;
mod gpu;
mod inputs;
mod reading;
mod zfp_tool;

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use bytemuck::{Pod, cast_slice};

/// A scratch directory in which commands run.
struct Desk(tempfile::TempDir);

impl Desk {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With `in.npy`, a smooth field of this shape, whose values are returned.
    fn with_field(shape: &[usize]) -> (Self, Vec<f64>) {
        let (desk, values) = (Self::new(), wave(shape.iter().product()));
        desk.write("in.npy", npy("<f8", shape, &values));
        (desk, values)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), bytes).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// The shape and values of an `.npy` file, by an independent reader.
    fn load<T: npyz::Deserialize>(&self, name: &str) -> (Vec<usize>, Vec<T>) {
        let bytes = self.read(name);
        let file = npyz::NpyFile::new(&bytes[..]).unwrap();
        let shape = file.shape().iter().map(|&length| length as usize).collect();
        (shape, file.into_vec().unwrap())
    }

    fn names(&self) -> Vec<PathBuf> {
        let entries = std::fs::read_dir(&self.0).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
        names.sort();
        names
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_zfarray"));
        command.args(line.split(' ')).current_dir(&self.0);
        command
    }

    fn spawn(&self, line: &str, input: &[u8]) -> Output {
        let mut command = self.command(line);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut pipe = child.stdin.take().unwrap();
        std::thread::scope(|scope| {
            // A command that fails need not read all of it.
            scope.spawn(move || pipe.write_all(input).ok());
            child.wait_with_output().unwrap()
        })
    }

    /// The standard output of a command that must succeed.
    fn pipe(&self, line: &str, input: &[u8]) -> Vec<u8> {
        let output = self.spawn(line, input);
        assert!(
            output.status.success(),
            "{line}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        output.stdout
    }

    fn run(&self, line: &str) -> String {
        String::from_utf8(self.pipe(line, &[])).unwrap()
    }

    /// The command must fail without a panic, say all of `words`, and leave no new file.
    fn refuses_piped(&self, line: &str, input: &[u8], words: &[&str]) {
        let (before, output) = (self.names(), self.spawn(line, input));
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            matches!(output.status.code(), Some(1 | 2)),
            "{line}: {message}"
        );
        assert!(
            words.iter().all(|word| message.contains(word)),
            "{line}: {message}"
        );
        assert_eq!(self.names(), before, "{line}");
    }

    fn refuses(&self, line: &str, words: &[&str]) {
        self.refuses_piped(line, &[], words);
    }
}

fn wave(len: usize) -> Vec<f64> {
    let value = |i: usize| (0.013 * i as f64).sin() + 0.2 * (0.31 * i as f64).cos();
    (0..len).map(value).collect()
}

fn npy<T: Pod>(descr: &str, shape: &[usize], values: &[T]) -> Vec<u8> {
    let lengths: String = shape.iter().map(|length| format!("{length},")).collect();
    let text = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': ({lengths}), }}\n");
    npy_with_header(1, &text, cast_slice(values))
}

fn npy_with_header(version: u8, text: &str, body: &[u8]) -> Vec<u8> {
    let length = (text.len() as u32).to_le_bytes();
    let length = &length[..if version == 1 { 2 } else { 4 }];
    [
        b"\x93NUMPY",
        &[version, 0][..],
        length,
        text.as_bytes(),
        body,
    ]
    .concat()
}

fn largest_error<T: Copy + Into<f64>>(a: &[T], b: &[T]) -> f64 {
    assert_eq!(a.len(), b.len());
    let errors = a.iter().zip(b).map(|(&a, &b)| (a.into() - b.into()).abs());
    errors.fold(0.0, f64::max)
}

/// The number that follows `label` in a report.
fn number_after(report: &str, label: &str) -> f64 {
    let rest = report.split_once(label).unwrap().1;
    rest.split([' ', ',', '\n'])
        .next()
        .unwrap()
        .parse()
        .unwrap()
}
