//! Users' text in the forms that PostgreSQL can index and show.

use ring::digest::{SHA256, digest};

use crate::adapters::relational::{Failure, Result};
use crate::{AccountId, ConnectorName};

/// An index entry holds about 2,700 bytes.
pub(super) const LONGEST_KEY: usize = 1024;

/// What a name of any length is indexed by: itself, or its start and its hash. Keys sort as their
/// names do, except among long names with the same start.
pub(super) fn key(name: &str) -> Vec<u8> {
    match whole(name) {
        Some(long) => [start(long), digest(&SHA256, long).as_ref()].concat(),
        None => name.into(),
    }
}

/// Stands for a connector and an account together.
pub(super) fn account_key(connector: &ConnectorName, account: &AccountId) -> Vec<u8> {
    key(&format!("{}:{}{}", connector.as_str().len(), connector.as_str(), account.as_str()))
}

/// The name, if its key does not hold it.
pub(super) fn whole(name: &str) -> Option<&[u8]> {
    Some(name.as_bytes()).filter(|name| name.len() > LONGEST_KEY)
}

/// What a name and its key have in common.
pub(super) fn start(name: &[u8]) -> &[u8] {
    name.get(..LONGEST_KEY).unwrap_or(name)
}

pub(super) fn text(bytes: Vec<u8>) -> Result<String> {
    String::from_utf8(bytes).map_err(|error| Failure::Corrupt(format!("a name cannot be read: {error}")))
}

/// For a `text` column that only the views read.
pub(super) fn shown(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}
