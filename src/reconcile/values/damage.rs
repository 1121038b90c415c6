//! Working around what a system did to a value.

use chrono::TimeDelta;

use super::elements::fold;
use crate::config::ElementKey;
use crate::reconcile::meaning::days;
use crate::record::{DateTime, Record, Value, Zone};

/// How many characters before a cut must be untouched for the lost tail to be kept, at most.
const ANCHOR: usize = 8;
/// A shorter run of digits is too common an ending to show that two numbers are one.
pub const LEAST_DIGITS: usize = 6;
/// Bounds the work of comparing two lists or two texts.
const MOST_COMPARED: usize = 8;

/// Whether the difference between `base` and what a system holds can be that system's doing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lossiness {
    Possible,
    Impossible,
}

/// `base` with the change from `seen` to `observed` made to it, so that the parts which the user did
/// not touch keep what the system never had.
pub fn graft(
    base: Option<&Value>,
    seen: Option<&Value>,
    observed: Option<&Value>,
    loss: Lossiness,
) -> Option<Value> {
    if seen == observed {
        return base.cloned();
    }
    let grafted = match (base, seen, observed) {
        _ if base == seen => None,
        (Some(Value::Structure(base)), Some(Value::Structure(seen)), Some(Value::Structure(observed))) => {
            let mut parts = base.clone();
            for (name, before, after) in seen.differences(observed) {
                parts.put(name, graft(base.get(name), before, after, loss).as_ref());
            }
            Some(parts.into())
        }
        _ if loss == Lossiness::Impossible => None,
        (Some(Value::Text(base)), Some(Value::Text(seen)), Some(Value::Text(observed))) => {
            keep_tail(base, seen, observed)
        }
        // The system keeps no zone, so a time that is moved there stays in the one that it had.
        (Some(Value::DateTime(base)), Some(Value::DateTime(seen)), Some(Value::DateTime(observed))) => {
            keep_zone(base, seen, observed).map(Value::from)
        }
        // The system made a date into a time, and the user moved only the date.
        (Some(Value::Date(_)), Some(Value::DateTime(seen)), Some(Value::DateTime(observed))) => {
            (seen.local().time() == observed.local().time()).then(|| observed.local().date().into())
        }
        (Some(Value::DateTime(base)), Some(Value::Date(seen)), Some(Value::Date(observed)))
            if base.local().date() == *seen =>
        {
            Some(DateTime::new(observed.and_time(base.local().time()), base.zone().clone()).into())
        }
        _ => None,
    };
    grafted.or_else(|| observed.cloned())
}

fn keep_zone(base: &DateTime, seen: &DateTime, observed: &DateTime) -> Option<DateTime> {
    if seen.zone() != observed.zone() || seen.zone() == base.zone() {
        None
    } else if [base, seen].iter().any(|it| *it.zone() == Zone::Floating) {
        (base.local() == seen.local()).then(|| DateTime::new(observed.local(), base.zone().clone()))
    } else {
        observed.in_zone(base.zone()).filter(|_| base.instant() == seen.instant())
    }
}

fn keep_tail(base: &str, seen: &str, observed: &str) -> Option<Value> {
    let tail = base.strip_prefix(seen)?;
    let anchor = seen.chars().count().div_ceil(2).clamp(1, ANCHOR);
    let untouched = seen.chars().rev().zip(observed.chars().rev()).take_while(|(a, b)| a == b).count();
    (untouched >= anchor && !observed.starts_with(seen)).then(|| format!("{observed}{tail}").into())
}

/// Both values in one, unless they really differ: a blank gives way, and so do a blank part and a day with no year.
pub fn blend(hub: &Value, row: &Value) -> Option<Value> {
    match (hub, row) {
        _ if hub == row || row.is_blank() => Some(hub.clone()),
        _ if hub.is_blank() => Some(row.clone()),
        (Value::Structure(hub), Value::Structure(row)) => {
            let part = |(name, ours, theirs): (_, Option<&Value>, Option<&Value>)| match (ours, theirs) {
                (Some(ours), Some(theirs)) => Some((name, blend(ours, theirs)?)),
                _ => Some((name, ours.or(theirs)?.clone())),
            };
            hub.zip(row).map(part).collect::<Option<Record>>().map(Value::from)
        }
        (Value::Text(_), Value::Date(_)) | (Value::Date(_), Value::Text(_)) => {
            days::fuller(hub, row).cloned()
        }
        _ => None,
    }
}

/// `winner`, with the parts that it lacks taken from `loser`.
pub fn overlay(winner: &Value, loser: &Value) -> Value {
    match (winner, loser) {
        (Value::Structure(winner), Value::Structure(loser)) => {
            loser.iter().chain(winner.iter()).collect::<Record>().into()
        }
        _ => winner.clone(),
    }
}

/// `element`, spelt as `model` is in the parts that identify them both.
pub fn respell(rule: &ElementKey, model: &Value, element: &Value) -> Value {
    let (Value::Structure(spelling), Value::Structure(parts)) = (model, element) else {
        return model.clone();
    };
    let mut parts = parts.clone();
    let is_filled = |parts: &Record, name| parts.get(name).is_some_and(|part| !part.is_blank());
    for name in rule.parts().chain(rule.parts().next().is_none().then_some("value")) {
        // One form of an address may have parts that the other lacks.
        if *rule != ElementKey::Address || is_filled(spelling, name) && is_filled(&parts, name) {
            parts.put(&name.into(), spelling.get(name));
        }
    }
    parts.into()
}

/// Whether each row keeps its own spelling of such elements.
pub fn has_spellings(rule: &ElementKey) -> bool {
    matches!(rule, ElementKey::Phone | ElementKey::Address)
}

/// `row`, spelt as the element that it is the same as. Two forms of an alarm or of a property differ in earnest.
pub fn as_spelt_in(rule: &ElementKey, hub: &Value, row: &Value) -> Value {
    if matches!(rule, ElementKey::Alarm | ElementKey::Property) {
        row.clone()
    } else {
        respell(rule, hub, row)
    }
}

/// Two edits of one structure in one, unless they changed the same part.
pub fn merge_parts(base: &Value, ours: &Value, theirs: &Value) -> Option<Value> {
    let (base, mut both) = (base.as_structure()?, ours.as_structure()?.clone());
    for (name, before, after) in base.differences(theirs.as_structure()?) {
        if both.get(name) != before && both.get(name) != after {
            return None;
        }
        both.put(name, after);
    }
    Some(both.into())
}

/// Whether a system could have made `found` of `sent` by itself: whether it is a cut, a subset or a respelling.
/// Unlike [`is_cut_of`], it allows for what no limit explains, such as rounding.
pub fn could_be_made_of(sent: &Value, found: &Value) -> bool {
    match (sent, found) {
        _ if found.is_blank() || is_cut_of(sent, found) && found.as_structure().is_none() => true,
        (Value::Text(sent), Value::Text(found)) => is_respelt(sent, found),
        // A picture may be scaled or packed anew.
        (Value::Bytes(_), Value::Bytes(_)) => true,
        (Value::DateTime(sent), Value::DateTime(found)) => {
            let is_near = |apart: TimeDelta| apart.abs() < TimeDelta::minutes(1);
            let zones_differ = sent.zone() != found.zone();
            // No two zones are further apart than this.
            is_near(sent.local() - found.local())
                || zones_differ && (sent.local() - found.local()).abs() <= TimeDelta::hours(26)
        }
        (Value::Decimal(_), Value::Decimal(_) | Value::Integer(_)) => is_rounded(sent, found),
        // A part that we did not send may be the system's default.
        (Value::Structure(sent), Value::Structure(found)) => (sent.zip(found)).all(|(_, sent, found)| {
            sent.zip(found).is_none_or(|(sent, found)| could_be_made_of(sent, found))
        }),
        (Value::List(sent), Value::List(found)) => found
            .iter()
            .take(MOST_COMPARED)
            .all(|found| sent.iter().any(|sent| could_be_made_of(sent, found))),
        // The same in another type, such as a number that comes back as text.
        _ => std::mem::discriminant(sent) != std::mem::discriminant(found),
    }
}

fn is_rounded(sent: &Value, found: &Value) -> bool {
    let (sent, found) = (sent.to_string(), found.to_string());
    let places = found.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    let step = 0.1f64.powi(i32::try_from(places).unwrap_or(i32::MAX));
    let numbers = sent.parse::<f64>().ok().zip(found.parse::<f64>().ok());
    // Well short of a whole step, so that 1.1 and 1.2 are not taken for one number.
    numbers.is_some_and(|(sent, found)| (sent - found).abs() < step * 0.999)
}

/// Whether `found` has the letters and digits of `sent`, or of its start, whatever has become of case, accents,
/// punctuation and markup. A number may also have gained or lost its country code.
fn is_respelt(sent: &str, found: &str) -> bool {
    let (sent, found) = (letters(sent), letters(found));
    let is_number = |text: &[char]| text.len() >= LEAST_DIGITS && text.iter().all(char::is_ascii_digit);
    if is_number(&sent) && is_number(&found) {
        let (shorter, longer) = if sent.len() < found.len() { (&sent, &found) } else { (&found, &sent) };
        return sent.starts_with(&found) || longer.ends_with(shorter.strip_prefix(&['0']).unwrap_or(shorter));
    }
    // A letter outside ASCII may be dropped, or become one or two plain ones.
    let mut places = vec![0];
    for letter in sent {
        let steps = |at: usize| match found.get(at) {
            None => at..at + 1,
            Some(other) if *other == letter => at + 1..at + 2,
            Some(_) if letter.is_ascii() => 0..0,
            Some(_) => at..at + 1 + found[at..].iter().take(2).take_while(|it| it.is_ascii()).count(),
        };
        places = places.into_iter().flat_map(steps).collect();
        places.sort_unstable();
        places.dedup();
        places.truncate(MOST_COMPARED);
    }
    places.contains(&found.len())
}

/// The letters and digits of a text, in lower case, without those of tags such as `<p>` and entities such as `&amp;`.
fn letters(text: &str) -> Vec<char> {
    let mut letters = Vec::new();
    for (at, piece) in text.split(['<', '&']).enumerate() {
        let is_entity = |(name, _): &(&str, &str)| !name.contains(' ');
        let markup = piece.split_once('>').or_else(|| piece.split_once(';').filter(is_entity));
        let plain = markup.filter(|_| at > 0).map_or(piece, |(_, rest)| rest);
        letters.extend(plain.chars().filter(|it| it.is_alphanumeric()).flat_map(char::to_lowercase));
    }
    letters
}

/// Whether `kept` is `sent` with its end or some parts missing, whatever its case.
pub fn is_cut_of(sent: &Value, kept: &Value) -> bool {
    match (sent, kept) {
        _ if sent == kept => true,
        _ if kept.is_blank() => false,
        (Value::Text(sent), Value::Text(kept)) => fold(sent).starts_with(&*fold(kept)),
        (Value::Bytes(sent), Value::Bytes(kept)) => sent.starts_with(kept),
        (Value::DateTime(time), Value::Date(date)) | (Value::Date(date), Value::DateTime(time)) => {
            time.local().date() == *date
        }
        (Value::Structure(sent), Value::Structure(kept)) => {
            let mut shared = sent.zip(kept).filter_map(|(_, sent, kept)| sent.zip(kept)).peekable();
            shared.peek().is_some() && shared.all(|(sent, kept)| is_cut_of(sent, kept))
        }
        // Every two elements are compared, so a long list is judged by its first few.
        (Value::List(sent), Value::List(kept)) => {
            kept.iter().take(MOST_COMPARED).all(|kept| sent.iter().any(|sent| is_cut_of(sent, kept)))
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grafted(base: &str, seen: &str, observed: &str) -> Option<Value> {
        graft(Some(&base.into()), Some(&seen.into()), Some(&observed.into()), Lossiness::Possible)
    }

    #[test]
    fn a_cut_text_keeps_its_tail_only_while_the_cut_end_is_untouched() {
        assert_eq!(grafted("likes engines", "likes en", "Likes en"), Some("Likes engines".into()));
        assert_eq!(grafted("likes engines", "likes en", "hates men"), Some("hates men".into()));
        assert_eq!(
            grafted("likes engines", "likes en", "likes en, likes en"),
            Some("likes en, likes en".into())
        );
        assert_eq!(grafted("likes engines", "likes en", ""), Some("".into()));
    }

    #[test]
    fn a_cut_or_a_respelling_may_be_the_systems_doing_and_other_text_is_not() {
        let may_be_damage = |(sent, found): (&str, &str)| could_be_made_of(&sent.into(), &found.into());
        let damaged = [
            ("Hates street music", "Hates str..."),
            ("Zoë Müller", "ZOE MUELLER"),
            ("Zoë Łukasz", "Zoë ?ukasz"),
            ("Fish & chips", "<p>Fish &amp; chips</p>"),
            ("020 7946 0000", "+44 20 7946 0000"),
            ("Ada", ""),
        ];
        assert_eq!(damaged.map(may_be_damage), [true; 6]);
        let edited = [
            ("laptop", "phone"),
            ("Room 1", "Room 2"),
            ("Call", "Call back"),
            ("555 0101", "555 0110"),
            ("東京", "大阪"),
        ];
        assert_eq!(edited.map(may_be_damage), [false; 5]);
    }

    #[test]
    fn a_rounded_number_or_another_zone_may_be_the_systems_doing_and_another_hour_is_not() {
        let number = |text: &str| Value::Decimal(text.parse().unwrap());
        assert!(could_be_made_of(&number("1.256"), &number("1.26")));
        assert!(!could_be_made_of(&number("1.25"), &number("1.26")));
        let time = |text: &str| Value::DateTime(text.parse().unwrap());
        let sent = time("2030-01-01T09:30:20[Europe/Berlin]");
        assert!(could_be_made_of(&sent, &time("2030-01-01T08:30:00Z")));
        assert!(could_be_made_of(&sent, &time("2030-01-01T09:30:00[Europe/Berlin]")));
        assert!(!could_be_made_of(&sent, &time("2030-01-01T10:30:20[Europe/Berlin]")));
    }

    #[test]
    fn moving_a_date_keeps_the_time_that_the_system_dropped() {
        let date = |text: &str| Value::Date(text.parse().unwrap());
        let time = |text: &str| Value::DateTime(text.parse().unwrap());
        let base = time("2030-01-01T09:30:00[Europe/Berlin]");
        let moved =
            graft(Some(&base), Some(&date("2030-01-01")), Some(&date("2030-01-05")), Lossiness::Possible);
        assert_eq!(moved, Some(time("2030-01-05T09:30:00[Europe/Berlin]")));
    }
}
