//! What makes rows in different systems the same record.

use serde::Deserialize;

use crate::record::FieldName;

/// Joins a row to a record when all of its parts match. Text matches whatever its case and spacing,
/// a set matches by any shared element, and a blank never matches.
///
/// With serde it is a list of parts: `["name", "emails"]`. A part with several forms is a list of
/// them: `[[["name"], ["first", "last"]], "emails"]`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(from = "Vec<PartSpec>")]
pub struct JoinKey {
    pub(crate) parts: Vec<Part>,
}

/// The forms that one part may take; each form is fields that are read as one text.
type Part = Vec<Vec<FieldName>>;

#[derive(Deserialize)]
#[serde(untagged, expecting = "a field name, or a list of lists of field names")]
enum PartSpec {
    Field(FieldName),
    Forms(Part),
}

impl JoinKey {
    /// A key whose parts are these fields.
    pub fn new(fields: impl IntoIterator<Item = impl Into<FieldName>>) -> Self {
        Self { parts: fields.into_iter().map(|field| vec![vec![field.into()]]).collect() }
    }

    /// Adds a part that systems hold in different forms, such as a full name, or a given and a family
    /// name. The fields of one form are read as one text, with spaces between.
    #[must_use]
    pub fn any_form(mut self, forms: &[&[&str]]) -> Self {
        self.parts.push(forms.iter().map(|form| form.iter().map(|&field| field.into()).collect()).collect());
        self
    }

    pub(crate) fn fields(&self) -> impl Iterator<Item = &FieldName> {
        self.parts.iter().flatten().flatten()
    }

    pub(super) fn has_empty_part(&self) -> bool {
        self.parts.is_empty()
            || self.parts.iter().any(|part| part.is_empty() || part.iter().any(Vec::is_empty))
    }
}

impl From<Vec<PartSpec>> for JoinKey {
    fn from(parts: Vec<PartSpec>) -> Self {
        let forms = |part| match part {
            PartSpec::Field(field) => vec![vec![field]],
            PartSpec::Forms(forms) => forms,
        };
        Self { parts: parts.into_iter().map(forms).collect() }
    }
}
