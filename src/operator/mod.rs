//! What an operator's actions take and return.
//!
//! | To | Call | Result |
//! |---|---|---|
//! | See what a session would do | [`Hub::dry_run`] | [`DryRun`] |
//! | Learn why a record is as it is | [`Hub::explain`] | [`Explanations`] |
//! | See what waits for a person | [`Hub::overview`] | [`Overview`] |
//! | See what past sessions did | [`Hub::activity`] | [`Activity`] |
//! | Get back a value that lost | [`Hub::conflicts`], [`Hub::bring_back`] | [`Conflicts`], [`Diff`] |
//! | Find records that are likely to be one | [`Hub::duplicates`] | [`Duplicates`] |
//! | Merge them, or say that they differ | [`Hub::dry_run_merge`], [`Hub::merge`], [`Hub::keep_apart`] | [`Merge`] |
//! | Part a wrong join | [`Hub::split`] | [`Split`] |
//! | Take a session back | [`Hub::dry_run_undo`], [`Hub::undo`] | [`Undo`] |
//! | Compare every row with the hub | [`Hub::verify`], [`Hub::repair`] | [`Verification`] |
//! | Forget a person for good | [`Hub::erase`], [`Hub::erase_shared`] | |
//!
//! Each result can be serialised, and displays as text that is safe to print.

mod actions;
mod activity;
mod by_hand;
mod compare;
mod conflicts;
mod decide;
mod diff;
mod difference;
mod dry_run;
mod duplicates;
mod erase;
mod explain;
mod journal;
mod merge;
mod overview;
mod place;
mod shadow;
mod split;
mod text;
mod timeline;
mod undo;
mod verify;

pub use activity::result::{Action, Activity, Changes, PastSession};
pub use conflicts::result::{ConflictId, Conflicts, Fate, PastConflict};
pub use diff::{Diff, DiffKind, FieldChange};
pub use difference::{Cause, Difference, Gravity};
pub use dry_run::result::{ContextDiffs, DryRun};
pub use duplicates::result::{Agreement, Duplicate, Duplicates, Pair, Reason};
pub use explain::result::{Explanation, Explanations, Provenance, Source, SystemView};
pub use merge::MergeOptions;
pub use merge::result::{Merge, MergedPair};
pub use overview::result::{ContextOverview, Overview};
pub use place::Place;
pub use split::result::Split;
pub use undo::UndoOptions;
pub use undo::result::{FolderReversal, Kept, KeptBecause, Reversal, Undo};
pub use verify::result::{ContextVerification, Finding, Verification};

#[cfg(doc)]
use crate::Hub;
