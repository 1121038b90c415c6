//! What the host decides: domains, bindings, levels, filters, mappings, and who its users are.

mod binding;
pub(crate) mod busy;
mod collections;
mod connector;
mod declared;
mod domain;
mod error;
mod field;
mod filter;
mod guard;
mod key;
mod level;
mod mapping;
mod meaning;
mod policy;
mod presets;
mod settings;
mod span;
mod spelling;
mod user;

use serde::Deserialize;

pub use binding::{Binding, FilteredOut, WhoDeletes};
pub use collections::Collections;
pub use connector::{ConnectorSettings, EventMode, Instance};
pub use domain::{Class, Domain, Occurrences};
pub use error::ConfigError;
pub(crate) use field::{ADDRESS_PARTS, Rule, UID};
pub use field::{ElementKey, Field, ValueKind};
pub use filter::{Filter, When};
pub use guard::Guard;
pub use key::JoinKey;
pub(crate) use key::Part;
pub use level::{Level, Operations, Untaken};
pub use mapping::{FieldMap, Mapping};
pub(crate) use mapping::{Scope, Slot, Translation, Unlisted};
pub use meaning::Meaning;
pub(crate) use policy::Ranking;
pub use policy::{Contender, Policy, Winner};
pub use settings::Settings;
pub use span::parse_duration;

pub use user::{Account, Context, User};

/// All of a hub's configuration but its adapters, as read by serde.
///
/// ```
/// let config: hubsync::config::Config = toml::from_str(r#"
///     [[domains]]
///     name = "contacts"
///     class = "contact"
///
///     [[bindings]]
///     connector = "phone"
///     domain = "contacts"
///     max_level = "inbound_only"
///     filters = [{ equals = { field = "categories", value = "work" } }]
/// "#)?;
/// # Ok::<(), toml::de::Error>(())
/// ```
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Config {
    /// The kinds of record.
    pub domains: Vec<Domain>,
    /// Settings for the connectors that need any.
    pub connectors: Vec<ConnectorSettings>,
    /// The bindings that differ from the default.
    pub bindings: Vec<Binding>,
    /// Sizes, times and thresholds. Without them, the builder's stand.
    pub settings: Option<Settings>,
}
