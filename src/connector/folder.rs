//! The places in which an account keeps rows, and what the hub asks to have done to them.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::config::Domain;
use crate::record::{Printable, Target, Version};

/// A place in which an account keeps rows: a calendar, say, or an address book.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Folder {
    /// What to give a context as its target.
    pub target: Target,
    /// What the user calls it.
    pub name: String,
    /// A short name that outlasts a change of `name`, such as the last part of its path. Folders of two accounts
    /// that have the same are one collection.
    pub id: String,
    /// Those of its name, colour and order that the system keeps for it.
    pub look: Look,
    /// It is to be read only, as when it is someone else's.
    pub is_read_only: bool,
    /// It takes each of events, tasks and journals that its connector supports, whichever it was listed for.
    pub takes_any_kind: bool,
    /// It is made of several of the system's own, and only some have been given its name. The hub sends that again.
    pub is_renamed_in_part: bool,
    /// Changes whenever a row in it does. While that stays the same, its feed is not polled.
    pub version: Option<Version>,
    /// Nothing in it shows which kind of record it is for, and this names it whatever the domain. If it is listed both for
    /// contacts and for calendars, say, no collection starts from it.
    pub blank: Option<String>,
}

/// How a folder is shown to its user.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Look {
    /// Its name.
    #[serde(rename = "name", default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Its colour, as `#RRGGBB`, or as `#RRGGBBAA` if that is not opaque.
    #[serde(rename = "color", default, skip_serializing_if = "Option::is_none")]
    pub color: Option<String>,
    /// Its place among the account's folders, lowest first.
    #[serde(rename = "order", default, skip_serializing_if = "Option::is_none")]
    pub order: Option<i64>,
}

/// One thing to do to a folder.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum FolderWrite {
    /// Make one. The call has no target.
    #[non_exhaustive]
    Make {
        /// The [id](Folder::id) to give it, if that is free and the system allows it.
        id: String,
        /// How it is to be shown.
        look: Look,
        /// The domains that it is for. A system that cannot keep them in one folder leaves some out.
        domains: Vec<Arc<Domain>>,
    },
    /// Give the call's folder those parts of this look that are there.
    Change(Look),
    /// Remove the call's folder. If anything is in it, fail with [`rejected`](crate::AdapterError::rejected).
    Remove,
}

impl Folder {
    /// A place and its name.
    pub fn new(target: impl Into<Target>, name: impl Into<String>) -> Self {
        let target = target.into();
        Self::with_id(&target, target.as_str()).name(&name.into())
    }

    /// A place that is called by its [id](#structfield.id) until it is given a name.
    pub fn with_id(target: impl Into<Target>, id: impl Into<String>) -> Self {
        let (target, id, look) = (target.into(), id.into(), Look::default());
        Self {
            target,
            name: id.clone(),
            id,
            look,
            is_read_only: false,
            takes_any_kind: false,
            is_renamed_in_part: false,
            version: None,
            blank: None,
        }
    }

    /// Gives its name. A blank one is none.
    #[must_use]
    pub fn name(mut self, name: &str) -> Self {
        self.look.name = Some(name.trim().to_owned()).filter(|name| !name.is_empty());
        self.name.clone_from(self.look.name.as_ref().unwrap_or(&self.id));
        self
    }

    /// Gives its colour, as `#` and three, six or eight hexadecimal digits. Anything else is none.
    #[must_use]
    pub fn color(mut self, color: &str) -> Self {
        let digits = color.trim().strip_prefix('#').filter(|it| it.bytes().all(|it| it.is_ascii_hexdigit()));
        self.look.color = digits.map(str::to_ascii_uppercase).and_then(|digits| match digits.len() {
            3 => Some(digits.chars().fold("#".to_owned(), |color, digit| format!("{color}{digit}{digit}"))),
            6 => Some(format!("#{digits}")),
            8 => Some(format!("#{}", digits.strip_suffix("FF").unwrap_or(&digits))),
            _ => None,
        });
        self
    }

    /// Gives its place among the account's folders.
    #[must_use]
    pub fn order(mut self, order: impl Into<Option<i64>>) -> Self {
        self.look.order = order.into();
        self
    }
}

impl FolderWrite {
    /// A request to make a folder, as a hub would ask for it.
    pub fn make(id: impl Into<String>, look: Look, domains: impl IntoIterator<Item = Domain>) -> Self {
        Self::Make { id: id.into(), look, domains: domains.into_iter().map(Arc::new).collect() }
    }
}

impl Look {
    /// This look, with each part that `changes` has in place of its own.
    #[must_use]
    pub fn with(&self, changes: &Self) -> Self {
        Self {
            name: changes.name.as_ref().or(self.name.as_ref()).cloned(),
            color: changes.color.as_ref().or(self.color.as_ref()).cloned(),
            order: changes.order.or(self.order),
        }
    }

    /// Those of its parts that `other` lacks, or has otherwise.
    pub(crate) fn beyond(&self, other: &Self) -> Self {
        Self {
            name: self.name.clone().filter(|_| self.name != other.name),
            color: self.color.clone().filter(|_| self.color != other.color),
            order: self.order.filter(|_| self.order != other.order),
        }
    }

    /// Those of its parts that `other` has too, whatever their values.
    pub(crate) fn within(&self, other: &Self) -> Self {
        Self {
            name: self.name.clone().filter(|_| other.name.is_some()),
            color: self.color.clone().filter(|_| other.color.is_some()),
            order: self.order.filter(|_| other.order.is_some()),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// Its parts, as in `the name "Work" and the colour #FF0000`.
impl fmt::Display for Look {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.name.iter().map(|name| format!("the name \"{}\"", Printable(name)));
        let color = self.color.iter().map(|color| format!("the colour {}", Printable(color)));
        let order = self.order.iter().map(|order| format!("the position {order}"));
        f.write_str(&Vec::from_iter(name.chain(color).chain(order)).join(" and "))
    }
}
