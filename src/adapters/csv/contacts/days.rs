//! Birthdays and anniversaries: without a year, in three columns, and among Google's events.

use chrono::{Datelike, NaiveDate};

use super::dictionary::{folded, in_any_language};
use super::languages::{GOOGLES_SEPARATOR, Meaning};
use super::slot::{Label, Slot};
use crate::adapters::csv::damage::formulas;
use crate::adapters::csv::dates;
use crate::{Record, Value};

/// What Apple's programs put for a year that is not known. It is a leap year, so it has every day.
const NO_YEAR: i32 = 1604;

/// A date, which may have no year.
#[derive(Clone, Copy)]
pub(super) struct Day(NaiveDate);

impl Day {
    pub fn of(value: &Value) -> Option<Self> {
        match value {
            Value::Date(date) => Some(Self(*date)),
            Value::DateTime(time) => Some(Self(time.local().date())),
            _ => Self::yearless(value.as_text()?),
        }
    }

    fn yearless(text: &str) -> Option<Self> {
        let (month, day) = dates::yearless(text)?;
        NaiveDate::from_ymd_opt(NO_YEAR, month, day).map(Self)
    }

    /// `None` also if the text could be two days.
    fn parse(text: &str) -> Option<Self> {
        Self::yearless(text).or_else(|| Some(Self(dates::read(text, None).ok()?.local().date())))
    }

    pub fn year(self) -> Option<i32> {
        Some(self.0.year()).filter(|year| *year != NO_YEAR)
    }

    /// A date, or the text `--0131`.
    pub fn value(self) -> Value {
        match self.year() {
            Some(_) => self.0.into(),
            None => format!("--{:02}{:02}", self.0.month(), self.0.day()).into(),
        }
    }
}

/// No value would pass for a user's clear. An error does not: the hub keeps the last value, and reports it.
fn value_or_error(day: Option<Day>) -> Value {
    day.map_or_else(|| formulas::ERROR.into(), Day::value)
}

/// The headings of a date in three columns, as Thunderbird has it.
#[derive(Clone, Debug)]
pub(super) struct SplitDate {
    pub year: Option<String>,
    pub month: String,
    pub day: String,
}

impl SplitDate {
    pub fn headings(&self) -> impl Iterator<Item = &str> {
        self.year.iter().chain([&self.month, &self.day]).map(String::as_str)
    }

    /// A year or a month alone is no date.
    pub fn read(&self, cells: &Record) -> Option<Value> {
        let filled = |heading: &String| cells.text(heading).map(str::trim).filter(|it| it.parse() != Ok(0));
        let day = filled(&self.day)?;
        let Ok(day) = day.parse() else {
            // Format 1 wrote whole dates here.
            return Some(value_or_error(Day::parse(day)));
        };
        let month = filled(&self.month)?.parse().ok();
        let year = match self.year.as_ref().and_then(filled) {
            Some(year) => year.parse().ok().filter(|year| (1000..=9999).contains(year)),
            None => Some(NO_YEAR),
        };
        let date = year.zip(month).and_then(|(year, month)| NaiveDate::from_ymd_opt(year, month, day));
        Some(value_or_error(date.map(Day)))
    }

    pub fn write(&self, cells: &mut Record, day: Option<Day>) {
        // The hub has never read a year that stands alone, so it could not bring that back.
        let has_lone_year = self.read(cells).is_none() && self.year.iter().any(|it| cells.get(it).is_some());
        if has_lone_year && day.and_then(Day::year).is_none() {
            return;
        }
        self.headings().for_each(|heading| drop(cells.remove(heading)));
        let Some(day) = day else { return };
        if let Some((heading, year)) = self.year.as_ref().zip(day.year()) {
            cells.insert(heading, format!("{year:04}"));
        }
        cells.insert(&self.month, day.0.month().to_string());
        cells.insert(&self.day, day.0.day().to_string());
    }
}

/// Google's `Event 1`, `Event 2` and so on. The first anniversary is synced, and the rest is left as it is.
#[derive(Clone, Debug)]
pub(super) struct Events(Vec<Event>);

/// The headings of one.
#[derive(Clone, Debug)]
struct Event {
    label: String,
    date: String,
}

impl Event {
    fn is_anniversary(&self, cells: &Record) -> bool {
        let entry = cells.text(&self.label).and_then(|label| in_any_language(&folded(label)));
        entry.is_some_and(|entry| entry.meaning == Meaning::Single("anniversary"))
    }

    /// A cell has all the dates of its label.
    fn dates<'a>(&self, cells: &'a Record) -> impl Iterator<Item = &'a str> + use<'a> {
        cells.text(&self.date).unwrap_or_default().split(GOOGLES_SEPARATOR.trim()).map(str::trim)
    }
}

impl Events {
    pub fn new(slots: &[Slot]) -> Self {
        let event = |slot: &Slot| match &slot.label {
            Label::Column(label) => {
                Some(Event { label: label.clone(), date: slot.parts.get("value")?.clone() })
            }
            Label::Implied(_) => None,
        };
        Self(slots.iter().filter_map(event).collect())
    }

    pub fn headings(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(|event| [event.label.as_str(), event.date.as_str()])
    }

    fn anniversary(&self, cells: &Record) -> Option<&Event> {
        self.0.iter().find(|event| cells.get(&event.date).is_some() && event.is_anniversary(cells))
    }

    pub fn read(&self, cells: &Record) -> Option<Value> {
        let event = self.anniversary(cells)?;
        let only = cells.get(&event.date).and_then(Day::of);
        Some(value_or_error(only.or_else(|| Day::parse(event.dates(cells).next()?))))
    }

    /// It is left out if every column has another event.
    pub fn write(&self, cells: &mut Record, day: Option<Day>) {
        let is_free = |event: &&Event| {
            cells.get(&event.date).is_none()
                && (cells.get(&event.label).is_none() || event.is_anniversary(cells))
        };
        let Some(event) = self.anniversary(cells).or_else(|| self.0.iter().find(is_free)) else { return };
        let others = Vec::from_iter(event.dates(cells).skip(1)).join(GOOGLES_SEPARATOR);
        let date = match (day, others.is_empty()) {
            (None, true) => {
                cells.remove(&event.label);
                cells.remove(&event.date);
                return;
            }
            (None, false) => others.into(),
            (Some(day), true) => day.value(),
            (Some(Day(date)), false) => {
                let year = Day(date).year().map_or("-".into(), |year| format!("{year:04}"));
                format!("{year}-{:02}-{:02}{GOOGLES_SEPARATOR}{others}", date.month(), date.day()).into()
            }
        };
        cells.insert(&event.date, date);
        if !event.is_anniversary(cells) {
            cells.insert(&event.label, "Anniversary");
        }
    }
}
