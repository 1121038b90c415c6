//! Keeping a user's collections in step with the folders of the accounts that follow their own.

mod party;
pub mod removal;
pub mod survey;

pub use party::askers;
