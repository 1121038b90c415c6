//! One run for one user. It moves data between the traits and the decisions in `reconcile`.
//!
//! A page flows one way: it is [`fetch`]ed from a connector, decided, [`commit`]ted to the store, and what is
//! then owed is sent by [`write`](mod@write). [`run`] has the order of the [`steps`] that do this.

pub mod client;
pub mod commit;
pub mod error;
pub mod fetch;
mod lane;
pub mod meter;
pub mod options;
pub mod run;
pub mod schedule;
pub mod setup;
pub mod state;
pub mod steps;
mod trace;
mod write;

pub use error::{Error, panic_message};
pub use options::{CancelToken, SyncOptions};
pub use schedule::agenda::abort;
pub use setup::{DomainBindings, RegisteredConnector, Setup};
pub use state::{Session, new_lease};
