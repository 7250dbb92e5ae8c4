//! A save either replaces the file whole, or leaves it alone.

use std::fs;
use std::io::Write;

use zfarray::{Array2, Error, file};

use crate::{bytes_of, motley};

#[test]
fn a_failed_write_leaves_the_old_file_and_nothing_else() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("a.zfa");
    motley().save(&path).unwrap();
    let result = file::write_atomically(&path, |file| {
        file.write_all(b"half of a new file")?;
        Err::<(), Error>(std::io::Error::from(std::io::ErrorKind::StorageFull).into())
    });
    assert!(result.is_err());
    assert!(fs::read(&path).unwrap() == bytes_of(&motley()));
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
}

#[cfg(target_os = "linux")]
#[test]
fn a_kill_during_a_write_leaves_the_old_file_and_nothing_else() {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};

    const VARIABLE: &str = "ZFARRAY_TEST_KILLED_PATH";
    if let Some(path) = std::env::var_os(VARIABLE) {
        return file::write_atomically(path, |file| {
            file.write_all(b"half of a new file")?;
            println!("halfway");
            std::io::stdin().read_line(&mut String::new())?;
            Ok::<_, Error>(())
        })
        .unwrap();
    }
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("a.zfa");
    motley().save(&path).unwrap();
    let mut child = Command::new(std::env::current_exe().unwrap())
        .args(["a_kill_during_a_write", "--nocapture"])
        .env(VARIABLE, &path)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().ends_with("halfway")));
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(fs::read(&path).unwrap() == bytes_of(&motley()));
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn links_are_followed_and_permissions_kept() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let directory = tempfile::tempdir().unwrap();
    let [link, target] = ["latest.zfa", "step.zfa"].map(|name| directory.path().join(name));
    symlink("step.zfa", &link).unwrap();
    motley().save(&link).unwrap();
    fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
    motley().save(&link).unwrap();
    assert!(link.is_symlink());
    assert_eq!(
        target.metadata().unwrap().permissions().mode() & 0o777,
        0o640
    );
    assert_eq!(Array2::<f32>::load(&target).unwrap().shape(), [9, 14]);
}
