//! Refusing a field's name that is a slip for a known one. Fields need not be declared, so a name that is like no
//! other passes.

use super::{ConfigError, Domain, Mapping};
use crate::record::FieldName;

fn letters(name: &FieldName) -> String {
    name.as_str()
        .chars()
        .filter(|letter| !matches!(letter, '_' | '-' | ' '))
        .flat_map(char::to_lowercase)
        .collect()
}

/// The known name that is fewest slips away, and how many.
pub(super) fn nearest<'k>(
    name: &FieldName,
    known: impl IntoIterator<Item = &'k FieldName>,
) -> Option<(usize, &'k FieldName)> {
    let own = letters(name);
    known.into_iter().map(|other| (strsim::osa_distance(&own, &letters(other)), other)).min()
}

/// The known name that an unknown one is likely to stand for.
pub(super) fn meant<'k>(
    name: &FieldName,
    known: impl IntoIterator<Item = &'k FieldName>,
) -> Option<&'k FieldName> {
    let (slips, other) = nearest(name, known)?;
    let most = if name.as_str().len().max(other.as_str().len()) < 8 { 1 } else { 2 };
    // `address2` is a second address.
    let is_numbered = slips > 0
        && letters(name).replace(char::is_numeric, "") == letters(other).replace(char::is_numeric, "");
    (slips <= most && !is_numbered).then_some(other)
}

fn check<'n>(
    names: impl IntoIterator<Item = &'n FieldName>,
    known: &[&FieldName],
) -> Result<(), ConfigError> {
    let mut unknown = names.into_iter().filter(|name| !known.contains(name));
    match unknown.find_map(|name| Some((name, meant(name, known.iter().copied())?))) {
        Some((name, meant)) => Err(ConfigError::new(format_args!(
            "there is no field {name:?}. Did you mean {meant:?}? If not, declare {name:?} in the domain"
        ))),
        None => Ok(()),
    }
}

impl Domain {
    /// `others` are the names that its connectors and mappings have.
    pub(crate) fn check_spelling(&self, others: &[&FieldName]) -> Result<(), ConfigError> {
        let known = Vec::from_iter(self.fields.keys().chain(others.iter().copied()));
        check(self.meanings.keys(), &known).map_err(|error| error.within("meanings"))?;
        let known = Vec::from_iter(known.into_iter().chain(self.meanings.keys()));
        for (number, key) in (1..).zip(&self.keys) {
            let names = key.fields().chain(key.vetoes()).chain(&key.without);
            check(names, &known).map_err(|error| error.within(format_args!("key {number}")))?;
        }
        let known = Vec::from_iter(known.into_iter().chain(self.keys.iter().flat_map(|key| key.fields())));
        check(&self.described_by, &known).map_err(|error| error.within("described_by"))
    }
}

impl Mapping {
    /// `others` are the names that the domain's connectors have, and `theirs` those of this one.
    pub(crate) fn check_spelling(
        &self,
        domain: &Domain,
        others: &[&FieldName],
        theirs: &[&FieldName],
    ) -> Result<(), ConfigError> {
        let known = Vec::from_iter(domain.fields.keys().chain(others.iter().copied()));
        check(self.fields.iter().map(|map| &map.field), &known).map_err(|error| error.within("mapping"))?;
        for map in &self.fields {
            // One list of fields may serve several systems, each of which has some.
            for name in
                map.their_fields().into_iter().filter(|name| !theirs.contains(name) && **name != map.field)
            {
                if let Some(meant) = meant(name, theirs.iter().copied()) {
                    return Err(ConfigError::new(format_args!(
                        "mapping: the connector has no field {name:?}. Did you mean {meant:?}?"
                    )));
                }
            }
        }
        Ok(())
    }
}
