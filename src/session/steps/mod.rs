//! The steps of a session. Each pages through what it needs, has `reconcile` decide, and commits.

pub mod arrivals;
pub mod bookmark;
pub mod deleting;
pub mod extract;
pub mod finish;
pub mod following;
pub mod groups;
pub mod guard;
pub mod holds;
pub mod import;
pub mod initial_load;
pub mod join;
pub mod listing;
pub mod moves;
pub mod opening;
pub mod pages;
pub mod polling;
pub mod prepare;
pub mod push;
pub mod recall;
pub mod receipts;
pub mod referred;
pub mod rivals;
pub mod settle;
pub mod slices;
pub mod sweep;
