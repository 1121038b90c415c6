//! Calling connectors. Nothing here looks at an entry.

pub mod calls;
pub mod rows;
