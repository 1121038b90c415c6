//! Writing what is owed to a context.

use std::collections::{BTreeSet, HashSet};

use super::work::Draft;
use super::{Error, Session, Site, Stop};
use crate::reconcile::doubt;
use crate::reconcile::observe::Sight;
use crate::reconcile::outcome;
use crate::reconcile::plan::{self, Plan};
use crate::reconcile::references::{self, Directory};
use crate::record::RecordId;
use crate::report::Phase;
use crate::store::{Lookup, Mark, Standing, TroubleKind};

/// How many times one row is written in one go, counting repeats and second offers.
const MOST_WRITES: usize = 4;
/// Every create in doubt is compared with every new row, so a session stops making them here.
const MOST_UNANSWERED_CREATES: usize = 500;

/// A page of due links, by their places in it.
pub struct Batch {
    pub drafts: Vec<Draft>,
    /// Those that may still need a write.
    pub open: BTreeSet<usize>,
    /// Those whose rows must be read before they are planned.
    pub stale: BTreeSet<usize>,
}

/// What one pass over a context's due links has learnt.
#[derive(Default)]
struct Pass {
    has_kept_out_rows: Option<bool>,
    /// A row has become unjoined, and a create could double it.
    awaits_join: bool,
}

impl Session<'_> {
    pub(super) fn push(&mut self, site: Site<'_>) -> Result<(), Stop> {
        let (context, by, limit) = (site.side.id, self.now(), self.batch_size(site));
        let (mut after, mut pass) = (None, Pass::default());
        if self.is_frozen(site)? {
            return Ok(());
        }
        while !self.run(context).is_throttled {
            self.checkpoint()?;
            let page = self.work.load(&Lookup::Due { context, by, after, limit })?;
            match self.joins_new_rows(site, &page)? {
                true if self.slice.has_yielded => break,
                // Looking for new rows has also shown deletes, which the guard must see before any write.
                true if self.looks_emptied(site, self.work.count(context, Mark::Gone)?)? => break,
                true => continue,
                false => {}
            }
            after = page.last().and_then(|draft| Some((draft.link(context)?.due?, draft.id)));
            let (count, saved) = (page.len(), self.work.saved);
            // A slice that had only read kept-out rows again would leave the next one to recall them anew.
            let has_records = page.iter().any(|draft| draft.record.is_some());
            self.push_page(site, page, &mut pass)?;
            self.progress(site, Phase::Push, count);
            if count < limit || after.is_none() || has_records && self.work.saved != saved && self.yields() {
                break;
            }
        }
        Ok(())
    }

    /// Repeats the keyed creates whose copies have not been recognised, to learn their rows before the join.
    pub(super) fn repeat_creates(&mut self, site: Site<'_>) -> Result<(), Stop> {
        // The guard has yet to see this extract's deletes.
        if !self.run(site.side.id).expects_copies
            || self.is_frozen(site)?
            || self.looks_emptied(site, self.work.count(site.side.id, Mark::Gone)?)?
        {
            return Ok(());
        }
        let (scene, mut creates) = (self.scene(site), self.work.load_all(site.side.id, Mark::InDoubt)?);
        creates.retain(|draft| doubt::can_repeat(scene, draft));
        for ids in creates.iter().map(|draft| draft.id).collect::<Vec<_>>().chunks(self.batch_size(site)) {
            if !self.run(site.side.id).is_throttled {
                self.push_page(
                    site,
                    self.work.load(&Lookup::Ids(ids))?,
                    &mut Pass { awaits_join: true, ..Pass::default() },
                )?;
            }
        }
        Ok(())
    }

    fn batch_size(&self, site: Site<'_>) -> usize {
        site.side.capabilities.batch_size.clamp(1, self.setup.settings.page_size)
    }

    fn push_page(&mut self, site: Site<'_>, drafts: Vec<Draft>, pass: &mut Pass) -> Result<(), Stop> {
        let (context, mut batch) =
            (site.side.id, Batch { drafts, open: BTreeSet::new(), stale: BTreeSet::new() });
        for (at, draft) in batch.drafts.iter_mut().enumerate() {
            match draft.link(context) {
                Some(link) if link.standing == Standing::Abandoned => draft.discard(),
                Some(link)
                    if link.has_trouble(TroubleKind::Unreadable)
                        && self.run(context).tried.contains(&draft.id) => {}
                Some(link) => {
                    let refers = draft.record.as_ref().is_some_and(|record| !record.references.is_empty());
                    if refers && link.behind && link.is_present() {
                        self.run(context).referrers_behind.insert(draft.id);
                    }
                    batch.stale.extend(plan::must_read(link).then_some(at));
                    batch.open.insert(at);
                }
                None => {}
            }
        }
        let result = (0..=MOST_WRITES).try_for_each(|writes| self.push_once(site, &mut batch, pass, writes));
        // Whatever stopped the context, the outcomes that are known must be kept.
        if !matches!(result, Err(Stop::Session(Error::Store(_)))) {
            self.save_all(site, &mut batch.drafts);
            self.work.commit()?;
        }
        result
    }

    fn push_once(
        &mut self,
        site: Site<'_>,
        batch: &mut Batch,
        pass: &mut Pass,
        writes: usize,
    ) -> Result<(), Stop> {
        if batch.open.is_empty() {
            return Ok(());
        }
        let context = site.side.id;
        let mut plans = self.plan_afresh(site, batch)?;
        pass.awaits_join |= batch
            .drafts
            .iter()
            .flat_map(|draft| &draft.links)
            .any(|link| matches!(link.standing, Standing::Unjoined(_)));
        let recalled = self.recall(site, batch, &plans, pass)?;
        let run = self.run(context);
        plans.retain(|(at, plan)| {
            let is_withheld = pass.awaits_join
                || run.may_have_unseen_rows()
                || run.awaits_review
                || recalled.contains(at)
                || run.withheld.contains(&batch.drafts[*at].id);
            !matches!(plan, Plan::Create { .. })
                || !is_withheld && run.unanswered_creates < MOST_UNANSWERED_CREATES
        });
        batch.open.clear();
        if writes == MOST_WRITES {
            let scene = self.scene(site);
            for (at, _) in plans.extract_if(.., |(_, plan)| plan.is_write()) {
                let why = "it kept changing there, or the system gave no answer";
                batch.drafts[at]
                    .link_mut(context)
                    .into_iter()
                    .for_each(|link| outcome::fail(scene, link, TroubleKind::Delayed, why, None));
            }
        }
        // A record that may have spoilt a whole call goes alone, and last.
        let is_suspect = |at: usize| {
            batch.drafts[at].link(context).is_some_and(|link| link.has_trouble(TroubleKind::Suspect))
        };
        let suspects: Vec<(usize, Plan)> =
            plans.extract_if(.., |(at, plan)| plan.is_write() && is_suspect(*at)).collect();
        std::iter::once(plans)
            .chain(suspects.into_iter().map(|suspect| vec![suspect]))
            .try_for_each(|group| self.write(site, batch, group))
    }

    /// Plans the open links, reading first those that are stale and those whose writes nothing else guards.
    fn plan_afresh(&mut self, site: Site<'_>, batch: &mut Batch) -> Result<Vec<(usize, Plan)>, Stop> {
        let fresh = self.read_stale(site, batch)?;
        let plans = self.plan_open(site, batch)?;
        let is_stale = self.run(site.side.id).is_stale;
        let at_risk = plans.iter().filter(|(at, plan)| {
            let Some(link) = batch.drafts[*at].link(site.side.id).filter(|_| !fresh.contains(at)) else {
                return false;
            };
            match plan {
                Plan::Update(_) | Plan::Delete => !plan::is_guarded(site.side, link),
                // No write will show that the row was deleted since an earlier slice read it, and an edit beats that.
                Plan::CatchUp => is_stale && link.behind && link.is_present(),
                _ => false,
            }
        });
        batch.stale = at_risk.map(|(at, _)| *at).collect();
        if self.read_stale(site, batch)?.is_empty() { Ok(plans) } else { Ok(self.plan_open(site, batch)?) }
    }

    fn read_stale(&mut self, site: Site<'_>, batch: &mut Batch) -> Result<BTreeSet<usize>, Stop> {
        let stale = std::mem::take(&mut batch.stale);
        let drafts =
            batch.drafts.iter_mut().enumerate().filter(|(at, _)| stale.contains(at)).map(|(_, draft)| draft);
        self.read_into(site, drafts.collect(), Sight::Read)?;
        // Saving works out what follows from the read, which the plan depends on.
        stale.iter().for_each(|at| self.save(site, &mut batch.drafts[*at]));
        Ok(stale)
    }

    fn plan_open(&self, site: Site<'_>, batch: &Batch) -> Result<Vec<(usize, Plan)>, Error> {
        let (scene, mut directory) = (self.scene(site), Directory::default());
        let records = batch.open.iter().filter_map(|at| batch.drafts[*at].fields());
        let values =
            records.flat_map(|fields| site.side.targets.keys().filter_map(|field| fields.get(field)));
        let referred: Vec<RecordId> = values.flat_map(references::records_in).collect();
        self.work.read(&Lookup::Ids(&referred))?.iter().for_each(|entry| directory.learn(entry));
        // A read may have found a change that must pass the guard first.
        let is_free =
            |at: &&usize| batch.drafts[**at].link(site.side.id).is_none_or(|it| it.suspect.is_none());
        Ok(batch
            .open
            .iter()
            .filter(is_free)
            .map(|at| (*at, plan::plan(scene, &batch.drafts[*at], &directory)))
            .collect())
    }

    /// Marks for reading the kept-out rows that records without a row here may be. Returns those records.
    fn recall(
        &mut self,
        site: Site<'_>,
        batch: &mut Batch,
        plans: &[(usize, Plan)],
        pass: &mut Pass,
    ) -> Result<HashSet<usize>, Error> {
        let context = site.side.id;
        let has_no_row = |at: &usize| batch.drafts[*at].link(context).is_some_and(|link| !link.is_present());
        let seekers: Vec<usize> = plans
            .iter()
            .filter(|(_, plan)| matches!(plan, Plan::Create { .. } | Plan::CatchUp))
            .map(|(at, _)| *at)
            .filter(has_no_row)
            .collect();
        if !seekers.is_empty() && pass.has_kept_out_rows.is_none() {
            pass.has_kept_out_rows = Some(self.work.has(context, Mark::KeptOut)?);
        }
        if seekers.is_empty() || pass.has_kept_out_rows != Some(true) {
            return Ok(HashSet::new());
        }
        self.recall_rows(site, &mut batch.drafts, &seekers)
    }
}
