//! The rules of one context, and of the collection that it is in.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::sharing::Sharing;
use super::translate::Translator;
use crate::config::{Domain, Filter, FilteredOut, Level, Operations, Rule, Scope, Settings, Untaken};
use crate::connector::{Capabilities, Fidelity};
use crate::reconcile::values::damage::Lossiness;
use crate::record::{ConnectorName, FieldName, Record, Timestamp, Value};
use crate::store::Intent;
use crate::store::{
    CollectionId, ConfigHistory, ContextId, DeleteCause, HubRecord, Key, Link, Origin, Revision, TrackRecord,
};

/// The contexts among which one set of records syncs.
pub struct CollectionRules {
    pub id: CollectionId,
    pub domain: Arc<Domain>,
    /// In order of priority.
    pub contexts: Vec<ContextRules>,
    /// Contexts that the user has given up for now. Their links wait as they are, and so do those of a context that
    /// is in no list, whose connector this hub lacks.
    pub dormant: Vec<ContextId>,
    /// The rules of those among them that are shared.
    pub dormant_sharing: Vec<(ContextId, Sharing)>,
    /// Contexts that will not return.
    pub retired: Vec<ContextId>,
    /// Whether any field refers to records of this domain.
    pub is_referred_to: bool,
    /// Its contexts keep groups in different forms, so the hub keeps each group in both.
    pub bridges_groups: bool,
    pub settings: Arc<Settings>,
}

/// One context.
pub struct ContextRules {
    pub id: ContextId,
    /// What reports and the journal call it: the name of its `system`, unless that is a user's second account there.
    pub connector: ConnectorName,
    pub system: ConnectorName,
    pub level: Level,
    /// What enters the hub, and what is written, after levels and ownership.
    pub gives: Operations,
    pub receives: Operations,
    pub untaken: Untaken,
    pub filtered_out: FilteredOut,
    pub owns_existence: bool,
    /// `None` unless other users see its rows too.
    pub sharing: Option<Sharing>,
    pub filters: Vec<Filter>,
    /// It is given no copy of an event that takes no time.
    pub is_busy_only: bool,
    pub group_form: GroupForm,
    /// Whether its own group cards are of vCard 4.0, if it has any.
    pub has_version_4_groups: Option<bool>,
    pub translator: Translator,
    /// A hash of what the system can hold. `None` if that is everything.
    pub limits_hash: Option<Key>,
    /// The context whose row ids each reference field holds.
    pub reference_fields: BTreeMap<FieldName, ContextId>,
    pub capabilities: Capabilities,
    pub config: ConfigHistory,
    /// When the first session ended that read and wrote it without an error.
    pub first_synced: Option<Timestamp>,
    /// As it was when the session began.
    pub track_record: TrackRecord,
}

/// The form in which a context is given groups of people.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GroupForm {
    /// Whichever the hub has.
    Any,
    /// A card for each group, and no categories.
    Cards,
    /// Categories on each person, and no group cards.
    Categories,
    Neither,
}

/// What every decision is given: the context that it is about, and the time.
#[derive(Clone, Copy)]
pub struct Env<'a> {
    pub collection: &'a CollectionRules,
    pub context: &'a ContextRules,
    pub track_record: &'a TrackRecord,
    /// For a decision about a row, when the call that read it began.
    pub now: Timestamp,
}

impl CollectionRules {
    pub fn context(&self, id: ContextId) -> Option<&ContextRules> {
        self.contexts.iter().find(|context| context.id == id)
    }

    /// The context in which a value was entered. One that has started afresh since is known by its connector.
    pub fn source_of(&self, origin: &Origin) -> Option<&ContextRules> {
        origin.context.and_then(|id| self.context(id)).or_else(|| self.context_of(&origin.connector))
    }

    /// The rules of a shared context, even one that is dormant.
    pub fn sharing(&self, id: ContextId) -> Option<&Sharing> {
        let dormant = || self.dormant_sharing.iter().find(|(dormant, _)| *dormant == id).map(|(_, it)| it);
        self.context(id).map_or_else(dormant, |context| context.sharing.as_ref())
    }

    pub fn context_of(&self, connector: &ConnectorName) -> Option<&ContextRules> {
        self.contexts.iter().find(|context| context.connector == *connector)
    }
}

impl<'a> Env<'a> {
    pub fn new(collection: &'a CollectionRules, context: &'a ContextRules, now: Timestamp) -> Self {
        Self { collection, context, track_record: &context.track_record, now }
    }

    pub fn domain(&self) -> &'a Domain {
        &self.collection.domain
    }
}

impl ContextRules {
    pub fn domain(&self) -> &Domain {
        self.translator.domain()
    }

    /// A row in the hub's names. References are still row ids.
    pub fn view(&self, row: &Record) -> Record {
        self.translator.view(row)
    }

    /// The revision of bases that are taken now.
    pub fn revision(&self) -> Option<Revision> {
        Some(self.config.revision)
    }

    /// The origin of a value that the hub takes from here.
    pub fn origin(&self, at: Timestamp, modified: Option<Timestamp>) -> Origin {
        Origin { context: Some(self.id), connector: self.connector.clone(), at, modified, is_typed: false }
    }

    /// Whether a new record takes this field from the row that makes it.
    pub fn gives_new(&self, field: &FieldName) -> bool {
        self.translator.level(field).gives()
    }

    /// Whether an edit to this field enters the hub.
    pub fn gives_edit(&self, field: &FieldName) -> bool {
        self.gives.contains(Operations::UPDATE)
            && self.gives_new(field)
            && self.translator.scope(field) == Scope::Always
    }

    /// Whether a new row is sent this field.
    pub fn receives_new(&self, field: &FieldName) -> bool {
        self.translator.level(field).receives()
            && self.translator.holds(field)
            && !(self.group_form == GroupForm::Cards && field == "categories")
    }

    /// Whether a change to this field is written.
    pub fn receives_edit(&self, field: &FieldName) -> bool {
        self.receives.contains(Operations::UPDATE)
            && self.receives_new(field)
            && self.translator.scope(field) == Scope::Always
            && *self.translator.domain().rule(field) != Rule::Identity
    }

    /// Whether a link's row is deleted with its record.
    pub fn receives_delete(&self, record: &HubRecord, link: &Link) -> bool {
        self.receives.contains(Operations::DELETE) && !self.is_only_left(record, link)
    }

    /// Whether the record's delete only takes its user off a row, which stays for the others who share it.
    pub fn is_only_left(&self, record: &HubRecord, link: &Link) -> bool {
        let is_users = record.deleted.as_ref().is_none_or(|deletion| deletion.cause == DeleteCause::Deleted);
        self.sharing.as_ref().is_some_and(|it| {
            !(is_users && it.lets_delete(|field| self.translator.read(field, &link.bases.seen)))
        })
    }

    pub fn is_shared(&self) -> bool {
        self.sharing.is_some()
    }

    /// Whether an edit to this field that is not taken is reverted.
    pub fn mirrors(&self, field: &FieldName) -> bool {
        (self.untaken == Untaken::Mirror || self.translator.untaken(field) == Untaken::Mirror)
            && self.receives_edit(field)
    }

    /// Whether the system changes this field on purpose in answer to a write.
    pub fn reacts_in(&self, field: &FieldName) -> bool {
        let reactions = &self.capabilities.reactions;
        !reactions.is_empty() && self.translator.their_fields(field).iter().any(|it| reactions.contains(*it))
    }

    /// What the system will make of a row, if its adapter can say.
    pub fn predict_stored(&self, row: &Record) -> Option<Record> {
        self.capabilities.as_stored.as_ref().and_then(|predict| predict.0(row))
    }

    /// What the adapter will make of a row before the system sees it, if it has said.
    pub fn convert(&self, row: &Record) -> Option<Record> {
        self.capabilities.converts.as_ref().and_then(|convert| convert.0(row))
    }

    /// Whether this write may have succeeded, and yet left this field unfinished.
    pub fn may_leave_unfinished(&self, write: &Intent, field: &FieldName) -> bool {
        let is_sent = |theirs: &FieldName| {
            write.fields.iter().any(|sent| self.translator.their_fields(sent).contains(&theirs))
        };
        let theirs = self.translator.their_fields(field);
        let mut apart = self.capabilities.written_apart.iter().filter(|(it, _)| theirs.contains(it));
        apart.any(|(_, disturbers)| write.sends(field) || disturbers.iter().any(is_sent))
    }

    pub fn is_exact(&self) -> bool {
        self.capabilities.fidelity == Fidelity::Exact
    }

    /// Whether `part` is just what the system's declared limits would leave of a different `whole`.
    pub fn cuts_to(&self, field: &FieldName, whole: &Value, part: &Value) -> bool {
        self.limits_hash.is_some()
            && whole != part
            && self.translator.reduce(field, whole).as_ref() == Some(part)
    }

    /// Whether the system has said that it cannot hold this field.
    pub fn drops(&self, field: &FieldName) -> bool {
        self.limits_hash.is_some() && !self.translator.holds(field)
    }

    pub fn lossiness(&self, field: &FieldName) -> Lossiness {
        if self.may_damage(field) { Lossiness::Possible } else { Lossiness::Impossible }
    }

    /// Whether what the system holds in this field may be less than it was sent.
    pub fn may_damage(&self, field: &FieldName) -> bool {
        self.level.receives() && self.receives_new(field) && (!self.is_exact() || self.limits_hash.is_some())
    }
}
