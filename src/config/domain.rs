//! A kind of record.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::declared::{ByName, DeclaredFields};
use super::{ConfigError, ElementKey, Field, JoinKey, Level, Meaning, Policy, Rule, UID};
use crate::record::{DomainName, FieldName, Record, Timestamp, Value, fields_of};

/// A kind of record: how its fields merge, what joins two rows, and how a record is named.
///
/// ```
/// use hubsync::config::{ElementKey, Field, JoinKey};
/// use hubsync::Domain;
///
/// let products = Domain::new("products")
///     .field("sku", Field::identity())
///     .field("tags", Field::set(ElementKey::Text))
///     .field("price", Field::group("price"))
///     .field("currency", Field::group("price"))
///     .key(JoinKey::new(["sku"]))
///     .described_by(["name"]);
/// ```
///
/// With serde it is a map of `name` and any of `class`, `priority`, `max_level`, `policy`, `fields`,
/// `meanings`, `keys` and `described_by`. A class brings its ready-made fields, keys and description.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "DomainSpec")]
pub struct Domain {
    pub(crate) name: DomainName,
    pub(crate) class: Class,
    pub(crate) priority: Option<u32>,
    pub(crate) max_level: Level,
    pub(crate) policy: Policy,
    pub(crate) fields: DeclaredFields,
    pub(crate) meanings: ByName<Meaning>,
    pub(crate) keys: Vec<JoinKey>,
    pub(crate) described_by: Vec<FieldName>,
    pub(crate) series: Option<Series>,
    /// A struct's field that has the name of one that cards and events keep about themselves.
    pub(crate) clash: Option<FieldName>,
}

/// What a domain's records are, for connectors that know only some kinds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Class {
    /// As in [`Domain::contacts`].
    Contact,
    /// As in [`Domain::calendar`].
    Calendar,
    /// As in [`Domain::tasks`].
    Task,
    /// As in [`Domain::journals`].
    Journal,
    /// Anything else.
    #[default]
    Custom,
}

/// The occurrences of a series in order of time, each as the fields in which it differs from the
/// series, such as `start` and `end`. It may be endless.
pub type Occurrences = Box<dyn Iterator<Item = Record>>;

type Expand = dyn Fn(&Record, Timestamp) -> Option<Occurrences> + Send + Sync;

#[derive(Clone)]
pub(crate) struct Series(pub Arc<Expand>);

impl fmt::Debug for Series {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Series")
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DomainSpec {
    name: DomainName,
    #[serde(default)]
    class: Class,
    priority: Option<u32>,
    #[serde(default)]
    max_level: Level,
    #[serde(default)]
    policy: Policy,
    #[serde(default)]
    fields: BTreeMap<FieldName, Field>,
    #[serde(default)]
    meanings: BTreeMap<FieldName, Meaning>,
    keys: Option<Vec<JoinKey>>,
    described_by: Option<Vec<FieldName>>,
}

impl From<DomainSpec> for Domain {
    fn from(spec: DomainSpec) -> Self {
        let mut base = match spec.class {
            Class::Contact => Self::contacts(),
            Class::Calendar => Self::calendar(),
            Class::Task => Self::tasks(),
            Class::Journal => Self::journals(),
            Class::Custom => Self::new(""),
        };
        spec.fields.into_iter().for_each(|(name, field)| base.fields.insert(name, field));
        base.meanings.extend(spec.meanings);
        base.meanings.sort_keys();
        Self {
            name: spec.name,
            priority: spec.priority,
            max_level: spec.max_level,
            policy: spec.policy,
            keys: spec.keys.unwrap_or(base.keys),
            described_by: spec.described_by.unwrap_or(base.described_by),
            ..base
        }
    }
}

impl Domain {
    /// A custom domain. Until told more, it merges field by field and joins only equal rows.
    pub fn new(name: impl Into<DomainName>) -> Self {
        Self {
            name: name.into(),
            class: Class::Custom,
            priority: None,
            max_level: Level::Full,
            policy: Policy::priority(),
            fields: DeclaredFields::default(),
            meanings: ByName::default(),
            clash: None,
            keys: Vec::new(),
            described_by: Vec::new(),
            series: None,
        }
    }

    /// Its name.
    pub fn name(&self) -> &DomainName {
        &self.name
    }

    /// Its class.
    pub fn class(&self) -> Class {
        self.class
    }

    /// Gives a ready-made domain another name.
    #[must_use]
    pub fn named(mut self, name: impl Into<DomainName>) -> Self {
        self.name = name.into();
        self
    }

    /// Its place in the order of syncing, 0 first. Domains without one take the free numbers in the
    /// order in which they were added.
    #[must_use]
    pub fn priority(mut self, priority: u32) -> Self {
        self.priority = Some(priority);
        self
    }

    /// The most that any context in this domain may do.
    #[must_use]
    pub fn max_level(mut self, level: Level) -> Self {
        self.max_level = level;
        self
    }

    /// How conflicts are settled, in fields that have no policy of their own.
    #[must_use]
    pub fn policy(mut self, policy: Policy) -> Self {
        self.policy = policy;
        self
    }

    /// Declares a field, or replaces its declaration.
    #[must_use]
    pub fn field(mut self, name: impl Into<FieldName>, field: Field) -> Self {
        self.fields.insert(name.into(), field);
        self
    }

    /// Declares those of a struct's fields that it does not have yet: maps and JSON values as [maps](Field::map),
    /// and the others as singles. It declares nothing for a struct with a flattened field. The hub's builder refuses a field
    /// that a ready-made domain has as volatile, such as `product`, since other programs write over those.
    #[must_use]
    pub fn fields_of<T: DeserializeOwned>(mut self) -> Self {
        for field in fields_of::<T>().unwrap_or_default() {
            let kind = if field.has_keys { Field::map } else { Field::single };
            let declared = self.fields.get(field.name).map(|declared| declared.rule == Rule::Volatile);
            if declared.is_none() {
                self.fields.insert(field.name.into(), kind());
            }
            if declared == Some(true) && self.class != Class::Custom {
                self.clash = Some(field.name.into());
            }
        }
        self
    }

    /// Says what a field's values are, so that they are compared by meaning. A set of phone numbers or of
    /// addresses says so by its [`ElementKey`].
    #[must_use]
    pub fn meaning(mut self, field: impl Into<FieldName>, meaning: Meaning) -> Self {
        self.meanings.insert_sorted(field.into(), meaning);
        self
    }

    /// Adds a way to join rows, weaker than those before it. Equal content is always the last.
    #[must_use]
    pub fn key(mut self, key: JoinKey) -> Self {
        self.keys.push(key);
        self
    }

    /// Replaces the ways to join rows, strongest first.
    #[must_use]
    pub fn replace_keys(mut self, keys: impl IntoIterator<Item = JoinKey>) -> Self {
        self.keys = keys.into_iter().collect();
        self
    }

    /// The fields that name a record in reports and errors.
    #[must_use]
    pub fn described_by(mut self, fields: impl IntoIterator<Item = impl Into<FieldName>>) -> Self {
        self.described_by = fields.into_iter().map(Into::into).collect();
        self
    }

    /// Lets date filters see a recurring record by its occurrences: it passes if one of them does.
    ///
    /// `expand` returns `None` for a record that does not recur. It is also given the earliest time
    /// that the filters ask about, and may skip all but the last of the occurrences that end before.
    #[must_use]
    pub fn occurrences(
        mut self,
        expand: impl Fn(&Record, Timestamp) -> Option<Occurrences> + Send + Sync + 'static,
    ) -> Self {
        self.series = Some(Series(Arc::new(expand)));
        self
    }

    /// A short name for a record, made of its description fields, and safe to print.
    pub fn describe(&self, record: &Record) -> String {
        const MOST_PARTS: usize = 2;
        const MOST_CHARS: usize = 80;
        let shown = |value: &Value| {
            let first = value.elements().first().filter(|first| !first.is_blank())?;
            Some(first.unlabelled().to_string().chars().take(MOST_CHARS).collect::<String>())
        };
        // An invitation to single occurrences has nothing but its exceptions.
        let first_exception = || record.elements("exceptions").first()?.as_structure();
        let get = |name: &str| record.get(name).or_else(|| first_exception()?.get(name));
        let mut parts: Vec<String> = Vec::new();
        if self.is_scheduled()
            && self.described_by.iter().any(|name| name == "title")
            && get("title").and_then(shown).is_none()
        {
            let other = ["location", "note"].into_iter().find_map(|name| shown(get(name)?));
            parts.push(other.map_or_else(|| "(no title)".to_owned(), |other| format!("(no title) {other}")));
        }
        for part in self.described_by.iter().filter_map(|name| shown(get(name.as_str())?)) {
            if parts.len() < MOST_PARTS && !parts.iter().any(|earlier| earlier.contains(&part)) {
                parts.push(part);
            }
        }
        if parts.is_empty() {
            let is_plain = |value: &&Value| {
                value.elements().first().is_some_and(|first| first.unlabelled().as_structure().is_none())
            };
            let values = || record.iter().map(|(_, value)| value);
            parts.extend(values().filter(is_plain).filter_map(shown).take(MOST_PARTS));
            parts.extend(values().filter_map(shown).take(usize::from(parts.is_empty())));
        }
        if parts.is_empty() { "(blank)".to_owned() } else { parts.join(", ") }
    }

    /// Whether it declares a field as a [set](Field::set), or as a map.
    pub fn is_set(&self, field: &FieldName) -> bool {
        matches!(self.rule(field), Rule::Set(_))
    }

    /// Whether it declares a field as a [map](Field::map).
    pub fn is_map(&self, field: &FieldName) -> bool {
        *self.rule(field) == Rule::Set(ElementKey::Entry)
    }

    /// The domain that a field [refers to](Field::refers_to).
    pub fn referent(&self, field: &FieldName) -> Option<&DomainName> {
        self.fields.get(field)?.refers_to.as_ref()
    }

    /// Whether its records have the times and recurrences of iCalendar.
    pub(crate) fn is_scheduled(&self) -> bool {
        matches!(self.class, Class::Calendar | Class::Task | Class::Journal)
    }

    pub(crate) fn meaning_of(&self, name: &FieldName) -> Option<Meaning> {
        self.meanings.get(name).copied().or_else(|| match self.rule(name) {
            Rule::Set(ElementKey::Phone) => Some(Meaning::Phone),
            Rule::Set(ElementKey::Address) => Some(Meaning::Address),
            _ => None,
        })
    }

    pub(crate) fn rule(&self, name: &FieldName) -> &Rule {
        self.fields.get(name).map_or(&Rule::Single, |field| &field.rule)
    }

    /// The fields that win or lose with `name`, itself among them.
    pub(crate) fn unit(&self, name: &FieldName) -> Vec<FieldName> {
        match self.rule(name) {
            group @ Rule::Group(_) => self
                .fields
                .iter()
                .filter(|(_, field)| field.rule == *group)
                .map(|(name, _)| name.clone())
                .collect(),
            _ => vec![name.clone()],
        }
    }

    /// The fields that hold references, each with the domain that it refers to.
    pub(crate) fn references(&self) -> impl Iterator<Item = (&FieldName, &DomainName)> {
        self.fields.referring().iter().filter_map(|name| Some((name, self.referent(name)?)))
    }

    pub(crate) fn map_fields(&self) -> impl Iterator<Item = &FieldName> {
        self.fields.maps().iter()
    }

    /// The fields that name other records by their UIDs.
    pub(crate) fn uid_fields(&self) -> impl Iterator<Item = &FieldName> {
        self.fields.holding_uids().iter()
    }

    /// Checks what can be checked without knowing the rest of the hub.
    pub(crate) fn check(&self) -> Result<(), ConfigError> {
        if let Some(name) = &self.clash {
            return Err(ConfigError::new(format_args!(
                "the struct's field {name:?} is one that other programs fill and write over. Give it another name with serde"
            )));
        }
        for (name, field) in self.fields.iter() {
            field.check().map_err(|error| error.within(format_args!("field {name:?}")))?;
            if field.holds_uids && *self.rule(&UID.into()) != Rule::Identity {
                return Err(ConfigError::new(format_args!(
                    "field {name:?} holds UIDs, but the domain has no identity field {UID:?}"
                )));
            }
            if let Rule::Group(group) = &field.rule
                && self.fields.get(group).is_some_and(|namesake| namesake.rule != field.rule)
            {
                return Err(ConfigError::new(format_args!(
                    "group {group:?} has the name of a field outside it"
                )));
            }
        }
        for (number, key) in (1..).zip(&self.keys) {
            if key.has_empty_part() {
                return Err(ConfigError::new(format_args!("key {number} has a part that names no field")));
            }
            let unfit = |field: &Field| field.rule == Rule::Volatile || field.refers_to.is_some();
            let mut used = key.fields().chain(key.vetoes()).chain(&key.without);
            if let Some(name) = used.find(|name| self.fields.get(*name).is_some_and(unfit)) {
                return Err(ConfigError::new(format_args!(
                    "key {number} uses {name:?}, which is volatile or a reference"
                )));
            }
        }
        Ok(())
    }
}
