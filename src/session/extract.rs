//! Finding out what has changed in a context: by its feed, or by a full scan.

use std::collections::{BTreeMap, HashSet};

use indexmap::IndexMap;

use super::intake::Lead;
use super::work::Marked;
use super::{Session, Site, Stop};
use crate::connector::delta::{Change, DeltaPage, DeltaSource, Feed, Lifetime, PartialRow, SyncState};
use crate::connector::{AdapterError, Call, ErrorKind, Versions};
use crate::reconcile::doubt;
use crate::reconcile::observe::{self, Sight};
use crate::record::{RecordId, RowId, Version};
use crate::report::Phase;
use crate::store::{Lookup, Mark, Scan, Stage};

/// After this many failures in a row, a feed's position is taken to be the cause.
const MOST_FAILED_POLLS: u32 = 3;
/// A listing or a feed that goes on for this many pages with nothing in them is taken to be endless.
const MOST_EMPTY_PAGES: usize = 10_000;

/// Notices pages that never end.
#[derive(Default)]
pub struct EmptyPages(usize);

impl EmptyPages {
    pub fn count(&mut self, is_empty: bool) -> Result<(), Stop> {
        self.0 = if is_empty { self.0 + 1 } else { 0 };
        if self.0 > MOST_EMPTY_PAGES {
            Err(Stop::breach(format_args!("it gave {MOST_EMPTY_PAGES} empty pages in a row")))
        } else {
            Ok(())
        }
    }
}

impl Session<'_> {
    pub(super) fn extract(&mut self, site: Site<'_>, peers: &[Site<'_>]) -> Result<(), Stop> {
        if self.run(site.side.id).is_extracted {
            return Ok(());
        }
        let feed = self
            .call(site.endpoint, |connector, call| Ok(connector.delta_source(call).map(DeltaSource::feed)))?;
        let is_scan_due = self.is_scan_due(site)?;
        match feed {
            Some(feed) if !is_scan_due => {
                let leftovers = self.leftovers(site)?;
                // After the poll, so that a row which is forgotten here is reported if it comes back.
                match self.poll(site, feed).and_then(|()| self.recheck(site, &leftovers)) {
                    Err(Stop::Context(error)) if self.blames_position(site, &error) => {
                        self.scan(site, peers, Some(feed))?
                    }
                    Ok(()) if self.slice.has_yielded => {}
                    // The feed no longer speaks of what it could not make sense of, which may have been a change.
                    Ok(()) if self.has_unspoken_warning(site) => self.scan(site, peers, Some(feed))?,
                    // A log may lag, and so show only part of an accident.
                    Ok(()) if feed == Feed::Log && self.has_too_many_gone(site)? => {
                        self.scan(site, peers, Some(feed))?
                    }
                    polled => polled?,
                }
            }
            _ => self.scan(site, peers, feed)?,
        }
        if !self.slice.has_yielded {
            self.check_namesakes(site)?;
            self.settle_echoes(site)?;
            self.run(site.side.id).is_extracted = true;
        }
        Ok(())
    }

    /// A session that ended before its join has left rows that may have gone since, whatever the feed says.
    fn leftovers(&self, site: Site<'_>) -> Result<Vec<RecordId>, Stop> {
        let (mut walk, mut ids) = (Marked::new(site.side.id, Mark::Unjoined), Vec::new());
        while !self.slice.is_resumed
            && let Some(page) = self.work.next_page(&mut walk)?
        {
            ids.extend(page.iter().map(|draft| draft.id));
        }
        Ok(ids)
    }

    fn recheck(&mut self, site: Site<'_>, ids: &[RecordId]) -> Result<(), Stop> {
        for ids in ids.chunks(self.setup.settings.page_size) {
            let mut page = self.work.load(&Lookup::Ids(ids))?;
            self.read_into(site, page.iter_mut().collect(), Sight::Read)?;
            self.save_all(site, &mut page);
            self.work.commit()?;
        }
        Ok(())
    }

    /// Takes in at least the rows that are new since the context's extract.
    pub(super) fn extract_new_rows(&mut self, site: Site<'_>) -> Result<(), Stop> {
        let feed = self
            .call(site.endpoint, |connector, call| Ok(connector.delta_source(call).map(DeltaSource::feed)))?;
        match feed.map(|feed| self.poll(site, feed)) {
            None => self.list_new_rows(site)?,
            Some(Err(Stop::Context(error))) if self.blames_position(site, &error) => {
                self.list_new_rows(site)?
            }
            Some(polled) => polled?,
        }
        self.check_namesakes(site)
    }

    /// Unlike a scan, this reads no known row, and does not yield.
    fn list_new_rows(&mut self, site: Site<'_>) -> Result<(), Stop> {
        let (known, mut tokens, mut empty) = (self.known_rows(site)?, HashSet::new(), EmptyPages::default());
        let mut token = None;
        loop {
            let began = self.now();
            let page = self.call(site.endpoint, |connector, call| connector.list(call, token.as_ref()))?;
            empty.count(page.rows.is_empty())?;
            let new = page.rows.into_iter().filter(|listed| !known.contains_key(listed.id()));
            let mut leads: IndexMap<_, _> =
                new.map(|listed| (listed.id().clone(), Lead::Listed(listed))).collect();
            while !leads.is_empty() {
                let size = leads.len().min(self.setup.settings.page_size);
                self.follow_page(site, leads.drain(..size).collect(), began)?;
                self.work.commit()?;
            }
            token = page.next;
            match &token {
                Some(next) if !tokens.insert(next.clone()) => {
                    return Err(Stop::breach("its listing goes round in a circle"));
                }
                Some(_) => {}
                None => return Ok(()),
            }
        }
    }

    pub(super) fn has_unspoken_warning(&mut self, site: Site<'_>) -> bool {
        self.work.context(site.side.id).has_feed_warned && self.run(site.side.id).report.warnings.count == 0
    }

    fn is_scan_due(&mut self, site: Site<'_>) -> Result<bool, Stop> {
        let (scene, mut creates) = (self.scene(site), self.work.load_all(site.side.id, Mark::InDoubt)?);
        if !creates.is_empty() {
            self.redeem_receipts(site)?;
            creates = self.work.load_all(site.side.id, Mark::InDoubt)?;
        }
        self.run(site.side.id).expects_copies = !creates.is_empty();
        let is_awaited = creates.iter().any(|entry| doubt::needs_scan(scene, entry));
        let state = self.work.context(site.side.id);
        let is_old =
            state.last_scan.is_none_or(|last| last + self.setup.settings.full_scan_every <= scene.now);
        Ok(state.scan != Scan::None || is_old || is_awaited || self.options.full)
    }

    fn blames_position(&mut self, site: Site<'_>, error: &AdapterError) -> bool {
        let state = self.work.context(site.side.id);
        if error.kind() == ErrorKind::CursorExpired {
            state.scan = state.scan.max(Scan::Moved);
            return true;
        }
        if error.kind() == ErrorKind::SignIn || error.wait().is_some() {
            return false;
        }
        state.failed_polls = state.failed_polls.saturating_add(1);
        state.failed_polls >= MOST_FAILED_POLLS
    }

    fn call_feed<T>(
        &mut self,
        site: Site<'_>,
        make: impl Fn(&dyn DeltaSource, &Call<'_>) -> Result<T, AdapterError>,
    ) -> Result<T, Stop> {
        self.call(site.endpoint, |connector, call| {
            make(
                connector
                    .delta_source(call)
                    .ok_or_else(|| AdapterError::cursor_expired("the feed has gone"))?,
                call,
            )
        })
    }

    fn acknowledge(&mut self, site: Site<'_>, state: &SyncState) -> Result<(), Stop> {
        if self.work.context(site.side.id).unacknowledged {
            self.call_feed(site, |source, call| source.acknowledge(call, state))?;
            self.work.context(site.side.id).unacknowledged = false;
        }
        Ok(())
    }

    fn sync_state(&self, site: Site<'_>) -> Result<SyncState, Stop> {
        Ok(self.setup.store.sync_state(&self.user.id, site.side.id).map_err(super::Error::from)?)
    }

    fn poll(&mut self, site: Site<'_>, feed: Feed) -> Result<(), Stop> {
        let (context, mut state, mut empty) = (site.side.id, self.sync_state(site)?, EmptyPages::default());
        self.acknowledge(site, &state)?;
        // A cycle that an earlier session began may end before the changes made since, so another follows it.
        let mut is_resumed = state.iter().any(|(.., lifetime)| lifetime == Lifetime::Temporary);
        loop {
            let began = self.now();
            let mut page = self.call_feed(site, |source, call| source.poll(call, &state))?;
            let (advance, count) = (state.advance(&page), page.changes.len());
            if page.more && advance.is_empty() {
                return Err(Stop::breach("its feed promised another page, but did not move on"));
            }
            empty.count(count == 0 && page.warnings.is_empty())?;
            self.work.context(context).has_feed_warned |= !page.warnings.is_empty();
            self.warn(site, std::mem::take(&mut page.warnings));
            self.follow_moves(site, announced_moves(&page))?;
            let (more, saved) = (page.more, self.work.saved);
            // However large the page, none of it may be committed ahead of its sync state.
            self.follow_page(site, leads(page, feed).into_iter().collect(), began)?;
            self.work.context(context).unacknowledged = count > 0 || !advance.is_empty();
            self.work
                .pending
                .sync_states
                .extend(Some((context, advance)).filter(|(_, advance)| !advance.is_empty()));
            self.work.commit()?;
            self.acknowledge(site, &state)?;
            self.progress(site, Phase::Extract, count);
            if !more && !std::mem::take(&mut is_resumed) {
                self.work.context(context).failed_polls = 0;
                return Ok(());
            }
            // A feed may say again what it has said, and that must not end every slice.
            if more && self.work.saved != saved && self.yields() {
                return Ok(());
            }
        }
    }

    /// Gives links their rows' new ids, before the rows are read. Returns the moves that it could follow.
    fn follow_moves<'m>(
        &mut self,
        site: Site<'_>,
        moves: Vec<[&'m RowId; 2]>,
    ) -> Result<Vec<[&'m RowId; 2]>, Stop> {
        let context = site.side.id;
        let rows: Vec<RowId> = moves.iter().flatten().map(|&row| row.clone()).collect();
        let mut drafts = self.work.load(&Lookup::Rows { context, rows: &rows })?;
        let mut places: BTreeMap<RowId, usize> = drafts
            .iter()
            .enumerate()
            .filter_map(|(at, draft)| Some((draft.link(context)?.row.clone()?, at)))
            .collect();
        let mut followed = Vec::new();
        for [from, to] in moves {
            let Some(at) = places.get(from).copied().filter(|at| drafts[*at].record.is_some()) else {
                continue;
            };
            match places.get(to).copied() {
                Some(other) if drafts[other].record.is_some() => continue,
                Some(other) => drafts[other].discard(),
                None => {}
            }
            if let Some(link) = drafts[at].link_mut(context) {
                observe::moved(site.collection, link, to);
            }
            places.remove(from);
            places.insert(to.clone(), at);
            followed.push([from, to]);
        }
        self.save_all(site, &mut drafts);
        if !rows.is_empty() {
            self.work.commit()?;
        }
        Ok(followed)
    }

    fn known_rows(&self, site: Site<'_>) -> Result<BTreeMap<RowId, Option<Version>>, super::Error> {
        let (mut known, limit) =
            (Vec::<(RowId, Option<Version>)>::new(), self.setup.settings.page_size.saturating_mul(10));
        loop {
            let page = self.setup.store.rows(
                &self.user.id,
                site.side.id,
                known.last().map(|(row, _)| row),
                limit,
            )?;
            let is_last = page.len() < limit;
            known.extend(page);
            if is_last {
                // They are in order, so the map is built without a search.
                return Ok(known.into_iter().collect());
            }
        }
    }

    fn scan(&mut self, site: Site<'_>, peers: &[Site<'_>], feed: Option<Feed>) -> Result<(), Stop> {
        let (context, now) = (site.side.id, self.now());
        let mut trail = match self.resume_scan(site, feed.is_some())? {
            Some(trail) => trail,
            None => {
                let position = feed.map(|_| self.call_feed(site, |source, call| source.position(call)));
                self.new_trail(site, now, position.transpose()?)
            }
        };
        // Rows that this scan takes in are ahead of the old position, so a scan that is cut short must be repeated.
        let state = self.work.context(context);
        state.scan = state.scan.max(Scan::Moved);
        let trusts_versions =
            self.work.context(context).scan != Scan::All && site.side.capabilities.versions != Versions::None;
        let (mut unlisted, mut tokens, mut empty) =
            (self.known_rows(site)?, HashSet::new(), EmptyPages::default());
        unlisted.retain(|row, _| !trail.was_done(row));
        while trail.stage != Stage::Unlisted {
            let began = self.now();
            let page = self.list_page(site, &mut trail)?;
            let (count, mut leads) = (page.rows.len(), IndexMap::new());
            empty.count(count == 0)?;
            if trail.stage == Stage::FirstPage {
                self.consider_founding(site, peers, count)?;
            }
            for listed in page.rows {
                if trail.was_done(listed.id()) {
                    continue;
                }
                let known = unlisted.remove(listed.id()).flatten();
                if !trusts_versions || known.is_none() || known.as_ref() != listed.version() {
                    leads.insert(listed.id().clone(), Lead::Listed(listed));
                } else {
                    trail.note_done(listed.id());
                }
            }
            self.follow(site, leads, began, &mut trail)?;
            if self.slice.has_yielded {
                return Ok(());
            }
            self.work.commit()?;
            self.progress(site, Phase::Extract, count);
            match page.next {
                Some(next) if !tokens.insert(next.clone()) => {
                    return Err(Stop::breach("its listing goes round in a circle"));
                }
                Some(next) => trail.stage = Stage::Page(next),
                None => trail.stage = Stage::Unlisted,
            }
            if trail.stage != Stage::Unlisted && self.pauses_scan(site, &trail)? {
                return Ok(());
            }
        }
        if !unlisted.is_empty() {
            let missing = Vec::from_iter(unlisted.keys().cloned());
            let moves = self.call(site.endpoint, |connector, call| connector.moved(call, &missing))?;
            for [from, to] in self.follow_moves(site, moves.iter().map(|(from, to)| [from, to]).collect())? {
                unlisted.remove(from);
                unlisted.insert(to.clone(), None);
            }
        }
        self.follow(
            site,
            unlisted.into_keys().map(|row| (row, Lead::Check)).collect(),
            self.now(),
            &mut trail,
        )?;
        if self.slice.has_yielded {
            return Ok(());
        }

        self.complete_scan(&trail)?;
        let (started, position) = (trail.started, trail.position.unwrap_or_default());
        let advance = self.sync_state(site)?.diff(&position);
        self.work
            .pending
            .sync_states
            .extend(Some((context, advance)).filter(|(_, advance)| !advance.is_empty()));
        let state = self.work.context(context);
        state.has_feed_warned = false;
        state.scan = if feed.is_some() { Scan::None } else { Scan::Moved };
        (state.last_scan, state.failed_polls, state.unacknowledged) = (Some(started), 0, feed.is_some());
        self.work.commit()?;
        self.run(context).scanned_from = Some(started);
        self.acknowledge(site, &position)
    }

    /// A feed says nothing when a user has reverted our write or deleted our create, so the row is read.
    /// So is a row whose delete a person has approved, in case it has returned unreported.
    fn settle_echoes(&mut self, site: Site<'_>) -> Result<(), Stop> {
        for mark in [Mark::EchoPending, Mark::Gone] {
            let mut walk = Marked::new(site.side.id, mark);
            while let Some(mut page) = self.work.next_page(&mut walk)? {
                page.retain(|draft| draft.link(site.side.id).is_some_and(observe::is_unconfirmed));
                self.read_into(site, page.iter_mut().collect(), Sight::Overdue)?;
                self.save_all(site, &mut page);
                self.work.commit()?;
            }
        }
        Ok(())
    }
}

fn announced_moves(page: &DeltaPage) -> Vec<[&RowId; 2]> {
    let changes = page.changes.iter();
    changes
        .filter_map(|it| if let Change::Move { from, to } = it { Some([from, to]) } else { None })
        .collect()
}

/// What a page of a feed says about each row, in the end.
fn leads(page: DeltaPage, feed: Feed) -> IndexMap<RowId, Lead> {
    let mut leads = IndexMap::new();
    for change in page.changes {
        let id = change.id().clone();
        let lead = match change {
            Change::Move { from, .. } => {
                leads.insert(from, Lead::Check);
                Lead::Check
            }
            _ if feed != Feed::Current => Lead::Check,
            Change::Add(listed) | Change::Modify(listed) => Lead::Listed(listed),
            Change::ModifyAttribute(PartialRow { changes, version, modified, .. })
                if !leads.contains_key(&id) =>
            {
                Lead::Partial { changes, version, modified }
            }
            Change::ModifyAttribute(_) | Change::Delete(_) => Lead::Check,
        };
        leads.insert(id, lead);
    }
    leads
}
