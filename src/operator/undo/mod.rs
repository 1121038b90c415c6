//! Finding a session's events, and taking them back a page of records at a time.

mod folders;
pub mod result;
mod reversal;

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::activity::result::Action;
use super::diff::{Diff, DiffKind};
use super::{by_hand, journal, merge, timeline};
use crate::reconcile::guard::batches;
use crate::reconcile::join::vetoes;
use crate::reconcile::keys;
use crate::reconcile::rules::context::CollectionRules;
use crate::record::{Record, RecordId, SessionId};
use crate::session::client::Layout;
use crate::session::commit::draft::Draft;
use crate::session::error::Error;
use crate::session::schedule::agenda;
use crate::session::state::Session;
use crate::session::steps::following::removal;
use crate::session::steps::prepare;
use crate::store::{Body, Event, JournalEntry, JournalQuery, Lookup, UnmatchedRow};
use result::{Kept, KeptBecause, Reversal, Undo};
use reversal::{Copies, Story, Undoing};

/// How many records are looked at for each key of one that is to come back.
const MOST_NAMESAKES: usize = 64;

/// What to undo. By default it is the last session that changed anything.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct UndoOptions {
    session: Option<SessionId>,
    record: Option<RecordId>,
    copies: Copies,
}

impl UndoOptions {
    /// The last session that changed anything, leaving the records that it added.
    pub fn new() -> Self {
        Self::default()
    }

    /// This session.
    #[must_use]
    pub fn session(mut self, session: SessionId) -> Self {
        self.session = Some(session);
        self
    }

    /// Only this record. Unless a session is named, it is the last that changed the record.
    #[must_use]
    pub fn record(mut self, record: RecordId) -> Self {
        self.record = Some(record);
        self
    }

    /// Also removes the records that the session added, with the copies that the hub made of them. The
    /// rows that users made stay where they are, and stop syncing.
    #[must_use]
    pub fn remove_copies(mut self) -> Self {
        self.copies = Copies::Remove;
        self
    }

    fn narrow(&self, query: JournalQuery) -> JournalQuery {
        JournalQuery { record: self.record, session: self.session, ..query }
    }
}

#[derive(Default)]
struct Stories {
    records: IndexMap<RecordId, Story>,
    since: Since,
    /// The undone session's events about whole collections.
    folders: Vec<JournalEntry>,
    /// The records that have moved to other collections, where their stories go on.
    moved: HashSet<RecordId>,
}

/// The records that have been made since the undone session.
#[derive(Default)]
struct Since {
    created: HashSet<RecordId>,
    /// Those of them that are now in other collections, by their ids there.
    moved: Vec<RecordId>,
}

impl Stories {
    /// The story that an event belongs in, unless it is the delete that ends a move.
    fn id_of(&mut self, entry: &JournalEntry) -> Option<RecordId> {
        if let Event::Moved { into } = entry.event {
            self.moved.insert(entry.record);
            self.records
                .shift_remove(&entry.record)
                .into_iter()
                .for_each(|story| _ = self.records.insert(into, story));
        }
        Some(entry.record).filter(|id| !self.moved.contains(id))
    }
}

pub fn undo(session: &mut Session<'_>, options: &UndoOptions) -> Result<Undo, Error> {
    let layout = prepare::known_layout(session)?;
    let options = &UndoOptions { record: id_at_the_time(session, options)?, ..options.clone() };
    let (mut undo, stories) = stories(session, options)?;
    for entry in &stories.folders {
        let Some(reversal) = folders::undo(session, entry)? else { continue };
        session.store.note(
            entry.collection,
            JournalEntry::operator(),
            Event::Undid { session: undo.undone },
            session.now(),
        );
        undo.folders.push(reversal);
        undo.session = Some(session.store.lease.session);
        agenda::wake(session)?;
    }
    let records = Vec::from_iter(&stories.records);
    for page in records.chunks(session.store.page_size()) {
        session.checkpoint()?;
        let ids = Vec::from_iter(page.iter().map(|(id, _)| **id));
        let mut drafts: HashMap<RecordId, Draft> =
            session.store.load(&Lookup::Ids(&ids))?.into_iter().map(|draft| (draft.id, draft)).collect();
        for (id, story) in page {
            let context = (options.copies, &stories.since);
            undo_record(session, &layout, drafts.remove(id), story, context, &mut undo)?;
        }
        if undo.session.is_none() && !undo.reversed.is_empty() {
            undo.session = Some(session.store.lease.session);
            agenda::wake(session)?;
        }
        session.store.commit()?;
    }
    for entry in stories.records.values().flat_map(|story| &story.undone) {
        if let (Event::Merged { into, moved }, Some(collection)) =
            (&entry.event, layout.collection(entry.collection))
        {
            merge::give_back_rows(session, collection, [*into, entry.record], moved)?;
        }
    }
    removal::keep_those_with_records(session)?;
    session.store.commit().map(|()| undo)
}

/// The id that the named record had in the named session, which may have been before it moved.
fn id_at_the_time(session: &mut Session<'_>, options: &UndoOptions) -> Result<Option<RecordId>, Error> {
    let (Some(mut id), Some(undone)) = (options.record, options.session) else { return Ok(options.record) };
    loop {
        let life = journal::life(session, id)?.1;
        match life.first().map(|first| &first.event) {
            Some(Event::Arrived { from }) if life.iter().all(|it| it.session != undone) => id = *from,
            _ => return Ok(Some(id)),
        }
    }
}

fn stories(session: &mut Session<'_>, options: &UndoOptions) -> Result<(Undo, Stories), Error> {
    let mut walk = journal::newest_first(session, |query| options.narrow(query));
    let (end, last) = loop {
        match journal::next_event(session, &mut walk)? {
            Some(last) if options.session.is_some() || timeline::is_change(&last.1.event) => break last,
            Some(_) => {}
            None => {
                let what = options.record.map_or("any record".to_owned(), |id| format!("record {id}"));
                let by = options.session.map(|id| format!(" by session {id}")).unwrap_or_default();
                return Err(Error::Refused(format!("no change to {what}{by} is known")));
            }
        }
    };
    let (undone, reversed, kept, folders) = (last.session, Vec::new(), Vec::new(), Vec::new());
    let mut undo = Undo { undone, at: last.at, action: Action::Sync, session: None, reversed, folders, kept };
    let mut stories = Stories::default();
    let mut walk = journal::oldest_first(session, |query| options.narrow(query).session(undone));
    while let Some((_, event)) = journal::next_event(session, &mut walk)? {
        (undo.at, undo.action) = (undo.at.min(event.at), timeline::action(undo.action, &event));
        if timeline::is_about_folder(&event.event) {
            stories.folders.push(event);
        } else if let Some(id) = stories.id_of(&event) {
            stories.records.entry(id).or_default().undone.push(event);
        }
    }
    if undo.at < session.now() - session.setup.settings.keep_journal {
        return Err(Error::Refused(format!("session {undone} is too old to be undone")));
    }
    let mut walk = journal::oldest_first(session, |query| query.after(end));
    while let Some((_, event)) = journal::next_event(session, &mut walk)? {
        let has_moved =
            matches!(event.event, Event::Arrived { from } if stories.since.created.contains(&from));
        stories.since.moved.extend(has_moved.then_some(event.record));
        stories
            .since
            .created
            .extend((has_moved || matches!(event.event, Event::Created { .. })).then_some(event.record));
        let id = stories.id_of(&event).filter(|_| event.session != undone);
        if let Some(story) = id.and_then(|id| stories.records.get_mut(&id)) {
            story.later.push(event);
        }
    }
    Ok((undo, stories))
}

fn undo_record(
    session: &mut Session<'_>,
    layout: &Layout<'_>,
    draft: Option<Draft>,
    story: &Story,
    (copies, since): (Copies, &Since),
    undo: &mut Undo,
) -> Result<(), Error> {
    let Some(last) = story.later.last().or(story.undone.last()) else { return Ok(()) };
    let (record, now) = (last.record, session.now());
    let Some(collection) = layout.collection(last.collection).filter(|it| !it.contexts.is_empty()) else {
        let description = journal::name(session, layout, last)?;
        undo.kept.push(Kept { record, description, field: None, because: KeptBecause::NotSynced });
        return Ok(());
    };
    let mut draft = draft.unwrap_or_else(|| session.store.draft(collection, Body::Vacant));
    // Under its old id, so that other records' references to it hold.
    draft.id = record;
    let is_replaced = draft.fields().is_none() && is_replaced(session, collection, story, since)?;
    let (entry, effects) = (&mut draft.entry, &mut draft.effects);
    let undone = Undoing { collection, story, copies, is_replaced, now }.run(entry, effects);
    let fields = draft.record().map(|record| &record.fields).or(story.last_fields());
    let description = collection.domain.describe(&fields.cloned().unwrap_or_default());
    let kept = |(field, because)| Kept { record, description: description.clone(), field, because };
    undo.kept.extend(undone.kept.into_iter().map(kept));
    let Some(kind) = undone.kind else { return Ok(()) };
    if kind == DiffKind::Restore {
        relink(session, collection, &mut draft, story)?;
    }
    if let Some((context, kind)) = undone.held_in {
        let id = session.store.lease.session;
        batches::set(session.store.state(context), kind, Some(id));
    }
    let fields = timeline::field_changes(draft.effects.events.iter().map(|(_, event)| event));
    let out_of_reach = reversal::out_of_reach(collection, &draft, (kind, &fields), now);
    let diff = Diff { record, description, row: None, kind, fields };
    let has_uninvited =
        kind == DiffKind::Restore && draft.fields().is_some_and(|it| it.get("attendees").is_some());
    undo.reversed.push(Reversal { diff, out_of_reach, spared: undone.spared, has_uninvited });
    draft.effects.record(&JournalEntry::operator(), Event::Undid { session: undo.undone });
    session.store.save(collection, &mut draft, now);
    Ok(())
}

/// Whether a user has put a deleted record back by hand, and it has become a new one.
fn is_replaced(
    session: &Session<'_>,
    collection: &CollectionRules,
    story: &Story,
    since: &Since,
) -> Result<bool, Error> {
    let Some(fields) = story.last_fields().filter(|_| !since.created.is_empty()) else {
        return Ok(false);
    };
    let keys = [keys::by_rule(collection, fields).concat(), keys::identities(collection, fields)].concat();
    let mut namesakes =
        session.store.read(&Lookup::Keys { keys: &keys, lacking: None, limit_each: MOST_NAMESAKES })?;
    namesakes.extend(session.store.read(&Lookup::Ids(&since.moved))?);
    let identities = keys::identities(collection, fields);
    let is_it = |other: &Record| {
        vetoes::rule_that_joins(collection, [fields, other]).is_some()
            || keys::identities(collection, other).iter().any(|key| identities.contains(key))
    };
    Ok(namesakes.iter().any(|entry| since.created.contains(&entry.id) && entry.fields().is_some_and(is_it)))
}

/// Gives a record that has come back the rows that an undo left behind.
fn relink(
    session: &mut Session<'_>,
    collection: &CollectionRules,
    draft: &mut Draft,
    story: &Story,
) -> Result<(), Error> {
    for entry in story.undone.iter().chain(&story.later) {
        let (Event::Unlinked { row }, Some(context)) =
            (&entry.event, collection.context_of(&entry.connector))
        else {
            continue;
        };
        let rows = Lookup::Rows { context: context.id, rows: std::slice::from_ref(row) };
        let is_left = |left: &Draft| left.body.unmatched().is_some_and(UnmatchedRow::is_kept_out);
        if let (Some(mut left), Some(record)) =
            (session.store.load(&rows)?.pop().filter(is_left), draft.body.record_mut())
        {
            left.discard();
            session.store.save(collection, &mut left, session.now());
            by_hand::relink(collection, record, context.id, row.clone());
        }
    }
    Ok(())
}
