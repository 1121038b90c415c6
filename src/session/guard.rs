//! Taking a context's suspect changes through the guard.

use std::collections::{BTreeMap, BTreeSet};

use super::work::{Draft, Marked};
use super::{Error, Session, Site};
use crate::config::Settings;
use crate::reconcile::guard::rollback::{self, Rollback, Verdict};
use crate::reconcile::guard::ruling::{self, Ruling};
use crate::reconcile::guard::shuffle::Shuffle;
use crate::reconcile::guard::{losses, past, suspect};
use crate::reconcile::{Scene, settle};
use crate::record::{FieldName, Timestamp};
use crate::store::{Entry, HoldKind, Link, Lookup, Loss, Mark, Removal, Review, Standing, Step};

/// How many links are loaded at a time to learn how many have a field. A few are usually enough.
const COUNTING_PAGE: usize = 100;

/// The marks of the rows whose changes are held.
const HELD: [Mark; 3] = [Mark::HeldClear, Mark::HeldShuffle, Mark::HeldRollback];

/// What all that waits in a context adds up to.
#[derive(Default)]
struct Survey {
    /// How many rows would lose each field.
    clears: BTreeMap<FieldName, u64>,
    shuffle: Shuffle,
    rollback: Rollback,
    /// How many linked rows have changed or vanished, and how many of those have vanished.
    touched: u64,
    vanished: u64,
    /// Whether the rows that were held before are counted too. Their other changes have not passed, so
    /// nothing else counts them.
    includes_held: bool,
}

impl Session<'_> {
    pub(super) fn limits(&self, site: Site<'_>) -> Settings {
        site.endpoint.binding.guard.over(&self.setup.settings)
    }

    /// Reviews what the extract has just found, so that other contexts' new rows meet the records as changed.
    pub(super) fn review_before_join(&mut self, site: Site<'_>) -> Result<(), Error> {
        if !self.run(site.side.id).is_extracted || !self.work.has(site.side.id, Mark::Suspect)? {
            return Ok(());
        }
        let survey = self.survey_changes(site)?;
        // Vanished rows are part of a rollback, and only the join shows that they have not just moved.
        let has = |mark| self.work.has(site.side.id, mark);
        if survey.rollback.has_old_rows && (has(Mark::Gone)? || has(Mark::HeldDelete)?) {
            return Ok(());
        }
        // The vanished rows may also be all that shows it.
        if survey.rollback.has_edits_on_top
            && self.work.count(site.side.id, Mark::Gone)? >= self.limits(site).hold_rollback_from.max(1)
        {
            return Ok(());
        }
        self.rule_on(site, survey).map(drop)
    }

    /// Passes or holds the suspect changes, and holds the deletes of a context that looks emptied or rolled back.
    pub(super) fn review(&mut self, site: Site<'_>) -> Result<(), Error> {
        self.put_back_stranded(site)?;
        let mut survey = self.survey_changes(site)?;
        let earlier = survey.rollback.has_old_rows.then_some(Mark::HeldDelete);
        self.visit(site, [Mark::Gone].into_iter().chain(earlier), |_, link| {
            if link.standing == Standing::Gone {
                survey.rollback.note_vanished(link);
                survey.touched += 1;
                survey.vanished += u64::from(link.removal == Some(Removal::Proposed));
            }
        })?;
        // The records of rows that have just passed must not be created beside them.
        if self.rule_on(site, survey)? { self.join(site) } else { Ok(()) }
    }

    /// Since when a context had looked emptied or rolled back, if its real data has just returned.
    fn returned_after(&mut self, site: Site<'_>) -> Result<Option<Step>, Error> {
        let since = self.work.context(site.side.id).guard.away_since;
        Ok(if since.is_none() || self.is_frozen(site)? { None } else { since })
    }

    /// A row that was saved into the empty folder of a drive vanishes when the drive is mounted. No one deleted it.
    fn put_back_stranded(&mut self, site: Site<'_>) -> Result<(), Error> {
        let Some(since) = self.returned_after(site)? else { return Ok(()) };
        let mut walk = Marked::new(site.side.id, Mark::Gone);
        while let Some(mut page) = self.work.next_page(&mut walk)? {
            let links = page.iter_mut().filter_map(|draft| draft.link_mut(site.side.id));
            links
                .filter(|link| link.standing == Standing::Gone && link.born >= Some(since))
                .for_each(settle::refuse);
            self.save_all(site, &mut page);
            self.work.commit()?;
        }
        Ok(())
    }

    pub(super) fn visit(
        &mut self,
        site: Site<'_>,
        marks: impl IntoIterator<Item = Mark>,
        mut each: impl FnMut(&Entry, &Link),
    ) -> Result<(), Error> {
        for mark in marks {
            let mut walk = Marked::new(site.side.id, mark);
            while let Some(page) = self.work.next_page(&mut walk)? {
                self.checkpoint()?;
                page.iter()
                    .for_each(|draft| draft.link(site.side.id).into_iter().for_each(|it| each(draft, it)));
            }
        }
        Ok(())
    }

    fn survey_changes(&mut self, site: Site<'_>) -> Result<Survey, Error> {
        let (scene, state) = (self.scene(site), self.work.context(site.side.id).guard.clone());
        let mut survey = Survey::default();
        survey.rollback.is_one_file = site.side.capabilities.is_one_file;
        self.visit(site, [Mark::Suspect], |entry, link| {
            let Some(signs) = ruling::undecided_signs(scene, entry, link) else { return };
            signs.cleared.iter().for_each(|field| *survey.clears.entry(field.clone()).or_default() += 1);
            survey.shuffle.note(&signs);
            survey.includes_held |= !signs.cleared.is_empty() || has_grown(link) && !signs.taken.is_empty();
            survey.touched += u64::from(entry.record.is_some());
            match past::returned(scene, &state, link) {
                Some(tombstone) => survey.rollback.note_returned(tombstone),
                None => survey.rollback.note_changed(scene, link, &signs),
            }
        })?;
        // A session may have died having held only part of a shuffle.
        let is_begun = survey.shuffle.takers > 0 && state.hold(HoldKind::Shuffle).is_some();
        survey.includes_held &= state.holds.iter().any(|hold| hold.session.is_some());
        let held =
            HELD.into_iter().filter(|mark| survey.includes_held || is_begun && *mark == Mark::HeldShuffle);
        let held = Vec::from_iter(held);
        let signs =
            |entry: &Entry, link: &Link| ruling::undecided_signs(scene, entry, link).unwrap_or_default();
        // A held row that has grown has both marks, and must count once.
        let held_signs = |entry: &Entry, link: &Link| {
            if has_grown(link) { Default::default() } else { signs(entry, link) }
        };
        self.visit(site, held.clone(), |entry, link| {
            let signs = held_signs(entry, link);
            survey.shuffle.note(&signs);
            for field in signs.cleared {
                survey.clears.entry(field).and_modify(|count| *count += 1);
            }
        })?;
        if survey.shuffle.takers >= self.limits(site).hold_shuffle_from {
            self.visit(site, [Mark::Suspect], |entry, link| survey.shuffle.count(&signs(entry, link)))?;
            self.visit(site, held, |entry, link| survey.shuffle.count(&held_signs(entry, link)))?;
        }
        Ok(survey)
    }

    /// Returns whether it has passed rows that have yet to be joined.
    fn rule_on(&mut self, site: Site<'_>, survey: Survey) -> Result<bool, Error> {
        let (context, limits) = (site.side.id, self.limits(site));
        self.drop_lapsed_holds(site)?;
        let mut ruling = Ruling { rollback: self.rollback(site, &survey)?, ..Ruling::default() };
        ruling.last_kept =
            ruling.rollback.and_then(|as_of| rollback::last_kept(&self.work.context(context).guard, as_of));
        let rows =
            if survey.shuffle.may_be_bulk(&limits) { self.work.count(context, Mark::Linked)? } else { 0 };
        ruling.shuffle = survey.shuffle.beyond(&limits, rows);
        let mut left = BTreeMap::new();
        for (field, count) in survey.clears.into_iter().filter(|_| limits.hold_clears) {
            match self.left_after_clears(site, &field, count)? {
                Some(others) => _ = left.insert(field, others),
                None => _ = ruling.clears.insert(field),
            }
        }
        if let Some(as_of) = ruling.rollback.filter(|_| survey.vanished > 0) {
            self.hold(site, HoldKind::Rollback, BTreeSet::new(), Some(as_of));
            self.hold_deletes(site, Removal::Away)?;
        } else if survey.vanished > 0
            && self.looks_emptied(site, survey.vanished + self.work.count(context, Mark::HeldDelete)?)?
        {
            self.hold_deletes(site, Removal::Away)?;
        }
        let mut has_unjoined = false;
        // The held rows come first: if the session dies, the others bring the next one back here.
        for mark in HELD.into_iter().filter(|_| survey.includes_held).chain([Mark::Suspect]) {
            let mut walk = Marked::new(context, mark);
            while let Some(mut page) = self.work.next_page(&mut walk)? {
                self.checkpoint()?;
                self.carry_out(site, &mut page, &ruling, &left)?;
                has_unjoined |= mark == Mark::Suspect && page.iter().any(|draft| draft.record.is_none());
                self.save_all(site, &mut page);
                self.work.commit()?;
            }
        }
        Ok(has_unjoined)
    }

    /// `left` has, for each field whose clears pass, how many records are known to keep it.
    fn carry_out(
        &mut self,
        site: Site<'_>,
        page: &mut [Draft],
        ruling: &Ruling,
        left: &BTreeMap<FieldName, u64>,
    ) -> Result<(), Error> {
        let (context, limits) = (site.side.id, self.limits(site));
        // The extract may have added to it.
        let track_record = self.work.context(context).track_record.clone();
        let scene = Scene { track_record: &track_record, ..self.scene(site) };
        let links = page.iter().filter_map(|draft| draft.link(context));
        let rows = links.flat_map(|link| link.suspect.iter().map(|it| &it.fields).chain([&link.seen]));
        let directory = self.directory_of_rows(scene, rows)?;
        for (entry, effects) in page.iter_mut().map(Draft::parts) {
            let Some(link) = entry.link(context) else { continue };
            let signs = ruling::undecided_signs(scene, entry, link);
            let hold = suspect::hold(scene, entry, ruling);
            let Some(change) = entry.link_mut(context).and_then(|link| link.suspect.as_mut()) else {
                continue;
            };
            change.has_grown = false;
            match (hold, change.review) {
                (Some((kind, fields)), _) => {
                    change.review = Review::Held(kind);
                    let unexplained = signs.map(|signs| ruling.unexplained(&signs)).unwrap_or_default();
                    change.disputed.retain(|field| change.held.contains(field));
                    change.disputed.extend(&(&fields - &change.held) & &unexplained);
                    change.held.clone_from(&fields);
                    self.hold(site, kind, fields, ruling.rollback.filter(|_| kind == HoldKind::Rollback));
                }
                (None, Review::Held(_)) => {}
                (None, Review::Rejected(_)) => suspect::refuse(scene, entry, &directory, effects),
                (None, _) => {
                    suspect::pass(scene, entry, &directory, effects);
                    for field in signs.into_iter().flat_map(|signs| signs.cleared) {
                        let others = left.get(&field).copied().unwrap_or(0);
                        let loss = Loss { field: Some(field), at: scene.now, records: 1, others };
                        losses::add(&mut self.work.context(context).guard, &limits, loss);
                    }
                }
            }
        }
        Ok(())
    }

    /// The time that the context seems to have gone back to.
    fn rollback(&mut self, site: Site<'_>, survey: &Survey) -> Result<Option<Timestamp>, Error> {
        let (context, limits, now) = (site.side.id, self.limits(site), self.now());
        let state = self.work.context(context).guard.clone();
        if let Some(held) = state.hold(HoldKind::Rollback) {
            return Ok(held.as_of.or(Some(now)));
        }
        // The real data lacks the edits that were made to its stand-in, however few they are.
        let stranded =
            self.returned_after(site)?.and_then(|since| survey.rollback.undone_since(&state, since));
        if stranded.is_some() {
            return Ok(stranded);
        }
        let as_of = match survey.rollback.verdict(&state, &limits, now) {
            Verdict::Ordinary => return Ok(None),
            Verdict::RolledBack(as_of) => as_of,
            Verdict::IfRewritten(_) if state.rewritten == 0 => return Ok(None),
            Verdict::IfRewritten(as_of) => {
                let untouched = self.work.count(context, Mark::Linked)?.saturating_sub(survey.touched);
                if !rollback::is_rewritten(&state, untouched) {
                    return Ok(None);
                }
                as_of
            }
        };
        // That many rows have vanished is the plainer thing to say, if it is all there is.
        let is_deletes = !survey.rollback.has_old_rows && self.are_deletes_too_many(site, survey.vanished)?;
        Ok((!is_deletes).then_some(as_of))
    }

    /// How many records are known to keep a field that `count` rows would lose. `None` if that is too few.
    /// It counts no further than it must, and what it counts serves for the rest of the window.
    fn left_after_clears(
        &mut self,
        site: Site<'_>,
        field: &FieldName,
        count: u64,
    ) -> Result<Option<u64>, Error> {
        let (context, limits, now) = (site.side.id, self.limits(site), self.now());
        let state = &self.work.context(context).guard;
        if state.hold(HoldKind::Clears).is_some_and(|held| held.fields.contains(field)) {
            return Ok(None);
        }
        let recent = losses::recent(state, &limits, Some(field), now);
        let (lost, mut left) = (recent.lost + count, recent.left.saturating_sub(count));
        if losses::are_too_many(&limits, lost, left) {
            let (mut after, limit) = (None, limits.page_size.min(COUNTING_PAGE));
            left = 0;
            // Enough for twice the losses, so that the next few clears need no count.
            while losses::are_too_many(&limits, lost.saturating_mul(2), left) {
                self.checkpoint()?;
                let page = self.work.read(&Lookup::Marked { context, mark: Mark::Linked, after, limit })?;
                let keeps_all = |entry: &Entry, link: &Link| {
                    let signs = ruling::undecided_signs(self.scene(site), entry, link).unwrap_or_default();
                    ruling::keeps(site.side, link, field) && !signs.cleared.contains(field)
                };
                let keepers =
                    page.iter().filter(|it| it.link(context).is_some_and(|link| keeps_all(it, link)));
                left += keepers.count() as u64;
                after = page.last().map(Entry::id);
                if page.len() < limit {
                    break;
                }
            }
        }
        Ok((!losses::are_too_many(&limits, lost, left)).then_some(left))
    }
}

fn has_grown(link: &Link) -> bool {
    link.suspect.as_ref().is_some_and(|suspect| suspect.has_grown)
}
