//! Working around what a system did to a value.

use super::elements::fold;
use crate::record::{DateTime, Record, Value};

/// How many characters before a cut must be untouched for the lost tail to be kept, at most.
const ANCHOR: usize = 8;

/// Whether the difference between `base` and what a system holds can be that system's doing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Loss {
    Possible,
    Impossible,
}

/// `base` with the change from `seen` to `observed` made to it, so that the parts which the user did
/// not touch keep what the system never had.
pub fn graft(
    base: Option<&Value>,
    seen: Option<&Value>,
    observed: Option<&Value>,
    loss: Loss,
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
        _ if loss == Loss::Impossible => None,
        (Some(Value::Text(base)), Some(Value::Text(seen)), Some(Value::Text(observed))) => {
            keep_tail(base, seen, observed)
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

fn keep_tail(base: &str, seen: &str, observed: &str) -> Option<Value> {
    let tail = base.strip_prefix(seen)?;
    let anchor = seen.chars().count().div_ceil(2).clamp(1, ANCHOR);
    let untouched = seen.chars().rev().zip(observed.chars().rev()).take_while(|(a, b)| a == b).count();
    (untouched >= anchor && !observed.starts_with(seen)).then(|| format!("{observed}{tail}").into())
}

/// Both values in one, unless they really differ: a blank gives way, and so does a blank part.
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

/// Whether `kept` could be what a system left of `sent`, by cutting, dropping or changing case.
pub fn could_be_left_of(sent: &Value, kept: &Value) -> bool {
    match (sent, kept) {
        _ if sent == kept => true,
        _ if kept.is_blank() => false,
        (Value::Text(sent), Value::Text(kept)) => fold(sent).starts_with(&fold(kept)),
        (Value::Bytes(sent), Value::Bytes(kept)) => sent.starts_with(kept),
        (Value::DateTime(time), Value::Date(date)) | (Value::Date(date), Value::DateTime(time)) => {
            time.local().date() == *date
        }
        (Value::Structure(sent), Value::Structure(kept)) => {
            let mut shared = sent.zip(kept).filter_map(|(_, sent, kept)| sent.zip(kept)).peekable();
            shared.peek().is_some() && shared.all(|(sent, kept)| could_be_left_of(sent, kept))
        }
        // Every two elements are compared, so a long list is judged by its first few.
        (Value::List(sent), Value::List(kept)) => {
            kept.iter().take(8).all(|kept| sent.iter().any(|sent| could_be_left_of(sent, kept)))
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grafted(base: &str, seen: &str, observed: &str) -> Option<Value> {
        graft(Some(&base.into()), Some(&seen.into()), Some(&observed.into()), Loss::Possible)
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
    fn moving_a_date_keeps_the_time_that_the_system_dropped() {
        let date = |text: &str| Value::Date(text.parse().unwrap());
        let time = |text: &str| Value::DateTime(text.parse().unwrap());
        let base = time("2030-01-01T09:30:00[Europe/Berlin]");
        let moved = graft(Some(&base), Some(&date("2030-01-01")), Some(&date("2030-01-05")), Loss::Possible);
        assert_eq!(moved, Some(time("2030-01-05T09:30:00[Europe/Berlin]")));
    }
}
