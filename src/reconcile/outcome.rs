//! A write from its intent to its outcome.

use std::collections::BTreeSet;
use std::time::Duration;

use super::plan::Plan;
use super::{Effects, Note, Scene, contested, doubt, elements, unconfirmed};
use crate::config::Rule;
use crate::connector::{Create, Delete, Outcome, Receipt, Update, Versions, Write};
use crate::record::{CreateKey, Record, RowId, Timestamp};
use crate::store::{
    Action, ContextId, Entry, Fate, HubRecord, Intent, Link, Maker, PauseCause, Proof, Standing, Trouble,
    TroubleKind,
};

/// What a link needs after a write's outcome.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Next {
    Nothing,
    /// Read the row, and then plan again.
    Read,
    /// Plan again.
    Repeat,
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
    scene: Scene<'_>,
    entry: &mut Entry,
    plan: Plan,
    new_key: impl FnOnce() -> CreateKey,
    effects: &mut Effects,
) -> Option<Attempt> {
    let (side, (record, link)) = (scene.side, entry.linked(scene.side.id)?);
    // If this session dies, its call can go on until its deadline.
    let fate =
        Fate::Doubt(scene.now + scene.collection.settings.call_timeout + side.capabilities.late_writes);
    let (hub, expected) = (record.fields.clone(), link.version.clone());
    let mut intent = Intent {
        action: Action::Delete,
        fate,
        row: hub.clone(),
        hub,
        fields: BTreeSet::new(),
        expected: expected.clone(),
        is_overtaken: false,
    };
    let write = match plan {
        Plan::Wait => return None,
        // Its row was sent nothing, and is owed all that it missed if the delete is undone.
        Plan::CatchUp if record.deleted.is_some() => {
            (link.behind, link.trouble) = (false, None);
            return None;
        }
        Plan::CatchUp => {
            catch_up(scene, link, &record.fields);
            unconfirmed::forget_agreed(scene, link);
            return None;
        }
        Plan::Pause => {
            link.stand(Standing::Paused(PauseCause::Record));
            (link.behind, link.trouble) = (false, None);
            effects.notes.push(Note::Filtered);
            return None;
        }
        Plan::Repeat => {
            let create = link.intents.iter_mut().find(|intent| intent.is_create())?;
            let Action::Create(key) = create.action else { return None };
            let repeats = create.in_doubt_until().or(Some(scene.now));
            create.fate = intent.fate;
            return Some(Attempt {
                write: Write::Create(Create { key, fields: create.row.clone() }),
                repeats,
            });
        }
        Plan::Create { row, targets } => {
            doubt::abandon_creates(scene, link, effects);
            // A system that derives its ids from content may give the new row the id that a late delete names.
            link.intents
                .retain(|intent| intent.action == Action::Delete && intent.in_doubt_until().is_some());
            let (intents, trouble) = (std::mem::take(&mut link.intents), link.trouble.take());
            *link = Link {
                intents,
                trouble,
                targets,
                terms: side.terms.revision,
                ..Link::new(side.id, Standing::Creating)
            };
            let key = new_key();
            (intent.action, intent.row, intent.expected) = (Action::Create(key), row.clone(), None);
            Write::Create(Create { key, fields: row })
        }
        Plan::Update(edit) => {
            let mut row = link.seen.clone();
            row.apply(&edit.changes);
            link.targets.extend(edit.targets);
            unconfirmed::before_write(scene, record, link, &row, effects);
            (intent.action, intent.row, intent.fields) = (Action::Update, row.clone(), edit.fields);
            Write::Update(Update {
                id: link.row.clone()?,
                expected,
                changes: edit.changes,
                fields: row,
                data: link.data.clone(),
            })
        }
        Plan::Delete => {
            unconfirmed::before_write(scene, record, link, &Record::new(), effects);
            Write::Delete(Delete { id: link.row.clone()?, expected, data: link.data.clone() })
        }
    };
    link.intents.push(intent);
    Some(Attempt { write, repeats: None })
}

/// Nothing more is owed. For cells that the context may not be sent, `agreed` follows the hub.
fn catch_up(scene: Scene<'_>, link: &mut Link, hub: &Record) {
    // A row that comes back is owed all that it has missed.
    if link.is_present() {
        link.agreed = hub.clone();
        link.offers.clear();
        contested::catch_up(scene.side, link);
    }
    (link.behind, link.trouble) = (false, None);
    if !link.strayed.is_empty() {
        let held = scene.side.translator.view(&link.seen);
        link.strayed.retain(|field| !elements::same(scene.domain(), field, held.get(field), hub.get(field)));
    }
}

/// Records what became of the link's last write.
pub fn finish(
    scene: Scene<'_>,
    entry: &mut Entry,
    attempt: &Attempt,
    outcome: &Outcome,
    effects: &mut Effects,
) -> Next {
    let Some((record, link)) = entry.linked(scene.side.id) else { return Next::Nothing };
    let is_create = matches!(attempt.write, Write::Create(_));
    match outcome {
        Outcome::Unknown => {
            keep_in_doubt(scene, link);
            return if is_create { Next::Repeat } else { Next::Read };
        }
        Outcome::Done(receipt) if let Some(until) = attempt.repeats => {
            // This attempt has been answered, so only the earlier ones are still in doubt.
            link.intents.iter_mut().filter(|it| it.is_create()).for_each(|it| it.fate = Fate::Doubt(until));
            doubt::bind(scene, link, &receipt.id, Proof::Found, effects);
            link.echo_pending = true;
            return Next::Read;
        }
        _ => {}
    }
    // What a repeat was told says nothing about the attempts before it.
    let intent = if attempt.is_repeat() { None } else { link.intents.pop() };
    if is_create && !attempt.is_repeat() && !matches!(outcome, Outcome::Done(_)) {
        link.stand(Standing::Absent);
        link.terms = 0;
    }
    match (outcome, &attempt.write, intent) {
        (Outcome::Done(_) | Outcome::Gone, Write::Delete(_), _) => {
            link.take_back();
            link.intents
                .retain(|intent| intent.is_create() || scene.side.capabilities.versions != Versions::Unique);
            (link.version, link.echo_pending, link.trouble) = (None, false, None);
            Next::Nothing
        }
        (Outcome::Done(receipt), _, Some(intent)) => landed(scene, link, record, intent, receipt, effects),
        (Outcome::Mismatch | Outcome::Gone, Write::Update(_) | Write::Delete(_), _) => Next::Read,
        (Outcome::RetryLater(wait), ..) => {
            fail(scene, link, TroubleKind::Delayed, "the system is too busy", *wait);
            Next::Stop
        }
        (Outcome::Rejected(reason), ..) => {
            fail(scene, link, TroubleKind::Rejected, reason, None);
            Next::Nothing
        }
        _ => {
            fail(
                scene,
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
    match entry.linked(context) {
        Some((_, link)) if link.is_present() => return false,
        Some((_, link)) => link.row = None,
        None => entry.links.clear(),
    }
    true
}

/// A write has been answered with the id of another record's row.
pub fn collide(scene: Scene<'_>, entry: &mut Entry, attempt: &Attempt, row: &RowId) {
    let Some((record, link)) = entry.linked(scene.side.id) else { return };
    link.intents.pop();
    if attempt.is_repeat() {
        // Its copy was changed past knowing and has become a record, so another would be a third.
        link.stand(Standing::Removed);
        link.agreed = record.fields.clone();
        return catch_up(scene, link, &record.fields);
    }
    if link.standing == Standing::Creating {
        link.stand(Standing::Absent);
        link.terms = 0;
    }
    fail(
        scene,
        link,
        TroubleKind::Rejected,
        &format!("the system stored it in row {row:?}, which is another record"),
        None,
    );
}

/// The call has ended, so the window in which its write may land starts now.
fn keep_in_doubt(scene: Scene<'_>, link: &mut Link) {
    if let Some(intent) = link.intents.last_mut() {
        intent.fate = Fate::Doubt(scene.now + scene.side.capabilities.late_writes);
    }
}

fn landed(
    scene: Scene<'_>,
    link: &mut Link,
    record: &HubRecord,
    mut intent: Intent,
    receipt: &Receipt,
    effects: &mut Effects,
) -> Next {
    let (side, versions) = (scene.side, scene.side.capabilities.versions);
    if intent.is_create() {
        link.stand(Standing::Live);
        link.maker = Maker::Hub;
    }
    link.arrived |= scene.collection.is_referred_to && link.row.as_ref() != Some(&receipt.id);
    link.row = Some(receipt.id.clone());
    link.data = receipt.data.clone().or(link.data.take());
    let is_set = |field| matches!(scene.domain().rule(field), Rule::Set(_));
    for field in intent.fields.iter().filter(|field| !is_set(field) || link.offers.contains(*field)) {
        link.strayed.remove(field);
    }
    link.echo_pending = true;
    link.intents.retain_mut(|doubt| {
        let is_other = receipt.version.is_some() && receipt.version != doubt.expected;
        doubt::note_version(versions, doubt, is_other || versions == Versions::Unique)
    });
    // A field that is derived from those we sent changes with them, and must be merged like an edit.
    let derives = side.translator.implicit_fields().any(|field| side.translator.is_derived(field));
    let next = if side.is_exact() && (intent.is_create() || !derives) {
        // Without a precondition, our version may also cover an edit made just before the write.
        link.version = receipt.version.clone().filter(|_| versions.are_checked() || intent.is_create());
        unconfirmed::overrule_all(scene, record, link, &intent.row, effects);
        link.see(intent.row);
        Next::Nothing
    } else {
        intent.fate = Fate::Landed(Proof::Receipt(receipt.version.clone()));
        link.version = None;
        link.intents.push(intent);
        Next::Read
    };
    catch_up(scene, link, &record.fields);
    next
}

/// The whole call failed, so the write is in doubt, and may have been the cause.
pub fn unanswered(scene: Scene<'_>, link: &mut Link, message: &str) {
    keep_in_doubt(scene, link);
    // The first time, it is more likely the system's fault than this record's.
    let wait = link.trouble.is_none().then_some(Duration::ZERO);
    fail(scene, link, TroubleKind::Suspect, message, wait);
}

/// Keeps an error on a link, with the time to try again: `wait`, or else a doubling back-off.
pub fn fail(scene: Scene<'_>, link: &mut Link, kind: TroubleKind, message: &str, wait: Option<Duration>) {
    const MOST_CHARS: usize = 1000;
    let settings = &scene.collection.settings;
    let earlier = link.trouble.as_ref().map_or(0, |trouble| trouble.attempts);
    let back_off =
        settings.retry_after.saturating_mul(2u32.saturating_pow(earlier)).min(settings.retry_after_at_most);
    let retry_at: Timestamp = scene.now + wait.unwrap_or(back_off);
    link.trouble = Some(Trouble {
        kind,
        message: message.chars().take(MOST_CHARS).collect(),
        attempts: earlier.saturating_add(1),
        retry_at,
    });
}
