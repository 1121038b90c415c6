//! Keeps the same records in step across systems that were never built to sync with each other.
//!
//! You write one small [`Connector`] for each system. A [`Hub`] merges their rows field by field,
//! drops the echoes of its own writes, and sends each system what it is owed. The default build does
//! no I/O; adapters for real systems and stores are behind features.
//!
//! ```
//! use hubsync::{Domain, Hub, MemoryConnector, MemoryStore, User};
//!
//! let (crm, phone) = (MemoryConnector::new(), MemoryConnector::new());
//! crm.folder("ada@corp.example", "contacts").add([("full_name", "Charles Babbage")]);
//!
//! let hub = Hub::builder(MemoryStore::new())
//!     .domain(Domain::contacts())
//!     .connector("crm", crm) // added first, so it wins conflicts
//!     .connector("phone", phone.clone())
//!     .build()?;
//! hub.add_user(User::new("ada").account("crm", "ada@corp.example").account("phone", "ada"))?;
//! println!("{}", hub.sync("ada")?);
//! assert_eq!(phone.folder("ada", "contacts").len(), 1);
//! # Ok::<(), hubsync::Error>(())
//! ```
//!
//! # Tasks
//!
//! | To | Start at |
//! |---|---|
//! | Reach a system | [`Connector`], whose three methods give a two-way sync. [`Capabilities`] says what it can hold. |
//! | Use your own structs | [`Record::from_typed`], [`Record::to_typed`], [`Page::typed`], [`Read::typed`] and [`Domain::fields_of`] |
//! | Read only what changed | [`DeltaSource`], or the ready-made ones in [`detection`] |
//! | Say what a record is, and how it merges | [`Domain`], with [`Field`](config::Field), [`JoinKey`](config::JoinKey) and [`Policy`](config::Policy) |
//! | Rename fields, filter, or sync one way | [`Binding`], with [`Mapping`](config::Mapping), [`Filter`] and [`Level`] |
//! | Read all that from a file | [`Config`](config::Config) |
//! | Keep the state across runs | The features `sqlite` and `postgres`, or a [`StateStore`] of your own |
//! | Sync, and see what happened | [`Hub::add_user`], [`Hub::sync`] and its [`Report`] |
//! | Decide what the hub would not | [`Hub::approve`], [`Hub::reject`], [`Hub::settle_join`] |
//! | Find and merge duplicates | [`Hub::duplicates`], [`Hub::merge`] |
//! | Preview, explain, verify or undo | [`operator`] |
//! | Serve many users | [`Hub::mark`], [`Hub::claim`] and [`Hub::run`], or the feature `worker` |
//! | Serve a team that shares a system | [`Binding::shared`], [`Read::Withdrawn`] and [`Hub::mark_rows`] |
//! | Show records and changes in your pages | [`Hub::record_of_row`], [`Hub::changes`], [`Hub::overview`] |
//! | Erase a person, or move to another store | [`Hub::erase`], [`store::copy`] |
//! | Test without a real system | [`memory`], [`host`] and the feature `testkit` |
//!
//! # Features
//!
//! None is on by default. Each adds the module of its name, unless it says otherwise.
//!
//! | Feature | Adds |
//! |---|---|
//! | `sqlite` | A store in SQLite, and the module `sql`: a connector for tables |
//! | `bundled` | `sqlite`, with SQLite compiled in rather than linked. No module. |
//! | `postgres` | A store in PostgreSQL, and the module `sql` |
//! | `vcard` | vCard, to and from records |
//! | `ical` | iCalendar, to and from records |
//! | `vdir` | A connector for folders and files of `.vcf` and `.ics`. It brings `vcard` and `ical`. |
//! | `dav` | A connector for CardDAV and CalDAV. It brings `vcard`, `ical` and `oauth`. |
//! | `google` | A connector for Google's contacts, calendars and tasks. It brings `ical` and `oauth`. |
//! | `microsoft` | A connector for those of Microsoft 365. It brings `ical` and `oauth`. |
//! | `oauth` | OAuth 2, for those three |
//! | `csv` | A connector for CSV files |
//! | `ldap` | A connector for OpenLDAP and Active Directory |
//! | `worker` | A pool of threads that runs the users who are due, and threads for a session's calls |
//! | `tokio` | Async connectors, and an async handle on the hub |
//! | `tracing` | A span for each session and context. No module. |
//! | `metrics` | Counters and timings, through the `metrics` facade. No module. |
//! | `testkit` | Conformance suites for the three traits, with their macros, and the simulator |
//! | `cli` | The command `hubsync`. No module. |
//!
//! # Words
//!
//! | Word | Meaning |
//! |---|---|
//! | [`Domain`] | A kind of record, with its rules for merging and joining. |
//! | [`Connector`] | The adapter to one system. It may have a [`DeltaSource`], a feed of changes. |
//! | [`Binding`] | A connector's part in a domain: priority, level, mapping, filters. |
//! | [`User`] | Whose records these are. They have an [`Account`] on each connector. |
//! | [`Context`] | One account in one domain and collection. Records sync among a user's contexts that share both. |
//! | [`Row`] | A record as one system has it. |
//! | Hub record | The merged truth, kept in a [`StateStore`]. A *link* ties it to each of its rows. |
//! | Cell | The unit of conflict: a [`Field`](config::Field), a group of fields, or one element of a set. |
//! | Session | One run for one user, which ends in a [`Report`]. |
//! | Journal | Every change to a hub record, and every value that lost: see [`Event`](store::Event). |

mod adapters;
pub mod config;
mod connector;
mod formats;
pub mod host;
mod hub;
pub mod memory;
pub mod operator;
mod reconcile;
mod record;
pub mod report;
mod session;
pub mod store;
#[cfg(feature = "testkit")]
pub mod testkit;

/// *Feature `csv`.*
#[cfg(feature = "csv")]
pub use adapters::csv;
/// *Feature `dav`.*
#[cfg(feature = "dav")]
pub use adapters::dav;
/// *Feature `google`.*
#[cfg(feature = "google")]
pub use adapters::google;
/// *Feature `ldap`.*
#[cfg(feature = "ldap")]
pub use adapters::ldap;
/// *Feature `microsoft`.*
#[cfg(feature = "microsoft")]
pub use adapters::microsoft;
/// *Feature `oauth`.*
#[cfg(feature = "oauth")]
pub use adapters::oauth;
/// *Feature `postgres`.*
#[cfg(feature = "postgres")]
pub use adapters::postgres;
/// *Feature `sqlite` or `postgres`.*
#[cfg(any(feature = "sqlite", feature = "postgres"))]
pub use adapters::sql;
/// *Feature `sqlite`.*
#[cfg(feature = "sqlite")]
pub use adapters::sqlite;
/// *Feature `tokio`.*
#[cfg(feature = "tokio")]
pub use adapters::tokio;
/// *Feature `vdir`.*
#[cfg(feature = "vdir")]
pub use adapters::vdir;
/// *Feature `worker`.*
#[cfg(feature = "worker")]
pub use adapters::worker;
/// The release of chrono whose dates and times are in [`Value`].
pub use chrono;
#[doc(inline)]
pub use config::{Account, Binding, Collections, ConfigError, Context, Domain, Filter, Level, User};
pub use connector::delta::{
    Anchor, Change, DeltaPage, DeltaSource, Feed, Lifetime, PartialRow, StateChanges, SyncState, detection,
};
pub use connector::{
    AdapterError, Call, Capabilities, Connector, Create, Creates, Delete, ErrorKind, Fidelity, Fields,
    Folder, FolderWrite, Limit, Listed, Look, Occasion, Outcome, Page, Read, Receipt, Row, Update, Versions,
    Write,
};
/// *Feature `ical`.*
#[cfg(feature = "ical")]
pub use formats::ical;
/// *Feature `vcard`.*
#[cfg(feature = "vcard")]
pub use formats::vcard;
pub use hub::{
    ChangeCursor, ChangeKind, ChangePage, Claim, Hub, HubBuilder, RecordChange, Records, RowRef, SyncNow,
    SyncedRecord,
};
#[doc(inline)]
pub use memory::{MemoryConnector, MemoryStore};
pub use reconcile::guard::decision::JoinDecision;
pub use record::{
    AccountId, Bytes, CollectionName, ConnectorName, CreateKey, DateTime, Decimal, DomainName, FieldName,
    InstanceName, PageToken, ParseValueError, Patch, Record, RecordError, RecordId, Reference, RowId,
    ServerName, SessionId, Target, Timestamp, UserId, Value, Version, Zone,
};
#[doc(inline)]
pub use report::Report;
pub use session::{CancelToken, Error, SyncOptions};
#[doc(inline)]
pub use store::StateStore;

/// The doc tests compile the manual's Rust.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../README.md")]
    struct Readme;
    #[doc = include_str!("../docs/concepts.md")]
    struct Concepts;
    #[doc = include_str!("../docs/configuration.md")]
    struct Configuration;
    #[doc = include_str!("../docs/connectors.md")]
    struct Connectors;
    #[doc = include_str!("../docs/collections.md")]
    struct Collections;
    #[doc = include_str!("../docs/typed-records.md")]
    struct TypedRecords;
    #[doc = include_str!("../docs/shared-systems.md")]
    struct SharedSystems;
    #[doc = include_str!("../docs/customers.md")]
    struct Customers;
    #[cfg(feature = "worker")]
    #[doc = include_str!("../docs/many-users.md")]
    struct ManyUsers;
    #[doc = include_str!("../docs/operating.md")]
    struct Operating;
    #[doc = include_str!("../docs/stores.md")]
    struct Stores;
    #[cfg(feature = "vcard")]
    #[doc = include_str!("../docs/vcard.md")]
    struct Vcard;
    #[cfg(feature = "ical")]
    #[doc = include_str!("../docs/ical.md")]
    struct Ical;
    #[doc = include_str!("../docs/change-detection.md")]
    struct ChangeDetection;
    #[cfg(feature = "sqlite")]
    #[doc = include_str!("../docs/sqlite.md")]
    struct Sqlite;
    #[cfg(feature = "testkit")]
    #[doc = include_str!("../docs/conformance.md")]
    struct Conformance;
    #[cfg(feature = "postgres")]
    #[doc = include_str!("../docs/sql.md")]
    struct Sql;
    #[cfg(feature = "postgres")]
    #[doc = include_str!("../docs/postgres.md")]
    struct Postgres;
    #[cfg(all(feature = "tokio", feature = "postgres"))]
    #[doc = include_str!("../docs/async.md")]
    struct Async;
    #[cfg(feature = "dav")]
    #[doc = include_str!("../docs/dav.md")]
    struct Dav;
    #[cfg(feature = "google")]
    #[doc = include_str!("../docs/oauth.md")]
    struct OAuth;
    #[cfg(all(feature = "google", feature = "microsoft"))]
    #[doc = include_str!("../docs/services.md")]
    struct Services;
    #[cfg(feature = "csv")]
    #[doc = include_str!("../docs/csv.md")]
    struct Csv;
    #[cfg(feature = "ldap")]
    #[doc = include_str!("../docs/ldap.md")]
    struct Ldap;
    #[cfg(feature = "vdir")]
    #[doc = include_str!("../docs/vdir.md")]
    struct Vdir;
}
