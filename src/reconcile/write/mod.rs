//! Writing: the [`plan`] says what a context is owed, [`risks`] whether that is safe to send yet, and
//! [`outcome`] what the answer means.

pub mod creates;
pub mod outcome;
pub mod plan;
pub mod risks;
mod stamps;
mod update;
