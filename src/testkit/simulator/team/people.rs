//! The records of a team. Every value that a user types is new, and so can be traced.

use std::collections::BTreeSet;

use crate::config::{ElementKey, Field, JoinKey};
use crate::{Domain, Record, Value};

pub const DOMAIN: &str = "people";
pub const USERS: [&str; 4] = ["ada", "bob", "cy", "dee"];
pub const SINGLES: [&str; 2] = ["a", "b"];
pub const TAGS: &str = "tags";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Person(pub i64);

/// Nobody deletes or withdraws this one. An account that comes back with none of its rows could be any other.
pub const ANCHOR: Person = Person(0);

pub fn domain() -> Domain {
    let domain =
        Domain::new(DOMAIN).field(TAGS, Field::set(ElementKey::Text)).field("owner", Field::single());
    domain.key(JoinKey::new(["code"])).described_by(["code"])
}

impl Person {
    pub fn of(fields: &Record) -> Self {
        Self(fields.get("code").and_then(Value::as_integer).unwrap_or(-1))
    }

    pub fn owner(self) -> usize {
        self.0.unsigned_abs() as usize % 2
    }

    /// The fields that never change.
    pub fn record(self) -> Record {
        let record = Record::new().with("code", self.0).with("owner", USERS[self.owner()]);
        record.with("name", format!("person {}", self.0)).with("town", format!("town {}", self.0))
    }
}

/// The values that users have typed.
pub fn typed(fields: &Record) -> BTreeSet<String> {
    let values = SINGLES.into_iter().chain([TAGS]).flat_map(|field| fields.elements(field));
    values.map(Value::to_string).collect()
}

pub fn user_of(name: &str) -> usize {
    USERS.iter().position(|user| *user == name).unwrap_or_default()
}
