//! Where the hub keeps its state: the [`StateStore`] trait, and what crosses it.
//!
//! A host needs from here only the errors, and what [`Hub::journal`](crate::Hub::journal),
//! [`Hub::history`](crate::Hub::history) and [`Hub::schedule`](crate::Hub::schedule) take and return.
//!
//! The rest is for the author of a store. [`StateStore`] is enough for one process. A store that several share
//! is also a [`UserDirectory`] and a [`Dispatcher`]. To a store, an [`Entry`], a [`Ledger`] or each of its parts,
//! a [`User`](crate::User), a [`JournalEntry`] and a [`HistoryEntry`] are each a serde document, with a few
//! accessors that say how it must be found again. [`IndexChanges`] and [`LeaseState`] have the rules that all
//! stores share.

mod change_set;
mod copying;
mod counts;
mod directory;
mod dispatcher;
mod document;
mod edits;
mod entry;
mod error;
mod following;
mod forward;
mod group_habits;
mod guard;
mod history;
mod index;
mod index_changes;
mod indexes;
mod journal;
mod key_index;
mod lease;
mod ledger;
mod ledger_parts;
mod lookup;
mod progress;
mod revision;
mod roster;
mod schedule;
mod shares;
mod state_store;
mod track_record;
mod with_dispatcher;

pub use change_set::{ChangeSet, EntryChange, Pruning};
pub use copying::{Copied, copy};
pub(crate) use counts::{Counts, Pile};
pub use directory::{Expected, UserDirectory};
pub use dispatcher::Dispatcher;
pub use edits::Edits;
pub use entry::Entry;
pub(crate) use entry::{
    Action, Admission, Bases, Before, Body, CellId, DeleteCause, DeleteStage, Deletion, Fate, HubRecord,
    Intent, JoinHold, Link, LinkState, LinkedRow, LostCreate, Maker, Origin, Pause, Proof, RecordEntry,
    Respelling, Review, RowContent, RowPast, Suspect, Targets, Trouble, TroubleKind, UnmatchedRow,
    UnmatchedState,
};
pub use error::{StoreError, StoreErrorKind};
pub(crate) use following::{Family, FollowedFolder, Following, Presence};
pub(crate) use forward::{forward_dispatcher, forward_methods};
pub(crate) use group_habits::{GroupHabits, Usage};
pub use guard::HoldKind;
pub(crate) use guard::{FormerValue, GuardState, HoldState, Loss, Step, StepSize, Tombstone};
pub use history::{ContextHistory, Ending, HistoryEntry};
pub use index::{CollectionId, ContextId, Key, LinkIndex, Mark, Marks};
pub use index_changes::IndexChanges;
pub(crate) use indexes::Entries;
pub use journal::{Event, JournalEntry, JournalOrder, JournalQuery};
pub use lease::{Lease, LeaseError, LeaseState};
pub(crate) use ledger::{AccountState, ContextState, Scan, Shape};
pub use ledger::{ContextSummary, Ledger};
pub use ledger_parts::{LedgerChanges, LedgerHead, StoredAccount, StoredContext};
pub use lookup::Lookup;
pub(crate) use progress::{Bookmark, Extracted, Handover, Stage};
pub(crate) use revision::{ConfigHistory, FieldHistory, Revision};
pub(crate) use roster::Roster;
pub use schedule::{Holder, Queue, Schedule, Scope, SessionState, SyncMark};
pub use shares::Sharer;
pub(crate) use shares::share_changes;
pub use state_store::StateStore;
pub(crate) use track_record::{Filling, TrackRecord};
pub(crate) use with_dispatcher::FullStore;
pub use with_dispatcher::WithDispatcher;
