//! Reading the journal in pages, and naming the records in it.

use super::super::{Error, Layout, Session};
use crate::reconcile::operator::timeline;
use crate::record::RecordId;
use crate::store::{Entry, JournalEntry, JournalOrder, JournalQuery, Lookup};

/// The place of a walk through part of the journal.
pub struct Walk {
    query: Option<JournalQuery>,
    page: std::vec::IntoIter<(u64, JournalEntry)>,
}

impl Session<'_> {
    pub(super) fn oldest_first(&self, narrow: impl FnOnce(JournalQuery) -> JournalQuery) -> Walk {
        Walk {
            query: Some(narrow(JournalQuery::first(self.setup.settings.page_size))),
            page: Default::default(),
        }
    }

    pub(super) fn newest_first(&self, narrow: impl FnOnce(JournalQuery) -> JournalQuery) -> Walk {
        Walk {
            query: Some(narrow(JournalQuery::last(self.setup.settings.page_size))),
            page: Default::default(),
        }
    }

    pub(super) fn next_event(&mut self, walk: &mut Walk) -> Result<Option<(u64, JournalEntry)>, Error> {
        if let Some(query) = walk.query.take_if(|_| walk.page.len() == 0) {
            self.checkpoint()?;
            let page = self.setup.store.journal(&self.user.id, &query)?;
            walk.query =
                page.last().filter(|_| page.len() >= query.limit).map(|(end, _)| match query.order {
                    JournalOrder::OldestFirst => query.after(*end),
                    JournalOrder::NewestFirst => query.before(*end),
                });
            walk.page = page.into_iter();
        }
        Ok(walk.page.next())
    }

    /// All that the journal has on one record, oldest first, and the positions.
    pub(super) fn life(&mut self, record: RecordId) -> Result<(Vec<u64>, Vec<JournalEntry>), Error> {
        let (mut walk, mut life) =
            (self.oldest_first(|query| query.record(record)), (Vec::new(), Vec::new()));
        while let Some(event) = self.next_event(&mut walk)? {
            life.extend([event]);
        }
        Ok(life)
    }

    pub(super) fn entry(&self, id: RecordId) -> Result<Option<Entry>, Error> {
        Ok(self.work.read(&Lookup::Ids(&[id]))?.pop())
    }

    /// The name that an event's record has now, or had when it was deleted.
    pub(super) fn name(&mut self, layout: &Layout<'_>, event: &JournalEntry) -> Result<String, Error> {
        let fields = match self.entry(event.record)?.and_then(|entry| entry.record) {
            Some(record) => Some(record.fields),
            None => {
                timeline::last_delete(self.life(event.record)?.1.iter()).map(|(_, fields)| fields.clone())
            }
        };
        let named = layout.collection(event.collection).zip(fields);
        Ok(named
            .map_or_else(|| format!("record {}", event.record), |(it, fields)| it.domain.describe(&fields)))
    }
}
