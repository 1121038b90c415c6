//! What every subcommand starts from: a hub and its users, from `--state` or `--config`.

use std::fs::File;
use std::path::{Path, PathBuf};

use clap::Args;
use hubsync::sqlite::SqliteStore;
use hubsync::{ConnectorName, Hub, User, UserId};

use crate::output::quoted;
use crate::sheet::{ContactSheet, Order};
use crate::{Failure, config, places};

/// The user's name where the command line or the configuration gives none.
pub const SOLE_USER: &str = "me";

#[derive(Debug, Args)]
#[command(group = clap::ArgGroup::new("source").required(true))]
pub struct Source {
    /// Where the state is kept. It remembers its places
    #[arg(long, value_name = "FILE", group = "source")]
    state: Option<PathBuf>,
    /// A configuration in TOML, in place of --state and places
    #[arg(long, value_name = "FILE", group = "source")]
    config: Option<PathBuf>,
    /// Only this user of the configuration
    #[arg(long, value_name = "ID", conflicts_with = "state")]
    user: Option<String>,
    #[command(flatten)]
    options: PlaceOptions,
}

/// The state does not remember these, so each can be set in the environment.
#[derive(Debug, Args)]
#[command(next_help_heading = "Options for places")]
pub struct PlaceOptions {
    /// A shell command that prints a server's password, in place of HUBSYNC_PASSWORD
    #[arg(long, value_name = "COMMAND", env = "HUBSYNC_PASSWORD_COMMAND", hide_env_values = true)]
    pub password_command: Option<String>,
    /// Trust the certificate authorities in this PEM file, instead of the system's
    #[arg(long, value_name = "FILE", env = "HUBSYNC_CA_FILE")]
    pub ca_file: Option<PathBuf>,
    /// How to read a date such as 01/02/2030 in a CSV file
    #[arg(long, value_name = "ORDER", env = "HUBSYNC_DATE_ORDER")]
    pub date_order: Option<Order>,
    /// The encoding of CSV files that are not UTF-8, UTF-16 or Windows-1252
    #[arg(long, value_name = "NAME", env = "HUBSYNC_ENCODING")]
    pub encoding: Option<String>,
}

/// What the hub is wanted for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// To sync. The state is made if need be, and learns of new places and users.
    Sync,
    /// To try a sync. The hub has a copy of the state, which learns of them instead.
    Rehearse,
    /// To ask or decide. The state must exist, and its places and users stay as they are.
    Consult,
}

pub struct Setup {
    pub hub: Hub,
    /// Those that the subcommand is for.
    pub users: Vec<User>,
    /// The connectors that sign in somewhere.
    pub servers: Vec<ConnectorName>,
    /// The CSV files whose headings are mapped by themselves.
    pub sheets: Vec<(ConnectorName, ContactSheet)>,
    /// What the user should know about how the places were taken.
    pub notes: Vec<String>,
    /// Shows other processes that this one is alive.
    pub _presence: Option<File>,
}

impl Source {
    /// With no `places`, those that the state remembers.
    pub fn open(&self, purpose: Purpose, places: &[String]) -> Result<Setup, Failure> {
        let mut setup = match (&self.state, &self.config) {
            (Some(state), _) => places::open(state, places, &self.options, purpose)?,
            (None, Some(config)) if places.is_empty() => config::open(config, purpose)?,
            (None, _) => return Err(Failure::new("name the places in the configuration, or use --state")),
        };
        if let Some(wanted) = &self.user {
            setup.users.retain(|user| user.id == wanted.as_str());
            if setup.users.is_empty() {
                return Err(Failure::new(format_args!("the configuration has no user {wanted:?}")));
            }
        }
        Ok(setup)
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

/// Only [`Purpose::Sync`] makes the file.
pub fn open_sqlite(path: &Path, purpose: Purpose) -> Result<SqliteStore, Failure> {
    Ok(match (purpose, path.exists()) {
        (Purpose::Consult, false) => return Err(no_state(path)),
        (Purpose::Rehearse, false) => SqliteStore::options().in_memory()?,
        (Purpose::Rehearse, true) => SqliteStore::open(path)?.snapshot()?,
        _ => SqliteStore::open(path)?,
    })
}

pub fn no_state(path: &Path) -> Failure {
    let path = quoted(&path.to_string_lossy());
    Failure::new(format_args!(
        "nothing has been synced with {path}. Start with: hubsync sync --state {path} PLACE PLACE"
    ))
}

/// Stores a user, unless they are stored just so already.
pub fn register(hub: &Hub, user: &User) -> Result<(), Failure> {
    let form = |user: &User| serde_json::to_value(user).ok();
    if hub.user(&user.id)?.is_none_or(|stored| form(&stored) != form(user)) {
        hub.put_user(user.clone())?;
    }
    Ok(())
}
