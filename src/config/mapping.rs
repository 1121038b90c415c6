//! How a system's fields correspond to the hub's.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{ConfigError, Domain, Level, Rule, Untaken};
use crate::record::{Digest, FieldName, Record, Value};

/// How a system's fields correspond to the hub's. Fields that it does not list pass unchanged,
/// unless it is [`only_listed`](Self::only_listed).
///
/// ```
/// use hubsync::config::{FieldMap, Mapping};
/// use hubsync::Level;
///
/// let mapping = Mapping::new()
///     .rename("title", "JobTitle")
///     .field(FieldMap::new("phones").slot("Mobile", "cell").slot("Phone", ""))
///     .field(FieldMap::new("status").table([("active", "A"), ("left", "L")]))
///     .field(FieldMap::new("department").level(Level::OutboundOnly));
/// ```
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mapping {
    pub(crate) fields: Vec<FieldMap>,
    pub(crate) unlisted: Unlisted,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Unlisted {
    #[default]
    Pass,
    Ignore,
}

/// How one of the hub's fields is held by a system.
///
/// With serde it is a map of `field` and any of `theirs`, `level`, `scope` (`"create_only"`),
/// `untaken` (`"mirror"`) and `translate`: `{ table = [["hub", "theirs"]] }`,
/// `{ slots = [{ theirs = "Mobile", label = "cell" }] }`, `{ write_constant = "Busy" }` or
/// `{ read_constant = "hr" }`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FieldMap {
    pub(crate) field: FieldName,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    theirs: Option<FieldName>,
    #[serde(default)]
    pub(crate) translate: Translation,
    #[serde(default)]
    level: Level,
    #[serde(default)]
    pub(crate) scope: Scope,
    #[serde(default)]
    pub(crate) untaken: Untaken,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Scope {
    #[default]
    Always,
    CreateOnly,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Translation {
    #[default]
    AsIs,
    /// Pairs of the hub's value and the system's.
    Table(Vec<(Value, Value)>),
    Slots(Vec<Slot>),
    WriteConstant(Value),
    ReadConstant(Value),
    #[serde(skip)]
    Convert {
        revision: u32,
        read: Function<Value>,
        write: Function<Value>,
    },
    #[serde(skip)]
    ReadDerived {
        revision: u32,
        derive: Function<Record>,
    },
    #[serde(skip)]
    WriteDerived {
        revision: u32,
        derive: Function<Record>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Slot {
    pub theirs: FieldName,
    #[serde(default)]
    pub label: String,
}

type Callback<T> = dyn Fn(&T) -> Option<Value> + Send + Sync;

#[derive(Clone)]
pub(crate) struct Function<T>(pub Arc<Callback<T>>);

impl<T> fmt::Debug for Function<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Function")
    }
}

impl Mapping {
    /// A mapping that changes nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Says how one field is held.
    #[must_use]
    pub fn field(mut self, field: FieldMap) -> Self {
        self.fields.push(field);
        self
    }

    /// The system calls the hub's `field` by another name.
    #[must_use]
    pub fn rename(self, field: impl Into<FieldName>, theirs: impl Into<FieldName>) -> Self {
        self.field(FieldMap::new(field).theirs(theirs))
    }

    /// These fields sync as they are. This matters with [`only_listed`](Self::only_listed).
    #[must_use]
    pub fn keep(self, fields: impl IntoIterator<Item = impl Into<FieldName>>) -> Self {
        fields.into_iter().map(FieldMap::new).fold(self, Self::field)
    }

    /// Fields that are not listed are neither read nor written. With serde, `unlisted = "ignore"`.
    #[must_use]
    pub fn only_listed(mut self) -> Self {
        self.unlisted = Unlisted::Ignore;
        self
    }

    /// Whether a field passes either way, given whether the connector has one of that name.
    pub(crate) fn passes(&self, field: &FieldName, is_own: bool) -> bool {
        let map = self.fields.iter().find(|map| map.field == *field);
        map.map_or(is_own && self.unlisted == Unlisted::Pass, |map| map.effective_level() != Level::None)
    }

    pub(crate) fn has_functions(&self) -> bool {
        use Translation::{Convert, ReadDerived, WriteDerived};
        self.fields
            .iter()
            .any(|map| matches!(map.translate, Convert { .. } | ReadDerived { .. } | WriteDerived { .. }))
    }

    pub(crate) fn check(&self, domain: &Domain) -> Result<(), ConfigError> {
        ConfigError::refuse_repeats(
            &self.fields,
            |map| &map.field,
            |map, _| format!("{:?} is mapped twice", map.field),
        )?;
        ConfigError::refuse_repeats(
            self.fields
                .iter()
                .flat_map(|map| map.their_fields().into_iter().map(move |theirs| (map, theirs))),
            |(_, theirs)| theirs,
            |(a, theirs), (b, _)| format!("{:?} and {:?} are both mapped to {theirs:?}", a.field, b.field),
        )?;
        self.fields.iter().try_for_each(|map| {
            map.check(domain).map_err(|e| e.within(format_args!("field {:?}", map.field)))
        })
    }
}

impl FieldMap {
    /// The hub's `field`, held under the same name and as it is.
    pub fn new(field: impl Into<FieldName>) -> Self {
        Self {
            field: field.into(),
            theirs: None,
            translate: Translation::AsIs,
            level: Level::Full,
            scope: Scope::Always,
            untaken: Untaken::Stand,
        }
    }

    /// The system's name for it.
    #[must_use]
    pub fn theirs(mut self, name: impl Into<FieldName>) -> Self {
        self.theirs = Some(name.into());
        self
    }

    /// Makes the field one-way, or with [`Level::None`] withholds it.
    #[must_use]
    pub fn level(mut self, level: Level) -> Self {
        self.level = level;
        self
    }

    /// The field travels when a record or a row is created, and never after.
    #[must_use]
    pub fn create_only(mut self) -> Self {
        self.scope = Scope::CreateOnly;
        self
    }

    /// Edits to this field that the hub does not take are reverted.
    #[must_use]
    pub fn mirror(mut self) -> Self {
        self.untaken = Untaken::Mirror;
        self
    }

    /// Translates values, or each element, by pairs of the hub's value and the system's. Values in
    /// no pair pass unchanged; of several pairs that match, the first is used.
    #[must_use]
    pub fn table(self, pairs: impl IntoIterator<Item = (impl Into<Value>, impl Into<Value>)>) -> Self {
        self.translate(Translation::Table(
            pairs.into_iter().map(|(hub, theirs)| (hub.into(), theirs.into())).collect(),
        ))
    }

    /// The system holds one element of this set in the plain field `theirs`: the first with this
    /// label, or with an empty `label` the first that has no other slot. Call it once for each slot.
    #[must_use]
    pub fn slot(mut self, theirs: impl Into<FieldName>, label: &str) -> Self {
        let mut slots = if let Translation::Slots(slots) = std::mem::take(&mut self.translate) {
            slots
        } else {
            Vec::new()
        };
        slots.push(Slot { theirs: theirs.into(), label: label.to_owned() });
        self.translate(Translation::Slots(slots))
    }

    /// The system gets this value, whatever the hub has. Nothing is read back.
    #[must_use]
    pub fn write_constant(self, value: impl Into<Value>) -> Self {
        self.translate(Translation::WriteConstant(value.into()))
    }

    /// Every row of the system is read as having this value. Nothing is written.
    #[must_use]
    pub fn read_constant(self, value: impl Into<Value>) -> Self {
        self.translate(Translation::ReadConstant(value.into()))
    }

    /// Translates the value with one function for each way. Raise `revision` whenever either
    /// changes, so that the rows are read again.
    #[must_use]
    pub fn convert(
        self,
        revision: u32,
        read: impl Fn(&Value) -> Option<Value> + Send + Sync + 'static,
        write: impl Fn(&Value) -> Option<Value> + Send + Sync + 'static,
    ) -> Self {
        self.translate(Translation::Convert {
            revision,
            read: Function(Arc::new(read)),
            write: Function(Arc::new(write)),
        })
    }

    /// Derives the hub's field from the system's whole row. Nothing is written. `revision` is as for
    /// [`convert`](Self::convert).
    #[must_use]
    pub fn read_derived(
        self,
        revision: u32,
        derive: impl Fn(&Record) -> Option<Value> + Send + Sync + 'static,
    ) -> Self {
        self.translate(Translation::ReadDerived { revision, derive: Function(Arc::new(derive)) })
    }

    /// Derives the system's field from the hub's whole record. Nothing is read back. `revision` is
    /// as for [`convert`](Self::convert).
    #[must_use]
    pub fn write_derived(
        self,
        revision: u32,
        derive: impl Fn(&Record) -> Option<Value> + Send + Sync + 'static,
    ) -> Self {
        self.translate(Translation::WriteDerived { revision, derive: Function(Arc::new(derive)) })
    }

    fn translate(mut self, translation: Translation) -> Self {
        self.translate = translation;
        self
    }

    pub(crate) fn their_name(&self) -> &FieldName {
        self.theirs.as_ref().unwrap_or(&self.field)
    }

    /// The system's fields that stand for this one.
    pub(crate) fn their_fields(&self) -> Vec<&FieldName> {
        match &self.translate {
            Translation::Slots(slots) => slots.iter().map(|slot| &slot.theirs).collect(),
            Translation::ReadConstant(_) | Translation::ReadDerived { .. } => Vec::new(),
            _ => vec![self.their_name()],
        }
    }

    /// Its level, narrowed to the ways that its translation works.
    pub(crate) fn effective_level(&self) -> Level {
        self.level.intersect(match self.translate {
            Translation::WriteConstant(_) | Translation::WriteDerived { .. } => Level::InboundOnly,
            Translation::ReadConstant(_) | Translation::ReadDerived { .. } => Level::OutboundOnly,
            _ => Level::Full,
        })
    }

    /// Adds whatever decides what the system's values mean.
    pub(crate) fn digest_translation(&self, digest: Digest) -> Digest {
        let digest = digest.text(self.their_name().as_str());
        match &self.translate {
            Translation::AsIs => digest,
            Translation::Table(pairs) => {
                pairs.iter().fold(digest.number(1), |d, (hub, theirs)| d.value(hub).value(theirs))
            }
            Translation::Slots(slots) => {
                slots.iter().fold(digest.number(2), |d, s| d.text(s.theirs.as_str()).text(&s.label))
            }
            Translation::WriteConstant(value) => digest.number(3).value(value),
            Translation::ReadConstant(value) => digest.number(4).value(value),
            Translation::Convert { revision, .. } => digest.number(5).number((*revision).into()),
            Translation::ReadDerived { revision, .. } => digest.number(6).number((*revision).into()),
            Translation::WriteDerived { revision, .. } => digest.number(7).number((*revision).into()),
        }
    }

    fn check(&self, domain: &Domain) -> Result<(), ConfigError> {
        match &self.translate {
            Translation::Slots(_) if !matches!(domain.rule(&self.field), Rule::Set(_)) => {
                Err(ConfigError::new("it has slots, but is not declared as a set"))
            }
            _ if self.level != Level::None && self.effective_level() == Level::None => {
                Err(ConfigError::new("its translation works only in the direction that its level forbids"))
            }
            _ => Ok(()),
        }
    }
}
