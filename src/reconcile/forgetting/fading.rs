//! A context that does not sync, because its account is parked or removed, keeps old values alive in its links, and
//! deleted records too. Here those values give way to their hashes. That is enough to tell, when the row is read
//! again, which of them it still has, and so to get them back.

use std::collections::{HashMap, HashSet};

use crate::config::{Domain, Rule};
use crate::connector::Row;
use crate::reconcile::effects::Effects;
use crate::reconcile::guard::suspect;
use crate::reconcile::references;
use crate::reconcile::rules::context::Env;
use crate::reconcile::values::elements;
use crate::record::{Digest, FieldName, Record, Timestamp, Value};
use crate::store::{
    Admission, Bases, Body, ContextId, HubRecord, JoinHold, Link, RecordEntry, RowContent, UnmatchedState,
};

const FADED: &str = "$faded";

fn hash(value: &Value) -> Value {
    Record::new().with(FADED, Digest::new("faded").value(value).finish().cast_signed()).into()
}

fn is_hash(value: &Value) -> bool {
    value.as_structure().is_some_and(|parts| parts.get(FADED).is_some())
}

/// Replaces or drops each element of a list, and each other value.
fn rewrite(fields: &mut Record, each: impl Fn(&Value) -> Option<Value>) {
    let one = |value: &Value| match value {
        Value::List(all) if !all.is_empty() => elements::to_value(all.iter().filter_map(&each)),
        other => each(other),
    };
    *fields = fields.iter().filter_map(|(name, value)| Some((name, one(value)?))).collect();
}

fn values(fields: &Record) -> impl Iterator<Item = &Value> {
    fields.iter().flat_map(|(_, value)| value.elements())
}

/// The contexts of one collection that have not synced since before the journal begins.
pub struct Stalled {
    pub contexts: Vec<ContextId>,
    /// Those among them that have been dormant for as long.
    pub abandoned: Vec<ContextId>,
    /// The collection has no other context.
    pub is_all_abandoned: bool,
    pub since: Timestamp,
}

pub fn fade(stalled: &Stalled, body: &mut Body, now: Timestamp) {
    let is_needless = match body {
        Body::Record(entry) if is_orphan(stalled, entry) => true,
        Body::Record(entry) => return fade_record(stalled, entry, now),
        Body::LostCreate(lost) => lost.forget_at < now,
        Body::Unmatched(row) if row.content().is_none() || !stalled.contexts.contains(&row.context) => false,
        // The next scan meets such a row anew, so only what was decided about it is kept.
        Body::Unmatched(row) => {
            row.version = None;
            row.state = match row.hold() {
                Some(hold @ (JoinHold::LateCopy | JoinHold::Erased)) => {
                    UnmatchedState::Held(RowContent::default(), hold)
                }
                _ => UnmatchedState::KeptOut(None),
            };
            row.is_kept_out() && row.admission == Admission::Open
        }
        Body::Vacant => false,
    };
    if is_needless {
        *body = Body::Vacant;
    }
}

/// Whether only accounts that were removed long ago have a live record.
fn is_orphan(stalled: &Stalled, entry: &RecordEntry) -> bool {
    let mut with_rows =
        entry.links().iter().filter(|link| link.row_id().is_some() || link.is_creating()).peekable();
    let is_only_there =
        with_rows.peek().is_some() && with_rows.all(|link| stalled.abandoned.contains(&link.context));
    !entry.is_deleted() && (stalled.is_all_abandoned || is_only_there)
}

fn fade_record(stalled: &Stalled, entry: &mut RecordEntry, now: Timestamp) {
    let (record, links) = entry.parts_mut();
    if record.deleted.as_mut().is_some_and(|deletion| *deletion.at.get_or_insert(now) < stalled.since) {
        // A copy that a create in doubt has made can then be known only by the hashes of its keys.
        let keys = record.keys.clone().filter(|_| record.is_hollow || links.iter().any(Link::is_creating));
        make_hollow(record);
        record.keys = keys;
    }
    let kept = HashSet::<&Value>::from_iter(values(&record.fields).flat_map(|it| [it, it.unlabelled()]));
    for link in links.iter_mut().filter(|link| record.is_hollow || stalled.contexts.contains(&link.context)) {
        fade_link(link, &kept);
    }
}

/// Leaves of a deleted record only that it is deleted.
pub fn make_hollow(record: &mut HubRecord) {
    if !record.is_hollow {
        let blank = HubRecord::new(Record::new(), record.origin.clone());
        *record = HubRecord { deleted: record.deleted.take(), is_hollow: true, ..blank };
    }
}

fn fade_link(link: &mut Link, kept: &HashSet<&Value>) {
    if link.suspect().is_some() {
        suspect::forget(link);
    }
    let is_kept = |value: &Value| {
        let mut refers = false;
        references::visit(value, &mut |_| refers = true);
        refers || is_hash(value) || kept.contains(value)
    };
    let hashed = |value: &Value| Some(if is_kept(value) { value.clone() } else { hash(value) });
    let dropped = |value: &Value| is_kept(value).then(|| value.clone());
    for intent in &mut link.intents {
        rewrite(&mut intent.hub, dropped);
        // A live record's create may be sent again just as it is.
        if intent.is_create() && !kept.is_empty() {
            rewrite(&mut intent.row, dropped)
        } else {
            rewrite(&mut intent.row, hashed)
        }
    }
    let bases = &mut link.bases;
    [&mut bases.seen, &mut bases.agreed].into_iter().for_each(|fields| rewrite(fields, hashed));
    let rows = link.intents.iter().map(|intent| &intent.row);
    bases.is_faded = rows.chain([&bases.seen, &bases.agreed]).any(|fields| values(fields).any(is_hash));
    link.past.overwritten = Record::new();
    if kept.is_empty() {
        link.data = None;
        link.set_version(None);
    }
}

/// Gets back from a row what its link has only the hashes of. Returns whether there is anything to merge: there is
/// not if the record's values are gone, and the row is only waiting to be deleted.
pub fn recover(env: Env<'_>, entry: &mut RecordEntry, row: &Row, effects: &mut Effects) -> bool {
    // To bring back a record that others have kept, this row would have to push its old values on them.
    let is_kept_by_others =
        entry.links().iter().any(|it| it.is_present() && env.collection.sharing(it.context).is_some());
    let (context, Some((record, link))) = (env.context, entry.linked(env.context.id)) else { return true };
    if !link.bases.is_faded && !record.is_hollow {
        return true;
    }
    let view = context.view(&row.fields);
    let known = HashMap::<Value, &Value>::from_iter(
        values(&row.fields).chain(values(&view)).map(|it| (hash(it), it)),
    );
    let recovered = |value: &Value| Some(known.get(value).copied().unwrap_or(value).clone());
    let mut seen = link.bases.seen.clone();
    rewrite(&mut seen, recovered);
    let seen_view = context.view(&seen);
    let is_as_before = elements::same_content(env.domain(), &seen_view, &view);
    let has_base = link.bases.are_known() && !record.is_hollow;
    let is_late_copy = !link.is_present() && link.create_in_doubt().is_some();
    let is_old_row = !seen.is_empty() && (link.is_present() || is_late_copy);
    if let Some(deletion) = record.deleted.as_ref().filter(|_| !has_base && is_old_row) {
        if context.is_shared() {
            // It may say who deletes the row.
            link.bases.seen = seen.clone();
        }
        let is_only_left = context.is_only_left(record, link);
        if is_as_before || is_only_left || deletion.by_owner || is_kept_by_others && !context.is_shared() {
            if !is_only_left {
                for (field, value) in edits(env.domain(), &seen_view, &view) {
                    effects.conflict(field, (None, &deletion.connector), (Some(value), &context.connector));
                }
            }
            await_delete(env, link, row);
            return false;
        }
    }
    if has_base {
        link.intents.iter_mut().for_each(|intent| rewrite(&mut intent.row, recovered));
        link.bases.seen = seen;
        rewrite(&mut link.bases.agreed, recovered);
        replace_lost(env.domain(), &mut link.bases, &seen_view);
        link.bases.is_faded = false;
    } else {
        link.bases = Bases::default();
        link.intents.clear();
    }
    if std::mem::take(&mut record.is_hollow) {
        record.keys = None;
        // The row alone fills the record again. That may lack what another system had, which must not pass for a clear,
        // unless that system's copy was to be taken away in any case.
        let was_withdrawn = record.awaited_context().is_some();
        for other in entry.links_mut() {
            if !was_withdrawn || !other.bases.is_faded {
                (other.bases.revision, other.bases.agreed) = (None, Record::new());
            }
            for create in other.intents.iter_mut().filter(|intent| intent.is_create()) {
                rewrite(&mut create.row, |value| (!is_hash(value)).then(|| value.clone()));
            }
        }
    }
    true
}

/// The values that a row has gained.
fn edits<'a>(
    domain: &'a Domain,
    seen: &'a Record,
    now: &'a Record,
) -> impl Iterator<Item = (&'a FieldName, &'a Value)> {
    now.iter().filter(|(field, _)| elements::counts(domain, field)).flat_map(|(field, _)| {
        let old = elements::cell_values(domain, field, seen);
        elements::cell_values(domain, field, now)
            .iter()
            .filter(|it| !old.contains(it))
            .map(move |it| (field, it))
    })
}

/// Notes just enough of a row to delete it.
pub fn await_delete(env: Env<'_>, link: &mut Link, row: &Row) {
    link.set_live(&row.id);
    link.set_version(row.version.clone());
    link.set_echo_pending(false);
    link.data = row.data.clone();
    link.trouble.take_if(|trouble| trouble.is_unreadable());
    link.intents.retain(|intent| intent.in_doubt_until() > Some(env.now));
}

/// Takes out of `agreed` the hashes of values that the row lacks, or has in its system's own form.
fn replace_lost(domain: &Domain, bases: &mut Bases, seen: &Record) {
    let is_lost = |value: &Value| value.elements().iter().any(is_hash);
    let lost: Vec<FieldName> =
        bases.agreed.iter().filter(|(_, it)| is_lost(it)).map(|(name, _)| name.clone()).collect();
    rewrite(&mut bases.agreed, |value| (!is_hash(value)).then(|| value.clone()));
    for field in lost {
        if matches!(domain.rule(&field), Rule::Set(_)) {
            bases.resend.insert(field);
        } else if let Some(value) = seen.get(&field).filter(|value| !is_lost(value)) {
            bases.agreed.put(&field, Some(value));
        }
    }
}

/// Whether a row still has at least half of the values that its link last saw.
pub fn is_recognised(domain: &Domain, link: &Link, row: &Row) -> bool {
    let now = HashSet::<Value>::from_iter(values(&row.fields).flat_map(|it| [it.clone(), hash(it)]));
    let telling = link.bases.seen.iter().filter(|(field, _)| *domain.rule(field) != Rule::Volatile);
    let (kept, changed): (Vec<&Value>, Vec<_>) =
        telling.flat_map(|(_, it)| it.elements()).partition(|it| now.contains(it));
    kept.len() >= changed.len()
}
