//! A connector's part in one domain.

use serde::Deserialize;

use super::{
    Class, ConfigError, Domain, Filter, Guard, Level, Mapping, Operations, Settings, Untaken, spelling,
};
use crate::record::{ConnectorName, DomainName, FieldName};

/// What becomes of the copies of a record that stops matching a filter other than a date window.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FilteredOut {
    /// They stay, and the link waits until the record matches again.
    #[default]
    Pause,
    /// Copies that the hub made are removed, under the same guard as deletes: this system's copy,
    /// or, where the record came from this system and left the filter here, those in the others.
    Retract,
}

/// Whose delete removes a [shared](Binding::shared) row for everyone. Anyone else's only takes them off the record.
///
/// With serde it is `"no_one"`, `"anyone"` or `{ named_in = "owner" }`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum WhoDeletes {
    /// Rows are deleted only in the shared system itself. This is the default, except in a calendar.
    NoOne,
    /// Any user who has the row.
    Anyone,
    /// The user whom this field of the row names, by the id of their account there or by one of their
    /// [addresses](crate::User::address). In a calendar the default is the `organizer`.
    NamedIn(FieldName),
}

/// A connector's part in a domain. Every connector has a default binding to each domain that it
/// supports; give the builder one of these to change it.
///
/// With serde it is a map of `connector`, `domain` and any of `their_name`, `priority`, `max_level`,
/// `mapping`, `filters`, `gives`, `receives`, `untaken`, `filtered_out`, `owns_existence`, `shared`,
/// `who_deletes`, `busy_only` and `guard`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Binding {
    pub(crate) connector: ConnectorName,
    pub(crate) domain: DomainName,
    pub(crate) their_name: Option<String>,
    pub(crate) priority: Option<u32>,
    #[serde(default)]
    pub(crate) max_level: Level,
    #[serde(default)]
    pub(crate) mapping: Mapping,
    #[serde(default)]
    pub(crate) filters: Vec<Filter>,
    #[serde(default)]
    pub(crate) gives: Operations,
    #[serde(default)]
    pub(crate) receives: Operations,
    #[serde(default)]
    pub(crate) untaken: Untaken,
    #[serde(default)]
    pub(crate) filtered_out: FilteredOut,
    #[serde(default)]
    pub(crate) owns_existence: bool,
    #[serde(default)]
    pub(crate) shared: bool,
    pub(crate) who_deletes: Option<WhoDeletes>,
    pub(crate) busy_only: Option<String>,
    #[serde(default)]
    pub(crate) guard: Guard,
}

impl Binding {
    /// The default binding: everything syncs, both ways.
    pub fn new(connector: impl Into<ConnectorName>, domain: impl Into<DomainName>) -> Self {
        Self {
            connector: connector.into(),
            domain: domain.into(),
            their_name: None,
            priority: None,
            max_level: Level::Full,
            mapping: Mapping::new(),
            filters: Vec::new(),
            gives: Operations::ALL,
            receives: Operations::ALL,
            untaken: Untaken::Stand,
            filtered_out: FilteredOut::Pause,
            owns_existence: false,
            shared: false,
            who_deletes: None,
            busy_only: None,
            guard: Guard::new(),
        }
    }

    /// The system's own name for the domain, which the connector gets with every call.
    #[must_use]
    pub fn their_name(mut self, name: impl Into<String>) -> Self {
        self.their_name = Some(name.into());
        self
    }

    /// Who wins a conflict, 0 first. Bindings without a priority take the free numbers in the order
    /// in which their connectors were added.
    #[must_use]
    pub fn priority(mut self, priority: u32) -> Self {
        self.priority = Some(priority);
        self
    }

    /// The most that its contexts may do.
    #[must_use]
    pub fn max_level(mut self, level: Level) -> Self {
        self.max_level = level;
        self
    }

    /// How the system's fields correspond to the hub's.
    #[must_use]
    pub fn mapping(mut self, mapping: Mapping) -> Self {
        self.mapping = mapping;
        self
    }

    /// Adds a filter. A record must pass them all, in both directions.
    #[must_use]
    pub fn filter(mut self, filter: Filter) -> Self {
        self.filters.push(filter);
        self
    }

    /// Which of the system's changes enter the hub, within its level.
    #[must_use]
    pub fn gives(mut self, operations: Operations) -> Self {
        self.gives = operations;
        self
    }

    /// Which of the hub's changes are written to the system, within its level.
    #[must_use]
    pub fn receives(mut self, operations: Operations) -> Self {
        self.receives = operations;
        self
    }

    /// What becomes of edits and deletes that the hub does not take from the system.
    #[must_use]
    pub fn untaken(mut self, untaken: Untaken) -> Self {
        self.untaken = untaken;
        self
    }

    /// What becomes of the copies of a record that stops matching the filters.
    #[must_use]
    pub fn filtered_out(mut self, filtered_out: FilteredOut) -> Self {
        self.filtered_out = filtered_out;
        self
    }

    /// This system alone creates and deletes the domain's records, and its delete beats any edit.
    #[must_use]
    pub fn owns_existence(mut self) -> Self {
        self.owns_existence = true;
        self
    }

    /// Several users see the system's rows, under the same ids, and it is where they meet: a team's CRM, say.
    /// `docs/shared-systems.md` says what that changes.
    #[must_use]
    pub fn shared(mut self) -> Self {
        self.shared = true;
        self
    }

    /// Whose delete removes a [shared](Self::shared) row for everyone.
    #[must_use]
    pub fn who_deletes(mut self, who: WhoDeletes) -> Self {
        self.who_deletes = Some(who);
        self
    }

    /// `None` unless it is shared.
    pub(crate) fn deleters(&self, domain: &Domain) -> Option<WhoDeletes> {
        let usual = || match domain.class {
            Class::Calendar => WhoDeletes::NamedIn("organizer".into()),
            _ => WhoDeletes::NoOne,
        };
        self.shared.then(|| self.who_deletes.clone().unwrap_or_else(usual))
    }

    /// Limits of its own for what the guard holds.
    #[must_use]
    pub fn guard(mut self, guard: Guard) -> Self {
        self.guard = guard;
        self
    }

    pub(crate) fn check(&self, domain: &Domain) -> Result<(), ConfigError> {
        if self.owns_existence && self.max_level == Level::InboundOnly {
            return Err(ConfigError::new("it owns existence, but its level lets nothing into the hub"));
        }
        if self.who_deletes.is_some() && !self.shared {
            return Err(ConfigError::new("who_deletes is for a shared binding"));
        }
        if let Some(WhoDeletes::NamedIn(name)) = self.who_deletes.as_ref()
            && !domain.fields.contains_key(name)
        {
            let nearest = spelling::nearest(name, domain.fields.keys())
                .map(|(_, it)| format!("; the nearest is {it:?}"));
            let nearest = nearest.unwrap_or_default();
            return Err(ConfigError::new(format_args!(
                "who_deletes: the domain declares no field {name:?}{nearest}"
            )));
        }
        self.guard.over(&Settings::new()).check_guard().map_err(|error| error.within("guard"))?;
        self.mapping.check(domain)?;
        self.filters.iter().try_for_each(|filter| filter.check(domain))
    }
}
