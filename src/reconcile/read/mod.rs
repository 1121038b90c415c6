//! What a row that was read means.
//!
//! [`hints`] says whether a listing or a feed can be believed without a read. [`intake`] then takes each row to
//! its entry: through the guard to [`observe`] if it has a record, and to [`unmatched`] if not.

mod echo;
pub mod hints;
pub mod intake;
pub mod mangled;
pub mod observe;
pub mod reading;
pub mod scan;
pub mod size;
mod unfinished;
pub mod unmatched;
pub mod weight;
