//! Where a subcommand's hub comes from: `--state` or `--config`.

use std::path::{Path, PathBuf};

use clap::Args;
use hubsync::UserId;

use crate::guard::Limits;
use crate::options::PlaceOptions;
use crate::output::quoted;
use crate::setup::{SOLE_USER, Setup};
use crate::state::{self, Purpose};
use crate::wishes::{Choices, Wishes};
use crate::{Failure, config, places, secret};

#[derive(Debug, Args)]
#[command(group = clap::ArgGroup::new("source"))]
pub struct Source {
    /// Where the state is kept. It remembers its places [default: hubsync/state.db in $XDG_STATE_HOME]
    #[arg(long, value_name = "FILE", group = "source")]
    state: Option<PathBuf>,
    /// A configuration in TOML, in place of --state and places
    #[arg(long, value_name = "FILE", group = "source")]
    config: Option<PathBuf>,
    /// Only this user of the configuration
    #[arg(long, value_name = "ID", conflicts_with = "state", requires = "config")]
    user: Option<String>,
    #[command(flatten)]
    pub options: PlaceOptions,
}

impl Source {
    /// The places that the state remembers, or the configuration's.
    pub fn open(&self, purpose: Purpose) -> Result<Setup, Failure> {
        self.open_with(
            purpose,
            Wishes { places: &[], choices: &Choices::default(), limits: &Limits::default(), import: None },
        )
    }

    pub fn open_with(&self, purpose: Purpose, wishes: Wishes<'_>) -> Result<Setup, Failure> {
        for path in [&self.state, &self.config, &self.options.ca_file, &self.options.client_certificate]
            .into_iter()
            .flatten()
        {
            secret::refuse_as_path(path, Path::new(""))?;
        }
        let mut setup = match (&self.state, &self.config) {
            (Some(state), _) => places::open(state, wishes, &self.options, purpose)?,
            (None, None) => places::open(
                &state::usual(purpose == Purpose::Sync && !wishes.places.is_empty())?,
                wishes,
                &self.options,
                purpose,
            )?,
            (None, Some(config)) if wishes.places.is_empty() => {
                config::open(config, wishes, &self.options, purpose)?
            }
            (None, Some(_)) => {
                return Err(Failure::new("name the places in the configuration, or use --state"));
            }
        };
        if let Some(wanted) = &self.user {
            setup.users.retain(|user| user.id == wanted.as_str());
            if setup.users.is_empty() {
                return Err(Failure::new(format_args!("the configuration has no user {wanted:?}")));
            }
        }
        if purpose != Purpose::Consult {
            setup.users.retain(|user| user.enabled);
            if setup.users.is_empty() {
                return Err(Failure::new("there is no one to sync: the configuration has `enabled = false`"));
            }
        }
        Ok(setup)
    }

    /// The flags that a first sync of these places needs besides, each after a space.
    pub fn flags(&self) -> String {
        if self.config.is_some() { String::new() } else { self.options.flags() }
    }

    /// The command line that runs a subcommand on the same state, for this user.
    pub fn command(&self, subcommand: &str, user: &UserId) -> String {
        let flags = [("--state", &self.state), ("--config", &self.config)].into_iter();
        let files = flags.filter_map(|(flag, path)| {
            Some(format!(" {flag} {}", quoted(&path.as_ref()?.to_string_lossy())))
        });
        let user = (*user != SOLE_USER).then(|| format!(" --user {}", quoted(user.as_str())));
        format!("hubsync {subcommand}{}", files.chain(user).collect::<String>())
    }
}
