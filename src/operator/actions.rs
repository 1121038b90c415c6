//! The hub's methods for an operator. Each opens a session, and calls the module of its action.

use std::collections::BTreeSet;

use super::activity::result::Activity;
use super::conflicts::result::{ConflictId, Conflicts};
use super::diff::Diff;
use super::dry_run::result::DryRun;
use super::duplicates::result::Duplicates;
use super::explain::result::Explanations;
use super::merge::MergeOptions;
use super::merge::result::Merge;
use super::overview::result::Overview;
use super::shadow::Leasing;
use super::split::result::Split;
use super::undo::UndoOptions;
use super::undo::result::Undo;
use super::verify::result::Verification;
use super::{
    activity, conflicts, decide, dry_run, duplicates, erase, explain, merge, overview, shadow, split, undo,
    verify,
};
use crate::connector::Folder;
use crate::hub::Hub;
use crate::reconcile::guard::decision::{BatchDecision, JoinDecision};
use crate::record::{ConnectorName, DomainName, RecordId, RowId, UserId};
use crate::report::{Batch, DeleteBatch};
use crate::session::error::Error;
use crate::session::options::SyncOptions;
use crate::session::run;
use crate::session::state::Session;

/// # Deciding what waits for a person
impl Hub {
    /// Lets the changes of a [`Hold`](crate::report::Hold) spread at the next session. Returns how many
    /// records it still had.
    ///
    /// # Errors
    ///
    /// [`Error::Stale`] if the batch has been decided, or has grown since it was reported.
    pub fn approve(&self, user: impl Into<UserId>, batch: Batch) -> Result<u64, Error> {
        self.act(user, |session| decide::batch(session, batch, BatchDecision::Approve))
    }

    /// Keeps the records of a [`Hold`](crate::report::Hold) as the hub has them; the next session puts that
    /// back into the context. It returns and fails as [`approve`](Self::approve) does.
    pub fn reject(&self, user: impl Into<UserId>, batch: Batch) -> Result<u64, Error> {
        self.act(user, |session| decide::batch(session, batch, BatchDecision::Reject))
    }

    /// [`approve`](Self::approve), for a batch of [`HeldDeletes`](crate::report::HeldDeletes).
    pub fn approve_deletes(&self, user: impl Into<UserId>, batch: DeleteBatch) -> Result<u64, Error> {
        self.approve(user, batch)
    }

    /// [`reject`](Self::reject), for a batch of [`HeldDeletes`](crate::report::HeldDeletes).
    pub fn reject_deletes(&self, user: impl Into<UserId>, batch: DeleteBatch) -> Result<u64, Error> {
        self.reject(user, batch)
    }

    /// Says what the row of a [`HeldJoin`](crate::report::HeldJoin) is. The next session acts on it.
    ///
    /// # Errors
    ///
    /// [`Error::Stale`] if the row is no longer held, or cannot be the record that is named.
    pub fn settle_join(
        &self,
        user: impl Into<UserId>,
        held: RecordId,
        decision: JoinDecision,
    ) -> Result<(), Error> {
        self.act(user, |session| decide::join(session, held, decision))
    }

    /// Lets a user's parked accounts on a connector be called again, once they have signed in. If a session has the
    /// user just now, the next one does that.
    ///
    /// # Errors
    ///
    /// [`Error::Config`] if the user has no account on this connector.
    pub fn resume(&self, user: impl Into<UserId>, connector: impl Into<ConnectorName>) -> Result<(), Error> {
        decide::resume(&self.0, &user.into(), &connector.into())
    }

    /// Asks a connector where the user's account keeps a domain. If that call fails, so does this, with
    /// [`Error::Adapter`].
    pub fn folders(
        &self,
        user: impl Into<UserId>,
        connector: impl Into<ConnectorName>,
        domain: impl Into<DomainName>,
    ) -> Result<Vec<Folder>, Error> {
        self.act(user, |session| decide::folders(session, &connector.into(), &domain.into()))
    }

    /// Whether a connector still shows most of the rows that the user had on it, or they had none. It asks for a sample, and
    /// changes nothing. A host can so tell a place that has moved from another that was named in its stead.
    pub fn has_same_data(
        &self,
        user: impl Into<UserId>,
        connector: impl Into<ConnectorName>,
    ) -> Result<bool, Error> {
        self.look(user, |session| decide::has_same_data(session, &connector.into()))
    }
}

/// # An operator's actions
///
/// One that changes anything or calls a system takes the user's lease, and so can fail with [`Error::Busy`]. The
/// others can be called at any time. One that cannot be done as asked fails with [`Error::Refused`], and changes
/// nothing. See [`operator`](crate::operator).
impl Hub {
    /// Runs a session that reads the systems, but changes nothing in any system, feed or store. So the
    /// [account data](crate::Call::set_account_data) that a connector sets in it is dropped, as in [`verify`](Self::verify).
    pub fn dry_run(&self, user: impl Into<UserId>) -> Result<DryRun, Error> {
        self.dry_run_with(user, &SyncOptions::new())
    }

    /// As [`dry_run`](Self::dry_run), with a full scan, progress or a way to cancel.
    pub fn dry_run_with(&self, user: impl Into<UserId>, options: &SyncOptions) -> Result<DryRun, Error> {
        dry_run::dry_run(&self.0, &user.into(), options)
    }

    /// Tells where each value of a record came from, and how each system stands as of the last session.
    ///
    /// `text` is part of a record's description, the value of a key field, or the id of the record or of
    /// one of its rows. Deleted records are found for as long as the journal has them.
    pub fn explain(&self, user: impl Into<UserId>, text: &str) -> Result<Explanations, Error> {
        self.look(user, |session| explain::explain(session, text))
    }

    /// How each context stands, and all that waits for a person. It calls no system.
    pub fn overview(&self, user: impl Into<UserId>) -> Result<Overview, Error> {
        self.look(user, overview::overview)
    }

    /// What the last `limit` sessions and decisions did, leaving out those that did nothing.
    pub fn activity(&self, user: impl Into<UserId>, limit: usize) -> Result<Activity, Error> {
        self.look(user, |session| activity::activity(session, limit))
    }

    /// The last `limit` values that lost a conflict or were set aside.
    pub fn conflicts(&self, user: impl Into<UserId>, limit: usize) -> Result<Conflicts, Error> {
        self.look(user, |session| conflicts::conflicts(session, limit))
    }

    /// Gives a record a value that lost, in place of what it has now. The next session spreads it.
    pub fn bring_back(&self, user: impl Into<UserId>, conflict: ConflictId) -> Result<Diff, Error> {
        self.act(user, |session| conflicts::bring_back(session, conflict))
    }

    /// The pairs of records that are likely to be one, across systems and within one. It reads every record, and
    /// calls no system.
    pub fn duplicates(&self, user: impl Into<UserId>) -> Result<Duplicates, Error> {
        self.look(user, |session| duplicates::duplicates(session, None))
    }

    /// As [`duplicates`](Self::duplicates), in one domain.
    pub fn duplicates_in(
        &self,
        user: impl Into<UserId>,
        domain: impl Into<DomainName>,
    ) -> Result<Duplicates, Error> {
        self.look(user, |session| duplicates::duplicates(session, Some(&domain.into())))
    }

    /// Makes one record of two. It has the values of both, and what referred to either refers to it. The next
    /// session removes the spare rows from every system. [`undo`](Self::undo) takes it back.
    pub fn merge(&self, user: impl Into<UserId>, options: &MergeOptions) -> Result<Merge, Error> {
        self.act(user, |session| merge::merge(session, options))
    }

    /// What [`merge`](Self::merge) would do. It changes nothing.
    pub fn dry_run_merge(&self, user: impl Into<UserId>, options: &MergeOptions) -> Result<Merge, Error> {
        Ok(Merge { session: None, ..self.look(user, |session| merge::merge(session, options))? })
    }

    /// Says for good that two records differ, so that they are never again among the duplicates.
    pub fn keep_apart(&self, user: impl Into<UserId>, one: RecordId, other: RecordId) -> Result<(), Error> {
        self.act(user, |session| merge::keep_apart(session, [one, other]))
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
        self.act(user, |session| split::split(session, record, connector))
    }

    /// Takes back a session's edits and deletes, except where a user has edited since. The next session
    /// writes the old values to every system, including the one in which the change was made.
    ///
    /// It commits a page of records at a time. If it is cut short, undoing the same session finishes it.
    pub fn undo(&self, user: impl Into<UserId>, options: &UndoOptions) -> Result<Undo, Error> {
        self.act(user, |session| undo::undo(session, options))
    }

    /// What [`undo`](Self::undo) would do. It changes nothing.
    pub fn dry_run_undo(&self, user: impl Into<UserId>, options: &UndoOptions) -> Result<Undo, Error> {
        Ok(Undo { session: None, ..self.look(user, |session| undo::undo(session, options))? })
    }

    /// Reads every row, whatever its version says, and reports each difference from the hub. It changes
    /// nothing.
    pub fn verify(&self, user: impl Into<UserId>) -> Result<Verification, Error> {
        self.verify_with(user, &SyncOptions::new())
    }

    /// As [`verify`](Self::verify), with progress or a way to cancel.
    pub fn verify_with(&self, user: impl Into<UserId>, options: &SyncOptions) -> Result<Verification, Error> {
        verify::verify(&mut Session::open(&shadow::of(&self.0, Leasing::Real), &user.into(), options)?)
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
        verify::plan_repair(&mut session, &verification)?;
        let repair = Some(run::sync(&mut session)?);
        Ok(Verification { repair, ..verification })
    }

    /// Erases a record: at once from the hub, its journal and the store's files, and at the next session from the
    /// user's systems, shared ones aside. Only hashes of its keys stay, by which a copy that turns up later is
    /// [held](crate::report::HoldReason::Erased). It cannot be undone. `record` may have been deleted already.
    ///
    /// # Errors
    ///
    /// [`Error::Refused`] if neither the hub nor its journal has such a record.
    pub fn erase(&self, user: impl Into<UserId>, record: RecordId) -> Result<(), Error> {
        self.act(user, |session| erase::erase(session, record))?;
        Ok(self.0.store.scrub()?)
    }

    /// [Erases](Self::erase) the record of a [shared](crate::Binding::shared) row for every user who has it, or had it
    /// and has not forgotten that. Returns those users. The row itself is for the caller to delete.
    ///
    /// # Errors
    ///
    /// [`Error::Busy`] if a session had one of them. The others have been dealt with; call it again.
    /// [`Error::Refused`] if users have rows of that id in different targets. Then nothing is erased.
    pub fn erase_shared(
        &self,
        connector: impl Into<ConnectorName>,
        domain: impl Into<DomainName>,
        row: impl Into<RowId>,
    ) -> Result<Vec<UserId>, Error> {
        let (connector, domain, row) = (connector.into(), domain.into(), row.into());
        self.check_shared(&connector, &domain)?;
        let find = |session: &mut Session<'_>| erase::traces_of_row(session, &connector, &domain, &row);
        let (mut users, mut targets, mut keys, mut busy) =
            (Vec::new(), BTreeSet::new(), BTreeSet::new(), None);
        self.for_each_user(|user| {
            let mut traces = self.look(&user.id, find)?;
            users.extend((!traces.targets.is_empty()).then_some((traces.records.is_empty(), user.id)));
            targets.append(&mut traces.targets);
            keys.append(&mut traces.keys);
            Ok(())
        })?;
        if targets.len() > 1 {
            let why = format!(
                "row {row:?} is in several targets, where it may be several people: erase each user's record"
            );
            return Err(Error::Refused(why));
        }
        // Those who have a record go first, since the others need its keys.
        users.sort();
        for (_, user) in &users {
            let result = self.act(user, |session| {
                let traces = find(session)?;
                for record in &traces.records {
                    keys.append(&mut erase::erase(session, *record)?);
                }
                let mut unerased =
                    traces.kept_out.iter().filter(|_| traces.records.is_empty() && !keys.is_empty());
                unerased.try_for_each(|collection| erase::bar(session, *collection, &keys))
            });
            match result {
                Err(error @ Error::Busy(_)) => busy = Some(error),
                result => result?,
            }
        }
        self.0.store.scrub()?;
        busy.map_or_else(|| Ok(users.into_iter().map(|(_, user)| user).collect()), Err)
    }

    /// Does something under the user's lease.
    fn act<T>(
        &self,
        user: impl Into<UserId>,
        work: impl FnOnce(&mut Session<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        work(&mut Session::open(&self.0, &user.into(), &SyncOptions::new())?)
    }

    /// Does something without the user's lease, and keeps none of its changes.
    fn look<T>(
        &self,
        user: impl Into<UserId>,
        work: impl FnOnce(&mut Session<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        work(&mut Session::open(&shadow::of(&self.0, Leasing::None), &user.into(), &SyncOptions::new())?)
    }
}
