//! The decisions behind an operator's actions.

pub mod by_hand;
pub mod compare;
pub mod provenance;
pub mod search;
pub mod split;
pub mod timeline;
pub mod undo;
