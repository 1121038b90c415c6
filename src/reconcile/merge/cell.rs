//! Handling a single field, a group and an element of a set alike.

use crate::config::{Domain, ElementKey, Rule};
use crate::reconcile::values::elements;
use crate::record::{FieldName, Value};
use crate::store::{CellId, Key};

pub struct Cell<'a> {
    pub id: CellId,
    /// The field, or for a group any of its members.
    pub field: &'a FieldName,
    group: Option<Vec<FieldName>>,
}

impl<'a> Cell<'a> {
    /// A single field, or the group that it is in.
    pub fn of_field(domain: &Domain, field: &'a FieldName) -> Self {
        match domain.rule(field) {
            Rule::Group(name) => Self { id: CellId::of_field(name), field, group: Some(domain.unit(field)) },
            _ => Self::of_single(field),
        }
    }

    pub fn of_single(field: &'a FieldName) -> Self {
        Self { id: CellId::of_field(field), field, group: None }
    }

    pub fn of_element(field: &'a FieldName, rule: &ElementKey, element: &Value) -> Self {
        Self {
            id: CellId { field: field.clone(), element: Some(elements::key(rule, element)) },
            field,
            group: None,
        }
    }

    pub fn members(&self) -> &[FieldName] {
        self.group.as_deref().unwrap_or(std::slice::from_ref(self.field))
    }

    /// The value of a single, or a group's fields as one structure.
    pub fn pack<'r>(&self, source: impl Fn(&FieldName) -> Option<&'r Value>) -> Option<Value> {
        let Some(members) = &self.group else { return source(self.field).cloned() };
        Some(Value::Structure(members.iter().filter_map(|member| Some((member, source(member)?))).collect()))
    }

    /// One member's part of what `pack` made.
    pub fn part<'v>(&self, packed: Option<&'v Value>, member: &FieldName) -> Option<&'v Value> {
        if self.group.is_some() { packed?.as_structure()?.get(member) } else { packed }
    }

    /// Where the record notes who cleared a member. A group's own id would not say which member that was.
    pub fn id_of_clear(&self, member: &FieldName) -> CellId {
        CellId {
            field: member.clone(),
            element: if self.group.is_some() { Some(Key(0)) } else { self.id.element },
        }
    }
}
