//! Keeps the same records in step across systems that were never built to sync with each other.

mod formats;
mod record;

#[cfg(feature = "vcard")]
pub use formats::vcard;
pub use record::{
    AccountId, Bytes, CollectionName, ConnectorName, CreateKey, DateTime, Decimal, DomainName, FieldName,
    PageToken, ParseValueError, Patch, Record, RecordId, Reference, RowId, SessionId, Target, Timestamp,
    UserId, Value, Version, Zone,
};
