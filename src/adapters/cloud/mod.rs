//! What the connectors for Google and Microsoft 365 share.
//!
//! Each of their six kinds of item is JSON, with a [`table`] that maps it to fields. An item is changed by writing into
//! the service's own JSON, so whatever has no field stays as it is. [`items`] carries out reads and writes, and [`api`]
//! sends their requests.

#![cfg_attr(
    not(all(feature = "google", feature = "microsoft")),
    allow(dead_code, reason = "each connector uses its own part")
)]

pub(crate) mod api;
pub(crate) mod connector;
pub(crate) mod items;
pub(crate) mod json;
pub(crate) mod meetings;
pub(crate) mod members;
mod memory;
pub(crate) mod schedule;
pub(crate) mod series;
pub(crate) mod settings;
pub(crate) mod shelves;
pub(crate) mod table;
pub(crate) mod zones;

use crate::config::Class;
use crate::{AdapterError, Outcome};

/// What both services hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub(crate) enum Kind {
    #[serde(rename = "contacts")]
    Contacts,
    #[serde(rename = "calendar")]
    Events,
    #[serde(rename = "tasks")]
    Tasks,
}

impl Kind {
    pub fn of(class: Class) -> Option<Self> {
        match class {
            Class::Contact => Some(Self::Contacts),
            Class::Calendar => Some(Self::Events),
            Class::Task => Some(Self::Tasks),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Contacts => "contacts",
            Self::Events => "calendar",
            Self::Tasks => "tasks",
        }
    }
}

/// Why a record cannot be written to a service, or an item cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Unfit(pub String);

impl From<&str> for Unfit {
    fn from(why: &str) -> Self {
        Self(why.into())
    }
}

impl From<Unfit> for Outcome {
    fn from(unfit: Unfit) -> Self {
        Self::Rejected(unfit.0)
    }
}

impl From<Unfit> for AdapterError {
    fn from(unfit: Unfit) -> Self {
        Self::rejected(unfit)
    }
}
