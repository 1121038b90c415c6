//! Birthdays with no year. vCard 3.0 has no form for them, so Apple's programs write the year 1604, and mostly a
//! parameter that says so.

use chrono::{Datelike, NaiveDate};

use super::property::Property;
use super::syntax::Version;
use crate::record::Value;

const OMIT_YEAR: &str = "x-apple-omit-year";
const NO_YEAR: &str = "1604";

/// Takes out a year that stands for none. The parameter stays, so that a copy has the same form.
pub(super) fn read(property: &mut Property) {
    let Value::Date(date) = property.value else { return };
    if property.parameters.is_empty() && date.year() > 1604 || property.name == "REV" {
        return;
    }
    let year = date.year().to_string();
    if year == NO_YEAR && property.parameters.get(OMIT_YEAR).is_empty() {
        property.parameters.add(OMIT_YEAR, NO_YEAR);
    }
    if property.parameters.has(OMIT_YEAR, &year) {
        property.value = format!("--{:02}{:02}", date.month(), date.day()).into();
    }
}

/// Puts such a year back, in a version that needs it. Anywhere else the parameter goes.
pub(super) fn write(property: &mut Property, version: Version) {
    let [year] = property.parameters.get(OMIT_YEAR) else { return };
    let text = property.text().strip_prefix("--").map(|day| format!("{year}{}", day.replace('-', "")));
    match text.and_then(|text| NaiveDate::parse_from_str(&text, "%Y%m%d").ok()) {
        Some(date) if version < Version::V4_0 => property.value = date.into(),
        _ => drop(property.parameters.take(OMIT_YEAR)),
    }
}
