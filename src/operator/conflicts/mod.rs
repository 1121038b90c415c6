//! Listing the values that lost, and bringing one back.

pub mod result;

use super::diff::{Diff, DiffKind};
use super::{by_hand, journal, timeline};
use crate::reconcile::values::elements;
use crate::session::client::Layout;
use crate::session::error::Error;
use crate::session::schedule::agenda;
use crate::session::state::Session;
use crate::session::steps::prepare;
use crate::store::{Event, JournalEntry, JournalQuery};
use result::{ConflictId, Conflicts, Fate, PastConflict};

pub fn conflicts(session: &mut Session<'_>, limit: usize) -> Result<Conflicts, Error> {
    let (layout, mut conflicts) = (prepare::known_layout(session)?, Vec::new());
    let mut walk = journal::newest_first(session, |query| query);
    while let Some((position, event)) = journal::next_event(session, &mut walk)? {
        match past_conflict(session, &layout, position, &event)? {
            Some(_) if conflicts.len() == limit => return Ok(Conflicts { conflicts, has_more: true }),
            conflict => conflicts.extend(conflict),
        }
    }
    Ok(Conflicts { conflicts, has_more: false })
}

pub fn past_conflict(
    session: &mut Session<'_>,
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
    let record = journal::present_id(session, event.record)?;
    let (domain, entry) = (&collection.domain, session.store.entry(record)?);
    let fate = entry.as_ref().and_then(|draft| draft.fields()).map_or(Fate::Deleted, |fields| {
        let with_loser = by_hand::with_loser(domain, fields, &event.event);
        if with_loser.is_some_and(|it| elements::same_content(domain, &it, fields)) {
            Fate::Back
        } else {
            Fate::Lost
        }
    });
    Ok(Some(PastConflict {
        id: ConflictId(position),
        session: event.session,
        at: event.at,
        record,
        description: journal::name(session, layout, event)?,
        field: field.clone(),
        lost: lost.clone(),
        loser: event.connector.clone(),
        kept,
        was_set_aside: matches!(event.event, Event::SetAside { .. }),
        was_rejected: matches!(event.event, Event::SetAside { was_rejected: true, .. }),
        fate,
    }))
}

pub fn bring_back(session: &mut Session<'_>, id: ConflictId) -> Result<Diff, Error> {
    let layout = prepare::known_layout(session)?;
    let refuse = |why: &str| Error::Refused(format!("conflict {id} {why}"));
    // Stores keep positions as signed numbers.
    let query = JournalQuery::first(1).after(id.0.saturating_sub(1).min(i64::MAX.unsigned_abs()));
    let found = session.setup.store.journal(&session.user.id, &query)?.pop().filter(|(position, entry)| {
        *position == id.0 && matches!(entry.event, Event::Lost { .. } | Event::SetAside { .. })
    });
    let (_, event) = found.ok_or_else(|| refuse("is not on record"))?;
    let record = journal::present_id(session, event.record)?;
    let draft = session.store.entry(record)?;
    let collection = layout
        .collection(draft.as_ref().map_or(event.collection, |it| it.collection))
        .ok_or_else(|| refuse("is in a collection that is no longer synced"))?;
    let (fields, mut draft) = (draft.as_ref().and_then(|draft| draft.fields().cloned()).zip(draft))
        .ok_or_else(|| refuse("is about a deleted record; undo the delete first"))?;
    let fields = by_hand::with_loser(&collection.domain, &fields, &event.event)
        .ok_or_else(|| refuse("refers to an item that has not been synced"))?;
    let description = collection.domain.describe(&fields);
    by_hand::edit(&collection.domain, &mut draft.entry, fields, session.now(), &mut draft.effects);
    let fields = timeline::field_changes(draft.effects.events.iter().map(|(_, event)| event));
    session.store.save(collection, &mut draft, session.now());
    agenda::wake(session)?;
    session.store.commit()?;
    Ok(Diff { record, description, row: None, kind: DiffKind::Update, fields })
}
