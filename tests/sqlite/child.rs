//! Running a test again in a child process, where it takes another part.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const DIRECTORY: &str = "HUBSYNC_TEST_CHILD_DIRECTORY";
const NUMBER: &str = "HUBSYNC_TEST_CHILD_NUMBER";

/// In a child, the directory and the number that it was given.
pub fn job() -> Option<(PathBuf, u32)> {
    Some((env::var_os(DIRECTORY)?.into(), env::var(NUMBER).unwrap().parse().unwrap()))
}

/// Runs the calling test, through the program and arguments in `wrapper` if there are any.
pub fn command(wrapper: &[&str], directory: &Path, number: u32) -> Command {
    let mut words = wrapper.iter().map(PathBuf::from).chain([env::current_exe().unwrap()]);
    let mut command = Command::new(words.next().unwrap());
    command.args(words).arg(std::thread::current().name().unwrap());
    command.args(["--exact", "--include-ignored", "--nocapture", "--quiet"]);
    command.env(DIRECTORY, directory).env(NUMBER, number.to_string());
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    command
}

/// Waits for a child, which must have run its test and passed. Returns what it printed.
pub fn passed(child: std::process::Child) -> String {
    let output = child.wait_with_output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success() && printed.contains("1 passed"), "{}: {printed}", output.status);
    printed
}
