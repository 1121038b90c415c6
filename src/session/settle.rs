//! Taking a context's deletes through the guard.

use super::work::Marked;
use super::{Error, Session, Site};
use crate::reconcile::settle;
use crate::report::Phase;
use crate::store::{Mark, Removal};

impl Session<'_> {
    pub(super) fn settle(&mut self, site: Site<'_>) -> Result<(), Error> {
        let context = site.side.id;
        if !self.work.has(context, Mark::Gone)? || self.may_have_moved(site)? {
            return Ok(());
        }
        // Approved deletes first, so that they do not count against new ones.
        let proposed =
            self.pass_deletes(site, |removal| (removal == Removal::Approved).then_some(Removal::Approved))?;
        if proposed == 0 {
            return Ok(());
        }
        let (settings, deletes) =
            (&self.setup.settings, proposed + self.work.count(context, Mark::HeldDelete)?);
        let is_held = match settle::are_too_many(settings, deletes) {
            Some(is_held) => is_held,
            None => settle::are_too_large_a_share(settings, deletes, self.work.count(context, Mark::Linked)?),
        };
        if is_held {
            self.work.context(context).held_in = Some(self.work.lease.session);
        }
        self.pass_deletes(site, |_| Some(if is_held { Removal::Held } else { Removal::Approved }))?;
        Ok(())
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
            for draft in &mut page {
                let (entry, effects) = draft.parts();
                let Some(link) = entry.link_mut(site.side.id) else { continue };
                match link.removal.and_then(&next) {
                    Some(Removal::Approved) => settle::pass(scene, entry, effects),
                    Some(stage) => link.removal = Some(stage),
                    None => left += 1,
                }
            }
            self.save_all(site, &mut page);
            self.work.commit()?;
            self.progress(site, Phase::Settle, page.len() - (left - left_before));
        }
        Ok(left as u64)
    }
}
