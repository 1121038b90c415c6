//! Calling connectors. Nothing here looks at an entry.

pub mod ahead;
pub mod calls;
pub mod question;
pub mod rows;
