//! News from a session that is still running.

use crate::record::{CollectionName, ConnectorName, DomainName};

/// A session has finished a page of work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// The context's domain.
    pub domain: &'a DomainName,
    /// Its collection.
    pub collection: &'a CollectionName,
    /// Its connector.
    pub connector: &'a ConnectorName,
    /// The kind of work.
    pub phase: Phase,
    /// How many rows this context has been through in this phase so far.
    pub rows: u64,
}

/// The steps of a session, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Phase {
    /// Reading what changed.
    Extract,
    /// Finding the records of new rows.
    Join,
    /// Deciding which deletes spread.
    Settle,
    /// Writing what is owed.
    Push,
}
