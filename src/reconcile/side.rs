//! Configuration as the decisions need it: resolved for one user's contexts.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Translator;
use crate::config::{Domain, Filter, FilteredOut, Level, Operations, Rule, Scope, Settings, Untaken};
use crate::connector::{Capabilities, Fidelity};
use crate::record::{ConnectorName, FieldName, Timestamp};
use crate::store::{CollectionId, ContextId, Key, Terms, TrackRecord};

/// The contexts among which one set of records syncs.
pub struct Collection {
    pub id: CollectionId,
    pub domain: Arc<Domain>,
    /// In order of priority.
    pub sides: Vec<Side>,
    /// Contexts that the user no longer has. A context that is in neither list has no connector in
    /// this hub, and its links wait as they are.
    pub retired: Vec<ContextId>,
    /// Whether any field refers to records of this domain.
    pub is_referred_to: bool,
    pub settings: Arc<Settings>,
}

/// One context.
pub struct Side {
    pub id: ContextId,
    pub connector: ConnectorName,
    pub level: Level,
    /// What enters the hub, and what is written, after levels and ownership.
    pub gives: Operations,
    pub receives: Operations,
    pub untaken: Untaken,
    pub filtered_out: FilteredOut,
    pub owns_existence: bool,
    pub filters: Vec<Filter>,
    /// It is given no copy of an event that takes no time.
    pub is_busy_only: bool,
    pub translator: Translator,
    /// Names what the system can hold, unless that is everything.
    pub lens: Option<Key>,
    /// The context whose row ids each reference field holds.
    pub targets: BTreeMap<FieldName, ContextId>,
    pub capabilities: Capabilities,
    pub terms: Terms,
    /// As it was when the session began.
    pub track_record: TrackRecord,
}

/// Where and when a decision is made.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub collection: &'a Collection,
    pub side: &'a Side,
    pub track_record: &'a TrackRecord,
    /// For a decision about a row, when the call that read it began.
    pub now: Timestamp,
}

impl Collection {
    pub fn side(&self, context: ContextId) -> Option<&Side> {
        self.sides.iter().find(|side| side.id == context)
    }

    pub fn side_of(&self, connector: &ConnectorName) -> Option<&Side> {
        self.sides.iter().find(|side| side.connector == *connector)
    }
}

impl<'a> Scene<'a> {
    pub fn new(collection: &'a Collection, side: &'a Side, now: Timestamp) -> Self {
        Self { collection, side, track_record: &side.track_record, now }
    }

    pub fn domain(&self) -> &'a Domain {
        &self.collection.domain
    }
}

impl Side {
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
        self.translator.level(field).receives() && self.translator.holds(field)
    }

    /// Whether a change to this field is written.
    pub fn receives_edit(&self, field: &FieldName) -> bool {
        self.receives.contains(Operations::UPDATE)
            && self.receives_new(field)
            && self.translator.scope(field) == Scope::Always
            && *self.translator.domain().rule(field) != Rule::Identity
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

    pub fn is_exact(&self) -> bool {
        self.capabilities.fidelity == Fidelity::Exact
    }

    /// Whether what the system holds in this field may be less than it was sent.
    pub fn may_damage(&self, field: &FieldName) -> bool {
        self.level.receives() && self.receives_new(field) && (!self.is_exact() || self.lens.is_some())
    }
}
