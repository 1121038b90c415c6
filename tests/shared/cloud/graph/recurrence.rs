//! The days of a pattern, as `recurrencepattern` and `recurrencerange` describe them, and Graph's times.

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;

use super::super::message::{Json, json, list, text};

const DAYS: [&str; 7] = ["sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"];

fn weekday(day: Date) -> Json {
    DAYS[day.weekday().to_sunday_zero_offset() as usize].into()
}

fn has(pattern: &Json, first: Date, day: Date) -> bool {
    let number = |name| pattern[name].as_i64().unwrap_or_default();
    let (interval, days) = (number("interval"), list(&pattern["daysOfWeek"]));
    let since = i64::from((day - first).get_days());
    let months = i64::from(day.year() - first.year()) * 12 + i64::from(day.month() - first.month());
    // A day that the month lacks is its last (MS-OXCICAL, 2.1.3.2.2.3, for the 31st, and assumed for the others).
    let is_absolute = || i64::from(day.day()) == number("dayOfMonth").min(day.days_in_month().into());
    let is_relative = || {
        let all = Vec::from_iter(
            day.first_of_month()
                .series(jiff::Span::new().days(1))
                .take(day.days_in_month() as usize)
                .filter(|it| days.contains(&weekday(*it))),
        );
        let at = ["first", "second", "third", "fourth"].iter().position(|it| pattern["index"] == *it);
        at.map_or(all.last(), |at| all.get(at)) == Some(&day)
    };
    let is_its_month =
        i64::from(day.month()) == number("month") && i64::from(day.year() - first.year()) % interval == 0;
    match text(&pattern["type"]) {
        "daily" => since % interval == 0,
        "weekly" => {
            let start = DAYS.iter().position(|it| pattern["firstDayOfWeek"] == *it).unwrap_or(0) as i64;
            let into_week = (i64::from(first.weekday().to_sunday_zero_offset()) - start).rem_euclid(7);
            days.contains(&weekday(day)) && (since + into_week) / 7 % interval == 0
        }
        "absoluteMonthly" => months % interval == 0 && is_absolute(),
        "relativeMonthly" => months % interval == 0 && days.contains(&weekday(day)) && is_relative(),
        "absoluteYearly" => is_its_month && is_absolute(),
        "relativeYearly" => is_its_month && days.contains(&weekday(day)) && is_relative(),
        other => panic!("there is no pattern {other}"),
    }
}

/// Those up to a day.
pub fn days(recurrence: &Json, until: Date) -> Vec<Date> {
    let (range, day) = (&recurrence["range"], |it: &Json| text(it).parse::<Date>().unwrap());
    let last = if range["type"] == "endDate" { day(&range["endDate"]).min(until) } else { until };
    let most = range["numberOfOccurrences"]
        .as_u64()
        .filter(|_| range["type"] == "numbered")
        .map_or(usize::MAX, |it| it as usize);
    let first = day(&range["startDate"]);
    let all = first.series(jiff::Span::new().days(1)).take_while(|day| *day <= last);
    all.filter(|day| has(&recurrence["pattern"], first, *day)).take(most).collect()
}

/// By a name of IANA's or of Windows's (`datetimetimezone`).
pub fn zone(name: &str) -> Option<TimeZone> {
    TimeZone::get(name)
        .ok()
        .or_else(|| TimeZone::get(name.parse::<windows_timezones::WindowsTimezone>().ok()?.tzdb_id()).ok())
}

pub fn instant(time: &Json) -> Option<jiff::Timestamp> {
    zone(time["timeZone"].as_str()?)?.to_timestamp(time["dateTime"].as_str()?.parse::<DateTime>().ok()?).ok()
}

/// Times are given in UTC (`event-get`).
pub fn in_utc(at: jiff::Timestamp) -> Json {
    json!({"dateTime": at.strftime("%Y-%m-%dT%H:%M:%S.0000000").to_string(), "timeZone": "UTC"})
}
