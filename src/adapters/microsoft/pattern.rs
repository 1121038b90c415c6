//! Graph's six patterns of recurrence, and the rules that mean just the same.
//!
//! | Pattern | Rule |
//! |---|---|
//! | `daily`, `weekly` | Daily; weekly on some days |
//! | `absoluteMonthly`, `absoluteYearly` | One day of the month. A day that a month lacks is its last, where a rule would skip that month. |
//! | `relativeMonthly`, `relativeYearly` | The first to fourth, or the last, of some days of the week |

use chrono::{Datelike as _, NaiveDate};

use crate::adapters::cloud::json::{Json, Paths as _, json, part};
use crate::adapters::cloud::{Unfit, schedule, zones};
use crate::ical::Component;
use crate::{Record, Value};

const DAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const INDEXES: [(i64, &str); 5] = [(1, "first"), (2, "second"), (3, "third"), (4, "fourth"), (-1, "last")];
/// The parts of a rule that some pattern has.
const PARTS: [&str; 9] = [
    "frequency",
    "interval",
    "count",
    "until",
    "weekdays",
    "months",
    "month_days",
    "positions",
    "week_start",
];

/// The fewest days that a pattern's months can have.
fn shortest(month: Option<i64>) -> i64 {
    match month {
        None | Some(2) => 28,
        Some(4 | 6 | 9 | 11) => 30,
        Some(_) => 31,
    }
}

/// The rule of a series with this start.
pub(super) fn read(recurrence: &Json, start: &Value) -> Option<Record> {
    let (pattern, range) = (&recurrence["pattern"], &recurrence["range"]);
    let kind = pattern.text("/type")?;
    let mut days = Vec::from_iter(
        pattern.list("/daysOfWeek").iter().filter_map(|day| DAYS.iter().position(|it| day == it)),
    );
    days.sort_unstable();
    let days = Vec::from_iter(days.into_iter().map(|at| DAYS[at]));
    let frequency = kind.trim_start_matches("absolute").trim_start_matches("relative").to_lowercase();
    let (interval, month) =
        (pattern["interval"].as_i64()?, pattern["month"].as_i64().filter(|_| frequency == "yearly"));
    let mut rule = Record::new().with("frequency", frequency);
    rule.extend((interval > 1).then_some(("interval", interval)));
    rule.extend(month.map(|month| ("months", Value::list([month]))));
    match kind {
        "daily" => {}
        "weekly" => {
            let first = pattern.text("/firstDayOfWeek").unwrap_or("sunday");
            rule.extend((first != "monday" && interval > 1).then_some(("week_start", first)));
            rule.insert("weekdays", Value::list(days));
        }
        "absoluteMonthly" | "absoluteYearly" => match pattern["dayOfMonth"].as_i64()? {
            day if day <= shortest(month) => _ = rule.insert("month_days", Value::list([day])),
            day if day == 31 || month.is_some() => _ = rule.insert("month_days", Value::list([-1])),
            day => rule.extend([("month_days", Value::list(28..=day)), ("positions", Value::list([-1]))]),
        },
        "relativeMonthly" | "relativeYearly" => {
            let (nth, _) =
                INDEXES.into_iter().find(|(_, word)| *word == pattern.text("/index").unwrap_or("first"))?;
            match days[..] {
                [day] => {
                    _ = rule
                        .insert("weekdays", Value::list([Record::new().with("day", day).with("nth", nth)]))
                }
                _ => rule.extend([("weekdays", Value::list(days)), ("positions", Value::list([nth]))]),
            }
        }
        _ => return None,
    }
    match range.text("/type")? {
        "numbered" => _ = rule.insert("count", range["numberOfOccurrences"].as_i64()?),
        "endDate" => {
            _ = rule.insert(
                "until",
                schedule::last_moment(start, &Value::Date(range.text("/endDate")?.parse().ok()?))?,
            )
        }
        _ => {}
    }
    Some(rule)
}

/// The recurrence that means just what a rule does, for a series with this start.
pub(super) fn write(rule: &Value, start: &Value) -> Result<Json, Unfit> {
    let unfit = || Unfit(format!("Outlook has no pattern for its recurrence: {rule}"));
    let (rule, first) = rule.as_structure().zip(zones::day(start)).ok_or_else(unfit)?;
    let pattern = pattern(rule, first)
        .filter(|_| rule.iter().all(|(name, _)| PARTS.contains(&name.as_str())))
        .ok_or_else(unfit)?;
    let range = match (rule.get("count").and_then(Value::as_integer), rule.get("until")) {
        (Some(count), _) => json!({"type": "numbered", "numberOfOccurrences": count}),
        (None, Some(until)) => {
            json!({"type": "endDate", "endDate": last_day(start, until).ok_or_else(unfit)?.max(first)})
        }
        (None, None) => json!({"type": "noEnd"}),
    };
    let mut recurrence = json!({"pattern": pattern, "range": range});
    recurrence.put("/range/startDate", first.to_string());
    if let Value::DateTime(start) = start {
        recurrence.put("/range/recurrenceTimeZone", zones::name(start.zone()));
    }
    // In a calendar the start always counts, and in Outlook only if the pattern has it.
    match begins_on(&recurrence, first) {
        Some(true) => Ok(recurrence),
        _ => Err("it starts on a day that its rule does not have, which Outlook has no form for".into()),
    }
}

/// Whether a pattern has this day. A rule that begins a whole period earlier shows that.
fn begins_on(recurrence: &Json, day: NaiveDate) -> Option<bool> {
    let mut rule = read(recurrence, &day.into())?;
    rule.retain(|part, _| !["interval", "count", "until"].contains(&part.as_str()));
    let series =
        Record::new().with("start", day.checked_sub_days(chrono::Days::new(1))?).with("recurrence", rule);
    let at = Value::from(day).approximate_instant()?;
    Some(schedule::instants(Component::Event, &series, at).find(|it| *it >= at) == Some(at))
}

/// The last day on which an occurrence could start.
fn last_day(start: &Value, until: &Value) -> Option<NaiveDate> {
    match (start, schedule::like(start, until)?) {
        (Value::DateTime(start), Value::DateTime(until)) if until.local().time() < start.local().time() => {
            until.local().date().pred_opt()
        }
        (_, until) => zones::day(&until),
    }
}

fn pattern(rule: &Record, first: NaiveDate) -> Option<Json> {
    let numbers = |part| Vec::from_iter(rule.elements(part).iter().filter_map(Value::as_integer));
    let (months, month_days, positions) = (numbers("months"), numbers("month_days"), numbers("positions"));
    let weekdays = rule.elements("weekdays");
    let days = Vec::from_iter(
        weekdays.iter().filter_map(|it| it.as_text().map(str::to_owned).or_else(|| part(it, "day"))),
    );
    let nths = Vec::from_iter(weekdays.iter().filter_map(|it| it.as_structure()?.get("nth")?.as_integer()));
    let (frequency, interval) = (rule.text("frequency")?, numbers("interval").pop().unwrap_or(1));
    let week_start = rule.text("week_start").unwrap_or("monday");
    let is_plain = months.is_empty() && month_days.is_empty() && positions.is_empty() && nths.is_empty();
    let (period, month) = match (frequency, &months[..]) {
        ("daily", _) if is_plain && days.is_empty() => {
            return Some(json!({"type": "daily", "interval": interval}));
        }
        ("daily" | "weekly", _) if is_plain && (frequency == "weekly" || interval == 1) => {
            let days = if days.is_empty() {
                vec![DAYS[first.weekday().num_days_from_monday() as usize].into()]
            } else {
                days
            };
            return Some(
                json!({"type": "weekly", "interval": interval, "daysOfWeek": days, "firstDayOfWeek": week_start}),
            );
        }
        ("monthly", []) => ("Monthly", None),
        ("yearly", []) if is_plain && days.is_empty() => ("Yearly", Some(first.month().into())),
        ("yearly", &[month]) => ("Yearly", Some(month)),
        _ => return None,
    };
    let mut pattern = if days.is_empty() {
        let day = match (&month_days[..], &positions[..]) {
            ([], []) => Some(first.day().into()).filter(|day| *day <= shortest(month)),
            ([-1], []) => Some(if month == Some(2) { 29 } else { month.map_or(31, |_| shortest(month)) }),
            (&[day], []) => Some(day).filter(|day| (1..=shortest(month)).contains(day)),
            (&[28, .., last], [-1]) if month_days.iter().copied().eq(28..=last) => Some(last),
            _ => None,
        };
        json!({"type": format!("absolute{period}"), "dayOfMonth": day?})
    } else {
        let nth = match (&nths[..], &positions[..], days.len(), month_days.len()) {
            (&[nth], [], 1, 0) | ([], &[nth], _, 0) => nth,
            _ => return None,
        };
        json!({"type": format!("relative{period}"), "daysOfWeek": days, "index": INDEXES.iter().find(|it| it.0 == nth)?.1})
    };
    pattern.put("/interval", interval);
    month.into_iter().for_each(|month| pattern.put("/month", month));
    Some(pattern)
}
