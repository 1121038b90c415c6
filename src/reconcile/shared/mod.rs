//! Systems that several users see. Each user still has a hub record of their own. The [`index`] says how users find
//! each other, and a [`withdrawal`] takes a record from one who may no longer see it. Who may delete is in
//! `rules::sharing`.

pub mod index;
pub mod withdrawal;
