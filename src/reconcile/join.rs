//! Which record a new row is.

use std::collections::{HashMap, HashSet, VecDeque};

use super::doubt::{Likeness, Specimen};
use super::keys::Probe;
use super::operator::by_hand;
use super::{Scene, elements, stray};
use crate::config::Operations;
use crate::record::{Record, RecordId};
use crate::store::{Admission, Entry, Hold, Intent, Key, Link, Maker, Standing};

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
