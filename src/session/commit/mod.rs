//! Loading from the store and committing to it. Nothing here calls a connector.

pub mod draft;
mod referents;
mod tally;
pub mod user_store;
pub mod walk;
