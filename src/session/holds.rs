//! The batches that wait for a person: keeping them in the ledger, and reporting them.

use std::collections::BTreeSet;

use super::reporting::describe;
use super::{Error, Session, Site};
use crate::reconcile::guard::losses;
use crate::record::{FieldName, SessionId, Timestamp};
use crate::report::{Batch, Hold, Samples};
use crate::store::{ContextState, HoldKind, HoldState, Mark};

impl ContextState {
    /// Each kind of batch that waits, with the last session to add to it.
    pub(super) fn batches(&self) -> Vec<(HoldKind, SessionId)> {
        let deletes = self.held_in.filter(|_| self.guard.hold(HoldKind::Rollback).is_none());
        let others = self.guard.holds.iter().filter_map(|hold| Some((hold.kind, hold.session?)));
        deletes.map(|session| (HoldKind::Deletes, session)).into_iter().chain(others).collect()
    }

    /// Makes `session` the last to add to a batch, or with `None` ends the batch.
    pub(super) fn set_batch(&mut self, kind: HoldKind, session: Option<SessionId>) {
        let is_in_rollback = kind == HoldKind::Deletes && self.guard.hold(HoldKind::Rollback).is_some();
        let kind = if is_in_rollback { HoldKind::Rollback } else { kind };
        if matches!(kind, HoldKind::Deletes | HoldKind::Rollback) {
            self.held_in = session.filter(|_| kind == HoldKind::Deletes);
        }
        self.guard.holds.iter_mut().filter(|hold| hold.kind == kind).for_each(|hold| hold.session = session);
    }
}

impl Session<'_> {
    /// Adds to a batch of changes, or starts one. What was reported of it before goes stale.
    pub(super) fn hold(
        &mut self,
        site: Site<'_>,
        kind: HoldKind,
        fields: BTreeSet<FieldName>,
        as_of: Option<Timestamp>,
    ) {
        const MOST_FIELDS: usize = 64;
        let session = Some(self.work.lease.session);
        let state = self.work.context(site.side.id);
        let known = state.guard.hold(kind).map(|hold| hold.fields.clone()).unwrap_or_default();
        let fields = known.into_iter().chain(fields).take(MOST_FIELDS).collect();
        state.guard.holds.retain(|hold| hold.kind != kind);
        state.guard.holds.push(HoldState { kind, session, fields, as_of });
        state.guard.holds.sort_by_key(|hold| hold.kind);
        state.set_batch(kind, session);
    }

    fn count_held(&self, site: Site<'_>, kind: HoldKind) -> Result<u64, Error> {
        kind.marks().iter().map(|mark| self.work.count(site.side.id, *mark)).sum()
    }

    /// Ends the batches whose data has all returned.
    pub(super) fn drop_lapsed_holds(&mut self, site: Site<'_>) -> Result<(), Error> {
        for (kind, _) in self.work.context(site.side.id).batches() {
            if self.count_held(site, kind)? == 0 {
                self.work.context(site.side.id).set_batch(kind, None);
            }
        }
        Ok(())
    }

    /// Whether a context that has lost `gone` rows has next to none left.
    pub(super) fn looks_emptied(&self, site: Site<'_>, gone: u64) -> Result<bool, Error> {
        let Some(most) = losses::most_rows_if_emptied(&self.limits(site), gone) else { return Ok(false) };
        let most = usize::try_from(most).unwrap_or(usize::MAX);
        Ok(self.setup.store.rows(&self.user.id, site.side.id, None, most.saturating_add(1))?.len() <= most)
    }

    /// Whether nothing may be written to a context. What is written to the empty folder of a drive that is not
    /// mounted, or to a backup that was restored by mistake, vanishes when the real data returns.
    pub(super) fn is_frozen(&mut self, site: Site<'_>) -> Result<bool, Error> {
        for (kind, _) in self.work.context(site.side.id).batches() {
            let is_frozen = match kind {
                HoldKind::Deletes => self.looks_emptied(site, self.count_held(site, kind)?)?,
                // A row that has returned belongs to no record, so a create could double it.
                HoldKind::Rollback => {
                    self.count_held(site, kind)? >= self.limits(site).hold_rollback_from.max(1)
                        || self
                            .work
                            .load_all(site.side.id, Mark::HeldRollback)?
                            .iter()
                            .any(|it| it.record.is_none())
                }
                HoldKind::Clears | HoldKind::Shuffle => false,
            };
            if is_frozen {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(super) fn holds(&mut self, site: Site<'_>) -> Result<Vec<Hold>, Error> {
        let (context, mut holds) = (site.side.id, Vec::new());
        self.drop_lapsed_holds(site)?;
        for (kind, session) in self.work.context(context).batches() {
            let mut records = Samples::default();
            for mark in kind.marks() {
                let part = self.survey(site, *mark, |entry| Some(describe(site, entry)))?;
                records.count += part.count;
                records.samples.extend(part.samples);
            }
            records.samples.truncate(self.setup.settings.report_samples);
            let state = self.work.context(context).guard.hold(kind).cloned();
            holds.push(Hold {
                batch: Batch { context, session, kind },
                kind,
                connector: site.side.connector.clone(),
                out_of: self.work.count(context, Mark::Linked)?.max(records.count),
                records,
                fields: state.iter().flat_map(|state| state.fields.iter().cloned()).collect(),
                as_of: state.and_then(|state| state.as_of),
                stops_writes: matches!(kind, HoldKind::Deletes | HoldKind::Rollback)
                    && self.is_frozen(site)?,
            });
        }
        Ok(holds)
    }
}
