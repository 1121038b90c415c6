//! What an operator's actions take and return.
//!
//! | To | Call | Result |
//! |---|---|---|
//! | See what a session would do | [`Hub::dry_run`] | [`DryRun`] |
//! | Learn why a record is as it is | [`Hub::explain`] | [`Explanations`] |
//! | See what waits for a person | [`Hub::overview`] | [`Overview`] |
//! | See what past sessions did | [`Hub::activity`] | [`Activity`] |
//! | Get back a value that lost | [`Hub::conflicts`], [`Hub::bring_back`] | [`Conflicts`], [`Diff`] |
//! | Part a wrong join | [`Hub::split`] | [`Split`] |
//! | Take a session back | [`Hub::dry_run_undo`], [`Hub::undo`] | [`Undo`] |
//! | Compare every row with the hub | [`Hub::verify`], [`Hub::repair`] | [`Verification`] |
//!
//! Each takes the user's lease. Each result can be serialised, and displays as text that is safe to print.

#[cfg(doc)]
use crate::Hub;
pub use crate::report::operator::{
    Action, Activity, Cause, Changes, ConflictId, Conflicts, ContextDiffs, ContextOverview,
    ContextVerification, Diff, DiffKind, Difference, DryRun, Explanation, Explanations, Fate, FieldChange,
    Finding, Gravity, Kept, KeptBecause, Overview, PastConflict, PastSession, Place, Provenance, Reversal,
    Source, Split, SystemView, Undo, Verification,
};
pub use crate::session::UndoOptions;
