//! What the hub remembers of the folders that an account follows.

use serde::{Deserialize, Serialize};

use super::document::is_default;
use crate::connector::Look;
use crate::record::{CollectionName, DomainName, SessionId, Target, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Following {
    #[serde(rename = "folders", default, skip_serializing_if = "is_default")]
    pub folders: Vec<FollowedFolder>,
    /// Why the last session could not list, make or change one of them.
    #[serde(rename = "error", default, skip_serializing_if = "is_default")]
    pub error: Option<String>,
    /// The system asked not to be called before this time.
    #[serde(rename = "retry_at", default, skip_serializing_if = "is_default")]
    pub retry_at: Option<Timestamp>,
}

/// Names the domains whose records can share a folder.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Family {
    /// Events, tasks and journals.
    #[serde(rename = "calendars")]
    Calendars,
    #[serde(rename = "alone")]
    Alone(DomainName),
}

/// One account's folder in a collection. It has a context in each of its domains.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FollowedFolder {
    #[serde(rename = "family")]
    pub family: Family,
    /// The name that it had when the hub met it. That never changes, since keys are made of it.
    #[serde(rename = "collection")]
    pub collection: CollectionName,
    #[serde(rename = "target")]
    pub target: Target,
    #[serde(rename = "id")]
    pub id: String,
    #[serde(rename = "domains")]
    pub domains: Vec<DomainName>,
    #[serde(rename = "read_only", default, skip_serializing_if = "is_default")]
    pub is_read_only: bool,
    #[serde(rename = "presence", default, skip_serializing_if = "is_default")]
    pub presence: Presence,
    /// How the system last listed it. A listing that differs shows a user's change.
    #[serde(rename = "seen", default, skip_serializing_if = "is_default")]
    pub seen: Look,
    /// The collection's look, which is the same for all its folders.
    #[serde(rename = "shared", default, skip_serializing_if = "is_default")]
    pub shared: Look,
    /// The parts of that which the system has yet to be sent.
    #[serde(rename = "owed", default, skip_serializing_if = "is_default")]
    pub owed: Look,
    /// What it may have been sent since it was last listed. That is no user's change, even if another is owed by now.
    #[serde(rename = "sent", default, skip_serializing_if = "is_default")]
    pub in_doubt: Look,
}

/// Whether a folder is there. One that is listed again is present, whatever it was before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Presence {
    #[default]
    #[serde(rename = "present")]
    Present,
    /// This session found it gone, and it waits for a person.
    #[serde(rename = "vanished")]
    Vanished(SessionId),
    /// A person has said that it was removed on purpose, so its records are to be deleted.
    #[serde(rename = "approved")]
    Approved,
    /// They have been, at this time. It is remembered in case an undo brings any back.
    #[serde(rename = "removed")]
    Removed(Timestamp),
    /// It is to be made again.
    #[serde(rename = "wanted")]
    Wanted,
}

impl FollowedFolder {
    /// What its user calls it.
    pub fn name(&self) -> &str {
        self.shared.name.as_deref().unwrap_or(&self.id)
    }

    pub fn is_present(&self) -> bool {
        self.presence == Presence::Present
    }

    /// Whether its removal has been approved, and perhaps carried out.
    pub fn is_going(&self) -> bool {
        self.presence == Presence::Approved || self.is_removed()
    }

    pub fn is_removed(&self) -> bool {
        matches!(self.presence, Presence::Removed(_))
    }
}
