//! Keeps the same records in step across systems that were never built to sync with each other.

mod config;
mod connector;
mod delta;
mod host;
mod memory;
mod record;
pub mod store;

pub use config::{
    Account, Binding, Class, Config, ConfigError, ConnectorSettings, Contender, Context, Domain, ElementKey,
    Field, FieldMap, Filter, FilteredOut, JoinKey, Kind, Level, Mapping, Occurrences, Operations, Policy,
    Settings, Untaken, User, When, Winner,
};
pub use connector::{
    AdapterError, Call, Capabilities, Connector, Create, Creates, Delete, ErrorKind, Fidelity, Folder, Limit,
    Listed, Outcome, Page, Read, Receipt, Row, Update, Versions, Write,
};
pub use delta::{Change, DeltaPage, DeltaSource, Feed, Lifetime, StateChanges, SyncState};
pub use host::{Clock, IdSource, ManualClock, SeededIds, SystemClock};
pub use memory::{Calls, Fault, MemoryConnector, MemoryFolder, MemoryStore};
pub use record::{
    AccountId, Bytes, CollectionName, ConnectorName, CreateKey, DateTime, Decimal, DomainName, FieldName,
    PageToken, ParseValueError, Patch, Record, RecordId, Reference, RowId, SessionId, Target, Timestamp,
    UserId, Value, Version, Zone,
};
pub use store::{Event, HistoryEntry, JournalEntry, JournalQuery, StateStore, StoreError, StoreErrorKind};
