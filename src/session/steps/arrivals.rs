//! Telling the records that refer to a row that it now exists.

use foldhash::HashMap;

use super::pages;
use crate::connector::Read;
use crate::reconcile::read::reading::ReadReason;
use crate::reconcile::uids::Alias;
use crate::reconcile::{references, uids};
use crate::record::RecordId;
use crate::session::client::{Layout, SyncContext};
use crate::session::commit::draft::Draft;
use crate::session::commit::walk::Walk;
use crate::session::error::Error;
use crate::session::state::Session;
use crate::store::{ContextId, Key, Lookup, Mark};

/// A page of rows that are new in one context.
struct Arrived {
    context: ContextId,
    /// The key of each record's row.
    rows: HashMap<RecordId, Key>,
    /// The row's UID for each of the hub's, where they differ.
    uids: HashMap<String, String>,
    /// What the records that refer to them are found by.
    keys: Vec<Key>,
}

impl Arrived {
    fn of(context: SyncContext<'_>, page: &[Draft], is_named: bool) -> Self {
        let mut arrived = Self {
            context: context.id,
            rows: HashMap::default(),
            uids: HashMap::default(),
            keys: Vec::new(),
        };
        for draft in page {
            if let Some(row) = draft.row_id(context.id).map(|row| Key::of_row(context.id, row)) {
                arrived.rows.insert(draft.id, row);
                arrived.keys.extend([Key::of_record(draft.id), row]);
            }
            if is_named {
                // It may have gone by its id until now.
                let mut names = vec![uids::of_entry(draft), draft.id.to_string()];
                if let Some(Alias { theirs, ours }) = uids::alias(&context, draft) {
                    names.push(theirs.clone());
                    arrived.uids.insert(ours, theirs);
                }
                arrived.keys.extend(names.iter().map(|uid| uids::key_of_referrers(context.collection, uid)));
            }
        }
        arrived
    }
}

pub fn announce(
    session: &mut Session<'_>,
    layout: &Layout<'_>,
    context: SyncContext<'_>,
) -> Result<(), Error> {
    let mut walk = Walk::marked(context.id, Mark::Arrived);
    let is_named = session.store.state(context.id).has_uid_references;
    while (context.collection.is_referred_to || is_named)
        && let Some(page) = session.store.next_page(&mut walk)?
    {
        let arrived = Arrived::of(context, &page, is_named);
        let mut referring = Walk::referring(&arrived.keys);
        while !referring.is_done() {
            let mut referrers = session.next_page(&mut referring)?;
            let refers = |other: &SyncContext<'_>| {
                other.reference_fields.values().any(|id| *id == context.id)
                    || is_named && other.id == context.id
            };
            for other in layout.all_contexts().filter(refers) {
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
    arrived: &Arrived,
) -> Result<(), Error> {
    let mut own = Vec::from_iter(drafts.iter_mut().filter(|draft| draft.link(context.id).is_some()));
    let answers = own.iter_mut().filter_map(|draft| {
        let row =
            draft.link(context.id).filter(|link| references::can_revisit(&context, link))?.last_seen()?;
        Some((&mut **draft, row.id.clone(), Read::Found(row)))
    });
    pages::take_in(session, context, session.now(), answers.collect(), ReadReason::Remembered)?;
    for draft in own {
        // The row may be from a create in doubt, for which earlier sessions had the reference wait.
        let was_owed = session.progress(context.id).owed_referrers.contains(&draft.id)
            || session.progress(arrived.context).expects_copies;
        if let Some((record, link)) = draft.body.record_mut().and_then(|entry| entry.linked(context.id)) {
            references::resend_arrivals(&context, &record.fields, link, &arrived.rows);
            references::read_early(link, &arrived.rows);
            if context.id == arrived.context {
                uids::resend_arrivals(&context, &record.fields, link, &arrived.uids);
            }
            // An edit that only had to wait for this row still beats a delete.
            link.owes_write |= was_owed && !link.bases.resend.is_empty();
        }
        session.save(context, draft);
    }
    Ok(())
}
