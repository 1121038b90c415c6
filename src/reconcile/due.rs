//! When a link next needs attention.

use super::groups::forms;
use super::references;
use super::rules::context::{CollectionRules, ContextRules};
use super::rules::filter;
use super::rules::filter::FilterResult;
use crate::config::{FilteredOut, Level, Operations, Untaken};
use crate::record::{Record, Timestamp};
use crate::store::{
    Body, ContextId, DeleteStage, Fate, HubRecord, Intent, Link, LinkState, LostCreate, Maker, Pause,
};

const AT_ONCE: Timestamp = Timestamp::EPOCH;

fn next_attempt(link: &Link) -> Timestamp {
    link.trouble.as_ref().map_or(AT_ONCE, |trouble| trouble.retry_at)
}

/// The earlier of `work` and the end of the link's first doubt.
fn or_doubt(link: &Link, work: Option<Timestamp>) -> Option<Timestamp> {
    link.doubts().chain(work).min()
}

/// Sets when a link of a live record is due, and returns whether the link is needed at all.
pub fn schedule(
    context: &ContextRules,
    link: &mut Link,
    fields: &Record,
    is_withdrawn: bool,
    now: Timestamp,
) -> bool {
    if link.is_removed() && context.untaken == Untaken::Mirror {
        link.set_missing();
    }
    if let Some(Pause::RecordFiltered { retraction }) = link.pause() {
        let is_retracted = link.maker == Maker::Hub
            && !context.is_shared()
            && context.receives.contains(Operations::DELETE)
            && (context.filtered_out == FilteredOut::Retract
                || is_withdrawn
                || forms::is_misplaced(context, fields));
        link.set_delete_stage(retraction.or(Some(DeleteStage::Proposed)).filter(|_| is_retracted));
    }
    if link.is_present() {
        // An arrival is announced only while the hub has the reference too, and the hub may come back to it.
        references::resend_unsent(context, &mut link.bases, |field, agreed| {
            Some(agreed) != fields.get(field)
        });
    }
    let has_work = link.owes_write || link.trouble.is_some();
    link.due = match link.state() {
        LinkState::Live(_) if link.unseen_write().is_some() => Some(next_attempt(link)),
        LinkState::Live(_) => {
            or_doubt(link, (has_work || !link.bases.resend.is_empty()).then(|| next_attempt(link)))
        }
        LinkState::Paused(..) => {
            (has_work || link.delete_stage() == Some(DeleteStage::Approved)).then(|| next_attempt(link))
        }
        LinkState::Removed { .. } => has_work.then_some(AT_ONCE),
        LinkState::Missing { .. } => return schedule_missing(context, link, fields, is_withdrawn, now),
        LinkState::Creating | LinkState::Gone { .. } => None,
    };
    true
}

fn schedule_missing(
    context: &ContextRules,
    link: &mut Link,
    fields: &Record,
    is_withdrawn: bool,
    now: Timestamp,
) -> bool {
    let takes_creates = context.receives.contains(Operations::CREATE);
    // A context may have kept out a row that is this record. Before a create that is looked into anyway.
    let may_hold_it =
        context.level != Level::None && !(takes_creates && context.gives.contains(Operations::CREATE));
    let is_wanted = !is_withdrawn && (takes_creates || may_hold_it && link.owes_write);
    let work = match if is_wanted { filter::check(context, fields, now) } else { FilterResult::Fails(None) } {
        FilterResult::Passes => Some(next_attempt(link)),
        FilterResult::Fails(next) => {
            link.trouble = None;
            // Its row may have moved, and been kept out under its new id.
            let may_have_moved = link.owes_write && link.row_id().is_some() && !link.is_taken_back();
            if may_have_moved { Some(AT_ONCE) } else { next }
        }
    };
    link.due = or_doubt(link, work);
    work.is_some() || link.row_id().is_some() || !link.intents.is_empty() || may_hold_it
}

/// The same for a deleted record, which stays until every link has confirmed.
pub fn after_delete(context: &ContextRules, record: &HubRecord, link: &mut Link) -> bool {
    let is_on = context.level != Level::None;
    // A vanished row confirms the delete only once the join has shown that it has not just moved. That goes for
    // one whose delete was not taken, too.
    let may_have_moved = is_on && (link.is_gone() || link.is_removed() && link.row_id().is_some());
    link.due = match link.state() {
        _ if may_have_moved => {
            let is_away = link.delete_stage() == Some(DeleteStage::Away);
            link.set_gone(if is_away { DeleteStage::Away } else { DeleteStage::Approved });
            None
        }
        LinkState::Live(_) if context.receives_delete(record, link) => {
            or_doubt(link, Some(next_attempt(link)))
        }
        // Its system must be read once more, since an edit there beats the delete.
        LinkState::Live(_) if link.owes_write && context.gives.contains(Operations::UPDATE) => {
            Some(next_attempt(link))
        }
        // Those who keep the record are still owed its user's last edits.
        LinkState::Live(_) if link.owes_write && context.is_shared() && is_on => Some(next_attempt(link)),
        // A write that landed after the row was let go would pass for its user's edit.
        LinkState::Live(_) => or_doubt(link, None).filter(|_| is_on),
        LinkState::Paused(..) | LinkState::Creating => {
            link.set_delete_stage(None);
            None
        }
        LinkState::Missing { .. } | LinkState::Removed { .. } | LinkState::Gone { .. } => {
            link.set_missing();
            link.trouble = None;
            or_doubt(link, None).filter(|_| is_on)
        }
    };
    link.row_id().is_some() || !link.is_missing()
}

/// Ends the waits that may have been measured on a clock that showed `wrong`. A failed write is tried again
/// at once. A write in doubt may still land, so it gets the time of one that is made now.
pub fn rewind(collection: &CollectionRules, body: &mut Body, wrong: Timestamp, now: Timestamp) {
    let shorten = |context: ContextId, intent: &mut Intent| {
        let Fate::Doubt(until) = &mut intent.fate else { return };
        let late_writes = collection.context(context).map(|it| it.capabilities.late_writes);
        let window = collection.settings.call_timeout.saturating_add(late_writes.unwrap_or_default());
        // A system that is down has not said how late its writes can be.
        *until = (*until).min(now + window.max(until.duration_since(wrong)));
    };
    match body {
        Body::Record(entry) => {
            for link in entry.links_mut() {
                link.retry_now();
                link.intents.iter_mut().for_each(|intent| shorten(link.context, intent));
            }
        }
        Body::LostCreate(lost) => {
            shorten(lost.context, &mut lost.create);
            lost.forget_at = lost.forget_at.min(now + LostCreate::REMEMBERED);
        }
        Body::Unmatched(_) | Body::Vacant => {}
    }
}
