//! When the outcome of a page of creates cannot be committed, as on a full disk, their row ids may still fit.
//! Without them, a copy that a user deletes next could not be told from one that was never made.

use crate::connector::delta::SyncState;
use crate::reconcile::write::creates;
use crate::record::RowId;
use crate::session::client::SyncContext;
use crate::session::commit::draft::Draft;
use crate::session::error::Error;
use crate::session::state::Session;
use crate::store::{Intent, Link, Lookup, Mark, Proof};

/// A context's creates in doubt, once those that an earlier session saw land are tied to their rows. The extract
/// then reads those rows.
pub fn creates_in_doubt(session: &mut Session<'_>, context: SyncContext<'_>) -> Result<Vec<Draft>, Error> {
    let (env, mut drafts) = (session.env(context), session.store.load_all(context.id, Mark::InDoubt)?);
    let receipts = if drafts.is_empty() {
        SyncState::new()
    } else {
        session.store.sync_state(context.id.of_receipts())?
    };
    if receipts == SyncState::new() {
        return Ok(drafts);
    }
    let ids = Vec::from_iter(receipts.iter().filter_map(|(key, ..)| receipts.text(key).map(RowId::from)));
    let owners = session.store.read(&Lookup::Rows { context: context.id, rows: &ids })?;
    let is_free = |row: &RowId| owners.iter().all(|owner| owner.row_id(context.id) != Some(row));
    for draft in &mut drafts {
        let Some(link) = draft.entry.link_mut(context.id) else { continue };
        let key = link.create_in_doubt().and_then(Intent::create_key);
        if let Some(row) =
            key.and_then(|key| receipts.text(&key.to_string()).map(RowId::from)).filter(is_free)
        {
            creates::bind(env, link, &row, Proof::Seen, &mut draft.effects);
            link.set_echo_pending(true);
            session.save(context, draft);
        }
    }
    session.store.clear_sync_state(context.id.of_receipts())?;
    session.store.commit()?;
    drafts.retain(|draft| draft.link(context.id).is_some_and(Link::is_creating));
    Ok(drafts)
}
