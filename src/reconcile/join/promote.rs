//! Making a record of a new row that matches none.

use crate::config::{Operations, Rule};
use crate::connector::Row;
use crate::reconcile::effects::{Effects, Note};
use crate::reconcile::read::unmatched;
use crate::reconcile::references;
use crate::reconcile::references::Referents;
use crate::reconcile::rules::context::Env;
use crate::reconcile::rules::filter;
use crate::reconcile::values::elements;
use crate::record::Record;
use crate::store::{
    Bases, Body, Event, HubRecord, Link, LinkState, LinkedRow, RecordEntry, Targets, UnmatchedRow,
};

/// The row's record, or else the row kept out. `view` is the row in the hub's names. A twin has the identity of
/// another row here.
pub fn promote(
    env: Env<'_>,
    row: &UnmatchedRow,
    view: Record,
    referents: &Referents,
    is_twin: bool,
    effects: &mut Effects,
) -> Body {
    let context = env.context;
    if !unmatched::can_make_record(context, row.admission) || !filter::admits(context, &view, env.now) {
        return unmatched::keep_out(env, row, &view).into();
    }
    let mut link = first_link(env, row, view, referents);
    let Bases { agreed: fields, resend, local_edits, .. } = &mut link.bases;
    for (field, _) in
        fields.iter().filter(|(field, _)| !context.gives_new(field) && elements::counts(env.domain(), field))
    {
        if context.mirrors(field) { &mut *resend } else { &mut *local_edits }.insert(field.clone());
    }
    // Two records with one identity would be one to every other system.
    fields.retain(|field, _| {
        context.gives_new(field) && !(is_twin && *env.domain().rule(field) == Rule::Identity)
    });
    let others = env
        .collection
        .contexts
        .iter()
        .filter(|it| it.id != context.id && it.receives.contains(Operations::CREATE));
    let unwilling = others.filter(|other| !filter::admits(other, fields, env.now));
    effects.notes.extend(unwilling.map(|other| Note::KeptFrom(other.id)));
    let record = HubRecord::new(fields.clone(), context.origin(env.now, link.modified));
    link.is_unannounced = env.collection.is_referred_to;
    effects.record(&context.connector, Event::Created { row: row.id.clone() });
    effects.notes.push(Note::Created);
    Body::from(RecordEntry::new(record, vec![link]))
}

/// The link of a row that is to make a record. Its `agreed` is all that the hub can hold of the row.
pub fn first_link(env: Env<'_>, row: &UnmatchedRow, view: Record, referents: &Referents) -> Link {
    let Row { id, fields: seen, version, modified, data, .. } = row.last_seen();
    let targets = referents.targets(env.context, &view, &Targets::default());
    let mut agreed = references::resolve(env.context, view, &targets);
    references::hide_unresolved(env.context, &mut Record::new(), &mut agreed);
    let live = LinkedRow { id, version, echo_pending: row.needs_reread, suspect: None };
    let mut link = Link::new(row.context, LinkState::Live(live));
    let respellings = row.respellings.clone();
    link.bases =
        Bases { revision: env.context.revision(), seen, agreed, targets, respellings, ..Bases::default() };
    link.modified = modified;
    link.data = data;
    link.trouble = row.trouble.clone();
    link
}
