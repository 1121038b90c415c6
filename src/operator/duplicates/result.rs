//! Records that are likely to be one.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use crate::operator::text::{counted, joined};
use crate::record::{CollectionName, ConnectorName, DomainName, FieldName, Record, RecordId};

/// The likely duplicates among a user's records.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Duplicates {
    /// The likeliest first. A record may be in several.
    pub pairs: Vec<Pair>,
}

/// Two records that are likely to be one.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Pair {
    /// How likely, from 0.5 to 0.99.
    pub score: f64,
    /// What speaks for that, and against it.
    pub reasons: Vec<Reason>,
    /// Their domain.
    pub domain: DomainName,
    /// Their collection.
    pub collection: CollectionName,
    /// The one that has more comes first, and is the one to keep.
    pub records: [Duplicate; 2],
}

/// One record of a pair.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Duplicate {
    /// Its id.
    pub record: RecordId,
    /// Its name.
    pub description: String,
    /// The system in which it was first entered.
    pub source: ConnectorName,
    /// All its fields.
    pub fields: Record,
}

/// How two records compare in one field.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Reason {
    /// The field.
    pub field: FieldName,
    /// How they compare.
    pub agreement: Agreement,
}

/// How two values compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Agreement {
    /// They mean the same.
    Same,
    /// One is short for the other, or a typing error away.
    Similar,
    /// They have nothing in common.
    Different,
}

impl Display for Reason {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let agreement = match self.agreement {
            Agreement::Same => "same",
            Agreement::Similar => "similar",
            Agreement::Different => "different",
        };
        match self.field.as_str() {
            "emails" => write!(f, "{agreement} e-mail"),
            "phones" => write!(f, "{agreement} number"),
            "addresses" => write!(f, "{agreement} address"),
            _ => write!(f, "{agreement} {}", self.field.to_string().replace('_', " ")),
        }
    }
}

impl Display for Pair {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{:.2}  {}", self.score, joined(&self.reasons, ", "))?;
        self.records
            .iter()
            .try_for_each(|it| write!(f, "\n    {}  {} (from {})", it.record, it.description, it.source))
    }
}

impl Display for Duplicates {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.pairs.is_empty() {
            return f.write_str("There are no likely duplicates.");
        }
        write!(f, "{} of likely duplicates, the likeliest first:", counted(self.pairs.len(), "pair"))?;
        self.pairs.iter().try_for_each(|pair| write!(f, "\n  {pair}"))
    }
}
