//! The decisions. Everything here is pure and deterministic: it changes the entry that it is given,
//! and says what happened through [`Effects`].

pub mod attach;
mod contested;
mod damage;
pub mod decision;
pub mod doubt;
mod echo;
mod effects;
mod elements;
mod filter;
pub mod guard;
pub mod join;
pub mod keys;
mod merge;
mod merge_set;
pub mod observe;
pub mod operator;
pub mod outcome;
pub mod owed;
pub mod plan;
pub mod promote;
mod rank;
pub mod references;
pub mod rewind;
pub mod settle;
mod side;
pub mod size;
pub mod stray;
pub mod terms;
pub mod tidy;
pub mod track_record;
mod translate;
mod unconfirmed;

pub use effects::{Effects, Note};
pub use side::{Collection, Scene, Side};
pub use translate::Translator;
