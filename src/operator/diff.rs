//! A change to one record or row.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use crate::record::{FieldName, Record, RecordId, RowId, Value};

/// What happens to one record, or to one of its rows.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Diff {
    /// The record.
    pub record: RecordId,
    /// Its name.
    pub description: String,
    /// The row, where the change is to one that exists.
    pub row: Option<RowId>,
    /// The kind of change.
    pub kind: DiffKind,
    /// The fields that it sets or clears.
    pub fields: Vec<FieldChange>,
}

/// A kind of change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DiffKind {
    /// It is new.
    Create,
    /// A row is found to be a record that the hub has.
    Join,
    /// Fields change.
    Update,
    /// It is deleted.
    Delete,
    /// It goes to another collection.
    Move,
    /// A deleted record comes back.
    Restore,
    /// Its delete waits for a person again.
    Hold,
    /// A change to it waits for a person again.
    HoldChange,
}

/// A field, or one element of a set, before and after. `None` is no value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FieldChange {
    /// The field.
    pub field: FieldName,
    /// What it held.
    pub before: Option<Value>,
    /// What it holds afterwards.
    pub after: Option<Value>,
}

impl FieldChange {
    pub(crate) fn new(field: &FieldName, before: Option<&Value>, after: Option<&Value>) -> Self {
        Self { field: field.clone(), before: before.cloned(), after: after.cloned() }
    }

    pub(crate) fn between(before: &Record, after: &Record) -> Vec<Self> {
        before.differences(after).map(|(field, before, after)| Self::new(field, before, after)).collect()
    }
}

impl DiffKind {
    pub(super) fn sign(self) -> char {
        match self {
            Self::Create | Self::Restore => '+',
            Self::Join => '=',
            Self::Move => '>',
            Self::Update => '~',
            Self::Delete => '-',
            Self::Hold | Self::HoldChange => '?',
        }
    }
}

impl Display for DiffKind {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Create => "new",
            Self::Join => "joined",
            Self::Update => "changed",
            Self::Delete => "deleted",
            Self::Restore => "restored",
            Self::Move => "moved out",
            Self::Hold => "delete held again",
            Self::HoldChange => "change held again",
        })
    }
}

/// Two values, cut to a line each in such a way that their first difference shows.
pub(super) fn contrast(left: Option<&Value>, right: Option<&Value>) -> [String; 2] {
    const MOST_CHARS: usize = 70;
    const LEAD_IN: usize = 20;
    let texts = [left, right].map(|value| value.map(Value::to_string));
    let shared = match &texts {
        [Some(left), Some(right)] if left != right => {
            left.chars().zip(right.chars()).take_while(|(a, b)| a == b).count()
        }
        _ => 0,
    };
    let skipped = if shared > MOST_CHARS - LEAD_IN { shared - LEAD_IN } else { 0 };
    texts.map(|text| {
        let Some(text) = text else { return "no value".to_owned() };
        let mut rest = text.chars().skip(skipped);
        let shown: String = rest.by_ref().take(MOST_CHARS).collect();
        let dots = |is_cut: bool| if is_cut { "..." } else { "" };
        format!("\"{}{shown}{}\"", dots(skipped > 0), dots(rest.next().is_some()))
    })
}

impl Display for FieldChange {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let one = |sign: char, value: &Value| format!("{sign} {}", contrast(Some(value), None)[0]);
        let (before, after) = (self.before.as_ref(), self.after.as_ref());
        let [old, new] = [before, after].map(|value| value.map_or(&[][..], Value::elements));
        let is_list = [before, after].iter().all(|value| matches!(value, None | Some(Value::List(_))));
        let only_in = |sign: char, these: &[Value], others: &[Value]| {
            let others: std::collections::HashSet<&Value> = others.iter().collect();
            Vec::from_iter(these.iter().filter(|it| !others.contains(it)).map(|it| one(sign, it)))
        };
        let elements = [only_in('-', old, new), only_in('+', new, old)].concat();
        if !elements.is_empty() && (is_list || before.is_none() || after.is_none()) {
            return write!(f, "{}: {}", self.field, elements.join(", "));
        }
        let [before, after] = contrast(before, after);
        write!(f, "{}: {before} -> {after}", self.field)
    }
}

impl Diff {
    pub(super) fn write_heading(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} ({})", self.kind.sign(), self.description, self.kind)
    }

    pub(super) fn write_fields(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut changes = self.fields.iter().filter(|change| change.before != change.after);
        changes.try_for_each(|change| write!(f, "\n      {change}"))
    }
}

impl Display for Diff {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.write_heading(f)?;
        self.write_fields(f)
    }
}
