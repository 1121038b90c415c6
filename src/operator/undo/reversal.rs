//! Taking back what one session did to one record.

use std::collections::BTreeSet;

use super::result::KeptBecause;
use crate::config::{Domain, ElementKey, Operations, Rule};
use crate::operator::diff::{DiffKind, FieldChange};
use crate::operator::timeline::Moment;
use crate::operator::{by_hand, timeline};
use crate::reconcile::effects::Effects;
use crate::reconcile::groups::forms;
use crate::reconcile::rules::context::{CollectionRules, ContextRules};
use crate::reconcile::rules::filter;
use crate::reconcile::values::elements;
use crate::record::{ConnectorName, FieldName, Record, Timestamp, Value};
use crate::store::{ContextId, DeleteStage, Entry, Event, HoldKind, JournalEntry, Link, Maker, Review};

/// What becomes of the records that the session added.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Copies {
    #[default]
    Keep,
    Remove,
}

/// One record's events, oldest first.
#[derive(Default)]
pub struct Story {
    /// Those of the session to undo.
    pub undone: Vec<JournalEntry>,
    pub later: Vec<JournalEntry>,
}

pub struct Undoing<'a> {
    pub collection: &'a CollectionRules,
    pub story: &'a Story,
    pub copies: Copies,
    /// A record with the same keys has been made since.
    pub is_replaced: bool,
    pub now: Timestamp,
}

#[derive(Default)]
pub struct Undone {
    /// `None` if the record stays as it is.
    pub kind: Option<DiffKind>,
    pub kept: Vec<(Option<FieldName>, KeptBecause)>,
    pub spared: Vec<ConnectorName>,
    /// The context in which a change is held again, and as what.
    pub held_in: Option<(ContextId, HoldKind)>,
}

impl Story {
    /// The fields that the record had when it was last deleted.
    pub fn last_fields(&self) -> Option<&Record> {
        timeline::last_delete(self.undone.iter().chain(&self.later)).map(|(_, fields)| fields)
    }

    fn find(&self, wanted: impl Fn(&Event) -> bool) -> Option<&JournalEntry> {
        self.undone.iter().find(|entry| wanted(&entry.event))
    }
}

impl Undone {
    fn kept(because: KeptBecause) -> Self {
        Self { kept: vec![(None, because)], ..Self::default() }
    }
}

impl Undoing<'_> {
    /// `entry` is vacant if only the journal has the record.
    pub fn run(&self, entry: &mut Entry, effects: &mut Effects) -> Undone {
        let (domain, story) = (&*self.collection.domain, self.story);
        let is_decision = |event: &Event| {
            matches!(event, Event::DeleteApproved | Event::DeleteRejected | Event::DeleteHeld)
        };
        if let Some(decision) = story.find(is_decision) {
            return self.decision(decision, entry, effects);
        }
        let is_about_change = |event: &Event| {
            matches!(event, Event::ChangeApproved | Event::ChangeRejected | Event::ChangeHeld)
        };
        if let Some(decision) = story.find(is_about_change) {
            return self.change_decision(decision, entry, effects);
        }
        if story.find(|event| matches!(event, Event::Split { .. })).is_some() {
            return Undone::kept(KeptBecause::Split);
        }

        // Taking back what a join merged would take a user's own values out of their row.
        let edits =
            story.undone.iter().zip(timeline::of_joins(&story.undone)).filter(|(_, of_join)| !of_join);
        let now = Moment::of(entry);
        let after = now.before(domain, story.later.iter());
        let before = after.before(domain, edits.map(|(edit, _)| edit));
        let is_deleted_since = timeline::last_delete(story.later.iter())
            .is_some_and(|(delete, _)| delete.connector != JournalEntry::OPERATOR);
        let mut undone = match (before.is_live, after.is_live, now.is_live) {
            (false, true, true) => return self.remove(entry, &after, effects),
            (false, ..) => return Undone::default(),
            (true, true, false) if elements::same_content(domain, &before.fields, &after.fields) => {
                Undone::default()
            }
            (true, true, false) => Undone::kept(KeptBecause::DeletedSince),
            (true, false, false) if is_deleted_since => Undone::kept(KeptBecause::DeletedSince),
            (true, false, false) => self.restore(entry, effects),
            (true, _, true) => Undone::default(),
        };
        let Some(current) = entry.fields().cloned() else { return undone };
        let after = match timeline::last_delete(story.undone.iter()) {
            Some((_, fields)) if !after.is_live => fields,
            _ => &after.fields,
        };
        let (fields, edited) = revert(domain, &before.fields, after, &current);
        undone.kept.extend(edited.into_iter().map(|field| (Some(field), KeptBecause::EditedSince)));
        if !elements::same_content(domain, &fields, &current) {
            by_hand::edit(domain, entry, fields, self.now, effects);
            undone.kind.get_or_insert(DiffKind::Update);
        }
        if story.find(|event| matches!(event, Event::Joined { .. })).is_some() {
            undone.kept.push((None, KeptBecause::Joined));
        }
        if story.find(|event| matches!(event, Event::Arrived { .. })).is_some() {
            undone.kept.push((None, KeptBecause::Moved));
        }
        undone
    }

    fn restore(&self, entry: &mut Entry, effects: &mut Effects) -> Undone {
        let mut events = self.story.undone.iter().chain(&self.story.later).map(|entry| &entry.event);
        match self.story.last_fields() {
            Some(_) if events.any(|event| *event == Event::Withdrawn) => Undone::kept(KeptBecause::Withdrawn),
            Some(_) if self.is_replaced => Undone::kept(KeptBecause::AddedAgain),
            Some(fields) => {
                by_hand::restore(entry, fields, self.now, effects);
                Undone { kind: Some(DiffKind::Restore), ..Undone::default() }
            }
            None => Undone::default(),
        }
    }

    /// The session added the record, or brought it back.
    fn remove(&self, entry: &mut Entry, after: &Moment, effects: &mut Effects) -> Undone {
        let was_undo = self.story.find(|event| matches!(event, Event::Undid { .. })).is_some();
        let mut is_owed_its_own = false;
        // A row that the hub has since put back in the place of a user's own is no copy.
        for event in self.story.undone.iter().chain(&self.story.later).filter(|_| !was_undo) {
            if matches!(event.event, Event::Created { .. } | Event::Joined { .. } | Event::Restored)
                && let Some(link) = self
                    .collection
                    .context_of(&event.connector)
                    .and_then(|context| entry.link_mut(context.id))
            {
                link.maker = Maker::User;
                is_owed_its_own |= !link.is_present();
            }
        }
        let is_copy = |link: &Link| !by_hand::is_users_own(link);
        let is_edited =
            !elements::same_content(&self.collection.domain, &after.fields, &Moment::of(entry).fields)
                || entry
                    .record_links()
                    .iter()
                    .any(|link| link.maker == Maker::Hub && !link.bases.local_edits.is_empty());
        match () {
            () if !was_undo && !entry.record_links().iter().any(is_copy) => Undone::default(),
            () if !was_undo && self.copies == Copies::Keep => Undone::kept(KeptBecause::Added),
            () if is_owed_its_own => Undone::kept(KeptBecause::DeletedSince),
            () if is_edited => Undone::kept(KeptBecause::EditedSince),
            () if entry.record_links().iter().any(|link| {
                self.collection.context(link.context).is_none()
                    && !self.collection.dormant.contains(&link.context)
            }) =>
            {
                Undone::kept(KeptBecause::NotSynced)
            }
            () => {
                let retire = |entry| by_hand::retire(self.collection, entry, self.now, effects);
                let spared = entry.body.record_mut().map(retire).unwrap_or_default();
                Undone { kind: Some(DiffKind::Delete), spared, ..Undone::default() }
            }
        }
    }

    /// A change that was approved or rejected is held again, or taken back if it has spread.
    fn change_decision(&self, decision: &JournalEntry, entry: &mut Entry, effects: &mut Effects) -> Undone {
        let Some(context) = self.collection.context_of(&decision.connector) else {
            return Undone::kept(KeptBecause::NotSynced);
        };
        if let Some(review) = entry.review_mut(context.id)
            && let Review::Approved(kind) | Review::Rejected(kind) = *review
        {
            *review = Review::Held(kind);
            effects.record(&context.connector, Event::ChangeHeld);
            return Undone {
                kind: Some(DiffKind::HoldChange),
                held_in: Some((context.id, kind)),
                ..Undone::default()
            };
        }
        let is_its = |event: &JournalEntry| event.connector == context.connector;
        let later = &self.story.later;
        let spread =
            later.iter().find(|event| is_its(event)).filter(|_| decision.event == Event::ChangeApproved);
        let Some(spread) = spread else { return Undone::kept(KeptBecause::Decided) };
        let (undone, later) = (later.iter().skip_while(|event| !is_its(event)).cloned())
            .partition(|event| event.session == spread.session && is_its(event));
        // A row that came back became a record only through the approval.
        Undoing { story: &Story { undone, later }, copies: Copies::Remove, ..*self }.run(entry, effects)
    }

    /// A delete that was approved or rejected is held again, or taken back if it has spread.
    fn decision(&self, decision: &JournalEntry, entry: &mut Entry, effects: &mut Effects) -> Undone {
        let Some(context) = self.collection.context_of(&decision.connector) else {
            return Undone::kept(KeptBecause::NotSynced);
        };
        let is_live = entry.fields().is_some();
        match (&decision.event, entry.link_mut(context.id)) {
            (Event::DeleteApproved, _) if !is_live => return self.restore(entry, effects),
            (Event::DeleteApproved, Some(link)) if link.delete_stage() == Some(DeleteStage::Approved) => {
                link.set_delete_stage(Some(DeleteStage::Held))
            }
            (Event::DeleteRejected, Some(link))
                if is_live && link.is_missing() && link.row_id().is_some() =>
            {
                link.set_gone(DeleteStage::Held)
            }
            _ => return Undone::kept(KeptBecause::Decided),
        }
        effects.record(&context.connector, Event::DeleteHeld);
        Undone {
            kind: Some(DiffKind::Hold),
            held_in: Some((context.id, HoldKind::Deletes)),
            ..Undone::default()
        }
    }
}

/// `current` without the change from `before` to `after`, and the fields in which a later edit prevents that.
fn revert(
    domain: &Domain,
    before: &Record,
    after: &Record,
    current: &Record,
) -> (Record, BTreeSet<FieldName>) {
    let (mut fields, mut edited) = (current.clone(), BTreeSet::new());
    for (field, old, _) in before.differences(after) {
        let still_is =
            |then: &Record| domain.unit(field).iter().all(|member| current.get(member) == then.get(member));
        match domain.rule(field) {
            Rule::Identity => {}
            Rule::Set(rule) => {
                let (set, is_whole) = revert_set(rule, [before, after, current].map(|it| it.elements(field)));
                fields.put(field, set.as_ref());
                edited.extend((!is_whole).then(|| field.clone()));
            }
            _ if still_is(after) => fields.put(field, old),
            Rule::Volatile => {}
            _ if still_is(before) => {}
            _ => _ = edited.insert(field.clone()),
        }
    }
    (fields, edited)
}

/// The same for each element. Also says whether every one could be reverted.
fn revert_set(rule: &ElementKey, [before, after, current]: [&[Value]; 3]) -> (Option<Value>, bool) {
    let (to_before, to_current) = (elements::pair(rule, after, before), elements::pair(rule, after, current));
    let (mut slots, mut is_whole) = (Vec::from_iter(current.iter().map(Some)), true);
    for (new, (old, at)) in after.iter().zip(to_before.iter().zip(&to_current)) {
        let (old, now) = (old.map(|at| &before[at]), at.map(|at| &current[at]));
        match at {
            _ if old == Some(new) || old == now => {}
            Some(at) if now == Some(new) => slots[*at] = old,
            _ => is_whole = false,
        }
    }
    let pick = |set: &[Value], places: &[usize]| Vec::from_iter(places.iter().map(|at| set[*at].clone()));
    let places = elements::unpaired(&to_before, before.len());
    let (removed, added) =
        (pick(before, &places), pick(current, &elements::unpaired(&to_current, current.len())));
    for (place, twin) in places.into_iter().zip(elements::pair(rule, &removed, &added)) {
        match twin {
            Some(twin) => is_whole &= added[twin] == before[place],
            None => slots.push(Some(&before[place])),
        }
    }
    (elements::to_value(slots.into_iter().flatten().cloned()), is_whole)
}

/// The systems that will not be sent a reversal, although they could hold it.
pub fn out_of_reach(
    collection: &CollectionRules,
    entry: &Entry,
    (kind, changes): (DiffKind, &[FieldChange]),
    now: Timestamp,
) -> Vec<ConnectorName> {
    let fields = Moment::of(entry).fields;
    let is_barred =
        |context: &&ContextRules| match (kind, entry.link(context.id).is_some_and(Link::is_present)) {
            (DiffKind::Restore, false) => {
                !forms::is_unwanted(context, &fields)
                    && (!context.receives.contains(Operations::CREATE)
                        || !filter::admits(context, &fields, now))
            }
            (DiffKind::Delete, true) => entry
                .record()
                .zip(entry.link(context.id))
                .is_some_and(|(record, link)| !context.receives_delete(record, link)),
            (DiffKind::Restore | DiffKind::Update, true) => {
                let is_refused = |field: &FieldName| {
                    elements::counts(&collection.domain, field)
                        && context.translator.holds(field)
                        && !context.receives_edit(field)
                };
                !filter::follows(context, &fields) || changes.iter().any(|change| is_refused(&change.field))
            }
            _ => false,
        };
    collection.contexts.iter().filter(is_barred).map(|context| context.connector.clone()).collect()
}
