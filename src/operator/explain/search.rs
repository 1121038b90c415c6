//! Whether some text names a record.

use crate::config::{Domain, ElementKey, Rule};
use crate::reconcile::guard::signs;
use crate::reconcile::values::elements;
use crate::reconcile::values::elements::fold;
use crate::record::{FieldName, Record, RowId, Value};

/// How well; better is greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    #[default]
    None,
    /// Each word is somewhere in its description fields or keys.
    Partly,
    /// It is its description, or the value of one of those fields.
    Wholly,
    /// It is the id of the record, or of one of its rows.
    Id,
}

pub struct Search<'a> {
    text: &'a str,
    folded: String,
}

impl<'a> Search<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, folded: fold(text).into_owned() }
    }

    pub fn fit<'r>(
        &self,
        domain: &Domain,
        fields: &Record,
        mut rows: impl Iterator<Item = &'r RowId>,
    ) -> Fit {
        if rows.any(|row| *row == self.text) {
            return Fit::Id;
        }
        let names = |field: &FieldName| {
            domain.described_by.contains(field)
                || *domain.rule(field) == Rule::Identity
                || signs::identifies(domain, field)
        };
        let mut texts = vec![fold(&domain.describe(fields)).into_owned()];
        for (field, value) in fields.iter().filter(|(field, _)| names(field)) {
            if *domain.rule(field) == Rule::Set(ElementKey::Phone) && self.is_number_among(value.elements()) {
                return Fit::Wholly;
            }
            texts.extend(value.elements().iter().map(|element| match element.unlabelled() {
                Value::Text(text) => fold(text).into_owned(),
                other => fold(&other.to_string()).into_owned(),
            }));
        }
        match () {
            () if self.folded.is_empty() => Fit::None,
            () if texts.contains(&self.folded) => Fit::Wholly,
            () if self.folded.split(' ').all(|word| texts.iter().any(|text| text.contains(word))) => {
                Fit::Partly
            }
            () => Fit::None,
        }
    }

    fn is_number_among(&self, phones: &[Value]) -> bool {
        let digits = |value: &Value| elements::key_text(&ElementKey::Phone, value).map(String::from);
        !self.text.contains(char::is_alphabetic)
            && digits(&self.text.into())
                .is_some_and(|wanted| phones.iter().filter_map(digits).any(|it| it == wanted))
    }
}
