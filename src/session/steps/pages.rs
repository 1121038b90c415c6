//! One page of rows, from what is said of them to the drafts that are saved.

use foldhash::{HashMap, HashSet};

use super::initial_load;
use crate::connector::{Read, Row, Versions};
use crate::reconcile::effects::Note;
use crate::reconcile::forgetting::erasure;
use crate::reconcile::read::hints::{Belief, ChangeHint};
use crate::reconcile::read::intake::Intake;
use crate::reconcile::read::reading::ReadReason;
use crate::reconcile::read::{hints, intake, mangled, scan, size, weight};
use crate::reconcile::rules::context::Env;
use crate::reconcile::rules::track_record;
use crate::record::{FieldName, Record, RowId, Timestamp};
use crate::session::client::SyncContext;
use crate::session::commit::draft::Draft;
use crate::session::error::{Error, Stop};
use crate::session::fetch::{ahead, rows};
use crate::session::state::Session;
use crate::store::{Body, Entry, Key, Link, Lookup, TrackRecord, UnmatchedRow};

/// A row's draft, and what is known of the row.
pub type Answer<'d> = (&'d mut Draft, RowId, Read);

/// A page of rows for which no further call is needed.
pub struct RowPage {
    drafts: Vec<Draft>,
    /// For each draft, what is known of its row, unless that is unchanged.
    reads: Vec<Option<(RowId, Read)>>,
    began: Timestamp,
}

/// Takes in these rows, reading those that it must. `began` is when the call that named them began. The page is
/// left uncommitted.
pub fn follow(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    hints: Vec<(RowId, ChangeHint)>,
    began: Timestamp,
) -> Result<(), Stop> {
    let page = fetch(session, context, hints, began)?;
    Ok(decide(session, context, page)?)
}

/// The same for a page of a log. If a read fails, the rows before it are still taken in, since a log that lags may
/// be slow to name them again, and a create could double one meanwhile.
pub fn follow_log(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    hints: Vec<(RowId, ChangeHint)>,
    began: Timestamp,
) -> Result<(), Stop> {
    let (page, ended) = fetch_until_failure(session, context, hints, began)?;
    if !matches!(ended, Err(Stop::Session(_))) {
        decide(session, context, page)?;
    }
    ended
}

fn entries_of(
    session: &Session<'_>,
    context: SyncContext<'_>,
    hints: &[(RowId, ChangeHint)],
) -> Result<HashMap<RowId, Draft>, Error> {
    let ids = Vec::from_iter(hints.iter().map(|(id, _)| id.clone()));
    let known = session.store.load(&Lookup::Rows { context: context.id, rows: &ids })?.into_iter();
    Ok(known.filter_map(|it| Some((it.row_id(context.id)?.clone(), it))).collect())
}

/// The rows that `fetch` would read.
pub fn to_read(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    hints: Vec<(RowId, ChangeHint)>,
) -> Result<Vec<RowId>, Error> {
    let known = entries_of(session, context, &hints)?;
    let trusts_versions = scan::trusts_versions(&context, session.store.state(context.id));
    let unread = hints.into_iter().filter_map(|(id, hint)| {
        let body = known.get(&id).map_or(&Body::Vacant, |draft| &draft.body);
        (hints::believe(hint, body, context.id, trusts_versions) == Belief::MustRead).then_some(id)
    });
    Ok(unread.collect())
}

pub fn fetch(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    hints: Vec<(RowId, ChangeHint)>,
    began: Timestamp,
) -> Result<RowPage, Stop> {
    let (page, ended) = fetch_until_failure(session, context, hints, began)?;
    ended.map(|()| page)
}

fn fetch_until_failure(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    hints: Vec<(RowId, ChangeHint)>,
    began: Timestamp,
) -> Result<(RowPage, Result<(), Stop>), Error> {
    let mut known = entries_of(session, context, &hints)?;
    let trusts_versions = scan::trusts_versions(&context, session.store.state(context.id));
    let (mut page, mut unread) = (RowPage { drafts: Vec::new(), reads: Vec::new(), began }, Vec::new());
    for (at, (id, hint)) in hints.into_iter().enumerate() {
        let draft =
            known.remove(&id).unwrap_or_else(|| session.store.draft(context.collection, Body::Vacant));
        let (draft, read) = (page.drafts.push_mut(draft), page.reads.push_mut(None));
        match hints::believe(hint, &draft.body, context.id, trusts_versions) {
            Belief::Unchanged => hints::note_unchanged(&mut draft.entry, context.id, &mut draft.effects),
            Belief::Row(row) => *read = Some((id, Read::Found(row))),
            Belief::MustRead => unread.push((at, id)),
        }
    }
    let ids = Vec::from_iter(unread.iter().map(|(_, id)| id.clone()));
    let (reads, ended) = rows::read_until_failure(session, context, &ids);
    unread.into_iter().zip(reads).for_each(|((at, id), read)| page.reads[at] = Some((id, read)));
    Ok((page, ended))
}

/// Leaves the page uncommitted.
pub fn decide(session: &mut Session<'_>, context: SyncContext<'_>, page: RowPage) -> Result<(), Error> {
    let RowPage { mut drafts, reads, began } = page;
    let answers =
        drafts.iter_mut().zip(reads).filter_map(|(draft, read)| read.map(|(id, read)| (draft, id, read)));
    take_in(session, context, began, answers.collect(), ReadReason::Reported)?;
    initial_load::join_equals(session, context, &mut drafts)?;
    // In one pass, since a page is larger than the processor's cache.
    for draft in &mut drafts {
        initial_load::promote(session, context, draft);
        session.save(context, draft);
    }
    Ok(())
}

/// Reads the rows of these drafts, and takes them in.
pub fn read_into<'d>(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    drafts: impl IntoIterator<Item = &'d mut Draft>,
    reason: ReadReason,
) -> Result<(), Stop> {
    let began = ahead::began(session, context.client);
    let (drafts, ids): (Vec<_>, Vec<_>) = drafts
        .into_iter()
        .filter_map(|draft| draft.row_id(context.id).cloned().map(|id| (draft, id)))
        .unzip();
    let reads = rows::read(session, context, &ids)?;
    let answers = drafts.into_iter().zip(ids).zip(reads).map(|((draft, id), read)| (draft, id, read));
    Ok(take_in(session, context, began, answers.collect(), reason)?)
}

pub fn take_in(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    began: Timestamp,
    mut answers: Vec<Answer<'_>>,
    reason: ReadReason,
) -> Result<(), Error> {
    let mut weights = Vec::with_capacity(answers.len());
    for (draft, _, read) in &mut answers {
        size::refuse_unfit(&context, read);
        match read {
            Read::Found(row) => {
                row.version.take_if(|_| context.capabilities.versions == Versions::None);
                let damaged = undo_damage(context, draft, &mut row.fields);
                weights.push(weight::of(&row.fields));
                // A write's receipt only repeats what an earlier read has shown.
                if !damaged.is_empty() && reason != ReadReason::Receipt {
                    draft.effects.notes.push(Note::Damaged(damaged));
                }
            }
            Read::Unreadable(_) => _ = session.progress(context.id).tried.insert(draft.id),
            Read::Absent | Read::Withdrawn => {}
        }
    }
    if reason != ReadReason::Receipt {
        let state = session.store.state(context.id);
        state.row_bytes = weight::learn(state.row_bytes, &weights);
    }
    let linked = answers.iter().filter_map(|(draft, _, read)| match read {
        Read::Found(row) => Some((draft.link(context.id)?, row)),
        _ => None,
    });
    let referents = session.store.referents_of(context, linked.clone().map(|(_, row)| &row.fields))?;
    let track_record = learn_from(session, context, linked);
    let env = Env { track_record: &track_record, now: began, ..session.env(context) };
    let intake = Intake {
        env,
        reason,
        referents: &referents,
        expects_copies: session.progress(context.id).expects_copies,
    };
    let state = session.store.state(context.id);
    let mut rows = Vec::new();
    for (draft, id, read) in answers {
        intake.take(state, &mut draft.entry.body, id, read, &mut draft.effects);
        rows.extend(
            [&mut draft.entry.body]
                .into_iter()
                .chain(&mut draft.effects.detached)
                .filter_map(Body::unmatched_mut),
        );
    }
    hold_erased(session, context, rows)
}

/// Drops the content of the rows that are like a record which was erased, before any of it is committed.
pub fn hold_erased(
    session: &Session<'_>,
    context: SyncContext<'_>,
    mut rows: Vec<&mut UnmatchedRow>,
) -> Result<(), Error> {
    rows.retain(|row| session.store.ledger.has_erasures && erasure::is_unasked(row));
    let sought = Vec::from_iter(
        rows.iter().map(|row| erasure::sought_by(context.collection, &context, &row.fields())),
    );
    let erased =
        session.store.read(&Lookup::Keys { keys: &sought.concat(), lacking: None, limit_each: 1 })?;
    let keys = HashSet::<Key>::from_iter(erased.iter().flat_map(Entry::keys));
    let alike =
        rows.into_iter().zip(sought).filter(|(_, sought)| sought.iter().any(|key| keys.contains(key)));
    alike.for_each(|(row, _)| erasure::hold(row));
    Ok(())
}

/// Has the connector put back what another program has mangled in a row. Returns the fields that had any damage.
pub fn undo_damage(context: SyncContext<'_>, entry: &Entry, fields: &mut Record) -> Vec<FieldName> {
    let connector = &context.client.registered.connector;
    mangled::restore(&entry.body, context.id, fields, |last, read| {
        connector.undo_damage(context.domain(), last, read)
    })
}

/// Adds what these rows show of our writes to the context's track record, so that each is judged in the
/// light of all.
pub fn learn_from<'r>(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    rows: impl Iterator<Item = (&'r Link, &'r Row)>,
) -> TrackRecord {
    let (env, record) = (session.env(context), &mut session.store.state(context.id).track_record);
    rows.for_each(|(link, row)| track_record::learn(env, record, link, row));
    record.clone()
}

/// Gives links their rows' new ids, before the rows are read. Returns the moves that it could follow.
pub fn follow_moves<'m>(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    moves: &[[&'m RowId; 2]],
) -> Result<Vec<[&'m RowId; 2]>, Error> {
    if moves.is_empty() {
        return Ok(Vec::new());
    }
    let ids = Vec::from_iter(moves.iter().flatten().map(|&id| id.clone()));
    let mut drafts = session.store.load(&Lookup::Rows { context: context.id, rows: &ids })?;
    let followed = intake::follow_moves(
        session.env(context),
        drafts.iter_mut().map(|it| &mut it.entry).collect(),
        moves,
    );
    session.commit_all(context, &mut drafts)?;
    Ok(followed)
}
