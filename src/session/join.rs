//! Finding the records of a context's new rows, strongest rule first across all of them.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::work::{Draft, Marked};
use super::{Error, Session, Site};
use crate::reconcile::doubt::{self, Likeness, Specimen};
use crate::reconcile::join::{self, Awaited, MOST_CANDIDATES, Pool, Rank, Verdict};
use crate::reconcile::keys::{self, Probe};
use crate::reconcile::observe::{self, Sight};
use crate::reconcile::{Scene, attach, promote, stray};
use crate::record::RecordId;
use crate::report::{Candidate, Phase};
use crate::store::{Admission, Hold, Key, Lookup, Mark, Standing};

/// The creates whose copies may still turn up, and the records of those in doubt.
type Copies = (Awaited, Vec<Candidate>);

/// The rows whose best match is by a weaker rule than the one being applied.
type Deferred = BTreeMap<Rank, Vec<RecordId>>;

impl Session<'_> {
    pub(super) fn join(&mut self, site: Site<'_>) -> Result<(), Error> {
        let context = site.side.id;
        let run = self.run(context);
        (run.report.held_joins, run.withheld) = Default::default();
        let marks = self.stray_marks(site)?;
        if !marks.is_empty() {
            let (awaited, mut deferred) = (self.awaited(site)?, Deferred::new());
            for mark in marks {
                let mut walk = Marked::new(context, mark);
                while let Some(page) = self.work.next_page(&mut walk)? {
                    self.join_page(site, page, Rank::default(), &awaited, &mut deferred)?;
                }
            }
            while let Some((rank, ids)) = deferred.pop_first() {
                for ids in ids.chunks(self.setup.settings.page_size) {
                    self.join_page(site, self.work.load(&Lookup::Ids(ids))?, rank, &awaited, &mut deferred)?;
                }
            }
        }
        self.work.context(context).has_stale_twins = false;
        self.give_up_creates(site)
    }

    /// Which kinds of row without a record the context has. Held ones come first, or a row that a pass
    /// holds would be met twice.
    fn stray_marks(&self, site: Site<'_>) -> Result<Vec<Mark>, Error> {
        let mut marks = Vec::new();
        let held = if self
            .work
            .ledger
            .contexts
            .iter()
            .any(|state| state.id == site.side.id && state.has_stale_twins)
        {
            Mark::Held
        } else {
            Mark::Contested
        };
        for mark in [held, Mark::Unjoined] {
            marks.extend(self.work.has(site.side.id, mark)?.then_some(mark));
        }
        Ok(marks)
    }

    /// The creates that have this mark, each with what it sent.
    fn creates(&self, site: Site<'_>, mark: Mark) -> Result<Vec<(Specimen, Draft)>, Error> {
        let specimen = |draft: &Draft| Specimen::of_create(self.scene(site), draft.link(site.side.id)?);
        Ok(self
            .work
            .load_all(site.side.id, mark)?
            .into_iter()
            .filter_map(|draft| Some((specimen(&draft)?, draft)))
            .collect())
    }

    fn awaited(&self, site: Site<'_>) -> Result<Copies, Error> {
        let intent = |draft: &Draft| draft.link(site.side.id)?.create_in_doubt().cloned();
        let abandoned = self
            .creates(site, Mark::Abandoned)?
            .into_iter()
            .filter_map(|(sent, draft)| Some((sent, intent(&draft)?)))
            .collect();
        let (in_doubt, records) = self
            .creates(site, Mark::InDoubt)?
            .into_iter()
            .map(|(sent, draft)| (sent, candidate(site, &draft)))
            .unzip();
        Ok((Awaited { in_doubt, abandoned }, records))
    }

    /// Ties new rows to the creates in doubt that made them, the surest matches first.
    pub(super) fn find_copies(&mut self, site: Site<'_>) -> Result<(), Error> {
        let (context, scene) = (site.side.id, self.scene(site));
        if !self.run(context).expects_copies {
            return Ok(());
        }
        let (mut creates, marks) = (self.creates(site, Mark::InDoubt)?, self.stray_marks(site)?);
        let abandoned = if marks.is_empty() { Vec::new() } else { self.creates(site, Mark::Abandoned)? };
        for (least, mark) in
            Likeness::BINDING.into_iter().flat_map(|least| marks.iter().map(move |mark| (least, *mark)))
        {
            let mut walk = Marked::new(context, mark);
            while !creates.is_empty()
                && let Some(page) = self.work.next_page(&mut walk)?
            {
                self.checkpoint()?;
                let directory = self.directory_of_rows(
                    scene,
                    page.iter().flat_map(|draft| &draft.links).map(|link| &link.seen),
                )?;
                let mut copies = Vec::new();
                for mut stray in page {
                    let Some(link) = stray.links.first().filter(|link| join::may_be_copy(link)) else {
                        continue;
                    };
                    let (found, Some(row)) = (Specimen::of_row(scene, link), observe::remembered(link))
                    else {
                        continue;
                    };
                    let Some(at) = creates.iter().position(|(sent, _)| sent.likeness(scene, &found) >= least)
                    else {
                        continue;
                    };
                    // It is more like an earlier create, which the join will tie it to.
                    let closeness = |sent: &Specimen| sent.closeness(scene, &found);
                    if abandoned.iter().any(|(sent, _)| {
                        sent.may_have_made(scene, &found) && closeness(sent) > closeness(&creates[at].0)
                    }) {
                        continue;
                    }
                    let (_, mut record) = creates.remove(at);
                    let (entry, effects) = record.parts();
                    let Some(link) = entry.link_mut(context) else { continue };
                    doubt::bind(scene, link, &row.id, least.proof(), effects);
                    stray.discard();
                    self.save(site, &mut stray);
                    copies.push((record, row));
                }
                let rows = copies.iter().filter_map(|(record, row)| Some((record.link(context)?, row)));
                let scene = Scene { track_record: &self.learn_from(scene, rows), ..scene };
                for (mut record, row) in copies {
                    let (entry, effects) = record.parts();
                    observe::found(scene, entry, &row, Sight::Reported, &directory, effects);
                    self.save(site, &mut record);
                }
                self.work.commit()?;
            }
        }
        Ok(())
    }

    /// The records that these rows could join, or that already have a row with their identity.
    fn load_pool(&self, site: Site<'_>, rows: &[Draft], probes: &[Probe]) -> Result<Vec<Draft>, Error> {
        let mut uses: HashMap<Key, usize> = HashMap::new();
        let mut keys: Vec<Key> =
            probes.iter().flat_map(|probe| probe.rules.iter().flatten()).copied().collect();
        keys.retain(|key| *uses.entry(*key).and_modify(|count| *count += 1).or_insert(1) == 1);
        // Identical rows pair off with identical records, so each needs one of its own.
        let limit_each = uses.into_values().max().unwrap_or(0) + MOST_CANDIDATES;
        let identities: Vec<Key> = probes.iter().flat_map(|probe| &probe.identities).copied().collect();
        let chosen =
            rows.iter().flat_map(|draft| &draft.links).filter_map(|link| match stray::admission(link) {
                Admission::SameAs(record) => Some(record),
                _ => None,
            });
        let mut pool =
            self.work.load(&Lookup::Keys { keys: &keys, lacking: Some(site.side.id), limit_each })?;
        let loaded: HashSet<RecordId> = pool.iter().map(|draft| draft.id).collect();
        let twins = self.work.load(&Lookup::Keys {
            keys: &identities,
            lacking: None,
            limit_each: MOST_CANDIDATES,
        })?;
        pool.extend(twins.into_iter().filter(|draft| !loaded.contains(&draft.id)));
        pool.extend(self.work.load(&Lookup::Ids(&chosen.collect::<Vec<_>>()))?);
        pool.retain(|draft| draft.record.is_some() && draft.collection == site.collection.id);
        pool.sort_by_key(|draft| draft.id);
        pool.dedup_by_key(|draft| draft.id);
        Ok(pool)
    }

    fn join_page(
        &mut self,
        site: Site<'_>,
        rows: Vec<Draft>,
        rank: Rank,
        (awaited, in_doubt): &Copies,
        deferred: &mut Deferred,
    ) -> Result<(), Error> {
        self.checkpoint()?;
        let (context, scene, mut done) = (site.side.id, self.scene(site), 0);
        let seen = || rows.iter().filter_map(|draft| draft.links.first()).map(|link| &link.seen);
        let probes: Vec<Probe> = seen()
            .map(|row| keys::probe(site.collection, site.side, &site.side.translator.view(row)))
            .collect();
        let directory = self.directory_of_rows(scene, seen())?;
        let (mut records, mut pool) = (self.load_pool(site, &rows, &probes)?, Pool::default());
        records.iter().for_each(|draft| pool.add(scene, draft));
        for (mut row, probe) in rows.into_iter().zip(&probes) {
            let Some(link) = row.links.first() else { continue };
            match pool.verdict(scene, link, probe, awaited, rank) {
                Verdict::Later(rank) => {
                    deferred.entry(rank).or_default().push(row.id);
                    continue;
                }
                Verdict::Hold(reason, places) => {
                    let name = |at: usize| {
                        if reason == Hold::MaybeOurs {
                            in_doubt[at].clone()
                        } else {
                            candidate(site, &records[at])
                        }
                    };
                    let candidates: Vec<Candidate> = places.into_iter().map(name).collect();
                    let is_new = matches!(link.standing, Standing::Unjoined(_));
                    self.run(context).has_new_late_copies |= is_new && reason == Hold::LateCopy;
                    row.links.iter_mut().for_each(|link| join::hold(link, reason));
                    self.run(context).withheld.extend(candidates.iter().map(|candidate| candidate.record));
                    if !candidates.is_empty() {
                        self.report_held_join(site, &row, candidates);
                    }
                }
                verdict @ (Verdict::Join(at) | Verdict::Adopt(at, _)) => {
                    let (entry, effects) = records[at].parts();
                    if let Verdict::Adopt(_, create) = verdict {
                        doubt::resume(scene, entry, &awaited.abandoned[create].1, effects);
                    }
                    attach::attach(scene, entry, link, &directory, effects);
                    pool.take(at, &probe.identities);
                    row.discard();
                    self.save(site, &mut records[at]);
                }
                Verdict::New { is_twin } => {
                    let (entry, effects) = row.parts();
                    promote::promote(scene, entry, &directory, is_twin, effects);
                }
            }
            self.save(site, &mut row);
            if row.record.is_some() {
                pool.claim(&probe.identities);
            }
            done += 1;
        }
        self.work.commit()?;
        self.progress(site, Phase::Join, done);
        Ok(())
    }

    /// A create that a complete scan has not found, after it could last have landed, may be made again.
    fn give_up_creates(&mut self, site: Site<'_>) -> Result<(), Error> {
        let (context, scene) = (site.side.id, self.scene(site));
        let Some(scanned_from) = self.run(context).scanned_from.filter(|_| self.run(context).expects_copies)
        else {
            return Ok(());
        };
        let mut creates = self.work.load_all(context, Mark::InDoubt)?;
        let mut links = creates.iter().filter_map(|draft| draft.link(context));
        let by =
            match links.any(|link| doubt::is_overdue(link, scanned_from)) && self.may_hide_copies(site)? {
                true => doubt::allow_for_hiding(scanned_from),
                false => scanned_from,
            };
        for draft in &mut creates {
            let (is_withheld, (entry, effects)) =
                (self.run(context).withheld.contains(&draft.id), draft.parts());
            if let Some(link) =
                entry.link_mut(context).filter(|link| doubt::is_overdue(link, by) && !is_withheld)
            {
                doubt::abandon_creates(scene, link, effects);
            }
        }
        self.save_all(site, &mut creates);
        self.work.commit()
    }

    fn may_hide_copies(&self, site: Site<'_>) -> Result<bool, Error> {
        let mut failing = Marked::new(site.side.id, Mark::Failing);
        while let Some(page) = self.work.next_page(&mut failing)? {
            if page.iter().filter_map(|draft| draft.link(site.side.id)).any(doubt::may_hide_copy) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn candidate(site: Site<'_>, draft: &Draft) -> Candidate {
    Candidate { record: draft.id, description: super::reporting::describe(site, draft) }
}
