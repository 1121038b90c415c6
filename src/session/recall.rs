//! Looking for rows that a context has not reported, but that may belong to a record all the same.

use std::collections::HashSet;

use super::work::{Draft, Marked};
use super::{Error, Session, Site, Stop};
use crate::reconcile::observe::Sight;
use crate::reconcile::{keys, stray};
use crate::store::{Key, Link, Lookup, Mark};

/// How many rows are looked at for one key at a time.
const MOST_RECALLED: usize = 4;

impl Session<'_> {
    /// A feed or a listing may show a new row before, or without, the end of the row that it replaces. So the
    /// linked rows that match a new one are read before it is taken for a record of its own.
    pub(super) fn check_namesakes(&mut self, site: Site<'_>) -> Result<(), Stop> {
        let (context, mut walk) = (site.side.id, Marked::new(site.side.id, Mark::Unjoined));
        while let Some(page) = self.work.next_page(&mut walk)? {
            let views =
                page.iter().flat_map(|draft| &draft.links).map(|link| site.side.translator.view(&link.seen));
            let keys: Vec<Key> = views
                .flat_map(|view| keys::probe(site.collection, site.side, &view).rules)
                .flatten()
                .collect();
            let mut namesakes =
                self.work.load(&Lookup::Keys { keys: &keys, lacking: None, limit_each: MOST_RECALLED })?;
            namesakes
                .retain(|draft| draft.record.is_some() && draft.link(context).is_some_and(Link::is_present));
            self.read_into(site, namesakes.iter_mut().collect(), Sight::Read)?;
            self.save_all(site, &mut namesakes);
            self.work.commit()?;
        }
        Ok(())
    }

    /// Marks for reading the rows that match the drafts in the places `seekers`. Returns the places of
    /// those that must wait for one to be joined.
    pub(super) fn recall_rows(
        &mut self,
        site: Site<'_>,
        drafts: &mut [Draft],
        seekers: &[usize],
    ) -> Result<HashSet<usize>, Error> {
        let context = site.side.id;
        let sought: Vec<_> =
            seekers.iter().map(|at| (*at, keys::kept_out(context, drafts[*at].keys()))).collect();
        let all: Vec<Key> = sought.iter().flat_map(|(_, keys)| keys.iter().copied()).collect();
        self.work.commit()?;
        let mut found = HashSet::new();
        for mut row in
            self.work.load(&Lookup::Keys { keys: &all, lacking: None, limit_each: MOST_RECALLED })?
        {
            // One that has been recalled and kept out again belongs to none of these records.
            let is_pending = row.links.iter().any(|link| link.behind);
            if row.record.is_none() && (self.run(context).tried.insert(row.id) || is_pending) {
                found.extend(row.keys());
                let row = drafts.iter_mut().find(|draft| draft.id == row.id).unwrap_or(&mut row);
                row.links.iter_mut().for_each(stray::recall);
                self.save(site, row);
            }
        }
        Ok(sought
            .into_iter()
            .filter(|(_, keys)| keys.iter().any(|key| found.contains(key)))
            .map(|(at, _)| at)
            .collect())
    }
}
