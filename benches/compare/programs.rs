//! Running the command, its peer and other programs, and what that costs.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread::ScopedJoinHandle;
use std::time::{Duration, Instant};

use crate::{Fallible, ensure, setting};

/// The test servers take any password.
pub const LOGIN: (&str, &str) = ("user", "x");

#[derive(Clone, Copy)]
pub struct Cost {
    pub time: Duration,
    pub peak_bytes: u64,
}

/// What a program prints, if it succeeds.
pub fn output(command: &mut Command) -> Fallible<String> {
    let ended = command.stdin(Stdio::null()).output();
    let ended = ended.map_err(|error| format!("{:?} cannot be run: {error}", command.get_program()))?;
    let [said, errors] = [&ended.stdout, &ended.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    let last = Vec::from_iter(errors.lines().rev().take(20));
    let errors = Vec::from_iter(last.into_iter().rev()).join("\n");
    ensure(ended.status.success(), format_args!("{command:?}: {}\n{said}{errors}", ended.status))?;
    Ok(said.into())
}

pub fn joined<T>(thread: ScopedJoinHandle<'_, Fallible<T>>) -> Fallible<T> {
    thread.join().map_err(|_| "a thread panicked")?
}

/// Runs a program under GNU time, once the disk has caught up with what others wrote.
pub fn cost(command: &Command) -> Fallible<(Cost, String)> {
    let (peak, mut timed) = (tempfile::NamedTempFile::new()?, Command::new("time"));
    timed.args(["--format=%M", "--output"]).arg(peak.path()).arg(command.get_program());
    timed.args(command.get_args()).envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    output(Command::new("sync").args(["--file-system", env!("CARGO_TARGET_TMPDIR")]))?;
    let start = Instant::now();
    let said = output(&mut timed)?;
    let time = start.elapsed();
    Ok((Cost { time, peak_bytes: fs::read_to_string(peak.path())?.trim().parse::<u64>()? * 1024 }, said))
}

#[derive(Clone, Copy, Debug)]
pub enum Tool {
    Hubsync,
    Vdirsyncer,
}

#[derive(Clone, Copy)]
pub enum Place<'a> {
    Folder(&'a Path),
    /// An address book's URL, without its scheme.
    Dav(&'a str),
}

/// A tool that has been set up to sync some places.
pub struct Job {
    command: Command,
    state: PathBuf,
}

impl Tool {
    pub const BOTH: [Self; 2] = [Self::Hubsync, Self::Vdirsyncer];

    /// Its state is kept in the folder `state`. The peer takes two places.
    pub fn job(self, state: &Path, places: &[Place<'_>]) -> Fallible<Job> {
        let command = match self {
            Self::Hubsync => hubsync(state, places),
            Self::Vdirsyncer => vdirsyncer(state, places)?,
        };
        Ok(Job { command, state: state.into() })
    }
}

fn hubsync(state: &Path, places: &[Place<'_>]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hubsync"));
    command.args(["sync", "--state"]).arg(state.join("state.db"));
    // The command gives the variable's password to one server only.
    if places.iter().filter(|place| matches!(place, Place::Dav(_))).count() > 1 {
        command.args(["--password-command", &format!("echo {}", LOGIN.1)]);
    } else {
        command.env("HUBSYNC_PASSWORD", LOGIN.1);
    }
    command.args(places.iter().map(|place| match place {
        Place::Folder(path) => OsString::from(path),
        Place::Dav(book) => format!("http://{}@{book}", LOGIN.0).into(),
    }));
    command
}

fn vdirsyncer(state: &Path, places: &[Place<'_>]) -> Fallible<Command> {
    let (user, password) = LOGIN;
    let mut text = format!("[general]\nstatus_path = {:?}\n", state.join("status"));
    text += "[pair contacts]\na = \"a\"\nb = \"b\"\ncollections = null\n";
    for (name, place) in ["a", "b"].into_iter().zip(places) {
        text += &format!("[storage {name}]\n");
        text += &match place {
            Place::Folder(path) => format!("type = \"filesystem\"\npath = {path:?}\nfileext = \".vcf\"\n"),
            Place::Dav(book) => format!(
                "type = \"carddav\"\nurl = \"http://{book}\"\nusername = {user:?}\npassword = {password:?}\n"
            ),
        };
    }
    let (program, config) = (setting("HUBSYNC_VDIRSYNCER")?, state.join("config"));
    fs::write(&config, text)?;
    let subcommand = |name| {
        let mut command = Command::new(&program);
        // It would otherwise log a line for each card.
        command.args(["--verbosity", "WARNING", "--config"]).arg(&config).arg(name);
        command
    };
    output(&mut subcommand("discover"))?;
    Ok(subcommand("sync"))
}

impl Job {
    pub fn sync(&self) -> Fallible<Cost> {
        Ok(cost(&self.command)?.0)
    }

    /// The bytes of the files that hubsync keeps.
    pub fn state_bytes(&self) -> Fallible<u64> {
        fs::read_dir(&self.state)?.map(|entry| Ok(entry?.metadata()?.len())).sum()
    }
}
