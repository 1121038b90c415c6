//! Telling what our own writes did to a row from what a user did.

use std::collections::{BTreeSet, HashMap};

use super::merge_set::pair_seen;
use super::{Effects, Note, Scene, elements, references};
use crate::config::{ElementKey, Rule};
use crate::connector::Versions;
use crate::record::{FieldName, Record, Value, Version};
use crate::store::{Action, Alias, Event, Fate, Intent, Key, Link, Offer, Proof};

/// Moves `base` to what our writes left, so that whatever else differs in `observed` is a user's edit.
pub struct Echo<'a> {
    pub scene: Scene<'a>,
    pub hub: &'a Record,
    pub link: &'a mut Link,
    pub base: &'a mut Record,
    pub observed: &'a Record,
    pub effects: &'a mut Effects,
}

/// Whether a row is known to be just as our last write left it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Authorship {
    Ours,
    Unknown,
}

/// Whether the row that an alias is learnt from is known to be the result of our write.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Certainty {
    Sure,
    Guessed,
}

impl Echo<'_> {
    pub fn absorb(mut self, version: Option<&Version>, mut authorship: Authorship) {
        let (mut doubts, landed): (Vec<Intent>, Vec<Intent>) = std::mem::take(&mut self.link.intents)
            .into_iter()
            .partition(|intent| intent.in_doubt_until().is_some());
        for intent in &landed {
            if version.is_some() && intent.fate == Fate::Landed(Proof::Receipt(version.cloned())) {
                authorship = Authorship::Ours;
            }
            // Without preconditions, an earlier write may have landed unseen just before this one.
            let is_alone = self.scene.side.capabilities.versions.are_checked()
                || doubts.iter().all(|doubt| doubt.action != Action::Update);
            self.first_sight(intent, if is_alone { authorship } else { Authorship::Unknown }, &doubts);
        }
        self.late_landings(&mut doubts);
        let is_unique = self.scene.side.capabilities.versions == Versions::Unique;
        doubts.retain(|doubt| {
            let is_overtaken =
                is_unique && !doubt.is_create() && version.is_some() && doubt.expected.as_ref() != version;
            doubt.in_doubt_until() > Some(self.scene.now) && !is_overtaken
        });
        self.link.intents = doubts;
    }

    fn sent(&self, intent: &Intent) -> Record {
        references::resolve(self.scene.side, self.scene.side.translator.view(&intent.row), &self.link.targets)
    }

    fn is_as_sent(&self, sent: &Record, field: &FieldName) -> bool {
        elements::same(self.scene.domain(), field, sent.get(field), self.observed.get(field))
    }

    fn accept(&mut self, field: &FieldName) {
        self.base.put(field, self.observed.get(field));
    }

    fn set_aside(&mut self, field: &FieldName) {
        let event = Event::SetAside { field: field.clone(), value: self.observed.get(field).cloned() };
        self.effects.record(&self.scene.side.connector, event);
    }

    fn first_sight(&mut self, intent: &Intent, authorship: Authorship, doubts: &[Intent]) {
        let (side, sent, before) = (self.scene.side, self.sent(intent), self.base.clone());
        if intent.is_create() {
            *self.base = sent.clone();
        }
        intent.fields.keys().for_each(|field| self.base.put(field, sent.get(field)));
        if side.is_exact() && authorship == Authorship::Unknown {
            if intent.fate == Fate::Landed(Proof::Guessed) {
                self.allow_for_strangers();
            }
            return;
        }
        // After a second offer, what was there before is only the first one's result.
        let (mut altered, nothing) = (Vec::new(), Record::new());
        let unexpected: Vec<FieldName> =
            elements::changed(self.scene.domain(), self.base, self.observed).cloned().collect();
        for field in unexpected {
            let attempt = intent.fields.get(&field).copied().or(intent.is_create().then_some(Offer::First));
            let is_news = intent.is_create()
                || !elements::same(
                    self.scene.domain(),
                    &field,
                    before.get(&field),
                    self.observed.get(&field),
                );
            let is_blank = [sent.get(&field), self.observed.get(&field)]
                .iter()
                .all(|value| value.is_none_or(Value::is_blank));
            match (authorship, attempt) {
                // It follows from the fields that we sent, and the hub has yet to learn it.
                (_, None) if side.translator.is_derived(&field) && self.is_as_sent(&sent, &field) => continue,
                (_, None) if side.translator.is_derived(&field) => {}
                (Authorship::Unknown, None) => continue,
                _ if is_blank => {}
                // Without a precondition, this could be an edit made just before our write.
                (Authorship::Ours, None) if !side.capabilities.versions.are_checked() => {
                    self.set_aside(&field)
                }
                (Authorship::Ours, Some(Offer::Last)) => {
                    self.learn_alias(&field, &sent, &nothing, Certainty::Sure)
                }
                (Authorship::Ours, _) => self.learn_alias(&field, &sent, &before, Certainty::Sure),
                (Authorship::Unknown, Some(attempt)) => {
                    if is_news || attempt == Offer::First {
                        self.set_aside(&field);
                    }
                    // A system that never gives versions would cost a second write for every default that it adds.
                    let is_default = intent.is_create()
                        && sent.get(&field).is_none()
                        && intent.fate == Fate::Landed(Proof::Receipt(None));
                    // An earlier write may have landed on top of the last offer.
                    let is_overwritten = doubts.iter().any(|doubt| {
                        doubt.fields.contains_key(&field)
                            && (is_news || self.is_as_sent(&self.sent(doubt), &field))
                    });
                    if (attempt == Offer::First && !is_default || is_overwritten)
                        && side.receives_edit(&field)
                    {
                        self.link.offers.insert(field.clone(), Offer::Last);
                    }
                    let certainty = match intent.fate {
                        Fate::Landed(Proof::Guessed) => Certainty::Guessed,
                        _ => Certainty::Sure,
                    };
                    let before = if attempt == Offer::First { &before } else { &nothing };
                    self.learn_alias(&field, &sent, before, certainty);
                }
            }
            if attempt == Some(Offer::First) && sent.get(&field).is_some_and(|value| !value.is_blank()) {
                altered.push(field.clone());
            }
            self.accept(&field);
        }
        if !altered.is_empty() {
            self.effects.notes.push(Note::Altered(altered));
        }
    }

    /// The row may be a user's own and not our copy. So a field in which it differs has no base, and an
    /// element that it lacks is owed to it, not removed.
    fn allow_for_strangers(&mut self) {
        for field in Vec::from_iter(elements::changed(self.scene.domain(), self.base, self.observed).cloned())
        {
            let Rule::Set(rule) = self.scene.domain().rule(&field) else {
                self.link.strayed.insert(field);
                continue;
            };
            let sent = self.base.elements(&field).to_vec();
            let pairs = elements::pair(rule, &sent, self.observed.elements(&field));
            let (kept, lacking): (Vec<_>, Vec<_>) =
                sent.into_iter().zip(pairs).partition(|(_, pair)| pair.is_some());
            let lacking = Vec::from_iter(lacking.into_iter().map(|(element, _)| element));
            let agreed = self.link.agreed.elements(&field);
            let still_agreed =
                elements::unpaired(&pair_seen(self.link, &field, rule, &lacking, agreed), agreed.len());
            let agreed = elements::to_value(still_agreed.into_iter().map(|at| agreed[at].clone()));
            self.link.agreed.put(&field, agreed.as_ref());
            self.base.put(&field, elements::to_value(kept.into_iter().map(|(element, _)| element)).as_ref());
        }
    }

    /// Remembers that the system turned exactly one element of a set into exactly one other.
    fn learn_alias(&mut self, field: &FieldName, sent: &Record, before: &Record, certainty: Certainty) {
        let Rule::Set(rule) = self.scene.domain().rule(field) else { return };
        let (sent, observed) = (sent.elements(field), self.observed.elements(field));
        let (observed_keys, old_keys) =
            (elements::keys(rule, observed), elements::keys(rule, before.elements(field)));
        self.link.aliases.retain(|alias| alias.field != *field || observed_keys.contains(&alias.theirs));
        let is_guessed = certainty == Certainty::Guessed;
        for alias in self.link.aliases.iter_mut().filter(|alias| alias.field == *field) {
            alias.is_guessed = is_guessed;
        }
        let pairs = pair_seen(self.link, field, rule, observed, sent);
        let new: Vec<Key> = (observed_keys.iter().zip(&pairs))
            .filter(|(key, pair)| pair.is_none() && !old_keys.contains(key))
            .map(|(key, _)| *key)
            .collect();
        if let ([theirs], [ours]) = (&new[..], &elements::unpaired(&pairs, sent.len())[..]) {
            self.link.aliases.push(Alias {
                field: field.clone(),
                theirs: *theirs,
                ours: elements::key(rule, &sent[*ours]),
                is_guessed,
            });
        }
    }

    /// Explains changes by the updates in doubt, newest first, and drops those that have plainly landed.
    fn late_landings(&mut self, doubts: &mut Vec<Intent>) {
        let domain = self.scene.domain();
        let mut open: BTreeSet<FieldName> =
            elements::changed(domain, self.base, self.observed).cloned().collect();
        let updates: Vec<(usize, Record)> =
            (doubts.iter().enumerate().rev().filter(|(_, doubt)| doubt.action == Action::Update))
                .map(|(at, d)| (at, self.sent(d)))
                .collect();
        let mut landed = Vec::new();
        for (at, sent) in &updates {
            let doubt = &doubts[*at];
            let whole =
                |field: &FieldName| domain.unit(field).iter().all(|member| self.is_as_sent(sent, member));
            let matched: Vec<FieldName> =
                doubt.fields.keys().filter(|field| open.contains(*field) && whole(field)).cloned().collect();
            if !matched.is_empty() && doubt.fields.keys().all(|field| self.is_as_sent(sent, field)) {
                landed.push(*at);
            }
            for member in matched.iter().flat_map(|field| domain.unit(field)) {
                self.accept(&member);
                self.link.agreed.put(&member, doubt.hub.get(&member));
                open.remove(&member);
            }
        }
        for field in open {
            let mut covering = updates
                .iter()
                .map(|(at, sent)| (&doubts[*at], sent))
                .filter(|(doubt, _)| doubt.fields.contains_key(&field));
            match domain.rule(&field) {
                Rule::Set(rule) if self.scene.side.is_exact() => {
                    covering.for_each(|(d, sent)| self.adopt_elements(&field, rule, sent, d))
                }
                // One member as we sent it suggests that the group landed. If the hub has changed it again,
                // perhaps back, the row's edit is a conflict, as it is when the hub has not.
                Rule::Group(_) if self.scene.side.is_exact() => {
                    let is_new = |member: &FieldName| {
                        !elements::same(domain, member, self.base.get(member), self.observed.get(member))
                    };
                    let is_superseded = |doubt: &Intent| {
                        domain.unit(&field).iter().any(|member| doubt.hub.get(member) != self.hub.get(member))
                    };
                    if let Some((doubt, sent)) = covering.find(|(doubt, sent)| {
                        is_new(&field) && self.is_as_sent(sent, &field) && is_superseded(doubt)
                    }) {
                        for member in
                            domain.unit(&field).iter().filter(|member| doubt.fields.contains_key(*member))
                        {
                            self.base.put(member, sent.get(member));
                            self.link.agreed.put(member, doubt.hub.get(member));
                        }
                    }
                }
                _ if self.scene.side.is_exact() => {}
                _ => covering.next().into_iter().for_each(|(doubt, sent)| self.distrust(&field, doubt, sent)),
            }
        }
        let mut index = 0..;
        doubts.retain(|_| index.next().is_some_and(|at| !landed.contains(&at)));
    }

    /// A write in doubt may have been damaged into this value, so it cannot be taken for an edit.
    fn distrust(&mut self, field: &FieldName, doubt: &Intent, sent: &Record) {
        self.learn_alias(field, sent, &self.base.clone(), Certainty::Guessed);
        self.set_aside(field);
        self.accept(field);
        self.link.offers.insert(field.clone(), Offer::Last);
        for member in self.scene.domain().unit(field) {
            if !elements::same(
                self.scene.domain(),
                &member,
                self.link.agreed.get(&member),
                self.hub.get(&member),
            ) {
                self.link.agreed.put(&member, doubt.hub.get(&member));
            }
        }
    }

    /// Takes as ours each element that a write in doubt changed and that now is as we sent it.
    fn adopt_elements(&mut self, field: &FieldName, rule: &ElementKey, sent: &Record, doubt: &Intent) {
        let by_key = |record: &Record| {
            let mut groups: HashMap<Key, Vec<Value>> = HashMap::new();
            record
                .elements(field)
                .iter()
                .for_each(|e| groups.entry(elements::key(rule, e)).or_default().push(e.clone()));
            groups
        };
        let (ours, old, new) = (by_key(sent), by_key(self.base), by_key(self.observed));
        let same = |a: Option<&Vec<Value>>, b: Option<&Vec<Value>>| {
            elements::same_elements(a.into_iter().flatten(), b.into_iter().flatten())
        };
        let adopted: BTreeSet<Key> = ours
            .keys()
            .chain(old.keys())
            .filter(|key| !same(ours.get(key), old.get(key)) && same(ours.get(key), new.get(key)))
            .copied()
            .collect();
        if !adopted.is_empty() && !self.link.strayed.contains(field) && self.scene.side.gives_edit(field) {
            // The rest of what it sent may be owed still, although the hub has not changed it.
            self.link.offers.entry(field.clone()).or_insert(Offer::First);
        }
        for (record, source) in [(&mut *self.base, sent), (&mut self.link.agreed, &doubt.hub)] {
            let is_adopted = |element: &&Value| adopted.contains(&elements::key(rule, element));
            let kept = record.elements(field).iter().filter(|element| !is_adopted(element));
            let set =
                elements::to_value(kept.chain(source.elements(field).iter().filter(is_adopted)).cloned());
            record.put(field, set.as_ref());
        }
    }
}
