//! Listing the values that lost, and bringing one back.

use super::super::{Error, Layout, Session};
use crate::reconcile::operator::{by_hand, timeline};
use crate::report::operator::{ConflictId, Conflicts, Diff, DiffKind, Fate, PastConflict};
use crate::store::{Entry, Event, JournalEntry, JournalQuery, Lookup};

impl Session<'_> {
    pub fn conflicts(mut self, limit: usize) -> Result<Conflicts, Error> {
        let (layout, mut conflicts) = (self.known_layout()?, Vec::new());
        let mut walk = self.newest_first(|query| query);
        while let Some((position, event)) = self.next_event(&mut walk)? {
            match self.past_conflict(&layout, position, &event)? {
                Some(_) if conflicts.len() == limit => return Ok(Conflicts { conflicts, has_more: true }),
                conflict => conflicts.extend(conflict),
            }
        }
        Ok(Conflicts { conflicts, has_more: false })
    }

    pub(super) fn past_conflict(
        &mut self,
        layout: &Layout<'_>,
        position: u64,
        event: &JournalEntry,
    ) -> Result<Option<PastConflict>, Error> {
        let (field, lost, kept) = match &event.event {
            Event::Lost { field, value, kept } => (field, value, kept.clone()),
            Event::SetAside { field, value, .. } => (field, value, None),
            _ => return Ok(None),
        };
        let Some(collection) = layout.collection(event.collection) else { return Ok(None) };
        let (domain, entry) = (&collection.domain, self.entry(event.record)?);
        let fate = entry.as_ref().and_then(Entry::fields).map_or(Fate::Deleted, |fields| {
            let with_loser = by_hand::with_loser(domain, fields, &event.event);
            if with_loser.is_some_and(|it| by_hand::is_same(domain, &it, fields)) {
                Fate::Back
            } else {
                Fate::Lost
            }
        });
        Ok(Some(PastConflict {
            id: ConflictId(position),
            session: event.session,
            at: event.at,
            record: event.record,
            description: self.name(layout, event)?,
            field: field.clone(),
            lost: lost.clone(),
            loser: event.connector.clone(),
            kept,
            was_set_aside: matches!(event.event, Event::SetAside { .. }),
            was_rejected: matches!(event.event, Event::SetAside { was_rejected: true, .. }),
            fate,
        }))
    }

    pub fn bring_back(mut self, id: ConflictId) -> Result<Diff, Error> {
        let layout = self.known_layout()?;
        let refuse = |why: &str| Error::Refused(format!("conflict {id} {why}"));
        // Stores keep positions as signed numbers.
        let query = JournalQuery::first(1).after(id.0.saturating_sub(1).min(i64::MAX.unsigned_abs()));
        let found = self.setup.store.journal(&self.user.id, &query)?.pop().filter(|(position, entry)| {
            *position == id.0 && matches!(entry.event, Event::Lost { .. } | Event::SetAside { .. })
        });
        let (_, event) = found.ok_or_else(|| refuse("is not on record"))?;
        let collection = layout
            .collection(event.collection)
            .ok_or_else(|| refuse("is in a collection that is no longer synced"))?;
        let draft = self.work.load(&Lookup::Ids(&[event.record]))?.pop();
        let (fields, mut draft) = (draft.as_ref().and_then(|draft| draft.fields().cloned()).zip(draft))
            .ok_or_else(|| refuse("is about a deleted record; undo the delete first"))?;
        let fields = by_hand::with_loser(&collection.domain, &fields, &event.event)
            .ok_or_else(|| refuse("refers to an item that has not been synced"))?;
        let (description, (entry, effects)) = (collection.domain.describe(&fields), draft.parts());
        by_hand::edit(&collection.domain, entry, fields, self.now(), effects);
        let fields = timeline::field_changes(effects.events.iter().map(|(_, event)| event));
        self.work.save(collection, &mut draft, self.now());
        self.wake()?;
        self.work.commit()?;
        Ok(Diff { record: event.record, description, row: None, kind: DiffKind::Update, fields })
    }
}
