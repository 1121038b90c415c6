//! Passwords and tokens, which come from the environment or a command and are never stored.

use std::collections::HashMap;
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde::{Deserialize, Deserializer, de};

/// A command may be slow or ask for a passphrase, but its token may also expire.
const KEPT: Duration = Duration::from_mins(5);

#[derive(Clone, Debug)]
pub enum Secret {
    Env(String),
    /// A program and its arguments. The first line that it prints is the secret.
    Command(Vec<String>),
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
            Ok(Form::Command(words)) if !words.is_empty() => Ok(Self::Command(words)),
            _ => Err(de::Error::custom(
                r#"secrets are not kept here; write { env = "NAME" } or { command = ["program", "argument"] }"#,
            )),
        }
    }
}

impl Secret {
    pub fn from_shell(line: &str) -> Self {
        let shell = if cfg!(windows) { ["cmd", "/C"] } else { ["sh", "-c"] };
        Self::Command(shell.into_iter().chain([line]).map(Into::into).collect())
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
        let (program, arguments) = match self {
            Self::Env(name) => {
                return std::env::var(name)
                    .map_err(|_| format!("the variable {name} is not set to any text"));
            }
            Self::Command(words) => words.split_first().ok_or("the password command is empty")?,
        };
        let mut command = Command::new(program);
        command.args(arguments).env("HUBSYNC_URL", location).env("HUBSYNC_USER", user);
        let output = command.stdin(Stdio::inherit()).stderr(Stdio::inherit()).output();
        let output =
            output.map_err(|error| format!("the password command {program:?} cannot be run: {error}"))?;
        match str::from_utf8(&output.stdout).ok().and_then(|text| text.lines().next()) {
            _ if !output.status.success() => Err(format!("the password command failed ({})", output.status)),
            Some(line) if !line.is_empty() => Ok(line.into()),
            _ => Err("the password command printed no text".into()),
        }
    }
}
