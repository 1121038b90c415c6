//! Telling the records that refer to a row that it now exists.

use std::collections::HashMap;

use super::pages;
use crate::connector::Read;
use crate::reconcile::read::reading::ReadReason;
use crate::reconcile::references;
use crate::record::RecordId;
use crate::session::client::{Layout, SyncContext};
use crate::session::commit::draft::Draft;
use crate::session::commit::walk::Walk;
use crate::session::error::Error;
use crate::session::state::Session;
use crate::store::{Key, Lookup, Mark};

pub fn announce(
    session: &mut Session<'_>,
    layout: &Layout<'_>,
    context: SyncContext<'_>,
) -> Result<(), Error> {
    let mut walk = Walk::marked(context.id, Mark::Arrived);
    while context.collection.is_referred_to
        && let Some(page) = session.store.next_page(&mut walk)?
    {
        let row_key = |draft: &Draft| Some((draft.id, Key::of_row(context.id, draft.row_id(context.id)?)));
        let arrived: HashMap<RecordId, Key> = page.iter().filter_map(row_key).collect();
        let keys = Vec::from_iter(
            page.iter().filter_map(row_key).flat_map(|(record, row)| [Key::of_record(record), row]),
        );
        let mut referring = Walk::referring(&keys);
        while !referring.is_done() {
            let mut referrers = session.next_page(&mut referring)?;
            for other in
                layout.all_contexts().filter(|it| it.reference_fields.values().any(|id| *id == context.id))
            {
                revisit(session, other, &mut referrers, &arrived)?;
            }
            session.store.commit()?;
        }
        // Loaded anew, because some of them may be among the referrers.
        let mut page =
            session.store.load(&Lookup::Ids(&Vec::from_iter(page.iter().map(|draft| draft.id))))?;
        page.iter_mut()
            .filter_map(|draft| draft.link_mut(context.id))
            .for_each(|link| link.is_unannounced = false);
        session.commit_all(context, &mut page)?;
    }
    Ok(())
}

/// Resolves what these records' rows in one context refer to, and has it sent what they refer to.
fn revisit(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    drafts: &mut [Draft],
    arrived: &HashMap<RecordId, Key>,
) -> Result<(), Error> {
    let mut own = Vec::from_iter(drafts.iter_mut().filter(|draft| draft.link(context.id).is_some()));
    let answers = own.iter_mut().filter_map(|draft| {
        let row =
            draft.link(context.id).filter(|link| references::can_revisit(&context, link))?.last_seen()?;
        Some((&mut **draft, row.id.clone(), Read::Found(row)))
    });
    pages::take_in(session, context, session.now(), answers.collect(), ReadReason::Remembered)?;
    for draft in own {
        let was_owed = session.progress(context.id).owed_referrers.contains(&draft.id);
        if let Some((record, link)) = draft.body.record_mut().and_then(|entry| entry.linked(context.id)) {
            references::resend_arrivals(&context, &record.fields, link, arrived);
            // An edit that only had to wait for this row still beats a delete.
            link.owes_write |= was_owed && !link.bases.resend.is_empty();
        }
        session.save(context, draft);
    }
    Ok(())
}
