//! What happened to the folders that accounts follow.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use crate::connector::{ErrorKind, Look};
use crate::record::{ConnectorName, DomainName, Printable};

/// Something that happened to a folder that an account [follows](crate::Account::follow).
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FolderReport {
    /// The account's connector.
    pub connector: ConnectorName,
    /// What its user calls the folder. It is empty if the account's folders could not be listed.
    pub name: String,
    /// What happened.
    pub event: FolderEvent,
}

/// What happened to a folder. Only a failure keeps a report from being in step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FolderEvent {
    /// The hub made it.
    Made,
    /// The hub gave it these parts of its look.
    Changed(Look),
    /// The hub removed it.
    Removed,
    /// Its removal was approved, but something in it has been edited or added. So the next session makes it again.
    Kept,
    /// These parts of its look lost to another folder's.
    Lost(Look),
    /// The system refuses to change or remove it, for this reason.
    Refused(String),
    /// It has new records of this domain, for which no other folder of its collection has room.
    Alone(DomainName),
    /// It could not be listed, made or changed. The next session tries again.
    #[non_exhaustive]
    Failed {
        /// What to do about it.
        kind: ErrorKind,
        /// The adapter's message.
        message: String,
    },
}

impl FolderReport {
    /// Its text, where it has yet to happen.
    pub(crate) fn foretold(&self) -> String {
        let (connector, name) = (&self.connector, Printable(&self.name));
        match &self.event {
            FolderEvent::Made => format!("{connector} would get the collection \"{name}\""),
            FolderEvent::Changed(look) => format!("{connector} would get {look} for \"{name}\""),
            FolderEvent::Removed => format!("{connector} would lose the collection \"{name}\""),
            _ => self.to_string(),
        }
    }

    /// Whether something is left to do.
    pub fn is_failure(&self) -> bool {
        matches!(self.event, FolderEvent::Failed { .. })
    }
}

impl Display for FolderReport {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let name = format!("\"{}\"", Printable(&self.name));
        write!(f, "{}: ", self.connector)?;
        match &self.event {
            FolderEvent::Made => write!(f, "made the collection {name}"),
            FolderEvent::Changed(look) => write!(f, "gave {name} {look}"),
            FolderEvent::Kept => {
                write!(f, "the next sync makes {name} again, for what was edited or added in it elsewhere")
            }
            FolderEvent::Removed => write!(f, "removed the collection {name}"),
            FolderEvent::Lost(look) => {
                write!(f, "conflict: {name} had {look} here, and another place's was kept")
            }
            FolderEvent::Refused(why) => write!(f, "{name} stays as it is: {}", Printable(why)),
            FolderEvent::Alone(domain) => {
                write!(f, "the {domain} in {name} stay here, as the other places have no room for them in it")
            }
            FolderEvent::Failed { message, .. } if self.name.is_empty() => {
                write!(f, "failed: {}", Printable(message))
            }
            FolderEvent::Failed { message, .. } => {
                write!(f, "the collection {name} is not in step: {}", Printable(message))
            }
        }
    }
}
