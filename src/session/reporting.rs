//! Keeping the report, the ledger's statuses and the history as a session goes.

use std::collections::BTreeSet;

use super::work::Draft;
use super::{Error, Layout, Session, Site};
use crate::config::{Level, Operations};
use crate::connector::{Outcome, Write};
use crate::reconcile::guard::past;
use crate::reconcile::outcome::Attempt;
use crate::reconcile::{Note, owed};
use crate::record::DomainName;
use crate::report::{
    Altered, Candidate, Conflict, ContextReport, Damaged, Failure, HeldJoin, HoldReason, Owed, Phase,
    Progress, Report, Samples, SkipReason, Skipped, Status,
};
use crate::store::{ContextHistory, Ending, Entry, HistoryEntry, Hold, Lookup, Mark, Standing, TroubleKind};

pub fn describe(site: Site<'_>, entry: &Entry) -> String {
    match (&entry.record, entry.link(site.side.id)) {
        (Some(record), _) => site.collection.domain.describe(&record.fields),
        (None, Some(link)) if !link.seen.is_empty() => {
            site.collection.domain.describe(&site.side.translator.view(&link.seen))
        }
        (None, link) => format!("item {}", link.and_then(|link| link.row.clone()).unwrap_or_default()),
    }
}

fn held_join(site: Site<'_>, entry: &Entry, candidates: Vec<Candidate>) -> Option<HeldJoin> {
    let link = entry.link(site.side.id)?;
    let Standing::Held(_, hold) = link.standing else { return None };
    let reason = match hold {
        Hold::Ambiguous => HoldReason::Ambiguous,
        Hold::SameIdentity => HoldReason::SameIdentity,
        Hold::MaybeOurs => HoldReason::MaybeOurs,
        Hold::LateCopy => HoldReason::LateCopy,
    };
    Some(HeldJoin {
        id: entry.id,
        row: link.row.clone()?,
        description: describe(site, entry),
        reason,
        candidates,
    })
}

fn failure(site: Site<'_>, entry: &Entry) -> Option<Failure> {
    let link = entry.link(site.side.id)?;
    let trouble = link.trouble.as_ref()?;
    let retry_at = (trouble.kind != TroubleKind::Unreadable).then_some(trouble.retry_at);
    Some(Failure {
        description: describe(site, entry),
        row: link.row.clone(),
        message: trouble.message.clone(),
        retry_at,
    })
}

fn context_history(report: &ContextReport) -> Option<ContextHistory> {
    let error = match &report.status {
        Status::Off | Status::Waiting(_) => return None,
        Status::Synced | Status::Unfinished => None,
        Status::Parked(message) | Status::Failed { message, .. } => Some(message.clone()),
    };
    Some(ContextHistory {
        connector: report.connector.clone(),
        domain: report.domain.clone(),
        collection: report.collection.clone(),
        taken: report.taken.total() + report.joined,
        written: report.written.total(),
        error,
    })
}

fn history(report: &Report) -> HistoryEntry {
    let contexts = Vec::from_iter(report.contexts.iter().filter_map(context_history));
    let error = |it: &ContextHistory| Some(format!("{}/{}: {}", it.domain, it.connector, it.error.as_ref()?));
    let mut unsynced = report.skipped.iter().filter(|skipped| skipped.reason != SkipReason::NotDue);
    HistoryEntry {
        session: report.session,
        started: report.started,
        ended: report.ended,
        taken: contexts.iter().map(|context| context.taken).sum(),
        written: contexts.iter().map(|context| context.written).sum(),
        waiting: report.contexts.iter().map(ContextReport::waiting).sum(),
        error: contexts.iter().find_map(error).or_else(|| unsynced.next().map(ToString::to_string)),
        ending: if report.has_yielded() { Ending::Yielded } else { Ending::Finished },
        contexts,
    }
}

impl Session<'_> {
    /// Reports what was decided about a draft, and adds it to the next commit.
    pub(super) fn save(&mut self, site: Site<'_>, draft: &mut Draft) {
        self.witness_taking(site, draft);
        let (most, record) = (self.setup.settings.report_samples, draft.id);
        for note in std::mem::take(&mut draft.effects.notes) {
            let (report, description) = (&mut self.run(site.side.id).report, || describe(site, draft));
            match note {
                Note::Created => report.taken.created += 1,
                Note::Joined => report.joined += 1,
                Note::Updated => report.taken.updated += 1,
                Note::Deleted => report.taken.deleted += 1,
                Note::Echo => report.echoes += 1,
                Note::Filtered => report.filtered += 1,
                Note::KeptFrom(other) => self.run(other).report.filtered += 1,
                Note::DeleteUndone => report.undeleted.add(most, description),
                Note::Altered(fields) => {
                    report.altered.add(most, || Altered { record, description: description(), fields })
                }
                Note::Damaged(fields) => {
                    report.damaged.add(most, || Damaged { record, description: description(), fields })
                }
                Note::Unconfirmed(fields) => {
                    report.unconfirmed.add(most, || Altered { record, description: description(), fields })
                }
                Note::Conflict { field, kept, winner, lost, loser } => {
                    report.conflicts.add(most, || Conflict {
                        record,
                        description: description(),
                        field,
                        kept,
                        winner,
                        lost,
                        loser,
                    });
                }
            }
        }
        self.work.save(site.collection, draft, self.now());
    }

    pub(super) fn save_all(&mut self, site: Site<'_>, drafts: &mut [Draft]) {
        drafts.iter_mut().for_each(|draft| self.save(site, draft));
    }

    pub(super) fn count_write(&mut self, site: Site<'_>, attempt: &Attempt, outcome: &Outcome) {
        let written = &mut self.run(site.side.id).report.written;
        match (outcome, &attempt.write) {
            (Outcome::Done(_), Write::Create(_)) => written.created += 1,
            (Outcome::Done(_), Write::Update(_)) => written.updated += 1,
            (Outcome::Done(_), Write::Delete(_)) => written.deleted += 1,
            _ => {}
        }
    }

    pub(super) fn warn(&mut self, site: Site<'_>, warnings: Vec<String>) {
        let most = self.setup.settings.report_samples;
        warnings.into_iter().for_each(|warning| self.run(site.side.id).report.warnings.add(most, || warning));
    }

    pub(super) fn report_held_join(&mut self, site: Site<'_>, entry: &Entry, candidates: Vec<Candidate>) {
        let most = self.setup.settings.report_samples;
        held_join(site, entry, candidates)
            .into_iter()
            .for_each(|held| self.run(site.side.id).report.held_joins.add(most, || held));
    }

    pub(super) fn progress(&mut self, site: Site<'_>, phase: Phase, rows: usize) {
        let Some(observer) = self.options.observer.as_ref().filter(|_| rows > 0) else { return };
        let total = self.run(site.side.id).progress.entry(phase).or_default();
        *total += rows as u64;
        let context = &site.endpoint.context;
        observer(&Progress {
            domain: &context.domain,
            collection: &context.collection,
            connector: &site.side.connector,
            phase,
            rows: *total,
        });
    }

    /// The links that have a mark, whichever session gave it.
    pub(super) fn survey<T>(
        &self,
        site: Site<'_>,
        mark: Mark,
        sample: impl Fn(&Entry) -> Option<T>,
    ) -> Result<Samples<T>, Error> {
        let (context, most) = (site.side.id, self.setup.settings.report_samples);
        let first = self.work.read(&Lookup::Marked { context, mark, after: None, limit: most.max(1) })?;
        let count =
            if first.len() < most.max(1) { first.len() as u64 } else { self.work.count(context, mark)? };
        Ok(Samples { count, samples: first.iter().take(most).filter_map(sample).collect() })
    }

    /// Stops once it has as many as a report samples, or has met a link that is reported as failing.
    fn owed(&self, site: Site<'_>) -> Result<Samples<Owed>, Error> {
        let (scene, settings, mut owed) = (self.scene(site), &self.setup.settings, Samples::default());
        let (context, limit, mut after) =
            (site.side.id, settings.report_samples.clamp(1, settings.page_size), None);
        // No write stays in doubt for longer, and only such a one keeps another waiting.
        let by = scene.now + settings.call_timeout + site.side.capabilities.late_writes;
        while site.side.receives != Operations::NONE && owed.count < settings.report_samples.max(1) as u64 {
            let page = self.work.read(&Lookup::Due { context, by, after, limit })?;
            for (entry, from) in
                page.iter().filter_map(|entry| Some((entry, owed::write_from(scene, entry)?)))
            {
                let not_before = (from > scene.now).then_some(from);
                owed.add(settings.report_samples, || Owed { description: describe(site, entry), not_before });
            }
            after = page.last().and_then(|entry| Some((entry.link(context)?.due?, entry.id)));
            let is_failing = |entry: &Entry| entry.link(context).is_some_and(|link| link.trouble.is_some());
            if page.len() < limit || page.iter().any(is_failing) {
                break;
            }
        }
        Ok(owed)
    }

    /// The user's accounts and contexts that this hub cannot sync, and those in trouble that were not due.
    pub(super) fn skipped(&self, layout: &Layout<'_>) -> Vec<Skipped> {
        let mut skipped = Vec::new();
        for account in &self.user.accounts {
            let connector = &account.connector;
            let mut skip =
                |domain, reason| skipped.push(Skipped { connector: connector.clone(), domain, reason });
            if self.setup.plug(connector).is_none() {
                skip(None, SkipReason::NoConnector);
                continue;
            }
            if account.contexts.is_empty() && layout.all_sites().all(|site| site.side.connector != *connector)
            {
                skip(None, SkipReason::NoBinding);
            }
            let is_bound = |domain: &DomainName| {
                layout
                    .all_sites()
                    .any(|site| site.side.connector == *connector && site.endpoint.context.domain == *domain)
            };
            let named = account.contexts.iter().filter(|it| it.level != Level::None).map(|it| &it.domain);
            for domain in BTreeSet::from_iter(named).into_iter().filter(|domain| !is_bound(domain)) {
                skip(Some(domain.clone()), SkipReason::NoBinding);
            }
            for state in self.work.ledger.contexts.iter().filter(|state| state.connector == *connector) {
                if state.needs_attention && self.agenda.skipped.contains(&state.id) {
                    skip(Some(state.domain.clone()), SkipReason::NotDue);
                }
            }
        }
        skipped
    }

    pub(super) fn context_report(
        &mut self,
        site: Site<'_>,
        now: crate::record::Timestamp,
    ) -> Result<ContextReport, Error> {
        if self.run(site.side.id).is_extracted && self.has_unspoken_warning(site) {
            self.warn(
                site,
                vec!["in an earlier time slice, the feed could not make sense of something".into()],
            );
        }
        let (context, run) = (site.side.id, self.runs.remove(&site.side.id).unwrap_or_default());
        let mut report = ContextReport {
            domain: site.endpoint.context.domain.clone(),
            collection: site.endpoint.context.collection.clone(),
            connector: site.side.connector.clone(),
            ..run.report
        };
        if report.status == Status::Synced && self.slice.has_yielded {
            report.status = Status::Unfinished;
        }
        // A context at no level has no part in the sync. One whose connector is disabled falls behind.
        if site.side.level == Level::None {
            return Ok(report);
        }
        report.failures = self.survey(site, Mark::Failing, |entry| failure(site, entry))?;
        report.in_doubt = self.work.count(context, Mark::InDoubt)?;
        if matches!(report.status, Status::Synced | Status::Off) {
            report.owed = self.owed(site)?;
            let marks = [Mark::Unjoined, Mark::Gone, Mark::Suspect].into_iter();
            report.pending = marks.map(|mark| self.work.count(context, mark)).sum::<Result<_, _>>()?;
        }
        // The join has named those with candidates already.
        let (named, most) = (&mut report.held_joins, self.setup.settings.report_samples);
        let held = self.survey(site, Mark::Held, |entry| held_join(site, entry, Vec::new()))?;
        let others = Vec::from_iter(
            held.samples.into_iter().filter(|other| named.samples.iter().all(|held| held.id != other.id)),
        );
        named.samples.extend(others.into_iter().take(most.saturating_sub(named.samples.len())));
        named.count = held.count;
        report.holds = self.holds(site)?;
        report.held_deletes = report.holds.iter().find_map(|hold| hold.as_deletes());
        let state = self.work.context(context);
        if run.is_extracted && !self.slice.has_yielded {
            past::end_sync(&mut state.guard, report.holds.iter().any(|hold| hold.stops_writes));
        }
        match &report.status {
            Status::Synced => {
                (state.last_sync, state.last_good_sync, state.error, state.retry_at) =
                    (Some(now), Some(now), None, None)
            }
            Status::Parked(message) | Status::Failed { message, .. } => {
                (state.last_sync, state.error) = (Some(now), Some(message.clone()))
            }
            Status::Off | Status::Unfinished | Status::Waiting(_) => {}
        }
        Ok(report)
    }

    pub(super) fn finish(mut self, layout: &Layout<'_>) -> Result<Report, Error> {
        let (session, started, ended) = (self.work.lease.session, self.started, self.now());
        if self.slice.has_yielded {
            self.hand_over(layout);
        }
        let (mut contexts, mut is_good) = (Vec::new(), !self.slice.has_yielded);
        for site in layout.all_sites() {
            let mut is_off = false;
            if !self.agenda.skipped.contains(&site.side.id) {
                let report = contexts.push_mut(self.context_report(site, ended)?);
                self.trace.record(site.endpoint.id, report);
                self.reschedule(site, report, ended)?;
                self.work.context(site.side.id).needs_attention = !report.is_in_step();
                is_off = report.status == Status::Off;
            }
            is_good &= is_off || self.work.context(site.side.id).error.is_none();
        }
        self.close_agenda(layout, ended);
        let skipped = self.skipped(layout);
        is_good &= skipped.iter().all(|skipped| skipped.reason == SkipReason::NotDue);
        let report = Report { session, user: self.user.id.clone(), started, ended, contexts, skipped };
        // A user can be woken for a mark that the session before had served already.
        if !self.is_dispatched() || !report.contexts.is_empty() {
            self.work.pending.history = Some(history(&report));
            self.work.ledger.last_good_sync = is_good.then_some(started).or(self.work.ledger.last_good_sync);
        }
        self.prune()?;
        self.work.commit()?;
        Ok(report)
    }
}
