//! Which record a new row is.

use std::collections::{HashMap, HashSet, VecDeque};

use super::doubt::{Likeness, Specimen};
use super::filter;
use super::keys::{self, Probe};
use super::observe::{self, Sight};
use super::operator::by_hand;
use super::references::{self, Directory};
use super::{Effects, Note, Scene, Side, damage, doubt, elements, stray, tidy, unconfirmed};
use crate::config::{FilteredOut, Operations, Rule};
use crate::connector::Row;
use crate::record::{Record, RecordId, Value};
use crate::store::{
    Admission, Entry, Event, Hold, HubRecord, Intent, Key, Link, Maker, Origin, Proof, Standing,
};

/// A row is compared with no more records than this for each of its keys.
pub const MOST_CANDIDATES: usize = 16;

/// How strong a match is; lower is stronger. It is the rule's place, and then how alike the two are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank(usize, Content);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Content {
    #[default]
    Equal,
    Different,
    /// The record's row has vanished, and this one has little in common with it. Another may be that row moved.
    Unlike,
}

/// What to do with a row. Records are named by their places in the pool.
pub enum Verdict {
    /// Its best match is by a weaker rule than the one being applied.
    Later(Rank),
    /// For `MaybeOurs`, the places are among the creates in doubt.
    Hold(Hold, Vec<usize>),
    Join(usize),
    /// It is what the abandoned create in the second place made of the record in the first.
    Adopt(usize, usize),
    New {
        is_twin: bool,
    },
}

/// What a context's creates sent, where their copies may still turn up.
pub struct Awaited {
    pub in_doubt: Vec<Specimen>,
    pub abandoned: Vec<(Specimen, Intent)>,
}

enum Match {
    None,
    One(Rank, usize),
    /// Several records that differ from each other.
    Several(Rank, Vec<usize>),
    /// Another row of this context has the same identity.
    Twin,
}

/// The records that a page of rows could join, by their places in a list that the caller keeps.
#[derive(Default)]
pub struct Pool {
    by_key: HashMap<Key, VecDeque<usize>>,
    keys: Vec<Vec<Key>>,
    content: Vec<Record>,
    /// Those that have a row in this context.
    taken: HashSet<usize>,
    /// Their keys, among which are their identities.
    identities: HashSet<Key>,
    by_id: HashMap<RecordId, usize>,
    /// Those whose row in this context has vanished, with what it held. A row that matches one is that row again.
    vanished: HashMap<usize, Record>,
    deleted: HashSet<usize>,
}

impl Pool {
    /// Adds the entry that comes next in the caller's list.
    pub fn add(&mut self, scene: Scene<'_>, entry: &Entry) {
        let (at, keys) = (self.keys.len(), entry.keys());
        // A deleted record is met by its own moved row, or by a row that can revive it while the delete spreads.
        let is_open = !entry.is_deleted()
            || entry.link(scene.side.id).is_some_and(|link| link.standing == Standing::Gone)
            || scene.side.gives.contains(Operations::CREATE) && !is_rejected(entry);
        match &entry.record {
            Some(_) if entry.link(scene.side.id).is_some_and(Link::is_present) => self.take(at, &keys),
            Some(_) if is_open => {
                keys.iter().for_each(|key| self.by_key.entry(*key).or_default().push_back(at))
            }
            _ => {}
        }
        let vanished =
            entry.link(scene.side.id).filter(|it| matches!(it.standing, Standing::Gone | Standing::Removed));
        self.vanished.extend(vanished.map(|link| (at, scene.side.translator.view(&link.seen))));
        self.deleted.extend(entry.is_deleted().then_some(at));
        self.by_id.insert(entry.id, at);
        self.keys.push(keys);
        self.content.push(entry.record.as_ref().map(|record| record.fields.clone()).unwrap_or_default());
    }

    /// Notes that a row with these identities has become a record.
    pub fn claim(&mut self, identities: &[Key]) {
        self.identities.extend(identities);
    }

    /// Notes that a record now has a row in this context, with these identities besides its own.
    pub fn take(&mut self, at: usize, identities: &[Key]) {
        self.taken.insert(at);
        self.identities.extend(identities.iter().chain(self.keys.get(at).into_iter().flatten()));
    }

    fn candidates(&mut self, keys: &[Key]) -> Vec<usize> {
        let mut found = Vec::new();
        for key in keys {
            let Some(queue) = self.by_key.get_mut(key) else { continue };
            while queue.pop_front_if(|at| self.taken.contains(at)).is_some() {}
            found.extend(queue.iter().filter(|at| !self.taken.contains(at)).take(MOST_CANDIDATES));
        }
        found.sort_unstable();
        found.dedup();
        found
    }

    /// Decides about a row, if its best match is at least as strong as `rank`.
    pub fn verdict(
        &mut self,
        scene: Scene<'_>,
        link: &Link,
        probe: &Probe,
        awaited: &Awaited,
        rank: Rank,
    ) -> Verdict {
        let mut found = self.find(scene, probe);
        let mut vanished = None;
        if let Match::One(Rank(_, content), at) = &mut found
            && let Some(old) = self.vanished.get(at)
        {
            let distance =
                elements::changed(scene.domain(), old, &scene.side.translator.view(&link.seen)).count();
            if *content == Content::Different && distance * 2 > old.len() {
                *content = Content::Unlike;
            }
            vanished = Some(old);
        }
        match (&link.standing, stray::admission(link)) {
            (_, Admission::Distinct) => return Verdict::New { is_twin: matches!(found, Match::Twin) },
            (_, Admission::SameAs(id))
                if let Some(at) = self.by_id.get(&id).filter(|at| !self.taken.contains(at)) =>
            {
                return Verdict::Join(*at);
            }
            _ => {}
        }
        let is_awaited =
            link.maker == Maker::Hub && !(awaited.in_doubt.is_empty() && awaited.abandoned.is_empty());
        let row = is_awaited.then(|| Specimen::of_row(scene, link));
        let likeness = |sent: &Specimen| row.as_ref().map_or(Likeness::None, |row| sent.likeness(scene, row));
        let late = awaited.abandoned.iter().zip(0..).filter_map(|((sent, _), at)| {
            let row = row.as_ref().filter(|row| sent.may_have_made(scene, row))?;
            Some((sent.closeness(scene, row), at))
        });
        let abandoned = late.max().map(|(_, at)| at);
        let is_moved = vanished.is_some_and(|old| {
            let create = abandoned.map(|at| &awaited.abandoned[at].0).zip(row.as_ref());
            !create.is_some_and(|(create, row)| create.explains_change(scene, old, row))
        });
        let is_late = matches!(link.standing, Standing::Held(_, Hold::LateCopy));
        match found {
            Match::One(_, at)
                if is_late
                    && link.is_present()
                    && !self.deleted.contains(&at)
                    && let Some(create) = abandoned =>
            {
                Verdict::Adopt(at, create)
            }
            _ if is_late => Verdict::Hold(Hold::LateCopy, Vec::new()),
            Match::One(found, _) | Match::Several(found, _) if found > rank => Verdict::Later(found),
            Match::One(_, at)
                if self.deleted.contains(&at) && stray::admission(link) == Admission::Outlived =>
            {
                Verdict::New { is_twin: false }
            }
            Match::One(_, at) if is_moved => Verdict::Join(at),
            // It would be deleted with its record, and may be a user's own.
            Match::One(_, at) if let Some(create) = abandoned.filter(|_| !self.deleted.contains(&at)) => {
                Verdict::Adopt(at, create)
            }
            _ if abandoned.is_some() => Verdict::Hold(Hold::LateCopy, Vec::new()),
            Match::One(_, at) => Verdict::Join(at),
            Match::Several(_, places) => Verdict::Hold(Hold::Ambiguous, places),
            Match::Twin => Verdict::Hold(Hold::SameIdentity, Vec::new()),
            Match::None => match Vec::from_iter(
                (0..awaited.in_doubt.len()).filter(|at| likeness(&awaited.in_doubt[*at]) > Likeness::None),
            ) {
                alike if alike.is_empty() => Verdict::New { is_twin: false },
                alike => Verdict::Hold(Hold::MaybeOurs, alike),
            },
        }
    }

    fn find(&mut self, scene: Scene<'_>, probe: &Probe) -> Match {
        if probe.identities.iter().any(|key| self.identities.contains(key)) {
            return Match::Twin;
        }
        let by_rule: Vec<Vec<usize>> = probe.rules.iter().map(|keys| self.candidates(keys)).collect();
        let Some(strongest) = by_rule.iter().position(|candidates| !candidates.is_empty()) else {
            return Match::None;
        };
        let matches = |at: &usize, rule: usize| {
            probe.rules[rule].iter().any(|key| self.keys[*at].binary_search(key).is_ok())
        };
        let equal: Vec<usize> =
            by_rule.last().into_iter().flatten().copied().filter(|at| matches(at, strongest)).collect();
        let rank = Rank(strongest, if equal.is_empty() { Content::Different } else { Content::Equal });
        let mut best = if equal.is_empty() { by_rule[strongest].clone() } else { equal };
        // Weaker rules choose among those that the strongest cannot tell apart.
        for rule in strongest + 1..by_rule.len() {
            if best.iter().any(|at| matches(at, rule)) {
                best.retain(|at| matches(at, rule));
            }
        }
        match best.split_first() {
            Some((first, rest))
                if rest.iter().all(|at| {
                    elements::same_content(scene.domain(), &self.content[*first], &self.content[*at])
                }) =>
            {
                Match::One(rank, *first)
            }
            _ => Match::Several(rank, best),
        }
    }
}

/// Whether an entry stands only for a row that a person has refused, whose values must not spread.
fn is_rejected(entry: &Entry) -> bool {
    let deletion = entry.record.as_ref().and_then(|record| record.deleted.as_ref());
    deletion.is_some_and(|deletion| deletion.by_owner && deletion.connector == by_hand::operator())
}

/// Holds a row for a person.
pub fn hold(link: &mut Link, reason: Hold) {
    link.standing = Standing::Held(stray::admission(link), reason);
    if matches!(reason, Hold::Ambiguous | Hold::SameIdentity) {
        link.maker = Maker::User;
    }
}

/// Whether the hub may take this row for the copy of a create in doubt.
pub fn may_be_copy(link: &Link) -> bool {
    link.maker == Maker::Hub
        && !matches!(link.standing, Standing::Held(_, Hold::LateCopy))
        && matches!(stray::admission(link), Admission::Open | Admission::Outlived)
}

/// Makes `stray`'s row the row of `entry` in this context, and merges the two.
pub fn attach(
    scene: Scene<'_>,
    entry: &mut Entry,
    stray: &Link,
    directory: &Directory,
    effects: &mut Effects,
) {
    let Some(row) = observe::remembered(stray) else { return };
    let (context, is_deleted) = (scene.side.id, entry.is_deleted());
    let view = |row: &Record| scene.side.translator.view(row);
    let is_same = |link: &Link| elements::same_content(scene.domain(), &view(&link.seen), &view(&row.fields));
    // A link of format 1 does not say that the hub took its copy back, but the filter does.
    let is_outside = entry.fields().is_some_and(|fields| !filter::follows(scene.side, fields));
    let is_retracted =
        is_outside && scene.side.filtered_out == FilteredOut::Retract || tidy::is_withdrawn(entry);
    // It stood beside the link's row, or has come in place of a copy that the hub took back.
    let is_another = |link: &Link| {
        let was_beside = matches!(stray.standing, Standing::Held(_, Hold::SameIdentity));
        let was_taken_back = link.was_taken_back()
            || is_retracted && link.standing == Standing::Absent && link.maker == Maker::Hub && !link.behind;
        (was_beside || was_taken_back && !is_deleted) && !is_same(link)
    };
    let may_be_ours = stray.maker == Maker::Hub || matches!(stray::admission(stray), Admission::SameAs(_));
    let hub = entry.record.as_ref().map(|record| record.fields.clone()).unwrap_or_default();
    match entry.link_mut(context) {
        Some(link) if link.standing == Standing::Creating && may_be_ours => {
            doubt::bind(scene, link, &row.id, Proof::Guessed, effects);
            leave_differences(scene, &hub, link, &row, effects);
        }
        // It is the vanished row under a new id, so the bases are good.
        Some(link)
            if link.terms > 0 && link.row.is_some() && link.unseen_write().is_none() && !is_another(link) =>
        {
            doubt::abandon_creates(scene, link, effects);
            link.intents.clear();
            link.row = Some(row.id.clone());
            // With other content it may be a user's own, and must not be removed as our copy.
            let is_same = is_same(link);
            if !is_same {
                link.maker = Maker::User;
            }
            // Where edits are not taken, only as a new row can it beat a delete elsewhere.
            let gives = |operation| scene.side.gives.contains(operation);
            let may_be_new = !is_same && gives(Operations::CREATE) && !gives(Operations::UPDATE);
            // An earlier join has shown that the row had not just moved.
            let is_confirmed_gone = link.was_taken_back() || is_deleted && link.standing == Standing::Absent;
            if may_be_new {
                link.removal = None;
            } else if link.standing == Standing::Gone
                || is_same && !gives(Operations::DELETE) && !is_confirmed_gone
            {
                // It has moved, which is not a user's wish to have it back.
                link.stand(Standing::Live);
                link.arrived = scene.collection.is_referred_to;
            }
        }
        earlier => {
            let mut aliases = stray.aliases.clone();
            if let Some(link) = earlier {
                doubt::abandon_creates(scene, link, effects);
                aliases.append(&mut link.aliases);
            }
            entry.links.retain(|link| link.context != context);
            let arrived = scene.collection.is_referred_to;
            let mut link =
                Link { row: Some(row.id.clone()), arrived, aliases, ..Link::new(context, Standing::Live) };
            let has_outlived = stray::admission(stray) == Admission::Outlived;
            let may_be_damaged = has_outlived
                && !stray.is_intact
                && (!scene.side.is_exact() || scene.side.translator.may_be_cut(&row.fields));
            link.is_intact = has_outlived && !may_be_damaged;
            if let Some(record) = entry.record.as_ref().filter(|_| may_be_damaged) {
                link.targets =
                    directory.targets(scene.side, &scene.side.translator.view(&row.fields), &link.targets);
                supersede(scene, record, &mut link, &row, effects);
            }
            entry.links.push(link);
        }
    }
    super::guard::suspect::found(scene, entry, &row, Sight::Reported, directory, effects);
}

/// A row that passes for a late copy may instead be one that a user has restored, or the link's last row, changed
/// back. So the values that would be that user's are left as found.
fn leave_differences(scene: Scene<'_>, hub: &Record, link: &mut Link, row: &Row, effects: &mut Effects) {
    let vanished = std::mem::take(&mut link.seen);
    let Some(create) = link.unseen_write() else { return };
    let [mut old, sent, new] = [&vanished, &create.row, &row.fields].map(|it| scene.side.translator.view(it));
    if vanished.is_empty() {
        old = new.clone();
        elements::changed(scene.domain(), &create.hub, hub).for_each(|field| old.put(field, hub.get(field)));
    }
    for field in elements::changed(scene.domain(), &old, &new) {
        let edited = elements::changed_in(scene.domain(), field, &sent, &new);
        let [was, is] = [&old, &new].map(|it| elements::cell_values(scene.domain(), field, it));
        let mut as_sent = elements::differing(was, is);
        as_sent.retain(|value| !edited.contains(&elements::cell(scene.domain(), field, Some(value))));
        if !as_sent.is_empty() {
            unconfirmed::leave(scene, link, field, &as_sent, &new, effects);
        }
    }
    link.seen = row.fields.clone();
}

/// An old copy that its system may have altered or cut has lost the bases that told its damage from edits. So
/// none of it spreads: it is sent the record, and what that writes over, unless it is a part of the same
/// value, loses a conflict.
fn supersede(scene: Scene<'_>, record: &HubRecord, link: &mut Link, row: &Row, effects: &mut Effects) {
    let (side, hub, view) = (scene.side, &record.fields, scene.side.translator.view(&row.fields));
    link.seen = row.fields.clone();
    link.agreed = hub.clone();
    link.terms = side.terms.revision;
    for field in elements::changed(scene.domain(), hub, &view) {
        if !side.receives_edit(field) {
            let differing = elements::differing(hub.elements(field), view.elements(field));
            unconfirmed::leave(scene, link, field, &differing, &view, effects);
            continue;
        }
        link.offers.insert(field.clone());
        // Until the write lands, the row's user has not seen the hub's value, and an edit is a conflict.
        let is_left =
            hub.get(field).zip(view.get(field)).is_some_and(|(ours, it)| damage::could_be_left_of(ours, it));
        if !is_left {
            link.agreed.put(field, view.get(field).filter(|value| !references::is_unresolved(value)));
        }
        let [ours, theirs] = [hub, &view].map(|fields| elements::cell_values(scene.domain(), field, fields));
        let cell = |value| elements::cell(scene.domain(), field, Some(value));
        for lost in theirs.iter().filter(|value| !ours.contains(value) && !value.is_blank()) {
            let kept = ours.iter().find(|value| cell(value) == cell(lost));
            let is_part_of =
                |kept: &Value| damage::could_be_left_of(kept, lost) && damage::overlay(kept, lost) == *kept;
            if !kept.is_some_and(is_part_of) {
                unconfirmed::lose(scene, record, field, Some(lost), kept, effects);
            }
        }
    }
    effects.record(&side.connector, Event::Joined { row: row.id.clone(), own: hub.diff(&view) });
    effects.notes.push(Note::Joined);
}

/// Whether a context's rows can become records as they are read. A reference may name a row that comes later.
pub fn can_found(side: &Side) -> bool {
    side.gives.contains(Operations::CREATE) && side.targets.is_empty()
}

/// Makes a record of a new row that has nothing to join, unless `taken` has one of its identities.
pub fn found_record(scene: Scene<'_>, entry: &mut Entry, taken: &mut HashSet<Key>, effects: &mut Effects) {
    let is_new = |link: &&Link| link.standing == Standing::Unjoined(Admission::Open);
    let Some(link) = entry.links.first().filter(is_new) else { return };
    let view = scene.side.translator.view(&link.seen);
    let identities = keys::identities(scene.collection, &view);
    if !identities.iter().any(|identity| taken.contains(identity)) {
        promote_as(scene, entry, view, &Directory::default(), false, effects);
        taken.extend(identities.into_iter().filter(|_| entry.record.is_some()));
    }
}

/// A row that matches nothing becomes a record where it stands, or else is kept out.
pub fn promote(
    scene: Scene<'_>,
    entry: &mut Entry,
    directory: &Directory,
    is_twin: bool,
    effects: &mut Effects,
) {
    if let Some(view) = entry.links.first().map(|link| scene.side.translator.view(&link.seen)) {
        promote_as(scene, entry, view, directory, is_twin, effects);
    }
}

fn promote_as(
    scene: Scene<'_>,
    entry: &mut Entry,
    view: Record,
    directory: &Directory,
    is_twin: bool,
    effects: &mut Effects,
) {
    let (side, Some(link)) = (scene.side, entry.links.first_mut()) else { return };
    let Some(row) = link.row.clone() else { return };
    let is_barred = stray::admission(link) == Admission::Outlived || !side.gives.contains(Operations::CREATE);
    if is_barred || filter::admits(side, &view, scene.now) != filter::Verdict::Passes {
        return stray::keep_out(scene.collection, side, link, &view, scene.now);
    }
    link.targets = directory.targets(side, &view, &link.targets);
    let mut fields = references::resolve(side, view, &link.targets);
    references::hide_unresolved(side, &mut Record::new(), &mut fields);
    for (field, _) in
        fields.iter().filter(|(field, _)| !side.gives_new(field) && elements::counts(scene.domain(), field))
    {
        match side.mirrors(field) {
            true => _ = link.offers.insert(field.clone()),
            false => _ = link.strayed.insert(field.clone()),
        }
    }
    // Two records with one identity would be one to every other system.
    fields.retain(|field, _| {
        side.gives_new(field) && !(is_twin && *scene.domain().rule(field) == Rule::Identity)
    });
    let others = scene
        .collection
        .sides
        .iter()
        .filter(|other| other.id != side.id && other.receives.contains(Operations::CREATE));
    let unwilling =
        others.filter(|other| filter::admits(other, &fields, scene.now) != filter::Verdict::Passes);
    effects.notes.extend(unwilling.map(|other| Note::KeptFrom(other.id)));
    link.stand(Standing::Live);
    (link.agreed, link.terms, link.maker) = (fields.clone(), side.terms.revision, Maker::User);
    (link.behind, link.create_key, link.arrived) = (false, None, scene.collection.is_referred_to);
    let origin =
        Origin { connector: side.connector.clone(), at: scene.now, modified: link.modified, is_typed: false };
    entry.record = Some(HubRecord {
        fields,
        origin,
        origins: Default::default(),
        deleted: None,
        keys: None,
        references: Vec::new(),
    });
    effects.record(&side.connector, Event::Created { row });
    effects.notes.push(Note::Created);
}
