//! How one field is merged.

use serde::Deserialize;

use super::{ConfigError, Policy};
use crate::record::{DomainName, FieldName};

/// The field that [`Field::holds_uids`] refers to.
pub(crate) const UID: &str = "uid";
pub(crate) const ADDRESS_PARTS: [&str; 7] =
    ["po_box", "extended", "street", "city", "region", "postal_code", "country"];

/// How a field of a domain is merged. A field that its domain does not declare is a single.
///
/// With serde it is a map with any of `rule` (`"single"`, `"identity"`, `"volatile"`,
/// `{ set = "email" }` or `{ group = "schedule" }`), `kind`, `policy`, `refers_to` and `holds_uids`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Field {
    pub(crate) rule: Rule,
    pub(crate) kind: Option<ValueKind>,
    pub(crate) policy: Option<Policy>,
    pub(crate) refers_to: Option<DomainName>,
    pub(crate) holds_uids: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Rule {
    #[default]
    Single,
    Set(ElementKey),
    Group(FieldName),
    Identity,
    Volatile,
}

/// What makes two elements of a set the same element. Where that part is blank, the whole does.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ElementKey {
    /// The whole element, exactly.
    Whole,
    /// Its text, ignoring case and spacing.
    Text,
    /// Its `value`, ignoring case. Plain text is taken as a value with no label.
    Email,
    /// The number in its `value`, with or without its country code. Plain text is taken as a value with no label.
    Phone,
    /// Its `value`, exactly. Plain text is taken as a value with no label.
    Value,
    /// These parts of a structure, ignoring case and spacing.
    Parts(Vec<FieldName>),
    /// A postal address, however its street and its country are spelt.
    Address,
    /// An alarm's time and action. One that is moved or dismissed stays the same alarm.
    Alarm,
    /// A line of vCard or iCalendar: its `name` if it may occur only once, and otherwise all of it.
    Property,
    /// Its `label`, exactly. This is how the hub keeps the entries of a [map](Field::map).
    Entry,
}

impl ElementKey {
    /// The parts of a structure that identify it. None, if that is its `value` or all of it.
    pub(crate) fn parts(&self) -> impl Iterator<Item = &str> {
        let (own, fixed): (&[FieldName], &[&str]) = match self {
            Self::Parts(names) => (names, &[]),
            Self::Address => (&[], &ADDRESS_PARTS),
            Self::Entry => (&[], &["label"]),
            Self::Alarm => (&[], &["trigger", "from_end", "action"]),
            _ => (&[], &[]),
        };
        own.iter().map(FieldName::as_str).chain(fixed.iter().copied())
    }
}

/// What a field holds. It is used to refuse filters that could never apply; rows are not checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ValueKind {
    /// Text, with or without a label.
    Text,
    /// An integer or a decimal.
    Number,
    /// True or false.
    Boolean,
    /// A date or a date-time.
    Date,
    /// Binary data.
    Bytes,
    /// Named parts.
    Structure,
}

impl Field {
    fn new(rule: Rule) -> Self {
        Self { rule, ..Self::default() }
    }

    /// The whole field is one cell.
    pub fn single() -> Self {
        Self::new(Rule::Single)
    }

    /// Each element is a cell, so adds and removes from different sides all survive.
    pub fn set(key: ElementKey) -> Self {
        Self::new(Rule::Set(key))
    }

    /// A structure in which each key is a cell, so changes to different keys all survive. Reports and the journal
    /// show an entry as its value, labelled with its key. With serde it is `{ set = "entry" }`.
    pub fn map() -> Self {
        Self::set(ElementKey::Entry)
    }

    /// All the fields in the group of this name are one cell, and win or lose together.
    pub fn group(name: impl Into<FieldName>) -> Self {
        Self::new(Rule::Group(name.into()))
    }

    /// Copied on create and never updated, as a UID is. Two joined rows keep their own.
    pub fn identity() -> Self {
        Self::new(Rule::Identity)
    }

    /// Travels with real changes, but is never itself a change or a conflict.
    pub fn volatile() -> Self {
        Self::new(Rule::Volatile)
    }

    /// Says what the field, or each element of it, holds.
    #[must_use]
    pub fn kind(mut self, kind: ValueKind) -> Self {
        self.kind = Some(kind);
        self
    }

    /// Settles conflicts in this field by another policy than the domain's. On any field of a
    /// group, it stands for the group.
    #[must_use]
    pub fn policy(mut self, policy: Policy) -> Self {
        self.policy = Some(policy);
        self
    }

    /// The field holds ids of rows in `domain`, which each system gets as its own ids. A connector
    /// may give them as references, text or integers, and gets them as references.
    #[must_use]
    pub fn refers_to(mut self, domain: impl Into<DomainName>) -> Self {
        self.refers_to = Some(domain.into());
        self
    }

    /// The field names other records of its collection by their `uid`, as a group does its members. A system
    /// that knows such a record by another UID is given that one. A UID that no record has passes as it is.
    #[must_use]
    pub fn holds_uids(mut self) -> Self {
        self.holds_uids = true;
        self
    }

    pub(super) fn check(&self) -> Result<(), ConfigError> {
        match (&self.rule, &self.refers_to) {
            (Rule::Set(ElementKey::Parts(parts)), _) if parts.is_empty() => {
                Err(ConfigError::new("its elements are identified by parts, but none is named"))
            }
            (_, Some(_)) if self.holds_uids => Err(ConfigError::new("it cannot hold both ids and UIDs")),
            (Rule::Identity | Rule::Volatile, target) if target.is_some() || self.holds_uids => {
                Err(ConfigError::new("an identity or volatile field cannot hold references"))
            }
            _ => Ok(()),
        }
    }
}
