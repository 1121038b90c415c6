//! The rules of a context whose rows several users see.

use super::translate::Translator;
use crate::config::{User, WhoDeletes};
use crate::record::{AccountId, ConnectorName, Digest, DomainName, Record, RowId};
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

    /// Whether the user may delete this row for everyone.
    pub fn lets_delete(&self, translator: &Translator, row: &Record) -> bool {
        match &self.deleters {
            WhoDeletes::NoOne => false,
            WhoDeletes::Anyone => true,
            WhoDeletes::NamedIn(field) => translator.read(field, row).is_some_and(|named| {
                named.elements().iter().any(|it| self.names.contains(&plain(&it.unlabelled().to_string())))
            }),
        }
    }
}
