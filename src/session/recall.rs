//! Looking for rows that a context has not reported, but that may belong to a record all the same.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::work::{Draft, Marked};
use super::{Error, Session, Site, Stop};
use crate::reconcile::observe::Sight;
use crate::reconcile::{keys, stray};
use crate::record::RecordId;
use crate::store::{Key, Link, Lookup, Mark};

/// How many rows are looked at for one key at a time.
const MOST_RECALLED: usize = 4;

impl Session<'_> {
    /// A feed or a listing may show a new row before, or without, the end of the row that it replaces. So the
    /// rows that match a new one are read before it is taken for a record of its own.
    pub(super) fn check_namesakes(&mut self, site: Site<'_>) -> Result<(), Stop> {
        let (context, mut first_with) = (site.side.id, HashMap::<Key, RecordId>::new());
        // A row that is like one that was deleted waits for the guard.
        let returned = (!self.work.context(context).guard.tombstones.is_empty()).then_some(Mark::Suspect);
        for mark in [Mark::Unjoined].into_iter().chain(returned) {
            let mut walk = Marked::new(context, mark);
            while let Some(mut page) = self.work.next_page(&mut walk)? {
                page.retain(|draft| draft.record.is_none());
                let (mut keys, mut alike) = (Vec::new(), BTreeSet::new());
                for (row, link) in page.iter().filter_map(|draft| Some((draft.id, draft.link(context)?))) {
                    let view = site.side.translator.view(&link.seen);
                    for key in keys::probe(site.collection, site.side, &view).rules.into_iter().flatten() {
                        let first = *first_with.entry(key).or_insert(row);
                        alike.extend([first, row].into_iter().filter(|_| first != row));
                        keys.push(key);
                    }
                }
                let mut namesakes = self.work.load(&Lookup::Keys {
                    keys: &keys,
                    lacking: None,
                    limit_each: MOST_RECALLED,
                })?;
                namesakes.retain(|draft| {
                    draft.record.is_some() && draft.link(context).is_some_and(Link::is_present)
                });
                namesakes.extend(self.work.load(&Lookup::Ids(&Vec::from_iter(alike)))?);
                self.read_into(site, namesakes.iter_mut().collect(), Sight::Read)?;
                self.save_all(site, &mut namesakes);
                self.work.commit()?;
            }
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
