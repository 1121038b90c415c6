//! Which records a context syncs.

use std::fmt;
use std::str::FromStr;

use chrono::{NaiveDate, NaiveTime};
use serde::{Deserialize, Serialize};

use super::{ConfigError, Domain, Rule, ValueKind, span, spelling};
use crate::record::{Digest, FieldName, ParseValueError, Timestamp, Value};

/// How deeply `any`, `all` and `not` may nest.
const MAX_DEPTH: usize = 16;

/// A test on a record, in the hub's field names. A comparison passes if any element of the field
/// does, so it fails where the field is absent.
///
/// Ceasing to match is never a delete. A linked record goes on syncing when it leaves a date window
/// (`Before`, `After`); when it fails any other filter, its link is paused.
///
/// ```
/// use hubsync::config::When;
/// use hubsync::Filter;
///
/// let recent = Filter::after("end", When::days_ago(30));
/// let shared = !Filter::equals("visibility", "private");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant explains its fields")]
pub enum Filter {
    /// The field has exactly this value, or is a time at the same instant. A label is ignored.
    Equals { field: FieldName, value: Value },
    /// The field is a number or text that sorts after this value.
    GreaterThan { field: FieldName, value: Value },
    /// The field is a number or text that sorts before this value.
    LessThan { field: FieldName, value: Value },
    /// The field is a date or time earlier than this.
    Before { field: FieldName, date: When },
    /// The field is a date or time no earlier than this.
    After { field: FieldName, date: When },
    /// At least one of these passes.
    Any(Vec<Filter>),
    /// All of these pass.
    All(Vec<Filter>),
    /// This one fails.
    Not(Box<Filter>),
}

impl Filter {
    /// See [`Filter::Equals`].
    pub fn equals(field: impl Into<FieldName>, value: impl Into<Value>) -> Self {
        Self::Equals { field: field.into(), value: value.into() }
    }

    /// See [`Filter::GreaterThan`].
    pub fn greater_than(field: impl Into<FieldName>, value: impl Into<Value>) -> Self {
        Self::GreaterThan { field: field.into(), value: value.into() }
    }

    /// See [`Filter::LessThan`].
    pub fn less_than(field: impl Into<FieldName>, value: impl Into<Value>) -> Self {
        Self::LessThan { field: field.into(), value: value.into() }
    }

    /// See [`Filter::Before`].
    pub fn before(field: impl Into<FieldName>, date: impl Into<When>) -> Self {
        Self::Before { field: field.into(), date: date.into() }
    }

    /// See [`Filter::After`].
    pub fn after(field: impl Into<FieldName>, date: impl Into<When>) -> Self {
        Self::After { field: field.into(), date: date.into() }
    }

    /// See [`Filter::Any`].
    pub fn any(filters: impl IntoIterator<Item = Filter>) -> Self {
        Self::Any(filters.into_iter().collect())
    }

    /// See [`Filter::All`].
    pub fn all(filters: impl IntoIterator<Item = Filter>) -> Self {
        Self::All(filters.into_iter().collect())
    }

    pub(crate) fn check(&self, domain: &Domain) -> Result<(), ConfigError> {
        self.check_at(domain, 0)
    }

    fn check_at(&self, domain: &Domain, depth: usize) -> Result<(), ConfigError> {
        let (name, test, wanted) = match self {
            _ if depth > MAX_DEPTH => {
                return Err(ConfigError::new(format_args!("a filter nests more than {MAX_DEPTH} deep")));
            }
            Self::Any(filters) if filters.is_empty() => {
                return Err(ConfigError::new("an empty `any` filter matches nothing"));
            }
            Self::Any(filters) | Self::All(filters) => {
                return filters.iter().try_for_each(|f| f.check_at(domain, depth + 1));
            }
            Self::Not(filter) => return filter.check_at(domain, depth + 1),
            Self::Before { field, .. } => (field, "before", Some(ValueKind::Date)),
            Self::After { field, .. } => (field, "after", Some(ValueKind::Date)),
            Self::Equals { field, value } => (field, "equals", kind_of(value)),
            Self::GreaterThan { field, value } => (field, "greater_than", ordered_kind_of(value)),
            Self::LessThan { field, value } => (field, "less_than", ordered_kind_of(value)),
        };
        let why = match (domain.fields.get(name), wanted) {
            (None, _) => {
                let meant =
                    spelling::meant(name, domain.fields.keys()).map(|it| format!(". Did you mean {it:?}?"));
                format!("domain {:?} does not declare that field{}", domain.name, meant.unwrap_or_default())
            }
            (_, None) => "its value is of a kind that this test does not take".to_owned(),
            (Some(field), _) if field.refers_to.is_some() => "the field holds references".to_owned(),
            (Some(field), _) if field.rule == Rule::Volatile => "the field is volatile".to_owned(),
            (Some(field), Some(wanted)) => match field.kind {
                Some(kind) if kind != wanted => {
                    format!("the field holds {kind:?}, not {wanted:?}").to_lowercase()
                }
                _ => return Ok(()),
            },
        };
        Err(ConfigError::new(format_args!("the filter `{test}` cannot apply to {name:?}: {why}")))
    }

    pub(crate) fn digest(digest: Digest, filter: &Self) -> Digest {
        // With how times are compared, so that rows which were judged in another way are judged again.
        let dated = |digest: Digest, date: &When| digest.text("instants").text(&date.to_string());
        match filter {
            Self::Equals { field, value } => digest.number(0).text(field.as_str()).value(value),
            Self::GreaterThan { field, value } => digest.number(1).text(field.as_str()).value(value),
            Self::LessThan { field, value } => digest.number(2).text(field.as_str()).value(value),
            Self::Before { field, date } => dated(digest.number(3).text(field.as_str()), date),
            Self::After { field, date } => dated(digest.number(4).text(field.as_str()), date),
            Self::Any(filters) => {
                filters.iter().fold(digest.number(5).number(filters.len() as u64), Self::digest)
            }
            Self::All(filters) => {
                filters.iter().fold(digest.number(6).number(filters.len() as u64), Self::digest)
            }
            Self::Not(filter) => Self::digest(digest.number(7), filter),
        }
    }
}

fn kind_of(value: &Value) -> Option<ValueKind> {
    match value {
        Value::Text(_) => Some(ValueKind::Text),
        Value::Integer(_) | Value::Decimal(_) => Some(ValueKind::Number),
        Value::Boolean(_) => Some(ValueKind::Boolean),
        Value::Date(_) | Value::DateTime(_) => Some(ValueKind::Date),
        Value::Bytes(_) => Some(ValueKind::Bytes),
        Value::Structure(_) => Some(ValueKind::Structure),
        Value::List(_) | Value::Reference(_) => None,
    }
}

fn ordered_kind_of(value: &Value) -> Option<ValueKind> {
    kind_of(value).filter(|kind| matches!(kind, ValueKind::Text | ValueKind::Number))
}

impl std::ops::Not for Filter {
    type Output = Self;

    fn not(self) -> Self {
        Self::Not(Box::new(self))
    }
}

/// The time in a date filter: fixed, or at a distance from now.
///
/// As text it is `2030-01-31`, `2030-01-31T09:00:00Z`, `now`, `-30d` or `+12h`. It is compared with
/// instants: 09:00 in Auckland is 20:00 UTC the day before, in summer. A date stands for its first moment in
/// UTC, and a floating time, which has no zone, for that time in UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct When(Anchor);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Anchor {
    Fixed(Timestamp),
    SecondsFromNow(i64),
}

impl When {
    /// The moment of the test.
    pub fn now() -> Self {
        Self(Anchor::SecondsFromNow(0))
    }

    /// This many days before the test.
    pub fn days_ago(days: u32) -> Self {
        Self(Anchor::SecondsFromNow(-i64::from(days) * 86_400))
    }

    /// This many days after the test.
    pub fn days_ahead(days: u32) -> Self {
        Self(Anchor::SecondsFromNow(i64::from(days) * 86_400))
    }

    /// The time that it stands for at `now`.
    pub fn at(self, now: Timestamp) -> Timestamp {
        match self.0 {
            Anchor::Fixed(time) => time,
            Anchor::SecondsFromNow(seconds) => now.shifted(seconds.saturating_mul(1_000_000)),
        }
    }

    pub(crate) fn moves(self) -> bool {
        matches!(self.0, Anchor::SecondsFromNow(_))
    }
}

impl From<Timestamp> for When {
    fn from(time: Timestamp) -> Self {
        Self(Anchor::Fixed(time))
    }
}

impl From<NaiveDate> for When {
    fn from(date: NaiveDate) -> Self {
        Timestamp::from(date.and_time(NaiveTime::MIN).and_utc()).into()
    }
}

impl FromStr for When {
    type Err = ParseValueError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let relative = |sign: char, factor: i64| {
            let seconds = i64::try_from(span::parse_seconds(text.strip_prefix(sign)?)?).ok()?;
            Some(Self(Anchor::SecondsFromNow(seconds * factor)))
        };
        (text == "now")
            .then(Self::now)
            .or_else(|| relative('-', -1))
            .or_else(|| relative('+', 1))
            .or_else(|| text.parse::<NaiveDate>().ok().map(Self::from))
            .or_else(|| text.parse::<Timestamp>().ok().map(Self::from))
            .ok_or_else(|| {
                ParseValueError::new(
                    text,
                    "a time such as 2030-01-31, 2030-01-31T09:00:00Z, now, -30d or +12h",
                )
            })
    }
}

impl fmt::Display for When {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Anchor::Fixed(time) => time.fmt(f),
            Anchor::SecondsFromNow(0) => f.write_str("now"),
            Anchor::SecondsFromNow(seconds) => {
                write!(
                    f,
                    "{}{}",
                    if seconds < 0 { '-' } else { '+' },
                    span::format_seconds(seconds.unsigned_abs())
                )
            }
        }
    }
}

impl TryFrom<String> for When {
    type Error = ParseValueError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<When> for String {
    fn from(when: When) -> Self {
        when.to_string()
    }
}
