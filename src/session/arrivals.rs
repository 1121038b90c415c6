//! Telling the records that refer to a row that it now exists.

use std::collections::HashMap;

use super::work::{Draft, Marked};
use super::{Error, Layout, Session, Site};
use crate::connector::Read;
use crate::reconcile::observe::{self, Sight};
use crate::reconcile::references;
use crate::record::RecordId;
use crate::store::{Key, Lookup, Mark};

impl Session<'_> {
    pub(super) fn announce_arrivals(&mut self, layout: &Layout<'_>, site: Site<'_>) -> Result<(), Error> {
        let (context, limit) = (site.side.id, self.setup.settings.page_size);
        let mut walk = Marked::new(context, Mark::Arrived);
        while site.collection.is_referred_to
            && let Some(page) = self.work.next_page(&mut walk)?
        {
            let row_key =
                |draft: &Draft| Some((draft.id, Key::of_row(context, draft.link(context)?.row.as_ref()?)));
            let arrived: HashMap<RecordId, Key> = page.iter().filter_map(row_key).collect();
            let keys: Vec<Key> = page
                .iter()
                .filter_map(row_key)
                .flat_map(|(record, row)| [Key::of_record(record), row])
                .collect();
            let mut after = None;
            loop {
                self.checkpoint()?;
                let mut referrers = self.work.load(&Lookup::Referring { keys: &keys, after, limit })?;
                for other in layout
                    .all_sites()
                    .filter(|other| other.side.targets.values().any(|target| *target == context))
                {
                    self.revisit(other, &mut referrers, &arrived)?;
                }
                self.work.commit()?;
                after = referrers.last().map(|draft| draft.id);
                if referrers.len() < limit {
                    break;
                }
            }
            // Loaded anew, because some of them may be among the referrers.
            let mut page =
                self.work.load(&Lookup::Ids(&page.iter().map(|draft| draft.id).collect::<Vec<_>>()))?;
            page.iter_mut().filter_map(|draft| draft.link_mut(context)).for_each(|link| link.arrived = false);
            self.save_all(site, &mut page);
            self.work.commit()?;
        }
        Ok(())
    }

    /// Resolves what these records' rows in one context refer to, and offers it what they refer to.
    fn revisit(
        &mut self,
        site: Site<'_>,
        drafts: &mut [Draft],
        arrived: &HashMap<RecordId, Key>,
    ) -> Result<(), Error> {
        let scene = self.scene(site);
        let mut own: Vec<&mut Draft> =
            drafts.iter_mut().filter(|draft| draft.link(site.side.id).is_some()).collect();
        let findings = own.iter_mut().filter_map(|draft| {
            let link = draft.link(site.side.id).filter(|link| references::can_revisit(site.side, link))?;
            let row = observe::remembered(link)?;
            Some((&mut **draft, row.id.clone(), Read::Found(row)))
        });
        self.take_in(scene, findings.collect(), Sight::Remembered)?;
        for draft in own {
            let was_behind = self.run(site.side.id).referrers_behind.contains(&draft.id);
            if let Some((record, link)) = draft.linked(site.side.id) {
                references::offer_arrivals(site.side, &record.fields, link, arrived);
                // An edit that only had to wait for this row still beats a delete.
                link.behind |= was_behind && !link.offers.is_empty();
            }
            self.save(site, draft);
        }
        Ok(())
    }
}
