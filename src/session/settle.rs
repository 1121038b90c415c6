//! Taking a collection's deletes through the guard, after its other changes.

use super::work::Marked;
use super::{Error, Session, Site};
use crate::reconcile::guard::losses;
use crate::reconcile::settle;
use crate::report::Phase;
use crate::store::{HoldKind, Loss, Mark, Removal};

impl Session<'_> {
    pub(super) fn settle(&mut self, sites: &[Site<'_>]) -> Result<(), Error> {
        let mut ready = Vec::new();
        // Changes first, because an edit in one context beats a delete in another.
        for &site in sites {
            let has_deletes = self.work.has(site.side.id, Mark::Gone)?;
            self.run(site.side.id).awaits_review = has_deletes && self.may_have_moved(site)?;
            if self.run(site.side.id).awaits_review {
                continue;
            }
            if has_deletes || self.work.has(site.side.id, Mark::Suspect)? {
                self.review(site)?;
            }
            // A link that goes when another context's delete passes waits a round, to see whether its row has moved.
            match has_deletes {
                true => ready.push(site),
                false => self.work.context(site.side.id).has_new_unreadable_row = false,
            }
        }
        ready.into_iter().try_for_each(|site| self.settle_deletes(site))
    }

    fn settle_deletes(&mut self, site: Site<'_>) -> Result<(), Error> {
        // Approved deletes first, so that they do not count against new ones.
        let proposed =
            self.pass_deletes(site, |removal| (removal == Removal::Approved).then_some(Removal::Approved))?;
        let may_be_moves = self.work.context(site.side.id).has_new_unreadable_row;
        match proposed {
            0 => {}
            _ if may_be_moves || self.are_deletes_too_many(site, proposed)? => {
                self.hold_deletes(site, Removal::Held)?
            }
            _ => _ = self.pass_deletes(site, |_| Some(Removal::Approved))?,
        }
        self.work.context(site.side.id).has_new_unreadable_row = false;
        Ok(())
    }

    pub(super) fn has_too_many_gone(&mut self, site: Site<'_>) -> Result<bool, Error> {
        let mut gone = 0;
        self.visit(site, [Mark::Gone], |_, link| gone += u64::from(link.removal == Some(Removal::Proposed)))?;
        Ok(gone > 0 && self.are_deletes_too_many(site, gone)?)
    }

    /// Whether `proposed` deletes are too many, with those that are held and those that passed lately.
    pub(super) fn are_deletes_too_many(&mut self, site: Site<'_>, proposed: u64) -> Result<bool, Error> {
        let (context, limits, now) = (site.side.id, self.limits(site), self.now());
        let waiting = proposed + self.work.count(context, Mark::HeldDelete)?;
        let lost = waiting + losses::recent(&self.work.context(context).guard, &limits, None, now).lost;
        if waiting + self.run(context).deletes_passed > limits.hold_deletes_over
            || self.looks_emptied(site, waiting)?
        {
            return Ok(true);
        }
        // The context's links are counted only if their number could matter.
        Ok(losses::are_too_many(&limits, lost, 0)
            && losses::are_too_many(
                &limits,
                lost,
                self.work.count(context, Mark::Linked)?.saturating_sub(waiting),
            ))
    }

    /// Moves the proposed deletes on to `stage`, in which they wait for a person.
    pub(super) fn hold_deletes(&mut self, site: Site<'_>, stage: Removal) -> Result<(), Error> {
        let session = self.work.lease.session;
        self.work.context(site.side.id).set_batch(HoldKind::Deletes, Some(session));
        self.pass_deletes(site, |removal| (removal == Removal::Proposed).then_some(stage)).map(drop)
    }

    /// A vanished row may be back under a new id, and have been kept out because it is outside the filters.
    fn may_have_moved(&mut self, site: Site<'_>) -> Result<bool, Error> {
        let (mut walk, mut is_awaited) = (Marked::new(site.side.id, Mark::Gone), false);
        while self.work.has(site.side.id, Mark::KeptOut)?
            && let Some(mut page) = self.work.next_page(&mut walk)?
        {
            let all = Vec::from_iter(0..page.len());
            is_awaited |= !self.recall_rows(site, &mut page, &all)?.is_empty();
            self.work.commit()?;
        }
        Ok(is_awaited)
    }

    /// Moves each unsettled delete on to the stage that `next` gives. Returns how many it gave none.
    fn pass_deletes(
        &mut self,
        site: Site<'_>,
        next: impl Fn(Removal) -> Option<Removal>,
    ) -> Result<u64, Error> {
        let (mut walk, mut left) = (Marked::new(site.side.id, Mark::Gone), 0);
        while let Some(mut page) = self.work.next_page(&mut walk)? {
            self.checkpoint()?;
            let (scene, left_before) = (self.scene(site), left);
            let mut unasked = 0;
            for draft in &mut page {
                let (entry, effects) = draft.parts();
                let Some(link) = entry.link_mut(site.side.id) else { continue };
                match link.removal.and_then(&next) {
                    Some(Removal::Approved) => {
                        unasked += u64::from(link.removal == Some(Removal::Proposed));
                        settle::pass(scene, entry, effects);
                    }
                    // A copy that is to be retracted has not vanished.
                    Some(Removal::Away) if link.is_present() => link.removal = Some(Removal::Held),
                    Some(stage) => link.removal = Some(stage),
                    None => left += 1,
                }
            }
            if unasked > 0 {
                self.run(site.side.id).deletes_passed += unasked;
                let (limits, loss) =
                    (self.limits(site), Loss { field: None, at: scene.now, records: unasked, others: 0 });
                losses::add(&mut self.work.context(site.side.id).guard, &limits, loss);
            }
            self.save_all(site, &mut page);
            self.work.commit()?;
            self.progress(site, Phase::Settle, page.len() - (left - left_before));
        }
        Ok(left as u64)
    }
}
