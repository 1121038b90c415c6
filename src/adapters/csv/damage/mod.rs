//! Tells what a spreadsheet makes of a value, merely by opening and saving its file, from an edit.

pub(super) mod dates;
pub(super) mod formulas;
pub(super) mod letters;
pub(super) mod numbers;

use chrono::Timelike;

use crate::{Record, Value};

/// Excel cuts a cell here.
const MOST_CHARS: usize = 32_767;
/// Every changed element of a list is compared with every other, so only so many are.
const MOST_ELEMENTS: usize = 100;

/// The fields just `read`, with whatever is only damage as it was in the `last` ones.
pub(super) fn undo(last: &Record, read: &Record) -> Record {
    read.iter().filter_map(|(field, value)| Some((field, restore(last.get(field), value)?))).collect()
}

/// `None` if there is nothing but damage, and there was nothing before.
fn restore(last: Option<&Value>, read: &Value) -> Option<Value> {
    match (last, read) {
        (Some(last), _) if last == read => Some(read.clone()),
        (_, Value::List(elements)) => {
            let elements = restore_list(last.map_or(&[], Value::elements), elements);
            (!elements.is_empty()).then(|| elements.into())
        }
        (_, Value::Structure(parts)) => {
            let parts = undo(last.and_then(Value::as_structure).unwrap_or(&Record::new()), parts);
            let has_content = parts.iter().any(|(name, _)| *name != "label");
            has_content.then(|| parts.into())
        }
        _ if is_error(read) => last.cloned(),
        (Some(Value::Text(last)), Value::Text(read)) => Some(restore_text(last, read).into()),
        (Some(last), _) if has_lost_precision(last, read) => Some(last.clone()),
        _ => Some(read.clone()),
    }
}

fn is_error(value: &Value) -> bool {
    value.unlabelled().as_text().is_some_and(formulas::is_error)
}

fn restore_text(last: &str, read: &str) -> String {
    let is_cut = last.starts_with(read) && read.encode_utf16().count() == MOST_CHARS;
    let is_damage = is_cut
        || last.trim() == read
        || is_flag_made_of(last, read)
        || numbers::is_made_of(last, read)
        || numbers::has_lost_digits(last, read)
        || formulas::is_made_of(last, read)
        || dates::is_made_of(last, read);
    if is_damage { last.into() } else { letters::restore(last, read) }
}

/// `true` comes back as `TRUE`, or as `WAHR`.
fn is_flag_made_of(last: &str, read: &str) -> bool {
    const FLAGS: [[&str; 5]; 2] =
        [["TRUE", "WAHR", "VRAI", "VERDADERO", "VERO"], ["FALSE", "FALSCH", "FAUX", "FALSO", "ONWAAR"]];
    FLAGS
        .iter()
        .any(|words| words.contains(&read) && words.iter().any(|word| word.eq_ignore_ascii_case(last)))
}

fn has_lost_precision(last: &Value, read: &Value) -> bool {
    match (last, read) {
        (Value::Integer(_), Value::Integer(_)) | (Value::Decimal(_), Value::Decimal(_)) => {
            numbers::is_made_of(&last.to_string(), &read.to_string())
        }
        (Value::DateTime(last), Value::DateTime(read)) if last.zone() == read.zone() => {
            let to_the_second = last.local().with_nanosecond(0);
            let to_the_minute = to_the_second.and_then(|time| time.with_second(0));
            [to_the_second, to_the_minute].contains(&Some(read.local()))
        }
        _ => false,
    }
}

/// Restores each changed element from the one that it most likely was.
fn restore_list(last: &[Value], read: &[Value]) -> Vec<Value> {
    let last = &last[..last.len().min(MOST_ELEMENTS)];
    let mut gone = Vec::from_iter((0..last.len()).filter(|old| !read.contains(&last[*old])));
    let changed =
        Vec::from_iter((0..read.len()).filter(|new| !last.contains(&read[*new])).take(MOST_ELEMENTS));
    let mut pairs = Vec::new();
    for (&old, &new) in gone.iter().flat_map(|old| changed.iter().map(move |new| (old, new))) {
        let likeness = likeness(&last[old], &read[new]);
        // An error could have been anything, so it chooses last.
        let rank = (is_error(&read[new]), usize::MAX - likeness, old.abs_diff(new));
        pairs.extend((likeness > 0).then_some((rank, old, new)));
    }
    pairs.sort_unstable();
    let mut sources = vec![None; read.len()];
    for (_, old, new) in pairs {
        if sources[new].is_none() && gone.contains(&old) {
            gone.retain(|other| *other != old);
            sources[new] = Some(old);
        }
    }
    let has_edits = changed.iter().any(|new| sources[*new].is_none());
    let mut restored = Vec::new();
    for (element, source) in read.iter().zip(sources) {
        restored.extend(restore(source.map(|old| &last[old]), element));
        // One error takes the place of a whole cell, which may have held the following elements too.
        if let Some(first) = source.filter(|_| is_error(element) && !has_edits) {
            let was_in_cell = |old: &usize| gone.contains(old) && last[*old].label() == last[first].label();
            restored.extend((first + 1..).take_while(was_in_cell).map(|old| last[old].clone()));
        }
    }
    restored
}

/// Counts the parts of `read` that are those of `last`, but for damage. Zero if it is another element.
fn likeness(last: &Value, read: &Value) -> usize {
    let is_kept = |last: &Value, read: &Value| restore(Some(last), read).as_ref() == Some(last);
    let (Some(old), Some(new)) = (last.as_structure(), read.as_structure()) else {
        return is_kept(last, read).into();
    };
    let shared = new.iter().filter_map(|(name, part)| Some((name, old.get(name)?, part)));
    let kept = Vec::from_iter(shared.filter(|(_, old, new)| is_kept(old, new)).map(|(name, ..)| name));
    let is_partly_damaged = undo(old, new) != undo(&Record::new(), new);
    let has_content = kept.iter().any(|name| **name != "label");
    if has_content || is_partly_damaged { kept.len() + 1 } else { 0 }
}
