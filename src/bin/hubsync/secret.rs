//! Passwords and tokens, which come from the environment or a command and are never stored.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde::{Deserialize, Deserializer, de};

use crate::Failure;

/// A command may be slow or ask for a passphrase, but its token may also expire.
const KEPT: Duration = Duration::from_mins(5);

#[derive(Clone, Debug)]
pub enum Secret {
    Env(String),
    /// A program and its arguments, and the folder that it runs in unless that is ours. The first line that
    /// it prints is the secret.
    Command(Vec<String>, Option<PathBuf>),
    /// The same, as a line for the system's shell.
    Shell(String, Option<PathBuf>),
}

/// By hand, so that the error for a password written in the file does not repeat it.
impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "snake_case")]
        enum Form {
            Env(String),
            Command(Vec<String>),
        }
        match Form::deserialize(deserializer) {
            Ok(Form::Env(name)) => Ok(Self::Env(name)),
            Ok(Form::Command(words)) if !words.is_empty() => Ok(Self::Command(words, None)),
            _ => Err(de::Error::custom(
                r#"secrets are not kept here; write { env = "NAME" } or { command = ["program", "argument"] }"#,
            )),
        }
    }
}

/// Whether text has the form of an address with a password: `user:password@host`, with a scheme or
/// without, or `password=...`.
pub fn holds_password(text: &str) -> bool {
    let rest = match text.split_once("://") {
        Some((scheme, rest)) if scheme.chars().all(char::is_alphanumeric) => rest,
        _ => text,
    };
    rest.rsplit_once('@').is_some_and(|(login, _)| login.contains(':'))
        || text.contains("password=")
        || is_in_parameters(text)
}

/// Whether an address has a parameter that is named as secrets are, such as `?password=` or `&access_token=`.
pub fn is_in_parameters(address: &str) -> bool {
    let address = percent_encoding::percent_decode_str(address).decode_utf8_lossy().to_ascii_lowercase();
    let mut names =
        address.split(['?', '&', ';', '#']).skip(1).filter_map(|part| Some(part.split_once('=')?.0));
    names.any(|name| {
        ["password", "passwd", "pass", "pwd", "secret", "token"].iter().any(|it| name.ends_with(it))
    })
}

/// Refuses an address with a password where a path belongs, since messages repeat paths. A path is known
/// by existing from `base`, or by starting as no address does.
pub fn refuse_as_path(path: &Path, base: &Path) -> Result<(), Failure> {
    let text = path.to_string_lossy();
    let is_path =
        path.is_absolute() && !text.starts_with("//") || path.starts_with(".") || path.starts_with("..");
    if is_path || !holds_password(&text) || base.join(path).exists() {
        return Ok(());
    }
    Err(misplaced_password())
}

pub fn misplaced_password() -> Failure {
    Failure::new(
        "an address with a password is where it does not belong. Name a server as https://USER@HOST/PATH, \
         and set HUBSYNC_PASSWORD. If that is a file's name, put ./ before it",
    )
}

impl Secret {
    /// A configuration's command runs in the file's folder, as its paths start from there.
    pub fn in_folder(self, folder: &Path) -> Self {
        match self {
            Self::Command(words, _) => Self::Command(words, std::path::absolute(folder).ok()),
            other => other,
        }
    }

    /// A function from a user's name to their secret at this location. A command is told both.
    pub fn at(self, location: &str) -> impl Fn(&str) -> Result<String, String> + Send + Sync + use<> {
        let (location, known) =
            (location.to_owned(), Mutex::new(HashMap::<String, (Instant, String)>::new()));
        move |user| {
            let mut known = known.lock().unwrap_or_else(PoisonError::into_inner);
            known.retain(|_, (since, _)| since.elapsed() < KEPT);
            if let Some((_, secret)) = known.get(user) {
                return Ok(secret.clone());
            }
            let secret = self.fetch(&location, user)?;
            known.insert(user.into(), (Instant::now(), secret.clone()));
            Ok(secret)
        }
    }

    fn fetch(&self, location: &str, user: &str) -> Result<String, String> {
        let mut command = match self {
            Self::Env(name) => {
                // Anything but the usual form of a name may be the password itself.
                let is_name = name.starts_with(|first: char| first.is_ascii_uppercase())
                    && name.chars().all(|c| matches!(c, 'A'..='Z' | '0'..='9' | '_'));
                let shown = if is_name { name } else { "that `env` names" };
                return std::env::var(name)
                    .map_err(|_| format!("the variable {shown} is not set to any text"));
            }
            Self::Shell(line, folder) => {
                let mut command = shell(line);
                folder.iter().for_each(|folder| _ = command.current_dir(folder));
                command
            }
            Self::Command(words, folder) => {
                let (program, arguments) = words.split_first().ok_or("the password command is empty")?;
                // Systems differ in whether they look for the program before they change folders.
                let within = folder.as_deref().filter(|_| program.contains(std::path::is_separator));
                let mut command = Command::new(within.unwrap_or(Path::new("")).join(program));
                folder.iter().for_each(|folder| _ = command.current_dir(folder));
                command.args(arguments);
                command
            }
        };
        command.env("HUBSYNC_URL", location).env("HUBSYNC_USER", user);
        let output = command.stdin(Stdio::inherit()).stderr(Stdio::inherit()).output();
        // The program is not named, for it may be a whole line such as `echo PASSWORD`.
        let output = output.map_err(|error| {
            format!("the password command cannot be run: {error}. Its first part must be the program alone")
        })?;
        match str::from_utf8(&output.stdout).ok().and_then(|text| text.lines().next()) {
            _ if !output.status.success() => Err(format!("the password command failed ({})", output.status)),
            Some(line) if !line.is_empty() => Ok(line.into()),
            _ => Err("the password command printed no text".into()),
        }
    }
}

#[cfg(not(windows))]
fn shell(line: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", line]);
    command
}

#[cfg(windows)]
fn shell(line: &str) -> Command {
    use std::os::windows::process::CommandExt;
    let mut command = Command::new("cmd");
    // It does not undo the escapes that an ordinary argument would get.
    command.args(["/S", "/C"]).raw_arg(format!("\"{line}\""));
    command
}
