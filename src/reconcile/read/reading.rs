//! What a linked row would make of its record. Nothing is changed here: the result is a value, which a filter
//! may still turn down.

use std::collections::BTreeSet;

use super::echo::{Authorship, Echo};
use crate::config::{Operations, Rule};
use crate::connector::Row;
use crate::reconcile::effects::{Effects, Note};
use crate::reconcile::guard::deletes;
use crate::reconcile::merge::fields::{Findings, Incoming, Merged};
use crate::reconcile::merge::unconfirmed::TypedOver;
use crate::reconcile::merge::{fields, unconfirmed};
use crate::reconcile::references::Referents;
use crate::reconcile::rules::context::Env;
use crate::reconcile::values::elements;
use crate::reconcile::{references, upgrade};
use crate::record::{FieldName, Record};
use crate::store::{Action, Bases, CellId, HubRecord, Intent, Link, Origin, Targets};

/// How the hub came to look at a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReadReason {
    /// A scan or the feed named it.
    Reported,
    /// The extract ended with its echo still pending.
    Overdue,
    /// The hub asked for it unprompted, as just before or after a write.
    Asked,
    /// The outcome of our write held it.
    Receipt,
    /// It was not read at all: this is `seen` again, to resolve its references.
    Remembered,
}

impl ReadReason {
    /// Whether the feed has yet to report the row as it has now been read.
    fn leaves_echo_pending(self, was_pending: bool, has_changed: bool) -> bool {
        match self {
            Self::Reported => false,
            Self::Overdue => has_changed,
            Self::Asked | Self::Receipt => was_pending || has_changed,
            Self::Remembered => was_pending,
        }
    }
}

pub struct Reading {
    pub record: HubRecord,
    pub link: Link,
    pub effects: Effects,
    pub found: Findings,
    /// The row, in the hub's field names and record ids.
    pub observed: Record,
}

impl Reading {
    pub fn of(
        env: Env<'_>,
        old_record: &HubRecord,
        old: &Link,
        row: &Row,
        reason: ReadReason,
        referents: &Referents,
    ) -> Self {
        let (context, mut link, mut effects) = (env.context, old.clone(), Effects::default());
        let view = context.view(&row.fields);
        let targets = referents.targets(context, &view, &old.bases.targets);
        let observed = references::resolve(context, view.clone(), &targets);
        let mut seen = references::view(context, &old.bases.seen, &old.bases.targets);
        if old.bases.are_known() && old.bases.revision < context.revision() {
            upgrade::seen(env.domain(), &mut seen, &observed);
        }
        let has_changed = !elements::same_content(env.domain(), &seen, &observed);

        // First our own writes are taken out, so that what still differs from `seen` is a user's doing.
        let mut typed_over = TypedOver::new();
        if !old.intents.is_empty() {
            // That a row id has come to stand for a record is not our write's doing.
            let mut as_written = Targets { rows: targets.rows.clone(), ..Targets::default() };
            as_written.extend(old.bases.targets.clone());
            let view = before_reactions(env, old, row).unwrap_or(view);
            let observed = &references::resolve(context, view, &as_written);
            let authorship =
                if reason == ReadReason::Receipt { Authorship::Ours } else { Authorship::Unknown };
            let at_risk = std::mem::take(&mut link.bases.unconfirmed);
            let hub = &old_record.fields;
            typed_over =
                Echo { env, hub, bases: &mut link.bases, seen: &mut seen, observed, effects: &mut effects }
                    .absorb(&mut link.intents, row.version.as_ref(), authorship);
            after_writes(env, old_record, old, &mut link.bases, at_risk, &seen, &mut effects);
        }
        references::skip_outdated(
            context,
            &old_record.fields,
            [&old.bases.seen, &row.fields],
            &mut seen,
            &observed,
        );
        unconfirmed::forget_edited(env, &mut link.bases, [&seen, &observed], &mut typed_over);
        contest_old_references(env, old_record, old, &mut link.bases, &observed);
        contest_awaited_references(env, old, &mut link.bases, [&seen, &observed]);
        let mut visible = observed.clone();
        references::hide_unresolved(context, &mut seen, &mut visible);

        // Then what is left is merged.
        let is_current = old.bases.revision == context.revision();
        let is_typed = context.limits_hash.is_some() && is_current;
        let origin = Origin { is_typed, ..context.origin(env.now, row.modified) };
        let incoming = Incoming { seen: &seen, observed: &visible, origin, typed_over };
        let agreed_under_delete = old_record
            .deleted
            .as_ref()
            .filter(|it| it.beats_edits && it.awaited_context() != Some(context.id))
            .map(|_| link.bases.agreed.clone());
        let Merged { record, bases, effects: of_merge, mut found } =
            fields::merge(env, old_record.clone(), std::mem::take(&mut link.bases), incoming);
        link.bases = bases;
        effects.append(of_merge);
        found.edit |=
            awaits_referent(env, old, row, &observed) || may_be_users_own(env, old, &link.bases, &found);

        if let Some(agreed) = agreed_under_delete.filter(|_| old.bases.are_known()) {
            // The edit loses to the owner's delete. It is shown even if the hub had that value from another user,
            // so the edited fields are compared with what this row had agreed to, and not with the hub.
            let mut before = old_record.fields.clone();
            for field in elements::changed(env.domain(), &agreed, &link.bases.agreed).filter(|_| found.edit) {
                before.put(field, agreed.get(field));
            }
            deletes::beat_edits(env, &record, &before, &BTreeSet::new(), &mut effects);
        }

        // Last, the link remembers the row.
        let is_extract = matches!(reason, ReadReason::Reported | ReadReason::Overdue);
        if old.is_echo_pending() && is_extract && !found.edit && !found.local_edit {
            effects.notes.push(Note::Echo);
        }
        link.set_echo_pending(reason.leaves_echo_pending(old.is_echo_pending(), has_changed));
        // A new export stamp or order is not worth a commit, but a write should build on it.
        let is_news =
            has_changed || !old.intents.is_empty() || old.version() != row.version.as_ref() || !is_current;
        if is_news || !is_extract {
            remember(&mut link, row, targets);
        }
        link.data = row.data.clone().or(link.data.take());
        Self { record, link, effects, found, observed }
    }
}

/// The row without what its system did on purpose in answer to our last update. That is then found to be an edit.
fn before_reactions(env: Env<'_>, link: &Link, row: &Row) -> Option<Record> {
    let without = env.context.capabilities.before_reactions.as_ref()?;
    let update = link.intents.iter().rfind(|intent| intent.action == Action::Update)?;
    Some(env.context.view(&without.0(&update.row, &row.fields)))
}

/// Our writes have left the row as `seen`. Of the cells that were left as found before, `at_risk`, each that they
/// changed has lost a conflict.
fn after_writes(
    env: Env<'_>,
    record: &HubRecord,
    old: &Link,
    bases: &mut Bases,
    mut at_risk: BTreeSet<CellId>,
    seen: &Record,
    effects: &mut Effects,
) {
    for delivered in elements::changed_cells(env.domain(), &old.bases.agreed, &bases.agreed) {
        bases.contested.remove(&delivered);
    }
    let landed = old.unseen_write().map(|write| write.fields.clone()).unwrap_or_default();
    unconfirmed::forget_cuts(env, &landed, [&old.bases.agreed, &record.fields], bases, &mut at_risk, seen);
    let spared = unconfirmed::overrule(env, record, bases, at_risk, seen, effects);
    bases.unconfirmed.extend(spared);
}

/// Without a sure base, a reference to an unknown row may be an old copy's, which a user has since cleared.
fn contest_old_references(
    env: Env<'_>,
    record: &HubRecord,
    old: &Link,
    bases: &mut Bases,
    observed: &Record,
) {
    let is_unsure = |field: &&FieldName| {
        !old.bases.are_known() || old.intents.iter().any(Intent::is_guessed) && env.context.gives_edit(field)
    };
    for field in env.context.reference_fields.keys().filter(is_unsure) {
        let cell = elements::cell(env.domain(), field, None);
        if observed.get(field).is_some_and(references::is_unresolved) && record.origins.contains_key(&cell) {
            bases.contested.insert(cell);
        }
    }
}

/// A reference to an unknown row is merged only once that has a record, too late to tell what its user had not seen.
fn contest_awaited_references(env: Env<'_>, old: &Link, bases: &mut Bases, [seen, observed]: [&Record; 2]) {
    let is_unresolved = |row: &Record, field| row.get(field).is_some_and(references::is_unresolved);
    let singles = env.context.reference_fields.keys().filter(|it| *env.domain().rule(it) == Rule::Single);
    for field in singles.filter(|field| is_unresolved(observed, *field) && !is_unresolved(seen, *field)) {
        if references::is_awaited(env.context, &old.bases, field) {
            bases.contested.insert(CellId::of_field(field));
        }
    }
}

/// A reference to a row that the hub does not know yet is an edit too, and beats a delete.
fn awaits_referent(env: Env<'_>, old: &Link, row: &Row, observed: &Record) -> bool {
    old.bases.are_known()
        && old.intents.is_empty()
        && references::has_unresolved_edit(env.context, &old.bases.seen, &row.fields, observed)
}

/// So does a row that may be a user's own, and not our copy.
fn may_be_users_own(env: Env<'_>, old: &Link, bases: &Bases, found: &Findings) -> bool {
    old.intents.iter().any(Intent::is_guessed)
        && match env.context.gives.contains(Operations::CREATE) {
            true => !bases.unconfirmed.is_empty() || found.local_edit,
            false => bases.unconfirmed.iter().any(|cell| env.context.gives_edit(&cell.field)),
        }
}

fn remember(link: &mut Link, row: &Row, targets: Targets) {
    link.see(row.fields.clone());
    link.set_version(row.version.clone());
    link.modified = row.modified;
    // A write in doubt may yet bring back the references that it sent.
    if link.intents.is_empty() {
        link.bases.targets = Targets::default();
    }
    link.bases.targets.extend(targets);
}
