//! The rules of a context whose rows several users see.

use crate::config::{User, WhoDeletes};
use crate::record::FieldName;
use crate::record::Value;
use crate::record::{AccountId, ConnectorName, Digest, DomainName, RowId};
use crate::store::Key;

pub struct Sharing {
    /// What all users index the system's rows under.
    pub space: Key,
    deleters: WhoDeletes,
    /// The ids and addresses by which a row can name the user.
    names: Vec<String>,
}

pub fn space(connector: &ConnectorName, domain: &DomainName) -> Key {
    Key::new(&Digest::new("shared").text(connector.as_str()).text(domain.as_str()))
}

/// The key under which the users who have a row are found.
pub fn key_of_row(space: Key, row: &RowId) -> Key {
    Key::new(&Digest::new("shared row").number(space.0.cast_unsigned()).text(row.as_str()))
}

/// The key under which the user whose hub made a row is found.
pub fn key_of_maker(space: Key, row: &RowId) -> Key {
    Key::new(&Digest::new("made row").number(space.0.cast_unsigned()).text(row.as_str()))
}

fn plain(name: &str) -> String {
    name.trim().to_lowercase().trim_start_matches("mailto:").to_owned()
}

impl Sharing {
    /// `account` is the user's in the shared system.
    pub fn new(space: Key, deleters: WhoDeletes, user: &User, account: &AccountId) -> Self {
        let of_accounts = user.accounts.iter().map(|it| it.id.as_str()).filter(|id| id.contains('@'));
        let names = of_accounts.chain(user.addresses.iter().map(String::as_str)).chain([account.as_str()]);
        Self { space, deleters, names: names.map(plain).collect() }
    }

    /// Whether the user may delete for everyone the row that has these values, by the hub's names.
    pub fn lets_delete(&self, value_of: impl FnOnce(&FieldName) -> Option<Value>) -> bool {
        match &self.deleters {
            WhoDeletes::NoOne => false,
            WhoDeletes::Anyone => true,
            WhoDeletes::NamedIn(field) => value_of(field).is_some_and(|named| {
                named.elements().iter().any(|it| self.names.contains(&plain(&it.unlabelled().to_string())))
            }),
        }
    }
}
