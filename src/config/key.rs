//! What makes rows in different systems the same record.

use serde::Deserialize;

use crate::record::FieldName;

/// Joins a row to a record when all of its parts match, and no veto stops it. Text matches whatever its case and
/// spacing, or by its [`Meaning`](super::Meaning); a time matches in any zone; a set matches by any shared
/// element; and a blank never matches.
///
/// ```
/// use hubsync::config::{JoinKey, Meaning};
///
/// let patients = hubsync::Domain::new("patients")
///     .meaning("name", Meaning::Name)
///     .meaning("phone", Meaning::Phone)
///     .key(JoinKey::new(["name", "phone"]).unless_different(["born"]));
/// ```
///
/// With serde it is a list of parts: `["name", "emails"]`. A part with several forms is a list of
/// them: `[[["name"], ["first", "last"]], "emails"]`. With vetoes it is a map of `parts` and any of
/// `unless_different`, `only_if_equal` and `without`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "KeySpec")]
pub struct JoinKey {
    pub(crate) parts: Vec<Part>,
    pub(crate) unless_different: Vec<FieldName>,
    pub(crate) only_if_equal: Vec<FieldName>,
    pub(crate) without: Vec<FieldName>,
}

/// The forms that one part may take; each form is fields that are read as one text.
pub(crate) type Part = Vec<Vec<FieldName>>;

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields)]
#[serde(
    expecting = "a key is a list of fields, or a map of `parts`, `unless_different`, `only_if_equal` and `without`"
)]
enum KeySpec {
    Parts(Vec<PartSpec>),
    WithVetoes {
        parts: Vec<PartSpec>,
        #[serde(default)]
        unless_different: Vec<FieldName>,
        #[serde(default)]
        only_if_equal: Vec<FieldName>,
        #[serde(default)]
        without: Vec<FieldName>,
    },
}

#[derive(Deserialize)]
#[serde(untagged)]
enum PartSpec {
    Field(FieldName),
    Forms(Part),
}

impl JoinKey {
    /// A key whose parts are these fields.
    pub fn new(fields: impl IntoIterator<Item = impl Into<FieldName>>) -> Self {
        Self { parts: fields.into_iter().map(|field| vec![vec![field.into()]]).collect(), ..Self::default() }
    }

    /// Adds a part that systems hold in different forms, such as a full name, or a given and a family
    /// name. The fields of one form are read as one text, with spaces between.
    #[must_use]
    pub fn any_form(mut self, forms: &[&[&str]]) -> Self {
        self.parts.push(forms.iter().map(|form| form.iter().map(|&field| field.into()).collect()).collect());
        self
    }

    /// A veto: it does not join two that both have one of these fields, and differ in it.
    #[must_use]
    pub fn unless_different(mut self, fields: impl IntoIterator<Item = impl Into<FieldName>>) -> Self {
        self.unless_different.extend(fields.into_iter().map(Into::into));
        self
    }

    /// A stricter veto: nor does it join one that has such a field to one that lacks it.
    #[must_use]
    pub fn only_if_equal(mut self, fields: impl IntoIterator<Item = impl Into<FieldName>>) -> Self {
        self.only_if_equal.extend(fields.into_iter().map(Into::into));
        self
    }

    /// It joins only those that have none of these fields. A name that just repeats the record's company,
    /// e-mail address or number counts as none.
    #[must_use]
    pub fn without(mut self, fields: impl IntoIterator<Item = impl Into<FieldName>>) -> Self {
        self.without.extend(fields.into_iter().map(Into::into));
        self
    }

    /// The fields of its parts.
    pub(crate) fn fields(&self) -> impl Iterator<Item = &FieldName> {
        self.parts.iter().flatten().flatten()
    }

    pub(crate) fn vetoes(&self) -> impl Iterator<Item = &FieldName> {
        self.unless_different.iter().chain(&self.only_if_equal)
    }

    pub(super) fn has_empty_part(&self) -> bool {
        self.parts.is_empty()
            || self.parts.iter().any(|part| part.is_empty() || part.iter().any(Vec::is_empty))
    }
}

impl From<KeySpec> for JoinKey {
    fn from(spec: KeySpec) -> Self {
        let (parts, vetoes) = match spec {
            KeySpec::Parts(parts) => (parts, Self::default()),
            KeySpec::WithVetoes { parts, unless_different, only_if_equal, without } => {
                (parts, Self { parts: Vec::new(), unless_different, only_if_equal, without })
            }
        };
        let forms = |part| match part {
            PartSpec::Field(field) => vec![vec![field]],
            PartSpec::Forms(forms) => forms,
        };
        Self { parts: parts.into_iter().map(forms).collect(), ..vetoes }
    }
}
