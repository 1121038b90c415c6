//! Which column of a delta view says what.

use super::ViewColumns;
use crate::connector::AdapterError;
use crate::connector::delta::Anchor;
use crate::record::{FieldName, Record, RowId, Value};

/// What a row of a delta view says happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ChangeType {
    /// An object was made. Called `Add` by default.
    Add,
    /// An object was changed, and the row holds all of it. Called `Modify` by default.
    Modify,
    /// An object was removed. Called `Delete` by default.
    Delete,
    /// One attribute was changed. Called `Modify_Attribute` by default.
    ModifyAttribute,
}

/// The columns of a delta view, and its names for the change types. All are compared without case.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ViewLayout {
    anchor: Anchor,
    change_type: String,
    attribute_name: Option<String>,
    object_type: Option<String>,
    names: [(ChangeType, String); 4],
}

/// What one row of the view asks for.
pub(super) enum Meaning {
    Add(RowId),
    Modify(RowId),
    Delete(RowId),
    Attribute(RowId, FieldName),
}

impl ViewLayout {
    /// A view whose objects are identified by `anchor`, with the change type in `change_type`.
    pub fn new(anchor: Anchor) -> Self {
        let names = [
            (ChangeType::Add, "Add"),
            (ChangeType::Modify, "Modify"),
            (ChangeType::Delete, "Delete"),
            (ChangeType::ModifyAttribute, "Modify_Attribute"),
        ];
        Self {
            anchor,
            change_type: "change_type".into(),
            attribute_name: None,
            object_type: None,
            names: names.map(|(change, name)| (change, name.into())),
        }
    }

    /// The change type is in this column.
    #[must_use]
    pub fn change_type(mut self, column: impl Into<String>) -> Self {
        self.change_type = column.into();
        self
    }

    /// Enables [`ChangeType::ModifyAttribute`]. This column names the attribute, and is blank for
    /// changes to a whole object.
    #[must_use]
    pub fn attribute_name(mut self, column: impl Into<String>) -> Self {
        self.attribute_name = Some(column.into());
        self
    }

    /// This column routes rows to domains: a call takes, and removes, only the rows whose type is its
    /// [`their_name`](crate::Call::their_name).
    #[must_use]
    pub fn object_type(mut self, column: impl Into<String>) -> Self {
        self.object_type = Some(column.into());
        self
    }

    /// The view has this name for a change type.
    #[must_use]
    pub fn rename(mut self, change: ChangeType, name: impl Into<String>) -> Self {
        if let Some((_, slot)) = self.names.iter_mut().find(|(other, _)| *other == change) {
            *slot = name.into();
        }
        self
    }

    /// The view's name for a change type.
    pub fn name_of(&self, change: ChangeType) -> &str {
        self.names.iter().find(|(other, _)| *other == change).map_or("", |(_, name)| name)
    }

    fn own_columns(&self) -> impl Iterator<Item = &String> {
        [&self.change_type].into_iter().chain(&self.attribute_name).chain(&self.object_type)
    }

    pub(super) fn check(&self, columns: &ViewColumns) -> Result<(), AdapterError> {
        if self.anchor.columns().is_empty() {
            return Err(AdapterError::misconfigured("the delta view's anchor names no column"));
        }
        for (first, name) in &self.names {
            if let Some((second, _)) = self.names.iter().find(|(c, other)| c != first && same(name, other)) {
                let mistake = format!("the change types {first:?} and {second:?} are both called {name:?}");
                return Err(AdapterError::misconfigured(mistake));
            }
        }
        let mut missing: Vec<&str> = Vec::new();
        for column in self.anchor.columns().iter().chain(&columns.primary).chain(self.own_columns()) {
            let mut known = columns.view.iter().map(String::as_str).chain(missing.iter().copied());
            if !known.any(|other| same(column, other)) {
                missing.push(column);
            }
        }
        match missing[..] {
            [] => Ok(()),
            [column] => {
                Err(AdapterError::misconfigured(format!("the delta view lacks the column {column:?}")))
            }
            _ => Err(AdapterError::misconfigured(format!("the delta view lacks the columns {missing:?}"))),
        }
    }

    /// `None` is a row of another object type, and an error says what is wrong with the row.
    pub(super) fn interpret(&self, row: &Record, object_type: &str) -> Result<Option<Meaning>, String> {
        if let Some(column) = &self.object_type {
            let found = word(row, column).ok_or_else(|| format!("has no object type in {column:?}"))?;
            if !same(&found, object_type) {
                return Ok(None);
            }
        }
        let id = self.anchor.id(|column| get(row, column).map(|(_, value)| value));
        let id = id.map_err(|column| format!("has no anchor in {column:?}"))?;
        let name = word(row, &self.change_type).unwrap_or_default();
        let change = self.names.iter().find(|(_, known)| same(known, &name)).map(|(change, _)| *change);
        Ok(Some(match (change, &self.attribute_name) {
            (Some(ChangeType::Add), _) => Meaning::Add(id),
            (Some(ChangeType::Modify), _) => Meaning::Modify(id),
            (Some(ChangeType::Delete), _) => Meaning::Delete(id),
            (Some(ChangeType::ModifyAttribute), Some(column)) => match word(row, column) {
                Some(attribute) => Meaning::Attribute(id, attribute.into()),
                None => return Err(format!("for {id} is a {name:?}, but names no attribute in {column:?}")),
            },
            (Some(ChangeType::ModifyAttribute), None) => {
                return Err(format!("for {id} is a {name:?}, but no attribute-name column is set"));
            }
            (None, _) => return Err(format!("for {id} has the unknown change type {name:?}")),
        }))
    }

    /// The object's own columns.
    pub(super) fn payload(&self, mut row: Record) -> Record {
        row.retain(|name, _| !self.own_columns().any(|column| same(column, name.as_str())));
        row
    }
}

pub(super) fn same(a: &str, b: &str) -> bool {
    match a.is_ascii() && b.is_ascii() {
        true => a.eq_ignore_ascii_case(b),
        false => a.to_lowercase() == b.to_lowercase(),
    }
}

pub(super) fn get<'a>(row: &'a Record, column: &str) -> Option<(&'a FieldName, &'a Value)> {
    let exact = row.iter().find(|(name, _)| *name == column);
    exact.or_else(|| row.iter().find(|(name, _)| same(name.as_str(), column)))
}

/// Trimmed, because a column of fixed width pads its text.
fn word(row: &Record, column: &str) -> Option<String> {
    let (_, value) = get(row, column).filter(|(_, value)| !value.is_blank())?;
    Some(value.as_text().map_or_else(|| value.to_string(), |text| text.trim().to_owned()))
}
