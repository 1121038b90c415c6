//! What to believe of a listing or a feed, and what must be read first.

use indexmap::IndexMap;

use crate::connector::delta::{Change, DeltaPage, Feed, PartialRow};
use crate::connector::{Listed, Row};
use crate::reconcile::effects::{Effects, Note};
use crate::reconcile::rules::context::CollectionRules;
use crate::record::{Patch, RowId, Timestamp, Version};
use crate::store::{Body, ContextId, DeleteStage, Entry, Link, UnmatchedRow};

/// What a listing or a feed has said about a row.
#[derive(Clone, Debug)]
pub enum ChangeHint {
    Listed(Listed),
    Partial {
        changes: Patch,
        version: Option<Version>,
        modified: Option<Timestamp>,
    },
    /// That it has been deleted, which only a read confirms.
    Deleted,
    /// Only that it is worth reading.
    Check,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Belief {
    /// It has the version that the hub knows, or is gone and was never known.
    Unchanged,
    Row(Row),
    MustRead,
}

pub fn announced_moves(page: &DeltaPage) -> Vec<[&RowId; 2]> {
    let changes = page.changes.iter();
    changes
        .filter_map(|it| if let Change::Move { from, to } = it { Some([from, to]) } else { None })
        .collect()
}

/// What a page of a feed says about each row, in the end.
pub fn of_feed(page: DeltaPage, feed: Feed) -> IndexMap<RowId, ChangeHint> {
    let mut hints = IndexMap::new();
    for change in page.changes {
        let id = change.id().clone();
        let hint = match change {
            Change::Move { from, .. } => {
                hints.insert(from, ChangeHint::Check);
                ChangeHint::Check
            }
            _ if feed != Feed::Current => ChangeHint::Check,
            Change::Add(listed) | Change::Modify(listed) => ChangeHint::Listed(listed),
            Change::ModifyAttribute(PartialRow { changes, version, modified, .. })
                if !hints.contains_key(&id) =>
            {
                ChangeHint::Partial { changes, version, modified }
            }
            Change::ModifyAttribute(_) => ChangeHint::Check,
            Change::Delete(_) => ChangeHint::Deleted,
        };
        hints.insert(id, hint);
    }
    hints
}

/// `body` is the row's entry.
pub fn believe(hint: ChangeHint, body: &Body, context: ContextId, trusts_versions: bool) -> Belief {
    let link = body.record().and_then(|entry| entry.link(context));
    let known = link.and_then(Link::version).or_else(|| body.unmatched()?.version.as_ref());
    match hint {
        ChangeHint::Listed(listed) if trusts_versions && known.is_some() && known == listed.version() => {
            Belief::Unchanged
        }
        ChangeHint::Listed(Listed::Row(row)) => {
            let is_unsure =
                |row: &UnmatchedRow| !row.is_present() || row.review().is_some() || row.needs_reread;
            let may_be_old =
                link.is_some_and(|link| may_be_older(link, &row)) || body.unmatched().is_some_and(is_unsure);
            if may_be_old { Belief::MustRead } else { Belief::Row(row) }
        }
        ChangeHint::Partial { changes, version, modified }
            if let Some(mut row) = link.filter(|link| has_whole_row(link)).and_then(Link::last_seen) =>
        {
            row.fields.apply(&changes);
            Belief::Row(Row { version, modified, ..row })
        }
        ChangeHint::Deleted if *body == Body::Vacant => Belief::Unchanged,
        _ => Belief::MustRead,
    }
}

/// Whether a payload could be older than what the link knows.
fn may_be_older(link: &Link, row: &Row) -> bool {
    let is_echo = match row.version.as_ref().zip(link.version()) {
        Some((listed, known)) => listed == known,
        None => row.fields == link.bases.seen,
    };
    !link.is_present()
        || !link.intents.is_empty()
        || link.suspect().is_some()
        || link.is_echo_pending() && !is_echo
}

/// Whether `seen` is the row as of the feed's last word on it, so that a partial change can be applied to it.
fn has_whole_row(link: &Link) -> bool {
    link.is_live()
        && !link.bases.is_faded
        && link.intents.is_empty()
        && !link.is_echo_pending()
        && link.trouble.is_none()
        && link.suspect().is_none()
}

/// The row is listed under the version that the hub knows, so nothing more is awaited of it.
pub fn note_unchanged(entry: &mut Entry, context: ContextId, effects: &mut Effects) {
    if let Some(row) = entry.body.unmatched_mut() {
        row.needs_reread = false;
    } else if let Some(link) = entry.link_mut(context).filter(|link| link.is_echo_pending()) {
        link.set_echo_pending(false);
        effects.notes.push(Note::Echo);
    }
}

/// Where a listing is never behind, the next one shows our write by its version alone.
pub fn drop_needless_echoes(collection: &CollectionRules, entry: &mut Entry) {
    for context in collection.contexts.iter().filter(|context| context.capabilities.is_listed_at_once) {
        let is_needless = |link: &Link| {
            link.is_echo_pending()
                && link.version().is_some()
                && link.intents.is_empty()
                && link.suspect().is_none()
        };
        if entry.link(context.id).is_some_and(is_needless) {
            entry.link_mut(context.id).into_iter().for_each(|link| link.set_echo_pending(false));
        }
    }
}

/// Whether a row must be read although nothing has named it. A feed says nothing when a user has reverted our
/// write or deleted our create, and a row whose delete was approved may have returned unreported.
pub fn is_overdue(entry: &Entry, context: ContextId) -> bool {
    let is_unsure = |link: &Link| {
        link.is_echo_pending() || link.is_gone() && link.delete_stage() == Some(DeleteStage::Approved)
    };
    entry.link(context).is_some_and(is_unsure) || entry.body.unmatched().is_some_and(|row| row.needs_reread)
}
