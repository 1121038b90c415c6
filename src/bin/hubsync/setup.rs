//! What every subcommand starts from: a hub and its users.

use hubsync::csv::ContactSheet;
use hubsync::{Account, ConnectorName, Hub, User};

use crate::Failure;

/// The user's name where the command line or the configuration gives none.
pub const SOLE_USER: &str = "me";

pub struct Setup {
    pub hub: Hub,
    /// Those that the subcommand is for.
    pub users: Vec<User>,
    /// The connectors that sign in somewhere.
    pub servers: Vec<ConnectorName>,
    /// The CSV files whose headings are mapped by themselves.
    pub sheets: Vec<(ConnectorName, ContactSheet)>,
    /// The account of the file that is to be imported.
    pub import: Option<Account>,
    /// What the user should know about how the places were taken.
    pub notes: Vec<String>,
}

/// Stores a user, unless they are stored just so already.
pub fn register(hub: &Hub, user: &User) -> Result<(), Failure> {
    let form = |user: &User| serde_json::to_value(user).ok();
    if hub.user(&user.id)?.is_none_or(|stored| form(&stored) != form(user)) {
        hub.put_user(user.clone())?;
    }
    Ok(())
}
