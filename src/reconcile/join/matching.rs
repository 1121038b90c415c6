//! Which record a new row is.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};

use super::copies::{CreateFingerprint, Likeness};
use super::vetoes;
use crate::config::{Domain, JoinKey, Operations};
use crate::reconcile::keys::Probe;
use crate::reconcile::rules::context::Env;
use crate::reconcile::values::elements;
use crate::record::{Record, RecordId};
use crate::store::{
    Admission, DeleteCause, Deletion, Entry, HubRecord, JoinHold, JournalEntry, Key, Link, UnmatchedRow,
    UnmatchedState,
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
pub enum JoinVerdict {
    /// Its best match is by a weaker rule than the one being applied. It names that record, if there is one.
    Later(Rank, Option<usize>),
    /// For `MaybeOurs`, the places are among the creates in doubt.
    Hold(JoinHold, Vec<usize>),
    Join(usize),
    /// It is what a create that was given up made of the record.
    Adopt {
        record: usize,
        create: usize,
    },
    New {
        is_twin: bool,
    },
}

/// What a context's creates sent, where their copies may still turn up.
pub struct Awaited {
    pub in_doubt: Vec<CreateFingerprint>,
    pub given_up: Vec<CreateFingerprint>,
}

impl Awaited {
    /// The place of the create that was given up and is most likely to have made `row`.
    fn given_up_maker(&self, env: Env<'_>, row: &CreateFingerprint) -> Option<usize> {
        let makers = self.given_up.iter().zip(0..).filter(|(sent, _)| sent.may_have_made(env, row));
        makers.map(|(sent, at)| (sent.closeness(env, row), at)).max().map(|(_, at)| at)
    }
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
    records: Vec<Option<HubRecord>>,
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
    pub fn add(&mut self, env: Env<'_>, entry: &Entry) {
        let (at, keys, link) = (self.keys.len(), entry.keys(), entry.link(env.context.id));
        let deletion = entry.record().and_then(|record| record.deleted.as_ref());
        // A deleted record is met by its own moved row, or by a row that can revive it while the delete spreads.
        let is_open = deletion.is_none_or(|deletion| {
            match deletion.cause {
                // A person whom the team has deleted may be added anew, and must not get their old values back.
                DeleteCause::Vanished(_) => link.is_some_and(|link| link.is_gone() || link.is_creating()),
                _ => {
                    link.is_some_and(Link::is_gone)
                        || env.context.gives.contains(Operations::CREATE) && !is_rejection(deletion)
                }
            }
        });
        if link.is_some_and(Link::is_present) {
            self.take(at, &keys);
        } else if is_open {
            keys.iter().for_each(|key| self.by_key.entry(*key).or_default().push_back(at));
        }
        let vanished = link.filter(|link| link.is_gone() || link.is_removed());
        self.vanished.extend(vanished.map(|link| (at, env.context.view(&link.bases.seen))));
        self.deleted.extend(deletion.map(|_| at));
        self.by_id.insert(entry.id, at);
        self.keys.push(keys);
        self.records.push(entry.record().map(|it| HubRecord::new(it.fields.clone(), it.origin.clone())));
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

    /// Decides about a row, if its best match is at least as strong as `rank`. The join goes through the ranks from the
    /// strongest, so an equal row takes a record before one that differs.
    pub fn verdict(
        &mut self,
        env: Env<'_>,
        new: &UnmatchedRow,
        probe: &Probe,
        awaited: &Awaited,
        rank: Rank,
    ) -> JoinVerdict {
        let mut found = self.find(env, probe);
        let vanished = self.weigh_move(env, new, &mut found);
        // A person's decision comes first.
        match new.admission {
            _ if new.hold() == Some(JoinHold::Erased) => {
                return JoinVerdict::Hold(JoinHold::Erased, Vec::new());
            }
            Admission::Distinct => return JoinVerdict::New { is_twin: matches!(found, Match::Twin) },
            Admission::SameAs(id)
                if let Some(at) = self.by_id.get(&id).filter(|at| !self.taken.contains(at)) =>
            {
                return JoinVerdict::Join(*at);
            }
            _ => {}
        }
        let is_awaited = new.may_be_ours && !(awaited.in_doubt.is_empty() && awaited.given_up.is_empty());
        let row = is_awaited.then(|| CreateFingerprint::of_row(env, new));
        let likeness =
            |sent: &CreateFingerprint| row.as_ref().map_or(Likeness::Unlike, |row| sent.likeness(env, row));
        let given_up = row.as_ref().and_then(|row| awaited.given_up_maker(env, row));
        let is_moved = vanished.is_some_and(|old| {
            let create = given_up.map(|at| &awaited.given_up[at]).zip(row.as_ref());
            !create.is_some_and(|(create, row)| create.explains_change(env, old, row))
        });
        if new.hold() == Some(JoinHold::LateCopy) {
            return match (found, given_up) {
                (Match::One(_, record), Some(create))
                    if new.is_present() && !self.deleted.contains(&record) =>
                {
                    JoinVerdict::Adopt { record, create }
                }
                _ => JoinVerdict::Hold(JoinHold::LateCopy, Vec::new()),
            };
        }
        match found {
            Match::One(found, at) if found > rank => JoinVerdict::Later(found, Some(at)),
            Match::Several(found, _) if found > rank => JoinVerdict::Later(found, None),
            // A row that outlived one record does not revive another.
            Match::One(_, at) if self.deleted.contains(&at) && new.admission.is_outlived() => {
                JoinVerdict::New { is_twin: false }
            }
            Match::One(_, at) if is_moved => JoinVerdict::Join(at),
            // A deleted record adopts no copy: the row may be a user's own, and would be deleted with it.
            Match::One(_, at) if let Some(create) = given_up.filter(|_| !self.deleted.contains(&at)) => {
                JoinVerdict::Adopt { record: at, create }
            }
            _ if given_up.is_some() => JoinVerdict::Hold(JoinHold::LateCopy, Vec::new()),
            Match::One(_, at) => JoinVerdict::Join(at),
            Match::Several(_, places) => JoinVerdict::Hold(JoinHold::Ambiguous, places),
            Match::Twin => JoinVerdict::Hold(JoinHold::SameIdentity, Vec::new()),
            Match::None => match Vec::from_iter(
                (0..awaited.in_doubt.len()).filter(|at| likeness(&awaited.in_doubt[*at]) > Likeness::Unlike),
            ) {
                alike if alike.is_empty() => JoinVerdict::New { is_twin: false },
                alike => JoinVerdict::Hold(JoinHold::MaybeOurs, alike),
            },
        }
    }

    /// If the match has a row that vanished, returns what that held, and ranks the match last if `new` is too unlike
    /// it to be that row moved. Among several matches, the only one whose vanished row is like `new` is the match.
    fn weigh_move(&self, env: Env<'_>, new: &UnmatchedRow, found: &mut Match) -> Option<&Record> {
        let is_like = |old: &Record| {
            elements::changed(env.domain(), old, &env.context.view(&new.fields())).count() * 2 <= old.len()
        };
        if let Match::Several(rank, places) = found
            && let [at] =
                Vec::from_iter(places.iter().filter(|at| self.vanished.get(at).is_some_and(is_like)))[..]
        {
            *found = Match::One(*rank, *at);
        }
        let Match::One(Rank(_, content), at) = found else { return None };
        let old = self.vanished.get(at)?;
        if *content == Content::Different && !is_like(old) {
            *content = Content::Unlike;
        }
        Some(old)
    }

    fn find(&mut self, env: Env<'_>, probe: &Probe) -> Match {
        if probe.identities.iter().any(|key| self.identities.contains(key)) {
            return Match::Twin;
        }
        let mut by_rule: Vec<Vec<usize>> = probe.rules.iter().map(|keys| self.candidates(keys)).collect();
        let has_candidates = |(rule, candidates): (usize, &mut Vec<usize>)| {
            candidates.retain(|at| !self.is_vetoed(env, rule, &probe.view, *at));
            !candidates.is_empty()
        };
        let Some(strongest) = by_rule.iter_mut().enumerate().position(has_candidates) else {
            return Match::None;
        };
        // Or a shared row would bring back an old record beside the one that the user has just added.
        if env.context.is_shared() && by_rule[strongest].iter().any(|at| !self.deleted.contains(at)) {
            by_rule.iter_mut().for_each(|candidates| candidates.retain(|at| !self.deleted.contains(at)));
        }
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
        let is_like = |first: usize, at: &usize| match (&self.records[first], &self.records[*at]) {
            (Some(first), Some(other)) => elements::same_content(env.domain(), &first.fields, &other.fields),
            _ => false,
        };
        match best.split_first() {
            Some((first, rest)) if rest.iter().all(|at| is_like(*first, at)) => Match::One(rank, *first),
            _ => Match::Several(rank, best),
        }
    }

    /// A row that has only moved is as it was, whatever has become of its record.
    fn is_vetoed(&self, env: Env<'_>, rule: usize, row: &Record, at: usize) -> bool {
        let (Some(rule), Some(record)) = (env.domain().keys.get(rule), &self.records[at]) else {
            return false;
        };
        let is_not_moved = |old| vetoes::stop(env.domain(), rule, [row, old], |_| false);
        vetoes::stop_join(env, rule, row, record) && self.vanished.get(&at).is_none_or(is_not_moved)
    }
}

impl Rank {
    /// The rule of this rank, if it could match different people to one record.
    pub fn rule_with_vetoes(self, domain: &Domain) -> Option<&JoinKey> {
        domain.keys.get(self.0).filter(|rule| self.1 != Content::Equal && rule.vetoes().next().is_some())
    }
}

/// Whether some rows that match one record are different people, so that none is sure to be that record.
pub fn are_rivals(env: Env<'_>, rule: &JoinKey, rows: &[Record]) -> bool {
    let differs = |ours, theirs| vetoes::stop(env.domain(), rule, [ours, theirs], |_| false);
    rows.iter().enumerate().any(|(at, ours)| rows[..at].iter().any(|theirs| differs(ours, theirs)))
}

/// Whether a record stands only for a row that a person has refused, whose values must not spread.
fn is_rejection(deletion: &Deletion) -> bool {
    deletion.beats_edits && deletion.connector == JournalEntry::OPERATOR
}

/// Holds a row for a person.
pub fn hold(row: &mut UnmatchedRow, reason: JoinHold) {
    row.state = UnmatchedState::Held(row.content().cloned().unwrap_or_default(), reason);
    row.may_be_ours &= matches!(reason, JoinHold::MaybeOurs | JoinHold::LateCopy);
}
