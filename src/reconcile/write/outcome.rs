//! A write from its intent to its outcome.

use std::collections::BTreeSet;
use std::time::Duration;

use super::creates;
use super::plan::Plan;
use crate::config::Rule;
use crate::connector::{Create, Delete, Outcome, Receipt, Update, Versions, Write};
use crate::reconcile::effects::{Effects, Note};
use crate::reconcile::merge::{contested, unconfirmed};
use crate::reconcile::rules::context::Env;
use crate::reconcile::values::elements;
use crate::record::{CreateKey, FieldName, Record, RowId, Timestamp, Value};
use crate::store::{
    Action, Bases, Body, ContextId, Entry, Fate, HubRecord, Intent, Link, LinkState, Maker, Pause, Proof,
    RecordEntry, Trouble, TroubleKind,
};

/// What a link needs after a write's outcome.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Next {
    Nothing,
    /// Read the row, and then plan again.
    Read,
    PlanAgain,
    /// The system wants no more writes for now.
    Stop,
}

/// A write whose intent is on its link.
pub struct Attempt {
    pub write: Write,
    /// If it repeats a create, the time until which the earlier attempts may land.
    repeats: Option<Timestamp>,
}

impl Attempt {
    pub fn is_repeat(&self) -> bool {
        self.repeats.is_some()
    }
}

/// Carries out a plan as far as can be done without the system. For a write, that is its intent.
pub fn begin(
    env: Env<'_>,
    entry: &mut RecordEntry,
    plan: Plan,
    new_key: impl FnOnce() -> CreateKey,
    effects: &mut Effects,
) -> Option<Attempt> {
    let (context, (record, link)) = (env.context, entry.linked(env.context.id)?);
    let occasion = creates::occasion(env, record, link);
    // If this session dies, its call can go on until its deadline.
    let fate = Fate::Doubt(env.now + env.collection.settings.call_timeout + context.capabilities.late_writes);
    let (hub, expected) = (record.fields.clone(), link.version().cloned());
    let mut intent = Intent {
        action: Action::Delete,
        fate,
        row: hub.clone(),
        hub,
        fields: BTreeSet::new(),
        expected: expected.clone(),
        is_overtaken: false,
        row_id: link.row_id().cloned(),
    };
    note_unslotted(env, &record.fields, link, &plan, effects);
    let write = match plan {
        Plan::Wait => return None,
        // Its row was sent nothing, and is owed all that it missed if the delete is undone.
        Plan::LeaveRow => {
            end_debt(link);
            return None;
        }
        Plan::CatchUp => {
            catch_up(env, link, &record.fields);
            unconfirmed::forget_agreed(env, &mut link.bases);
            return None;
        }
        Plan::Pause => {
            link.set_paused(Pause::RecordFiltered { retraction: None });
            end_debt(link);
            effects.notes.push(Note::Filtered);
            return None;
        }
        Plan::Repeat => {
            let create = link.intents.iter_mut().find(|intent| intent.is_create())?;
            let key = create.create_key()?;
            let repeats = create.in_doubt_until().or(Some(env.now));
            create.fate = intent.fate;
            return Some(Attempt {
                write: Write::Create(Create { key, fields: create.row.clone(), occasion }),
                repeats,
            });
        }
        Plan::Create { row, targets } => {
            creates::give_up(env, link, effects);
            // The id that a late write names can return: a system may derive it from content, or a user restore the row.
            link.intents.retain(|intent| match intent.action {
                Action::Update => intent.in_doubt_until() > Some(env.now),
                _ => intent.is_in_doubt(),
            });
            let old = std::mem::replace(link, Link::new(context.id, LinkState::Creating));
            link.intents = old.intents;
            link.trouble = old.trouble;
            link.bases = Bases { revision: context.revision(), targets, ..Bases::default() };
            let key = new_key();
            intent = Intent {
                action: Action::Create(key),
                row: row.clone(),
                expected: None,
                row_id: None,
                ..intent
            };
            Write::Create(Create { key, fields: row, occasion })
        }
        Plan::Update(edit) => {
            let mut row = link.bases.seen.clone();
            row.apply(&edit.changes);
            link.bases.targets.extend(edit.targets);
            unconfirmed::before_write(env, record, &mut link.bases, &row, effects);
            intent = Intent { action: Action::Update, row: row.clone(), fields: edit.fields, ..intent };
            Write::Update(Update {
                id: link.row_id()?.clone(),
                expected,
                changes: edit.changes,
                fields: row,
                data: link.data.clone(),
            })
        }
        Plan::Delete => {
            unconfirmed::before_write(env, record, &mut link.bases, &Record::new(), effects);
            // The intent is about to be committed, and a connector's data may have the row's values.
            let data = if record.is_hollow { link.data.take() } else { link.data.clone() };
            Write::Delete(Delete { id: link.row_id()?.clone(), expected, data })
        }
    };
    link.intents.push(intent);
    Some(Attempt { write, repeats: None })
}

/// Reports the sets that have gained an element for which the mapping has no slot.
fn note_unslotted(env: Env<'_>, hub: &Record, link: &Link, plan: &Plan, effects: &mut Effects) {
    let (context, is_create) = (env.context, matches!(plan, Plan::Create { .. }));
    let has_new = |field: &&FieldName| {
        let is_new = |element: &&Value| is_create || !link.bases.agreed.elements(field).contains(element);
        context.receives_new(field) && context.translator.without_slot(field, hub).iter().any(is_new)
    };
    if is_create || link.is_live() && matches!(plan, Plan::Update(_) | Plan::CatchUp) {
        let fields = Vec::from_iter(context.translator.implicit_fields().filter(has_new).cloned());
        effects.notes.extend((!fields.is_empty()).then_some(Note::Altered(fields)));
    }
}

/// Takes back a create that has not been sent, since another user is adding the same record. It is tried again after
/// `wait`, unless their row has been joined by then.
pub fn give_way(env: Env<'_>, link: &mut Link, attempt: &Attempt, wait: Option<Duration>) {
    match attempt.repeats {
        Some(until) => {
            link.intents.iter_mut().filter(|it| it.is_create()).for_each(|it| it.fate = Fate::Doubt(until))
        }
        None => {
            link.intents.pop();
            link.end_creating();
        }
    }
    if wait.is_some() {
        fail(env, link, TroubleKind::Delayed, "another user is adding it just now", wait);
    }
}

/// Nothing more is owed. For cells that the context may not be sent, `agreed` follows the hub.
fn catch_up(env: Env<'_>, link: &mut Link, hub: &Record) {
    // A row that comes back is owed all that it has missed.
    if link.is_present() {
        link.bases.agreed = hub.clone();
        link.bases.resend.clear();
        contested::catch_up(env.context, &mut link.bases);
    }
    link.end_doubts_without_row(env.now);
    end_debt(link);
    if !link.bases.local_edits.is_empty() {
        let held = env.context.view(&link.bases.seen);
        link.bases
            .local_edits
            .retain(|field| !elements::same(env.domain(), field, held.get(field), hub.get(field)));
    }
}

fn end_debt(link: &mut Link) {
    link.owes_write = false;
    link.trouble = None;
}

/// Records what became of the link's last write.
pub fn finish(
    env: Env<'_>,
    entry: &mut RecordEntry,
    attempt: &Attempt,
    outcome: &Outcome,
    effects: &mut Effects,
) -> Next {
    let Some((record, link)) = entry.linked(env.context.id) else { return Next::Nothing };
    let is_create = matches!(attempt.write, Write::Create(_));
    match outcome {
        Outcome::Unknown => {
            keep_in_doubt(env, link);
            return if is_create { Next::PlanAgain } else { Next::Read };
        }
        Outcome::Done(receipt) if let Some(until) = attempt.repeats => {
            // This attempt has been answered, so only the earlier ones are still in doubt.
            link.intents.iter_mut().filter(|it| it.is_create()).for_each(|it| it.fate = Fate::Doubt(until));
            creates::bind(env, link, &receipt.id, Proof::Found, effects);
            link.set_echo_pending(true);
            return Next::Read;
        }
        _ => {}
    }
    // What a repeat was told says nothing about the attempts before it.
    let intent = if attempt.is_repeat() { None } else { link.intents.pop() };
    if is_create && !attempt.is_repeat() && !matches!(outcome, Outcome::Done(_)) {
        link.end_creating();
    }
    match (outcome, &attempt.write, intent) {
        // A shared row may have been withdrawn, or deleted by another, and then no edit may make it again.
        (Outcome::Gone, Write::Delete(_), _) if env.context.is_shared() => Next::Read,
        (Outcome::Done(_) | Outcome::Gone, Write::Delete(_), _) => {
            link.set_taken_back();
            link.intents
                .retain(|intent| intent.is_create() || env.context.capabilities.versions != Versions::Unique);
            link.trouble = None;
            Next::Nothing
        }
        (Outcome::Done(receipt), _, Some(intent)) => landed(env, link, record, intent, receipt, effects),
        (Outcome::Mismatch | Outcome::Gone, Write::Update(_) | Write::Delete(_), _) => Next::Read,
        (Outcome::RetryLater(wait), ..) => {
            fail(env, link, TroubleKind::Delayed, "the system is too busy", *wait);
            Next::Stop
        }
        (Outcome::Rejected(reason), ..) => {
            fail(env, link, TroubleKind::Rejected, reason, None);
            Next::Nothing
        }
        _ => {
            fail(
                env,
                link,
                TroubleKind::Rejected,
                "the system has no place for it, or has a row in its place",
                None,
            );
            Next::Nothing
        }
    }
}

/// A write has been answered with the id of this entry's row. Returns whether the entry can give it up:
/// it can if the row belongs to no record, or is not believed to exist.
pub fn release_row(entry: &mut Entry, context: ContextId) -> bool {
    match entry.link_mut(context) {
        Some(link) if link.is_present() => return false,
        Some(link) => link.set_last_row(None),
        None => entry.body = Body::Vacant,
    }
    true
}

/// A write has been answered with the id of another record's row.
pub fn collide(env: Env<'_>, entry: &mut RecordEntry, attempt: &Attempt, row: &RowId) {
    let Some((record, link)) = entry.linked(env.context.id) else { return };
    link.intents.pop();
    if attempt.is_repeat() {
        // Its copy was changed past knowing and has become a record, so another would be a third.
        link.set_removed();
        link.bases.agreed = record.fields.clone();
        return catch_up(env, link, &record.fields);
    }
    link.end_creating();
    fail(
        env,
        link,
        TroubleKind::Rejected,
        &format!("the system stored it in row {row:?}, which is another record"),
        None,
    );
}

/// The call has ended, so the window in which its write may land starts now.
fn keep_in_doubt(env: Env<'_>, link: &mut Link) {
    if let Some(intent) = link.intents.last_mut() {
        intent.fate = Fate::Doubt(env.now + env.context.capabilities.late_writes);
    }
}

fn landed(
    env: Env<'_>,
    link: &mut Link,
    record: &HubRecord,
    mut intent: Intent,
    receipt: &Receipt,
    effects: &mut Effects,
) -> Next {
    let (context, versions) = (env.context, env.context.capabilities.versions);
    if intent.is_create() {
        link.maker = Maker::Hub;
        creates::forget_other_updates(env, link, &receipt.id);
    }
    link.is_unannounced |= env.collection.is_referred_to && link.row_id() != Some(&receipt.id);
    link.set_live(&receipt.id);
    link.data = receipt.data.clone().or(link.data.take());
    let is_set = |field| matches!(env.domain().rule(field), Rule::Set(_));
    for field in intent.fields.iter().filter(|field| !is_set(field) || link.bases.resend.contains(*field)) {
        link.bases.local_edits.remove(field);
    }
    link.set_echo_pending(true);
    link.intents.retain_mut(|doubt| {
        doubt.note_version(
            versions,
            doubt.expects_other_than(receipt.version.as_ref()) || versions == Versions::Unique,
        )
    });
    // A field that is derived from those we sent changes with them, and must be merged like an edit.
    let derives = context.translator.implicit_fields().any(|field| context.translator.is_derived(field));
    let next = if context.is_exact() && (intent.is_create() || !derives) {
        // Without a precondition, our version may also cover an edit made just before the write.
        link.set_version(receipt.version.clone().filter(|_| versions.are_checked() || intent.is_create()));
        unconfirmed::overrule_all(env, record, &mut link.bases, &intent.row, effects);
        link.see(intent.row);
        Next::Nothing
    } else {
        intent.fate = Fate::Landed(Proof::Receipt(receipt.version.clone()));
        link.set_version(None);
        link.intents.push(intent);
        Next::Read
    };
    catch_up(env, link, &record.fields);
    next
}

/// The whole call failed, so the write is in doubt, and may have been the cause.
pub fn unanswered(env: Env<'_>, link: &mut Link, message: &str) {
    keep_in_doubt(env, link);
    // The first time, it is more likely the system's fault than this record's.
    let wait = link.trouble.is_none().then_some(Duration::ZERO);
    fail(env, link, TroubleKind::InFailedCall, message, wait);
}

/// Keeps an error on a link, with the time to try again: `wait`, or else a doubling back-off.
pub fn fail(env: Env<'_>, link: &mut Link, kind: TroubleKind, message: &str, wait: Option<Duration>) {
    const MOST_CHARS: usize = 1000;
    let settings = &env.collection.settings;
    let earlier = link.trouble.as_ref().map_or(0, |trouble| trouble.attempts);
    let back_off =
        settings.retry_after.saturating_mul(2u32.saturating_pow(earlier)).min(settings.retry_after_at_most);
    let retry_at: Timestamp = env.now + wait.unwrap_or(back_off);
    link.trouble = Some(Trouble {
        kind,
        message: message.chars().take(MOST_CHARS).collect(),
        attempts: earlier.saturating_add(1),
        retry_at,
    });
}
