//! Creates whose outcome is unknown: how long to wait, tying one to its row, and giving it up.

use std::time::Duration;

use crate::config::Operations;
use crate::connector::{Creates, Occasion};
use crate::reconcile::effects::Effects;
use crate::reconcile::forgetting::hashes;
use crate::reconcile::references;
use crate::reconcile::rules::context::{ContextRules, Env};
use crate::record::{CreateKey, RowId, Timestamp};
use crate::store::{
    Action, Body, ContextId, Entry, Fate, HubRecord, Intent, JournalEntry, Link, LinkState, LostCreate,
    Maker, Proof, RecordEntry, TroubleKind, UnmatchedRow,
};

/// How much longer a create is awaited while an unreadable row may be its copy.
const HIDDEN_COPY_WAIT: Duration = Duration::from_hours(24);

/// Whether repeating this entry's create is harmless, and so the way to learn what became of it.
pub fn can_repeat(env: Env<'_>, entry: &RecordEntry) -> bool {
    env.context.capabilities.creates == Creates::Keyed
        && entry.link(env.context.id).is_none_or(|link| !link.bases.is_faded)
        && env.context.receives.contains(Operations::CREATE)
        && !entry.is_deleted()
}

/// Whether a create can no longer land by `time`, so that a scan begun then shows what became of it.
pub fn is_overdue(link: &Link, time: Timestamp) -> bool {
    link.is_creating() && link.create_in_doubt().and_then(Intent::in_doubt_until) <= Some(time)
}

/// Whether this row cannot be read, and appeared while creates were in doubt, so that it may be their copy.
pub fn may_hide_copy(row: &UnmatchedRow) -> bool {
    row.is_kept_out() && row.needs_join && row.trouble.is_some()
}

/// Gives up a create that a complete scan has not found, so that it may be made again. Where a row may hide its
/// copy the wait is longer, but has an end, since that row may never be mended.
pub fn give_up_if_overdue(
    env: Env<'_>,
    link: &mut Link,
    scanned_from: Timestamp,
    may_be_hidden: bool,
    effects: &mut Effects,
) {
    if is_overdue(link, if may_be_hidden { scanned_from - HIDDEN_COPY_WAIT } else { scanned_from }) {
        give_up(env, link, effects);
    }
}

/// Whether only a complete scan can now show that this entry's create never landed.
pub fn needs_scan(env: Env<'_>, entry: &RecordEntry) -> bool {
    entry.link(env.context.id).is_some_and(|link| {
        is_overdue(link, env.now) && (!can_repeat(env, entry) || link.has_trouble(TroubleKind::Rejected))
    })
}

/// The creates that a change to an entry takes out of doubt, with the rows that they were seen to make.
pub fn confirmed<'a>(
    before: &'a Entry,
    after: &'a Entry,
) -> impl Iterator<Item = (ContextId, CreateKey, &'a RowId)> {
    before.record_links().iter().filter(|link| link.is_creating()).filter_map(|link| {
        let now = after
            .link(link.context)
            .filter(|now| now.maker == Maker::Hub && !now.intents.iter().any(Intent::is_create))?;
        Some((link.context, link.create_in_doubt()?.create_key()?, &now.row()?.id))
    })
}

/// The create in doubt made `row`.
pub fn bind(env: Env<'_>, link: &mut Link, row: &RowId, proof: Proof, effects: &mut Effects) {
    let Some(create) = link.create_in_doubt().cloned() else { return };
    let is_keyed = env.context.capabilities.creates == Creates::Keyed;
    link.set_live(row);
    forget_other_updates(env, link, row);
    if proof == Proof::Guessed {
        // If the guess is wrong, the real copy may yet come.
        give_up(env, link, effects);
        // If it is right, a repeat on its way can still make the row again after a delete.
        link.intents.extend(is_keyed.then(|| create.clone()));
    } else if !is_keyed {
        link.intents.retain(|intent| !intent.is_create());
    }
    // A shared row is never retracted, and teammates must not take it for their own copy.
    link.maker = if proof == Proof::Guessed && !env.context.is_shared() { Maker::User } else { Maker::Hub };
    link.bases.agreed = create.hub.clone();
    link.trouble = None;
    link.is_unannounced = env.collection.is_referred_to;
    // A row that the create could not name may have come while the hub did not refer to it.
    references::resend_unsent(env.context, &mut link.bases, |_, _| true);
    link.intents.push(Intent { fate: Fate::Landed(proof), ..create });
}

/// A create has made `row`, so the updates that were sent to an earlier one matter only if that had the same id.
pub fn forget_other_updates(env: Env<'_>, link: &mut Link, row: &RowId) {
    link.intents.retain(|intent| intent.action != Action::Update || intent.may_update(row, env.now));
}

/// A create that was given up has landed before another was made, so it is awaited again.
pub fn resume(env: Env<'_>, entry: &mut RecordEntry, create: &Intent, effects: &mut Effects) {
    let mut link = Link::new(env.context.id, LinkState::Creating);
    link.intents.push(create.clone());
    link.bases.revision = env.context.revision();
    link.bases.is_faded = hashes::has_faded(create);
    if let Some(earlier) = entry.link_mut(env.context.id) {
        give_up(env, earlier, effects);
        // The row may also be the earlier one, which a user has changed back.
        link.bases.seen = earlier.bases.seen.clone();
    }
    entry.put_link(link);
}

/// Stops waiting for a link's creates, but remembers them in case a copy turns up.
pub fn give_up(env: Env<'_>, link: &mut Link, effects: &mut Effects) {
    let (context, forget_at) = (link.context, env.now + LostCreate::REMEMBERED);
    let creates = link.intents.extract_if(.., |intent| intent.is_create() && intent.is_in_doubt());
    // In a shared system a row like it is more likely a teammate's, and to hold it would keep it from no one else.
    let remembered = creates.filter(|_| !env.context.is_shared());
    effects.detached.extend(
        remembered.map(|create| Body::LostCreate(Box::new(LostCreate { context, create, forget_at }))),
    );
    link.end_creating();
}

/// Why a link's row would be made.
pub fn occasion(env: Env<'_>, record: &HubRecord, link: &Link) -> Occasion {
    let was_syncing = |context: &ContextRules| context.first_synced.is_some_and(|it| it <= record.origin.at);
    if link.row_id().is_some() || record.origin.connector == JournalEntry::OPERATOR {
        Occasion::Return
    } else if was_syncing(env.context)
        && record.origin.context.and_then(|id| env.collection.context(id)).is_some_and(was_syncing)
    {
        Occasion::New
    } else {
        Occasion::Copy
    }
}
