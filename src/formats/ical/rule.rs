//! Recurrence rules, as text and as a record holds them.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use chrono::Weekday;

use super::times;
use crate::formats::shared::{Parameters, Refusal, text};
use crate::{Record, Value, Zone};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Frequency {
    Secondly,
    Minutely,
    Hourly,
    Daily,
    Weekly,
    Monthly,
    Yearly,
}

const FREQUENCIES: [(Frequency, &str); 7] = [
    (Frequency::Secondly, "secondly"),
    (Frequency::Minutely, "minutely"),
    (Frequency::Hourly, "hourly"),
    (Frequency::Daily, "daily"),
    (Frequency::Weekly, "weekly"),
    (Frequency::Monthly, "monthly"),
    (Frequency::Yearly, "yearly"),
];

const DAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// A part of a rule that is a list of numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum By {
    Month,
    Week,
    YearDay,
    MonthDay,
    Hour,
    Minute,
    Second,
    Position,
}

/// In the order of [`By`]. Where numbers count from the end too, there is no zero.
const LISTS: [(&str, &str, RangeInclusive<i32>); 8] = [
    ("BYMONTH", "months", 1..=12),
    ("BYWEEKNO", "weeks", -53..=53),
    ("BYYEARDAY", "year_days", -366..=366),
    ("BYMONTHDAY", "month_days", -31..=31),
    ("BYHOUR", "hours", 0..=23),
    ("BYMINUTE", "minutes", 0..=59),
    ("BYSECOND", "seconds", 0..=60),
    ("BYSETPOS", "positions", -366..=366),
];

/// A valid rule. Its lists are in order and have no repeats.
#[derive(Clone, Debug)]
pub(super) struct Rule {
    pub frequency: Frequency,
    pub interval: u32,
    pub count: Option<u32>,
    pub until: Option<Value>,
    pub week_start: Weekday,
    /// Each with its place in the month or year, or 0 for every one.
    pub weekdays: Vec<(i32, Weekday)>,
    lists: [Vec<i32>; 8],
    /// Extensions, such as RSCALE, by upper-case name.
    pub other: BTreeMap<String, String>,
}

fn day_name(day: Weekday) -> &'static str {
    DAYS.get(day.num_days_from_monday() as usize).copied().unwrap_or_default()
}

pub(super) fn day_code(day: Weekday) -> String {
    day_name(day).chars().take(2).collect::<String>().to_ascii_uppercase()
}

fn read_day(code: &str) -> Option<Weekday> {
    let is_it = |name: &&str| {
        name.eq_ignore_ascii_case(code) || name.get(..2).is_some_and(|two| two.eq_ignore_ascii_case(code))
    };
    DAYS.into_iter().find(is_it)?.parse().ok()
}

fn read_weekday(text: &str) -> Option<(i32, Weekday)> {
    let (place, day) = text.split_at_checked(text.find(|letter: char| letter.is_ascii_alphabetic())?)?;
    let place = if place.is_empty() {
        0
    } else {
        place.parse().ok().filter(|n: &i32| (1..=53).contains(&n.unsigned_abs()))?
    };
    Some((place, read_day(day)?))
}

impl Rule {
    pub fn by(&self, by: By) -> &[i32] {
        self.lists.get(by as usize).map_or(&[], Vec::as_slice)
    }

    pub fn parse(text: &str) -> Option<Self> {
        let mut parts = BTreeMap::new();
        let text = text.replace('\\', "");
        for part in text.split(';').filter(|part| !part.trim().is_empty()) {
            let (name, value) = part.split_once('=')?;
            let is_new = parts.insert(name.trim().to_ascii_uppercase(), value.trim().to_owned()).is_none();
            (is_new && parts.len() <= 32).then_some(())?;
        }
        Self::from_parts(parts)
    }

    fn from_parts(mut parts: BTreeMap<String, String>) -> Option<Self> {
        fn list<T>(text: Option<String>, read: impl Fn(&str) -> Option<T>) -> Option<Vec<T>> {
            text.iter().flat_map(|text| text.split(',')).map(|piece| read(piece.trim())).collect()
        }
        let frequency = parts.remove("FREQ")?.to_ascii_lowercase();
        let mut positive = |name: &str| {
            parts.remove(name).map_or(Some(None), |n| n.parse().ok().filter(|n| *n > 0).map(Some))
        };
        let (interval, count) = (positive("INTERVAL")?.unwrap_or(1), positive("COUNT")?);
        let mut weekdays = list(parts.remove("BYDAY"), read_weekday)?;
        weekdays.sort_by_key(|(place, day)| (*place, day.num_days_from_monday()));
        weekdays.dedup();
        let mut lists: [Vec<i32>; 8] = Default::default();
        for (numbers, (name, _, range)) in lists.iter_mut().zip(&LISTS) {
            let fits = |number: &i32| range.contains(number) && (*number != 0 || *range.start() == 0);
            *numbers = list(parts.remove(*name), |number| number.parse().ok().filter(fits))?;
            numbers.sort_unstable();
            numbers.dedup();
        }
        let until = parts.remove("UNTIL").map_or(Some(None), |text| times::read(&text, None).map(Some))?;
        let week_start = parts.remove("WKST").map_or(Some(Weekday::Mon), |day| read_day(&day))?;
        let is_plain =
            |text: &String| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-,".contains(&byte));
        let is_valid =
            parts.iter().all(|(name, value)| !name.is_empty() && is_plain(name) && is_plain(value))
                && !matches!(&until, Some(Value::DateTime(time)) if matches!(time.zone(), Zone::Offset(_)));
        let frequency = FREQUENCIES.iter().find(|(_, name)| *name == frequency).filter(|_| is_valid)?.0;
        Some(Self { frequency, interval, count, until, week_start, weekdays, lists, other: parts })
    }

    fn frequency_name(&self) -> &'static str {
        FREQUENCIES.iter().find(|(own, _)| *own == self.frequency).map_or("", |(_, name)| name)
    }

    pub fn to_text(&self) -> String {
        let mut parts = vec![format!("FREQ={}", self.frequency_name().to_ascii_uppercase())];
        let until =
            self.until.as_ref().and_then(|until| times::write(until, &mut Parameters::default()).ok());
        parts.extend(until.map(|until| format!("UNTIL={until}")));
        parts.extend(self.count.map(|count| format!("COUNT={count}")));
        parts.extend((self.interval > 1).then(|| format!("INTERVAL={}", self.interval)));
        let weekday = |(place, day): &(i32, Weekday)| {
            if *place == 0 { day_code(*day) } else { format!("{place}{}", day_code(*day)) }
        };
        let lists = LISTS
            .iter()
            .zip(&self.lists)
            .map(|(list, numbers)| (list.0, numbers.iter().map(i32::to_string).collect()));
        for (name, values) in lists.chain([("BYDAY", self.weekdays.iter().map(weekday).collect::<Vec<_>>())])
        {
            parts.extend((!values.is_empty()).then(|| format!("{name}={}", values.join(","))));
        }
        parts
            .extend((self.week_start != Weekday::Mon).then(|| format!("WKST={}", day_code(self.week_start))));
        parts.extend(self.other.iter().map(|(name, value)| format!("{name}={value}")));
        parts.join(";")
    }

    pub fn to_value(&self) -> Value {
        let weekday = |(place, day): &(i32, Weekday)| match place {
            0 => Value::from(day_name(*day)),
            _ => Record::new().with("day", day_name(*day)).with("nth", *place).into(),
        };
        let other: Record =
            self.other.iter().map(|(name, value)| (name.to_ascii_lowercase(), value.as_str())).collect();
        let parts = [
            ("frequency", Some(self.frequency_name().into())),
            ("interval", (self.interval > 1).then(|| self.interval.into())),
            ("count", self.count.map(Value::from)),
            ("until", self.until.clone()),
            ("week_start", (self.week_start != Weekday::Mon).then(|| day_name(self.week_start).into())),
            ("weekdays", (!self.weekdays.is_empty()).then(|| Value::list(self.weekdays.iter().map(weekday)))),
            ("other", (!other.is_empty()).then(|| other.into())),
        ];
        let lists = LISTS.iter().zip(&self.lists);
        let lists = lists.map(|(list, numbers)| {
            (list.1, (!numbers.is_empty()).then(|| Value::list(numbers.iter().copied())))
        });
        Value::Structure(
            parts.into_iter().chain(lists).filter_map(|(name, value)| Some((name, value?))).collect(),
        )
    }

    /// Reads a structure, the text of a rule, or a frequency alone. `in_utc` converts a zoned `until`.
    pub fn from_value(value: &Value, in_utc: impl Fn(&Value) -> Value) -> Result<Self, Refusal> {
        const INVALID: Refusal = "it is not a valid recurrence rule";
        let Some(given) = value.as_structure() else {
            let text = value.as_text().ok_or(INVALID)?.trim().trim_start_matches("RRULE:");
            return Self::parse(text).or_else(|| Self::parse(&format!("FREQ={text}"))).ok_or(INVALID);
        };
        let weekday = |day: &Value| match day.as_structure() {
            Some(day) => ["nth", "day"].iter().filter_map(|part| day.get(part)).map(text).collect(),
            None => text(day),
        };
        let mut parts = BTreeMap::new();
        for (name, value) in given.iter().filter(|(_, value)| !value.is_blank()) {
            let list = |piece: &dyn Fn(&Value) -> Result<String, Refusal>| {
                value
                    .elements()
                    .iter()
                    .map(piece)
                    .collect::<Result<Vec<_>, _>>()
                    .map(|pieces| pieces.join(","))
            };
            let (name, value) = match name.as_str() {
                "frequency" => ("FREQ", text(value)?),
                "interval" => ("INTERVAL", text(value)?),
                "count" => ("COUNT", text(value)?),
                "until" => ("UNTIL", times::write(&in_utc(value), &mut Parameters::default())?),
                "week_start" => ("WKST", text(value)?),
                "weekdays" => ("BYDAY", list(&weekday)?),
                "other" => {
                    for (name, value) in value.as_structure().ok_or(INVALID)?.iter() {
                        parts.insert(name.as_str().to_ascii_uppercase(), text(value)?);
                    }
                    continue;
                }
                name => {
                    let known = LISTS.iter().find(|list| list.1 == name);
                    (known.ok_or("it has a part that no recurrence rule has")?.0, list(&text)?)
                }
            };
            parts.insert(name.to_owned(), value);
        }
        Self::from_parts(parts).ok_or(INVALID)
    }
}
