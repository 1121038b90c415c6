//! Reading the journal in pages, and naming the records in it.

use super::timeline;
use crate::record::RecordId;
use crate::session::client::Layout;
use crate::session::error::Error;
use crate::session::state::Session;
use crate::store::{Event, JournalEntry, JournalOrder, JournalQuery};

/// The place of a walk through part of the journal.
pub struct JournalWalk {
    query: Option<JournalQuery>,
    page: std::vec::IntoIter<(u64, JournalEntry)>,
}

pub fn oldest_first(session: &Session<'_>, narrow: impl FnOnce(JournalQuery) -> JournalQuery) -> JournalWalk {
    JournalWalk {
        query: Some(narrow(JournalQuery::first(session.setup.settings.page_size))),
        page: Default::default(),
    }
}

pub fn newest_first(session: &Session<'_>, narrow: impl FnOnce(JournalQuery) -> JournalQuery) -> JournalWalk {
    JournalWalk {
        query: Some(narrow(JournalQuery::last(session.setup.settings.page_size))),
        page: Default::default(),
    }
}

pub fn next_event(
    session: &mut Session<'_>,
    walk: &mut JournalWalk,
) -> Result<Option<(u64, JournalEntry)>, Error> {
    if let Some(query) = walk.query.take_if(|_| walk.page.len() == 0) {
        session.checkpoint()?;
        let page = session.setup.store.journal(&session.user.id, &query)?;
        walk.query = page.last().filter(|_| page.len() >= query.limit).map(|(end, _)| match query.order {
            JournalOrder::OldestFirst => query.after(*end),
            JournalOrder::NewestFirst => query.before(*end),
        });
        walk.page = page.into_iter();
    }
    Ok(walk.page.next())
}

/// All that the journal has on one record, oldest first, and the positions.
pub fn life(session: &mut Session<'_>, record: RecordId) -> Result<(Vec<u64>, Vec<JournalEntry>), Error> {
    let (mut walk, mut life) =
        (oldest_first(session, |query| query.record(record)), (Vec::new(), Vec::new()));
    while let Some(event) = next_event(session, &mut walk)? {
        life.extend([event]);
    }
    Ok(life)
}

/// The id that a record has now, after any moves to other collections.
pub fn present_id(session: &mut Session<'_>, record: RecordId) -> Result<RecordId, Error> {
    let mut id = record;
    while session.store.entry(id)?.is_none_or(|it| it.fields().is_none()) {
        let moved =
            |entry: &JournalEntry| if let Event::Moved { into } = entry.event { Some(into) } else { None };
        let Some(into) = life(session, id)?.1.iter().rev().find_map(moved) else { break };
        id = into;
    }
    Ok(id)
}

/// The name that an event's record has now, or had when it was deleted.
pub fn name(session: &mut Session<'_>, layout: &Layout<'_>, event: &JournalEntry) -> Result<String, Error> {
    let fields = match session.store.entry(event.record)?.as_ref().and_then(|draft| draft.record()) {
        Some(record) => Some(record.fields.clone()),
        None => {
            timeline::last_delete(life(session, event.record)?.1.iter()).map(|(_, fields)| fields.clone())
        }
    };
    let named = layout.collection(event.collection).zip(fields);
    Ok(named.map_or_else(|| format!("record {}", event.record), |(it, fields)| it.domain.describe(&fields)))
}
