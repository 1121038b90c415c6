//! What is owed to a context. It is always derived from a link's bases: there is no queue of writes.

use std::collections::BTreeSet;

use super::update::PlannedUpdate;
use super::{creates, update};
use crate::config::Operations;
use crate::reconcile::groups::forms;
use crate::reconcile::references::Referents;
use crate::reconcile::rules::context::{ContextRules, Env};
use crate::reconcile::rules::filter;
use crate::reconcile::values::elements;
use crate::record::{FieldName, Record, Timestamp};
use crate::store::{DeleteStage, HubRecord, Intent, Link, LinkState, Maker, RecordEntry, Targets};

pub enum Plan {
    /// Nothing can be done now.
    Wait,
    /// Nothing that the context may be sent is owed.
    CatchUp,
    /// The record is deleted, and the context is not sent deletes.
    LeaveRow,
    /// The record no longer passes the filter.
    Pause,
    Create {
        row: Record,
        targets: Targets,
    },
    /// Send the create in doubt again, just as it was.
    Repeat,
    Update(Box<PlannedUpdate>),
    Delete,
}

impl Plan {
    pub fn is_write(&self) -> bool {
        !matches!(self, Self::Wait | Self::CatchUp | Self::LeaveRow | Self::Pause)
    }
}

pub fn plan(env: Env<'_>, entry: &RecordEntry, referents: &Referents) -> Plan {
    let (context, hub, is_deleted) = (env.context, &entry.record.fields, entry.is_deleted());
    let Some(link) = entry.link(context.id) else { return Plan::Wait };
    let is_failing = link.trouble.as_ref().is_some_and(|it| it.is_unreadable() || it.retry_at > env.now);
    match link.state() {
        _ if is_failing || link.suspect().is_some() => Plan::Wait,

        LinkState::Live(_) if link.unseen_write().is_some() => Plan::Wait,
        LinkState::Live(_) if is_deleted && context.receives_delete(&entry.record, link) => Plan::Delete,
        LinkState::Live(_) if is_deleted && link.owes_write => {
            last_edits(env, &entry.record, link, referents).unwrap_or(Plan::LeaveRow)
        }
        LinkState::Live(_) if link.bases.is_faded => Plan::Wait,
        LinkState::Live(_) if is_deleted => Plan::Wait,
        LinkState::Live(_) if !filter::follows(context, hub) => Plan::Pause,
        LinkState::Live(_) if link.maker == Maker::Hub && entry.is_withdrawn() => Plan::Pause,
        LinkState::Live(_) => match update::update(env, hub, &link.bases, referents) {
            Some(update) => Plan::Update(Box::new(update)),
            None => Plan::CatchUp,
        },

        LinkState::Paused(..) if link.delete_stage() == Some(DeleteStage::Approved) && !is_deleted => {
            Plan::Delete
        }
        LinkState::Creating if creates::can_repeat(env, entry) => Plan::Repeat,
        LinkState::Paused(..) | LinkState::Creating | LinkState::Gone { .. } => Plan::Wait,

        // An earlier create may yet bring the row back.
        LinkState::Missing { .. } | LinkState::Removed { .. }
            if is_deleted || link.create_in_doubt().and_then(Intent::in_doubt_until) > Some(env.now) =>
        {
            Plan::Wait
        }
        LinkState::Missing { .. } | LinkState::Removed { .. } => {
            let is_owed = link.is_missing()
                || !context.is_shared()
                    && elements::changed(env.domain(), &link.bases.agreed, hub)
                        .any(|it| context.receives_new(it));
            let may_create = context.receives.contains(Operations::CREATE) && !entry.is_withdrawn();
            match is_owed && may_create && filter::admits(context, hub, env.now) {
                true => create(env, hub, referents),
                false => Plan::CatchUp,
            }
        }
    }
}

/// What a user had edited before they left a shared record.
fn last_edits(env: Env<'_>, record: &HubRecord, link: &Link, referents: &Referents) -> Option<Plan> {
    let has_left = env.context.is_shared() && record.deleted.as_ref().is_some_and(|it| !it.beats_edits);
    let has_base = link.bases.are_known() && !link.bases.is_faded && !record.is_hollow;
    let is_owed = has_left && has_base && filter::follows(env.context, &record.fields);
    is_owed
        .then(|| update::update(env, &record.fields, &link.bases, referents))?
        .map(|it| Plan::Update(Box::new(it)))
}

/// For a report: the time from which a due link's write can be made. `None` if it is owed none, or is reported
/// as failing or as a create in doubt.
pub fn owed_from(env: Env<'_>, entry: &RecordEntry) -> Option<Timestamp> {
    let link = entry.link(env.context.id).filter(|link| link.trouble.is_none())?;
    // A link with nothing in doubt is due later only for a date filter, which its record has yet to pass.
    if link.due? > env.now && link.intents.is_empty() {
        return None;
    }
    let is_owed_at = |now: &Timestamp| match plan(Env { now: *now, ..env }, entry, &Referents::default()) {
        Plan::Wait => link.is_live() && link.unseen_write().is_some(),
        plan => plan.is_write(),
    };
    [Some(env.now), link.doubts().max()].into_iter().flatten().find(is_owed_at)
}

fn create(env: Env<'_>, hub: &Record, referents: &Referents) -> Plan {
    let (context, mut targets, mut fields) = (env.context, Targets::default(), hub.clone());
    let holds_any = |field: &&FieldName| hub.get(*field).is_some();
    for field in context.reference_fields.keys().chain(env.domain().uid_fields().filter(holds_any)) {
        fields.put(
            field,
            update::in_row_ids(env, field, hub.get(field), referents, &mut targets).flatten().as_ref(),
        );
    }
    Plan::Create { row: new_row(context, fields), targets }
}

/// What a create sends for these fields, whose references are row ids already.
pub fn new_row(context: &ContextRules, mut fields: Record) -> Record {
    forms::fit(context, &mut fields);
    if context.translator.is_transparent(&fields) {
        return fields;
    }
    let names: BTreeSet<&FieldName> =
        fields.iter().map(|(field, _)| field).chain(context.translator.implicit_fields()).collect();
    let written = names
        .into_iter()
        .filter(|field| context.receives_new(field))
        .flat_map(|field| context.translator.write(field, &fields));
    written.filter_map(|(theirs, value)| Some((theirs, value?))).collect()
}
