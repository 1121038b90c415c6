//! Seeing what sync does, and taking it back.

use super::Hub;
use crate::record::{ConnectorName, RecordId, UserId};
use crate::report::operator::{
    Activity, ConflictId, Conflicts, Diff, DryRun, Explanations, Overview, Split, Undo, Verification,
};
use crate::session::{Error, Session, SyncOptions, UndoOptions};

/// # An operator's actions
///
/// Each takes the user's lease, even one that only looks, and so can fail with [`Error::Busy`]. One that cannot
/// be done as asked fails with [`Error::Refused`], and changes nothing. See [`operator`](crate::operator).
impl Hub {
    /// Runs a session that reads the systems, but changes nothing in any system, feed or store. So the
    /// [account data](crate::Call::set_account_data) that a connector sets in it is dropped, as in [`verify`](Self::verify).
    pub fn dry_run(&self, user: impl Into<UserId>) -> Result<DryRun, Error> {
        self.dry_run_with(user, &SyncOptions::new())
    }

    /// As [`dry_run`](Self::dry_run), with a full scan, progress or a way to cancel.
    pub fn dry_run_with(&self, user: impl Into<UserId>, options: &SyncOptions) -> Result<DryRun, Error> {
        self.0.dry_run(&user.into(), options)
    }

    /// Tells where each value of a record came from, and how each system stands as of the last session.
    ///
    /// `text` is part of a record's description, the value of a key field, or the id of the record or of
    /// one of its rows. Deleted records are found for as long as the journal has them.
    pub fn explain(&self, user: impl Into<UserId>, text: &str) -> Result<Explanations, Error> {
        self.look(user, |session| session.explain(text))
    }

    /// How each context stands, and all that waits for a person. It calls no system.
    pub fn overview(&self, user: impl Into<UserId>) -> Result<Overview, Error> {
        self.look(user, |session| session.overview())
    }

    /// What the last `limit` sessions and decisions did, leaving out those that did nothing.
    pub fn activity(&self, user: impl Into<UserId>, limit: usize) -> Result<Activity, Error> {
        self.look(user, |session| session.activity(limit))
    }

    /// The last `limit` values that lost a conflict or were set aside.
    pub fn conflicts(&self, user: impl Into<UserId>, limit: usize) -> Result<Conflicts, Error> {
        self.look(user, |session| session.conflicts(limit))
    }

    /// Gives a record a value that lost, in place of what it has now. The next session spreads it.
    pub fn bring_back(&self, user: impl Into<UserId>, conflict: ConflictId) -> Result<Diff, Error> {
        Session::open(&self.0, &user.into(), &SyncOptions::new())?.bring_back(conflict)
    }

    /// Takes the row that was last joined to a record, or its row in `connector`, for a record of its
    /// own. Each gets back its own values, and keeps the edits made on its side since. The next session
    /// spreads both.
    pub fn split(
        &self,
        user: impl Into<UserId>,
        record: RecordId,
        connector: Option<&ConnectorName>,
    ) -> Result<Split, Error> {
        Session::open(&self.0, &user.into(), &SyncOptions::new())?.split(record, connector)
    }

    /// Takes back a session's edits and deletes, except where a user has edited since. The next session
    /// writes the old values to every system, including the one in which the change was made.
    ///
    /// It commits a page of records at a time. If it is cut short, undoing the same session finishes it.
    pub fn undo(&self, user: impl Into<UserId>, options: &UndoOptions) -> Result<Undo, Error> {
        Session::open(&self.0, &user.into(), &SyncOptions::new())?.undo(options)
    }

    /// What [`undo`](Self::undo) would do. It changes nothing.
    pub fn dry_run_undo(&self, user: impl Into<UserId>, options: &UndoOptions) -> Result<Undo, Error> {
        Ok(Undo { session: None, ..self.look(user, |session| session.undo(options))? })
    }

    /// Reads every row, whatever its version says, and reports each difference from the hub. It changes
    /// nothing.
    pub fn verify(&self, user: impl Into<UserId>) -> Result<Verification, Error> {
        self.verify_with(user, &SyncOptions::new())
    }

    /// As [`verify`](Self::verify), with progress or a way to cancel.
    pub fn verify_with(&self, user: impl Into<UserId>, options: &SyncOptions) -> Result<Verification, Error> {
        Session::open(&self.0.shadow(), &user.into(), options)?.verify()
    }

    /// Verifies, and then runs a session that reads every row of the contexts that drifted. What changed
    /// there is merged as any edit or delete is, so it can be [undone](Self::undo).
    pub fn repair(&self, user: impl Into<UserId>) -> Result<Verification, Error> {
        self.repair_with(user, &SyncOptions::new())
    }

    /// As [`repair`](Self::repair), with progress or a way to cancel.
    pub fn repair_with(&self, user: impl Into<UserId>, options: &SyncOptions) -> Result<Verification, Error> {
        let verification = self.verify_with(user, options)?;
        let mut session = Session::open(&self.0, &verification.user, options)?;
        session.plan_repair(&verification)?;
        Ok(Verification { repair: Some(session.sync()?), ..verification })
    }

    /// Does something under the user's lease, and keeps none of its changes.
    fn look<T>(
        &self,
        user: impl Into<UserId>,
        work: impl FnOnce(Session<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        work(Session::open(&self.0.shadow(), &user.into(), &SyncOptions::new())?)
    }
}
