//! What a field's values mean, so that two spellings of one can be known for the same.

use serde::Deserialize;

/// What a field's values are. Keys and vetoes then compare them by meaning, and two joined rows that spell one
/// value differently each keep their own spelling. Give it with [`Domain::meaning`](crate::Domain::meaning).
///
/// With serde it is its name in snake case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Meaning {
    /// A person's name or a part of it, whatever its case, accents, order and titles.
    Name,
    /// The title before a name. Only `Mr` against `Mrs` or the like differs, in this field or in a name.
    NamePrefix,
    /// What follows a name. `Jr` and `III` count here even if they are written in the name.
    NameSuffix,
    /// A company, with or without its legal form.
    Company,
    /// A phone number, with or without its country code.
    Phone,
    /// A postal address, as one text or as the parts that [`Domain::contacts`](crate::Domain::contacts) has.
    Address,
    /// A day such as a birthday, which may have no year.
    Day,
}

impl Meaning {
    /// Part of a stored hash.
    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Name => "name",
            Self::NamePrefix => "prefix",
            Self::NameSuffix => "suffix",
            Self::Company => "company",
            Self::Phone => "phone",
            Self::Address => "address",
            Self::Day => "day",
        }
    }
}
