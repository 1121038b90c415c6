//! Between a cell's text and a field's value.

use std::borrow::Cow;

use super::damage::formulas;
use super::dates::{self, Style};
use super::lines::{self, Quoting};
use super::marks::{self, Marks};
use super::{Column, ColumnType, DateOrder, DecimalMark, Layout, header, numbers};
use crate::{Record, Reference, Value, Zone};

/// Each pair is true, then false.
const BOOLEANS: [[&str; 2]; 11] = [
    ["true", "false"],
    ["yes", "no"],
    ["1", "0"],
    ["y", "n"],
    ["t", "f"],
    ["wahr", "falsch"],
    ["ja", "nein"],
    ["vrai", "faux"],
    ["oui", "non"],
    ["verdadero", "falso"],
    ["on", "off"],
];

/// A column, and the habits that its cells show.
pub(super) struct Codec<'a> {
    layout: &'a Layout,
    pub column: &'a Column,
    /// Where the column is in the file.
    pub place: usize,
    /// What the register knows the column by.
    pub class: u32,
    mark: Option<DecimalMark>,
    order: Option<DateOrder>,
    date_separator: Option<char>,
    booleans: [String; 2],
}

/// The one value that all agree on.
fn unanimous<T: PartialEq>(mut values: impl Iterator<Item = T>) -> Option<T> {
    values.next().filter(|first| values.all(|other| other == *first))
}

impl<'a> Codec<'a> {
    pub fn new<'t>(
        layout: &'a Layout,
        column: &'a Column,
        place: usize,
        cells: impl Iterator<Item = Cow<'t, str>>,
    ) -> Self {
        let mut codec = Self {
            layout,
            column,
            place,
            class: marks::hash(&header::folded(&column.header)),
            mark: layout.decimal_mark,
            order: layout.date_order,
            date_separator: None,
            booleans: ["TRUE".into(), "FALSE".into()],
        };
        match column.kind {
            ColumnType::Text => {}
            ColumnType::Integer | ColumnType::Decimal => {
                codec.mark =
                    codec.mark.or_else(|| unanimous(cells.filter_map(|cell| numbers::evidence(cell.trim()))));
            }
            ColumnType::Date | ColumnType::DateTime => {
                let seen: Vec<_> = cells.filter_map(|cell| dates::evidence(cell.trim())).collect();
                let shown = unanimous(seen.iter().filter_map(|(_, order)| *order));
                codec.order = match (codec.order, shown) {
                    // A spreadsheet of another country has saved the file, so neither can be trusted.
                    (Some(setting), Some(shown)) if setting != shown => None,
                    (setting, shown) => setting.or(shown),
                };
                codec.date_separator = seen.first().map(|(separator, _)| *separator);
            }
            ColumnType::Boolean => {
                let mut pairs =
                    cells.filter_map(|cell| Some(boolean(&cell)?.1.map(|word| in_case_of(&cell, word))));
                codec.booleans = pairs.next().unwrap_or(codec.booleans);
            }
        }
        codec
    }

    /// `None` is a blank cell. An error completes a sentence about the cell.
    pub fn read(&self, cell: &str) -> Result<Option<Value>, String> {
        let text = unguard(cell);
        let one = |text: &str| {
            self.read_one(text).map_err(|fault| format!("holds {}, which {fault}", excerpt(text)))
        };
        match self.column.separator {
            _ if text.trim().is_empty() => Ok(None),
            _ if self.column.kind == ColumnType::Date && dates::is_none(text.trim()) => Ok(None),
            // The hub has these put back, so that the row's other cells still sync.
            _ if formulas::is_error(text.trim()) => Ok(Some(self.only(text.trim()))),
            _ if self.column.kind == ColumnType::Date && is_month_less_day(text.trim()) => {
                Ok(Some(self.only(formulas::ERROR)))
            }
            None => one(text).map(Some),
            Some(separator) => {
                let elements = text.split(separator).map(str::trim).filter(|element| !element.is_empty());
                let elements = elements.map(one).collect::<Result<Vec<_>, _>>()?;
                Ok((!elements.is_empty()).then(|| elements.into()))
            }
        }
    }

    /// As [`read`](Self::read), but a date that leaves something open may be the one that the row `last` had.
    pub fn read_knowing(&self, cell: &str, last: Option<&Marks>) -> Result<Option<Value>, String> {
        self.read(cell).or_else(|fault| {
            let date = last.and_then(|last| last.cell(self.class)?.recall_date(cell));
            let is_belied = self.layout.date_order.is_some() && self.order.is_none();
            date.map(|date| Some(date.into())).ok_or_else(|| match is_belied {
                true => format!("{fault}, and mend the column's dates that are in the other order"),
                false => fault,
            })
        })
    }

    fn only(&self, text: &str) -> Value {
        if self.column.separator.is_some() { Value::list([text]) } else { text.into() }
    }

    fn read_one(&self, text: &str) -> Result<Value, &'static str> {
        let typed = text.trim().trim_start_matches('\'');
        Ok(match self.column.kind {
            ColumnType::Text => text.into(),
            ColumnType::Decimal => numbers::read(typed, self.mark)?.into(),
            ColumnType::Integer => numbers::read_whole(typed, self.mark)?.into(),
            ColumnType::Boolean => boolean(typed).ok_or("is neither true nor false")?.0.into(),
            ColumnType::Date => match dates::yearless(typed) {
                Some((month, day)) => format!("--{month:02}{day:02}").into(),
                None if self.column.admits_text && !dates::could_be_one(typed) => text.into(),
                None => dates::read(typed, self.order)?.local().date().into(),
            },
            ColumnType::DateTime => dates::read(typed, self.order)?.into(),
        })
    }

    /// The cell's text, not yet quoted. An error completes a sentence about the column.
    pub fn write(&self, value: Option<&Value>, delimiter: char) -> Result<String, String> {
        let elements =
            value.map_or(&[][..], Value::elements).iter().map(|value| self.write_one(value, delimiter));
        let elements = elements.collect::<Result<Vec<_>, _>>()?;
        let text = match self.column.separator {
            None if elements.len() > 1 => return Err(format!("holds one value, not {}", elements.len())),
            None => elements.concat(),
            Some(separator) if elements.iter().any(|element| element.contains(separator)) => {
                return Err(format!("is a list, whose elements cannot contain {separator:?}"));
            }
            Some(separator) => elements.join(separator.encode_utf8(&mut [0; 4])),
        };
        let is_number =
            elements.len() == 1 && matches!(self.column.kind, ColumnType::Integer | ColumnType::Decimal);
        Ok(if is_number { text } else { guard(text) })
    }

    fn write_one(&self, value: &Value, delimiter: char) -> Result<String, String> {
        let text = match value.as_structure().and_then(|parts| parts.get("value")).unwrap_or(value) {
            Value::Text(text) => text.to_string(),
            Value::Reference(Reference::Row(row)) => row.as_str().to_owned(),
            Value::Bytes(_) | Value::List(_) | Value::Structure(_) | Value::Reference(_) => {
                return Err(format!("cannot hold {}", excerpt(&value.to_string())));
            }
            other => other.to_string(),
        };
        if text.trim().is_empty() {
            return Ok(String::new());
        }
        // A value is written with a point, whatever the file's habit.
        let plain =
            Self { mark: Some(DecimalMark::Point), order: None, booleans: Default::default(), ..*self };
        let typed = plain
            .read_one(&text)
            .map_err(|fault| format!("cannot hold {}, which {fault}", excerpt(&text)))?;
        let style = self.order.zip(self.date_separator).map(|(order, separator)| Style { order, separator });
        let date = |date| dates::write(date, style, self.layout.date_order);
        let [yes, no] = &self.booleans;
        Ok(match typed {
            Value::Decimal(number) => {
                let usual = if delimiter == ';' { DecimalMark::Comma } else { DecimalMark::Point };
                numbers::write(&number, self.mark.unwrap_or(usual), self.layout.decimal_mark)
            }
            Value::Boolean(flag) => if flag { yes } else { no }.clone(),
            Value::Date(day) => date(day),
            Value::DateTime(time) if *time.zone() == Zone::Floating => {
                format!("{} {}", date(time.local().date()), time.local().time())
            }
            Value::Text(_) => match dates::yearless(&text).filter(|_| self.column.kind == ColumnType::Date) {
                Some((month, day)) => format!("--{month:02}-{day:02}"),
                None => text,
            },
            other => other.to_string(),
        })
    }
}

/// What a row of these fields would read back as. `None` if it would be rejected.
pub(super) fn as_stored(layout: &Layout, sent: &Record) -> Option<Record> {
    let mut stored = Record::new();
    for column in &layout.columns {
        let codec = Codec::new(layout, column, 0, std::iter::empty());
        let cell = lines::quote(&codec.write(sent.get(&column.field), ',').ok()?, ',', Quoting::WhereNeeded);
        stored.extend(codec.read(&lines::unquote(&cell)).ok()?.map(|value| (&column.field, value)));
    }
    Some(stored)
}

/// A spreadsheet takes the yearless `--12-10` for a subtraction, and saves `2`.
pub(super) fn is_month_less_day(text: &str) -> bool {
    matches!(text.parse(), Ok(-30..=11_i8))
}

fn excerpt(text: &str) -> String {
    format!("{:?}", text.chars().take(60).collect::<String>())
}

pub(super) fn boolean(text: &str) -> Option<(bool, [&'static str; 2])> {
    let find = |pair: &[&'static str; 2]| pair.iter().position(|word| word.eq_ignore_ascii_case(text));
    BOOLEANS.iter().find_map(|pair| Some((find(pair)? == 0, *pair)))
}

fn in_case_of(model: &str, word: &str) -> String {
    let is_upper = |at: usize| model.chars().nth(at.min(1)).is_some_and(char::is_uppercase);
    word.char_indices().map(|(at, c)| if is_upper(at) { c.to_ascii_uppercase() } else { c }).collect()
}

/// Apostrophes are looked past, so that text which begins with one reads back with it.
fn needs_guard(text: &str) -> bool {
    let signs = ['=', '+', '-', '@', '\t', '\r', '\n', '\u{ff1d}', '\u{ff0b}', '\u{ff0d}', '\u{ff20}'];
    text.trim_start_matches(['\'', ' ']).starts_with(signs)
}

/// Keeps a spreadsheet from running text as a formula.
fn guard(text: String) -> String {
    if needs_guard(&text) { format!("'{text}") } else { text }
}

/// Undoes [`guard`], and the `="007"` with which exports protect leading zeros.
pub(super) fn unguard(cell: &str) -> &str {
    let guarded = cell.strip_prefix('\'').filter(|text| needs_guard(text));
    let constant = || cell.strip_prefix("=\"")?.strip_suffix('"').filter(|text| !text.contains('"'));
    guarded.or_else(constant).unwrap_or(cell)
}
