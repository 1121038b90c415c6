//! Splitting a wrong join.

mod parting;
pub mod result;

use super::diff::{Diff, DiffKind, FieldChange};
use super::journal;
use crate::record::{ConnectorName, RecordId};
use crate::session::error::Error;
use crate::session::schedule::agenda;
use crate::session::state::Session;
use crate::session::steps::prepare;
use crate::store::{Body, Entry, Event};
use result::Split;

pub fn split(
    session: &mut Session<'_>,
    record: RecordId,
    connector: Option<&ConnectorName>,
) -> Result<Split, Error> {
    let (layout, (_, events)) = (prepare::known_layout(session)?, journal::life(session, record)?);
    let draft = session.store.entry(record)?;
    let collection = draft.as_ref().and_then(|draft| layout.collection(draft.collection));
    let (Some(joined), Some(collection), Some(mut draft)) =
        (draft.as_ref().and_then(|draft| draft.fields().cloned()), collection, draft)
    else {
        return Err(Error::Refused(format!("there is no record {record}")));
    };
    let name = collection.domain.describe(&joined);
    let refuse = |why: String| Error::Refused(format!("{name} cannot be split: {why}"));
    let join = parting::last_join(&events, connector);
    let connector = (connector.or(join.map(|at| &events[at].connector))).ok_or_else(|| {
        refuse("no join is on record for it, so name the system whose item is wrong".into())
    })?;
    if join.is_none() && events.iter().any(|entry| matches!(entry.event, Event::Created { .. })) {
        return Err(refuse(format!("no item of {connector} was joined to it")));
    }
    let context = layout.contexts(collection).find(|context| context.connector == *connector);
    let context = context.ok_or_else(|| refuse(format!("it does not sync with {connector}")))?;
    let mut parted = session.store.draft(collection, Body::Vacant);
    parting::split(
        session.env(context),
        (&mut draft.entry, &mut draft.effects),
        (&mut parted.entry, &mut parted.effects),
        &events,
        join,
    )
    .ok_or_else(|| refuse(format!("it has no settled copy in {connector}; sync first")))?;
    let diff = |entry: &Entry, kind| {
        Some(Diff {
            record: entry.id,
            description: collection.domain.describe(entry.fields()?),
            row: entry.row_id(context.id).cloned(),
            kind,
            fields: FieldChange::between(&joined, entry.fields()?),
        })
    };
    let split = Split {
        connector: connector.clone(),
        remaining: diff(&draft, DiffKind::Update).ok_or_else(|| refuse("it is deleted".into()))?,
        parted: diff(&parted, DiffKind::Create),
        is_unmixed: join.is_some(),
    };
    for draft in [&mut draft, &mut parted] {
        session.store.save(collection, draft, session.now());
    }
    agenda::wake(session)?;
    session.store.commit()?;
    Ok(split)
}
