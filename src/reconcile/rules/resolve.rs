//! From a binding, a user's context and what its system says of itself to that context's rules.

use std::sync::Arc;

use super::context::{ContextRules, GroupForm};
use super::sharing::Sharing;
use super::translate::Translator;
use super::{revision, track_record};
use crate::config::{Binding, Domain, Filter, FilteredOut, Level, Mapping, Operations, busy};
use crate::connector::{Capabilities, Fields};
use crate::record::{ConnectorName, FieldName};
use crate::store::{ConfigHistory, ContextId, ContextState, Scan, Shape, TrackRecord};

/// What the configuration says of one context.
pub struct Configured<'a> {
    pub domain: &'a Arc<Domain>,
    pub binding: &'a Binding,
    /// What reports call it.
    pub name: ConnectorName,
    pub fields: Fields,
    pub sharing: Option<Sharing>,
    pub level: Level,
    pub filters: &'a [Filter],
    pub mapping: &'a Mapping,
    /// Whether any binding of the domain owns existence.
    pub has_owner: bool,
    /// For each reference field, the account's context that it points into, if there is one.
    pub reference_fields: Vec<(FieldName, Option<ContextId>)>,
}

/// A system that has not said what it can do is taken to hold what it held before. If the rules differ from
/// the last session's, `state` asks for every row to be read again.
pub fn context_rules(
    given: Configured<'_>,
    answer: Option<Capabilities>,
    state: &mut ContextState,
) -> ContextRules {
    let Configured { binding, level, .. } = given;
    if state.level != Some(level) {
        state.previous_level = state.level.replace(level);
    }
    if let Some(capabilities) = &answer {
        let fields = capabilities.fields.as_ref().or(given.fields.closed()).cloned();
        state.shape = Shape { fields, limits: capabilities.limits.clone() };
    }
    state.shared_as = given.sharing.as_ref().map(|sharing| sharing.space);
    let withheld = given.reference_fields.iter().filter(|(_, target)| target.is_none());
    let withheld = withheld.map(|(field, _)| field.clone()).collect();
    let translator =
        Translator::new(given.domain.clone(), given.mapping, given.fields, state.shape.clone(), withheld);
    // A copy that cannot be marked as free has to go, or it would go on blocking its time.
    let cannot_mark_free = binding.busy_only.is_some()
        && busy::FREE.iter().any(|(field, _)| !translator.holds(&(*field).into()));
    let existence = Operations::CREATE | Operations::DELETE;
    let (gives, receives) = match (binding.owns_existence, given.has_owner) {
        (true, _) => (binding.gives, binding.receives.without(existence)),
        (false, true) => (binding.gives.without(existence), binding.receives),
        (false, false) => (binding.gives, binding.receives),
    };
    let mut rules = ContextRules {
        id: state.id,
        connector: given.name,
        system: binding.connector.clone(),
        sharing: given.sharing,
        level,
        gives: if level.gives() { gives } else { Operations::NONE },
        receives: if level.receives() { receives } else { Operations::NONE },
        untaken: binding.untaken,
        filtered_out: if cannot_mark_free { FilteredOut::Retract } else { binding.filtered_out },
        owns_existence: binding.owns_existence,
        filters: given.filters.to_vec(),
        is_busy_only: binding.busy_only.is_some(),
        group_form: GroupForm::Any,
        has_version_4_groups: None,
        limits_hash: revision::limits_hash(&translator),
        translator,
        reference_fields: given
            .reference_fields
            .into_iter()
            .filter_map(|(field, it)| Some((field, it?)))
            .collect(),
        capabilities: answer.unwrap_or_default(),
        config: ConfigHistory::default(),
        first_synced: state.first_synced.or(state.last_good_sync),
        track_record: TrackRecord::default(),
    };
    rules.config = revision::advance(&rules, &state.config);
    if rules.config != state.config {
        state.config = rules.config.clone();
        state.scan = Scan::All;
        state.track_record = track_record::reset(std::mem::take(&mut state.track_record));
    }
    rules.track_record = state.track_record.clone();
    rules
}
