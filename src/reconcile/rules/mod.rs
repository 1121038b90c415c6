//! Configuration as the decisions need it: resolved for one user's contexts.

pub mod context;
pub mod filter;
pub mod lifetime;
pub mod resolve;
pub mod revision;
pub mod sharing;
pub mod track_record;
pub mod translate;
