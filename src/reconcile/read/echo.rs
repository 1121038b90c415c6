//! Telling what our own writes did to a row from what a user did.
//!
//! Where the row is known to be just as our write left it, every difference is the system's doing. Otherwise a
//! user may have been there since, and each difference is judged:
//!
//! | The system | The value is | Verdict |
//! |---|---|---|
//! | Is exact, or its adapter can say what it stores | Not that result | An edit |
//! | Has kept that field as sent before | No cut, subset or respelling of ours | An edit |
//! | Is known to add a default | That default | The system's |
//! | Has not kept it as sent before | Any other | Left as found: see [`unconfirmed`] |
//! | Has | A cut, subset or respelling of ours, or the value that ours replaced | The same |

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::unfinished;
use crate::config::{ElementKey, Rule};
use crate::reconcile::effects::{Effects, Note};
use crate::reconcile::merge::unconfirmed::TypedOver;
use crate::reconcile::merge::{pairing, unconfirmed};
use crate::reconcile::references;
use crate::reconcile::rules::context::Env;
use crate::reconcile::rules::track_record;
use crate::reconcile::values::{damage, elements};
use crate::record::{FieldName, Record, Value, Version};
use crate::store::{Action, Bases, Fate, Intent, Key, Proof, Respelling};

/// Moves `seen` to what our writes left, so that whatever else differs in `observed` is a user's edit.
pub struct Echo<'a> {
    pub env: Env<'a>,
    pub hub: &'a Record,
    pub bases: &'a mut Bases,
    /// The row before our writes, as the hub sees it.
    pub seen: &'a mut Record,
    pub observed: &'a Record,
    pub effects: &'a mut Effects,
}

/// Whether a row is known to be just as our last write left it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Authorship {
    Ours,
    Unknown,
}

/// A write whose result nobody saw before a user could have changed it.
struct Unseen {
    intent: Intent,
    /// The row that it should have left, as the hub sees it.
    result: Record,
    /// Whether the system can be counted on to have stored just that.
    is_predictable: bool,
}

impl Unseen {
    /// Whether the row's user is certain to have been shown it.
    fn was_shown(&self) -> bool {
        !self.intent.is_in_doubt() && !self.intent.is_guessed()
    }
}

impl Echo<'_> {
    /// Leaves in `intents` the writes that may still land.
    pub fn absorb(
        mut self,
        intents: &mut Vec<Intent>,
        version: Option<&Version>,
        authorship: Authorship,
    ) -> TypedOver {
        let (mut doubts, landed): (Vec<Intent>, Vec<Intent>) =
            std::mem::take(intents).into_iter().partition(Intent::is_in_doubt);
        let versions = self.env.context.capabilities.versions;
        // Without preconditions, an earlier write may have landed unseen just before the last one.
        let is_alone = versions.are_checked() || doubts.iter().all(|doubt| doubt.action != Action::Update);
        let before = self.seen.clone();
        let mut writes = Vec::new();
        for intent in landed {
            let has_our_version =
                version.is_some() && intent.fate == Fate::Landed(Proof::Receipt(version.cloned()));
            if is_alone && (has_our_version || authorship == Authorship::Ours) {
                self.see_result(&intent, &before);
            } else {
                writes.push(self.presume_result(intent));
            }
        }
        let updates =
            doubts.iter().rev().filter(|doubt| doubt.action == Action::Update && !doubt.is_overtaken);
        let updates = Vec::from_iter(updates.map(|doubt| self.unseen(doubt.clone())));
        if let Some(landed) = self.late_landings(&updates) {
            // If the same write was made twice, the other may still land.
            doubts.iter().position(|doubt| doubt == landed).map(|at| doubts.remove(at));
        }
        // Those in doubt first: if one of them explains a value, the hub's is still owed.
        writes.splice(..0, updates);
        if !writes.is_empty() {
            let intents = writes.iter().map(|write| &write.intent);
            unfinished::owe_again(self.env, intents, self.bases, self.seen, [&before, self.observed]);
        }
        let typed_over = self.judge_rest(&writes, &before);

        doubts.retain_mut(|doubt| {
            doubt.in_doubt_until() > Some(self.env.now)
                && doubt.note_version(versions, doubt.expects_other_than(version))
        });
        *intents = doubts;
        typed_over
    }

    fn view(&self, row: &Record) -> Record {
        references::view(self.env.context, row, &self.bases.targets)
    }

    fn unseen(&mut self, intent: Intent) -> Unseen {
        let context = self.env.context;
        let predicted = context.predict_stored(&intent.row);
        let row = predicted.clone().or_else(|| context.convert(&intent.row));
        let (sent, result) = (self.view(&intent.row), self.view(row.as_ref().unwrap_or(&intent.row)));
        for field in elements::changed(self.env.domain(), &sent, &result) {
            self.learn_respelling(field, &sent, &result, &Record::new());
        }
        Unseen { result, is_predictable: predicted.is_some() || context.is_exact(), intent }
    }

    fn is_as_in(&self, record: &Record, field: &FieldName) -> bool {
        elements::same(self.env.domain(), field, record.get(field), self.observed.get(field))
    }

    /// The fields that nothing has explained yet.
    fn unexplained(&self) -> Vec<FieldName> {
        elements::changed(self.env.domain(), self.seen, self.observed).cloned().collect()
    }

    /// The row's value is no edit.
    fn mark_seen(&mut self, field: &FieldName) {
        self.seen.put(field, self.observed.get(field));
    }

    fn leave_as_found(&mut self, field: &FieldName, elements: &[Value]) {
        unconfirmed::leave(self.env, self.bases, field, elements, self.observed, self.effects);
    }

    fn apply(&mut self, intent: &Intent, result: &Record) {
        if intent.is_create() {
            *self.seen = result.clone();
        }
        intent.fields.iter().for_each(|field| self.seen.put(field, result.get(field)));
    }

    /// The row is just as this write left it.
    fn see_result(&mut self, intent: &Intent, before: &Record) {
        let (context, sent) = (self.env.context, self.view(&intent.row));
        self.apply(intent, &sent);
        let mut altered = Vec::new();
        for field in self.unexplained() {
            let was_sent = intent.sends(&field);
            let is_blank = |record: &Record| record.get(&field).is_none_or(Value::is_blank);
            match was_sent {
                _ if context.reacts_in(&field) => continue,
                // It follows from the fields that we sent, and the hub has yet to learn it.
                false if context.translator.is_derived(&field) && self.is_as_in(&sent, &field) => continue,
                false if context.translator.is_derived(&field) => {}
                _ if is_blank(&sent) && is_blank(self.observed) => {}
                // Without a precondition, this could be an edit made just before our write.
                false if !context.capabilities.versions.are_checked() => {
                    let write = self.unseen(intent.clone());
                    if !write.is_predictable {
                        self.excuse_damage(&field, &[(&sent, None)], &Record::new());
                    } else if self.is_as_in(&write.result, &field) {
                        self.mark_seen(&field);
                    }
                    continue;
                }
                _ => {
                    self.forget_respellings(&field);
                    self.learn_respelling(&field, &sent, self.observed, before);
                    altered.extend((was_sent && !is_blank(&sent)).then(|| field.clone()));
                }
            }
            self.mark_seen(&field);
        }
        if !altered.is_empty() {
            self.effects.notes.push(Note::Altered(altered));
        }
    }

    /// This write has landed, but a user may have changed the row since.
    fn presume_result(&mut self, intent: Intent) -> Unseen {
        let (write, context) = (self.unseen(intent), self.env.context);
        let sent = self.view(&write.intent.row);
        self.apply(&write.intent, &write.result);
        for field in self.unexplained() {
            let is_blank = |record: &Record| record.get(&field).is_none_or(Value::is_blank);
            // What the hub can derive from the fields that it sent is for the merge to take.
            let is_side_effect = !write.intent.sends(&field)
                && !self.is_as_in(&sent, &field)
                && (self.is_as_in(&write.result, &field)
                    || context.translator.is_derived(&field) && !write.is_predictable);
            if is_side_effect
                || write.intent.sends(&field) && is_blank(&write.result) && is_blank(self.observed)
            {
                self.mark_seen(&field);
            }
        }
        write
    }

    /// Forgets the respellings of elements that the row no longer has.
    fn forget_respellings(&mut self, field: &FieldName) {
        let Rule::Set(rule) = self.env.domain().rule(field) else { return };
        let held = elements::keys(rule, self.observed.elements(field));
        self.bases
            .respellings
            .retain(|respelling| respelling.field != *field || held.contains(&respelling.theirs));
    }

    /// Remembers that the system turned exactly one element of a set into exactly one other.
    fn learn_respelling(&mut self, field: &FieldName, sent: &Record, result: &Record, before: &Record) {
        let Rule::Set(rule) = self.env.domain().rule(field) else { return };
        let (sent, observed) = (sent.elements(field), result.elements(field));
        let (observed_keys, old_keys) =
            (elements::keys(rule, observed), elements::keys(rule, before.elements(field)));
        let pairs = pairing::pair_seen(self.bases, field, rule, observed, sent);
        let new: Vec<Key> = (observed_keys.iter().zip(&pairs))
            .filter(|(key, pair)| pair.is_none() && !old_keys.contains(key))
            .map(|(key, _)| *key)
            .collect();
        if let ([theirs], [ours]) = (&new[..], &elements::unpaired(&pairs, sent.len())[..]) {
            let respelling =
                Respelling { field: field.clone(), theirs: *theirs, ours: elements::key(rule, &sent[*ours]) };
            if !self.bases.respellings.contains(&respelling) {
                self.bases.respellings.push(respelling);
            }
        }
    }

    /// Explains changes by the updates in doubt, newest first. Returns the oldest that has plainly landed, which
    /// may be all that did.
    fn late_landings<'w>(&mut self, updates: &'w [Unseen]) -> Option<&'w Intent> {
        let (domain, mut landed) = (self.env.domain(), None);
        for Unseen { intent, result, .. } in updates {
            let is_whole = |field: &FieldName| domain.unit(field).iter().all(|it| self.is_as_in(result, it));
            let mut matched = self.unexplained();
            matched.retain(|field| intent.fields.contains(field) && is_whole(field));
            if !matched.is_empty() && intent.fields.iter().all(|field| self.is_as_in(result, field)) {
                landed = Some(intent);
            }
            for member in matched.iter().flat_map(|field| domain.unit(field)) {
                self.mark_seen(&member);
                self.bases.agreed.put(&member, intent.hub.get(&member));
                // Only a set can be written with its user's own values still in it.
                if !matches!(domain.rule(&member), Rule::Set(_)) {
                    self.bases.local_edits.remove(&member);
                } else {
                    self.resend_rest(&member);
                }
            }
        }
        landed
    }

    /// Decides about each difference that is left in a field which one of these writes sent.
    fn judge_rest(&mut self, writes: &[Unseen], before: &Record) -> TypedOver {
        let mut typed_over = TypedOver::new();
        let mut fields = BTreeSet::from_iter(self.unexplained());
        for field in fields.iter().filter(|field| !self.env.context.reacts_in(field)) {
            for write in writes.iter().filter(|write| write.intent.sends(field) && write.intent.is_in_doubt())
            {
                self.credit_parts_sent(field, write);
            }
        }
        // A group that has landed may lack a member.
        fields.extend(self.unexplained());
        for field in fields {
            let covering = Vec::from_iter(writes.iter().filter(|write| write.intent.sends(&field)));
            if covering.is_empty() || self.env.context.reacts_in(&field) {
                continue;
            }
            let suspects = covering.iter().filter(|write| !write.is_predictable);
            let suspects = suspects.map(|it| (&it.result, it.intent.is_in_doubt().then_some(&it.intent.hub)));
            self.excuse_damage(&field, &Vec::from_iter(suspects), before);
            let is_guessed = covering.iter().any(|write| write.intent.is_guessed());
            let (context, is_set) =
                (self.env.context, matches!(self.env.domain().rule(&field), Rule::Set(_)));
            if is_guessed && (context.gives_edit(&field) || is_set && !context.mirrors(&field)) {
                self.allow_for_stranger(&field);
            }
            let unsure = covering.iter().filter(|write| !write.was_shown());
            typed_over.insert(field, unsure.map(|write| write.intent.hub.clone()).collect());
        }
        typed_over
    }

    /// Takes into `seen` whatever in this field the system may have made of a write. Each is given by the row
    /// that it sent and, if it is in doubt, the hub's fields at the time.
    fn excuse_damage(&mut self, field: &FieldName, writes: &[(&Record, Option<&Record>)], before: &Record) {
        let (domain, record) = (self.env.domain(), self.env.track_record);
        if let Rule::Set(rule) = domain.rule(field) {
            let mut unsure = Vec::new();
            for (sent, hub) in writes {
                unsure.extend(self.excuse_elements(field, rule, sent, *hub, before));
            }
            if !unsure.is_empty() {
                self.leave_as_found(field, &unsure);
            }
            return;
        }
        let found = self.observed.get(field);
        let is_default = found.is_some_and(|value| track_record::is_default(record, field, value));
        let may_explain = |(sent, hub): &&(&Record, Option<&Record>)| {
            let is_damage = match (sent.get(field), found) {
                (_, None) => true,
                (Some(sent), Some(found)) => damage::could_be_made_of(sent, found),
                (None, Some(_)) => false,
            };
            // A system may ignore a value that it does not like.
            let is_ignored = hub.is_none() && self.is_as_in(before, field);
            is_damage || is_default || is_ignored || !track_record::is_trusted(record, field, sent.get(field))
        };
        let Some((sent, hub)) = writes.iter().find(may_explain).filter(|_| !self.is_as_in(self.seen, field))
        else {
            return;
        };
        self.mark_seen(field);
        if let Some(hub) = hub {
            self.bases.agreed.put(field, hub.get(field));
        }
        if !(is_default && sent.get(field).is_none()) {
            self.leave_as_found(field, &[]);
        }
    }

    /// The same for a set and one write. Returns the elements that may be a user's doing.
    fn excuse_elements(
        &mut self,
        field: &FieldName,
        rule: &ElementKey,
        sent: &Record,
        hub: Option<&Record>,
        before: &Record,
    ) -> Vec<Value> {
        let is_trusted = track_record::is_trusted(self.env.track_record, field, sent.get(field));
        let (sent, observed) = (sent.elements(field), self.observed.elements(field));
        let mut to_sent = pairing::pair_seen(self.bases, field, rule, observed, sent);
        elements::pair_loosely(&mut to_sent, observed, sent, |found, sent| {
            damage::could_be_made_of(sent.unlabelled(), found.unlabelled())
        });
        let last_seen = self.seen.elements(field).to_vec();
        // `seen` becomes the set as our write left it, before any user's edit.
        let (mut seen, mut agreed) = (last_seen.clone(), self.bases.agreed.elements(field).to_vec());
        let key = |element: &Value| elements::key(rule, element);

        let to_last_seen = elements::pair(rule, observed, &last_seen);
        for ((found, ours), known) in observed.iter().zip(&to_sent).zip(to_last_seen) {
            let ours = ours.map(|at| &sent[at]);
            let (found_key, our_key) = (key(found), ours.map(key));
            if let Some(ours) = our_key.filter(|ours| *ours != found_key) {
                self.bases.respellings.retain(|it| it.field != *field || it.theirs != found_key);
                self.bases.respellings.push(Respelling { field: field.clone(), theirs: found_key, ours });
            }
            if known.is_some_and(|at| last_seen[at] == *found) {
                continue;
            }
            let is_damage = ours.is_some_and(|ours| damage::could_be_made_of(ours, found));
            let is_ignored = hub.is_none() && before.elements(field).contains(found);
            if is_damage || is_ignored || !is_trusted {
                // It may be the system's doing, so it takes the place of the element that it was made of.
                let is_source =
                    |it: &Value| (key(it) == found_key || Some(key(it)) == our_key) && !observed.contains(it);
                seen.iter().position(is_source).map(|at| seen.remove(at));
                seen.push(found.clone());
            } else if let Some(source) = seen.iter_mut().find(|it| Some(key(it)) == our_key) {
                // A user has edited the system's form of our element.
                *source = damage::respell(rule, found, source);
                continue;
            } else if let Some(ours) = ours.filter(|_| our_key != Some(found_key) && known.is_none()) {
                // The same, for an element that a write in doubt added.
                seen.push(damage::respell(rule, found, ours));
            } else {
                continue;
            }
            // So that write has landed, and the row has been shown the hub's element.
            if let (Some(hub), Some(our_key)) = (hub, our_key) {
                agreed.retain(|element| key(element) != our_key);
                agreed.extend(hub.elements(field).iter().filter(|it| key(it) == our_key).cloned());
            }
        }
        // An element that has gone may have been dropped, unless another stands in its place.
        if !is_trusted || observed.len() < sent.len() {
            let to_observed = elements::pair(rule, &seen, observed);
            let was_sent = pairing::pair_seen(self.bases, field, rule, &seen, sent);
            let mut fates = to_observed.into_iter().zip(was_sent);
            seen.retain(|_| !matches!(fates.next(), Some((None, Some(_)))));
        }
        self.bases.agreed.put(field, elements::to_value(agreed).as_ref());
        self.seen.put(field, elements::to_value(seen.iter().cloned()).as_ref());
        elements::differing(&seen, &last_seen)
    }

    /// The row may be a user's own and not our copy. So what it lacks may never have been there, and what it
    /// has instead may have been entered with no knowledge of ours.
    fn allow_for_stranger(&mut self, field: &FieldName) {
        let Rule::Set(rule) = self.env.domain().rule(field) else {
            match self.observed.get(field) {
                _ if self.is_as_in(self.seen, field) => {}
                // If the hub has changed it since, the merge finds a conflict as it is.
                Some(_) if self.bases.agreed.get(field) != self.hub.get(field) => {}
                Some(_) => self.bases.agreed.put(field, None),
                None => {
                    self.mark_seen(field);
                    self.leave_as_found(field, &[]);
                }
            }
            return;
        };
        let (sent, observed) = (self.seen.elements(field).to_vec(), self.observed.elements(field));
        let pairs = elements::pair(rule, &sent, observed);
        let (mut base, mut agreed) = (Vec::new(), self.bases.agreed.elements(field).to_vec());
        // Nor has its user seen an element that there was no room to send.
        let own = elements::differing(&sent, observed);
        let (own, sent_keys) = (elements::keys(rule, &own), elements::keys(rule, &sent));
        agreed.retain(|it| {
            let key = elements::key(rule, it);
            sent_keys.contains(&key) || !own.contains(&key) || !self.hub.elements(field).contains(it)
        });
        for (ours, found) in sent.iter().zip(&pairs).filter_map(|(ours, at)| Some((ours, &observed[(*at)?])))
        {
            // If the hub has changed it since, the merge finds a conflict as it is.
            match ours == found
                || !self.hub.elements(field).contains(ours)
                || !self.env.context.gives_edit(field)
            {
                true => base.push(ours.clone()),
                false => agreed.retain(|it| elements::key(rule, it) != elements::key(rule, ours)),
            }
        }
        self.seen.put(field, elements::to_value(base).as_ref());
        self.bases.agreed.put(field, elements::to_value(agreed).as_ref());
        let lacking = sent.into_iter().zip(pairs).filter(|(_, pair)| pair.is_none());
        let lacking = Vec::from_iter(lacking.map(|(element, _)| element));
        if !lacking.is_empty() {
            self.leave_as_found(field, &lacking);
        }
    }

    /// Takes as ours the parts of a set or a group that are just as a write in doubt sent them.
    fn credit_parts_sent(&mut self, field: &FieldName, write: &Unseen) {
        let domain = self.env.domain();
        match domain.rule(field) {
            Rule::Set(rule) => self.credit_elements_sent(field, rule, &write.result, &write.intent),
            // One member as we sent it suggests that the group landed. The merge then finds that the hub has
            // changed it again, even if that was back to what it had been.
            Rule::Group(_) if !self.is_as_in(self.seen, field) && self.is_as_in(&write.result, field) => {
                let members = domain.unit(field);
                if members.iter().any(|member| write.intent.hub.get(member) != self.hub.get(member)) {
                    for member in members.iter().filter(|member| write.intent.sends(member)) {
                        self.seen.put(member, write.result.get(member));
                        self.bases.agreed.put(member, write.intent.hub.get(member));
                    }
                } else if !write.is_predictable {
                    self.mark_seen(field);
                    self.bases.agreed.put(field, write.intent.hub.get(field));
                }
            }
            _ => {}
        }
    }

    /// A set that has landed late may differ from the hub's in elements that the hub has not changed.
    fn resend_rest(&mut self, field: &FieldName) {
        if !self.bases.local_edits.contains(field) && self.env.context.gives_edit(field) {
            self.bases.resend.insert(field.clone());
        }
    }

    /// Takes as ours each element that a write in doubt changed and that now is as we sent it.
    fn credit_elements_sent(&mut self, field: &FieldName, rule: &ElementKey, sent: &Record, doubt: &Intent) {
        let by_key = |record: &Record| {
            let mut groups: HashMap<Key, Vec<Value>> = HashMap::default();
            record
                .elements(field)
                .iter()
                .for_each(|e| groups.entry(elements::key(rule, e)).or_default().push(e.clone()));
            groups
        };
        let (ours, old, new) = (by_key(sent), by_key(self.seen), by_key(self.observed));
        let same = |a: Option<&Vec<Value>>, b: Option<&Vec<Value>>| {
            elements::same_elements(a.into_iter().flatten(), b.into_iter().flatten())
        };
        let mut adopted: BTreeSet<Key> = ours
            .keys()
            .chain(old.keys())
            .filter(|key| !same(ours.get(key), old.get(key)) && same(ours.get(key), new.get(key)))
            .copied()
            .collect();
        for respelling in self.bases.respellings_in(field) {
            // The system's form of an element that we sent does not go by our doing.
            if ours.contains_key(&respelling.ours)
                && !ours.contains_key(&respelling.theirs)
                && !new.contains_key(&respelling.ours)
            {
                adopted.remove(&respelling.theirs);
            }
            adopted.extend(adopted.contains(&respelling.theirs).then_some(respelling.ours));
        }
        if !adopted.is_empty() {
            self.resend_rest(field);
        }
        for (record, source) in [(&mut *self.seen, sent), (&mut self.bases.agreed, &doubt.hub)] {
            let is_adopted = |element: &&Value| adopted.contains(&elements::key(rule, element));
            let kept = record.elements(field).iter().filter(|element| !is_adopted(element));
            let set =
                elements::to_value(kept.chain(source.elements(field).iter().filter(is_adopted)).cloned());
            record.put(field, set.as_ref());
        }
    }
}
