//! Carrying the lines of an item that would make a server refuse all of it.
//!
//! Real exports have lines that vCard 3.0 cannot: a second N, damaged base64, control characters. Each
//! goes to the server in base64 within an extension, and is itself again when it is read.

use std::collections::HashSet;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;

use super::lines::{self, starts_with, unfolded};
use crate::vcard::fold_line;

const ESCAPE: &[u8] = b"X-HUBSYNC-LINE:";

/// Marks a line that the item did not have.
const ADDED: &[u8] = b"DURATION;X-HUBSYNC-ADDED=TRUE:";
/// The properties of which some server takes only one.
const SINGLE: [&[u8]; 8] = [b"N", b"BDAY", b"ANNIVERSARY", b"GENDER", b"KIND", b"PRODID", b"REV", b"UID"];

fn escape(line: &[u8]) -> Vec<u8> {
    fold_line(&[ESCAPE, STANDARD.encode(line).as_bytes()].concat())
}

/// The card as it should be sent to a server that has `before`, whose own lines it evidently takes.
pub(super) fn escaped(card: &[u8], before: &[u8]) -> Vec<u8> {
    let taken: HashSet<_> = properties(before).map(unfolded).collect();
    let (mut bytes, mut met) = (Vec::with_capacity(card.len()), HashSet::new());
    for line in properties(card) {
        let whole = unfolded(line);
        let ((head, value), name) = (split(&whole), name_of(&whole));
        let bare = name.rsplit(|&byte| byte == b'.').next().unwrap_or_default().to_ascii_uppercase();
        let is_refused = SINGLE.contains(&&bare[..]) && !met.insert(bare)
            // Radicale takes it for a second BEGIN.
            || name.eq_ignore_ascii_case(b"PROFILE")
            // A card without an FN would be refused all the same.
            || is_quoted_printable(head) && !name.eq_ignore_ascii_case(b"FN")
            || (has(head, b"ENCODING=b") || has(head, b"ENCODING=BASE64")) && STANDARD.decode(value).is_err();
        if is_refused && !taken.contains(&whole) {
            bytes.extend(escape(line));
        } else {
            bytes.extend(line);
        }
    }
    bytes
}

/// A calendar item that a server has refused, in a form that means the same to us and that strict servers take. `None` if it
/// has that form.
pub(super) fn plainer(item: &[u8]) -> Option<Vec<u8>> {
    Some(by_component(item, plainer_component)).filter(|bytes| bytes != item)
}

/// A component's lines, each with its depth. Its own are at 2.
type Lines<'a> = [(usize, &'a [u8])];

/// A calendar item with each of its components, and each other line, rewritten.
fn by_component(item: &[u8], rewrite: impl Fn(&Lines<'_>) -> Vec<u8>) -> Vec<u8> {
    let (mut bytes, mut component, mut depth) = (Vec::with_capacity(item.len()), Vec::new(), 0_usize);
    for line in lines::folded(item) {
        depth += usize::from(starts_with(line, b"BEGIN:"));
        component.push((depth, line));
        depth = depth.saturating_sub(usize::from(starts_with(line, b"END:")));
        if depth < 2 {
            bytes.extend(rewrite(&std::mem::take(&mut component)));
        }
    }
    bytes.extend(component.iter().flat_map(|(_, line)| *line));
    bytes
}

/// A component's own lines of this name, each with its value.
fn own<'a>(lines: &Lines<'a>, name: &'static [u8]) -> impl Iterator<Item = (&'a [u8], Vec<u8>)> {
    let all = lines.iter().filter(|(depth, _)| *depth == 2).map(|(_, line)| (*line, unfolded(line)));
    all.filter(move |(_, whole)| name_of(whole).eq_ignore_ascii_case(name))
        .map(|(line, whole)| (line, split(&whole).1.to_vec()))
}

fn plainer_component(lines: &Lines<'_>) -> Vec<u8> {
    let own = |name| own(lines, name);
    // DAViCal fails on a period.
    let mut refused =
        Vec::from_iter(own(b"RDATE").filter(|(_, value)| value.contains(&b'/')).map(|(line, _)| line));
    // Cyrus refuses an event with no end or no length, although those have a meaning.
    let (mut ends, mut added) = (own(b"DTEND").chain(own(b"DURATION")), Vec::new());
    if let Some((_, start)) =
        own(b"DTSTART").next().filter(|_| own(b"BEGIN").any(|(_, it)| it.eq_ignore_ascii_case(b"VEVENT")))
    {
        let end = ends.next();
        let is_empty = |value: &[u8]| {
            *value == start || value.starts_with(b"P") && !value.iter().any(|it| (b'1'..=b'9').contains(it))
        };
        if end.as_ref().is_none_or(|(_, value)| is_empty(value)) {
            refused.extend(end.map(|(line, _)| line));
            added = [ADDED, if start.contains(&b'T') { b"PT1S\r\n" } else { b"P1D\r\n" }].concat();
        }
    }
    let mut bytes = Vec::new();
    for (at, (_, line)) in lines.iter().enumerate() {
        bytes.extend(if refused.contains(line) { escape(line) } else { line.to_vec() });
        bytes.extend(added.iter().filter(|_| at == 0));
    }
    bytes
}

fn name_of(line: &[u8]) -> &[u8] {
    line.split(|byte| matches!(byte, b';' | b':')).next().unwrap_or_default()
}

/// Whether two cards have the same values, whatever a server has done to their order, escapes, parameters and REV.
pub(super) fn has_same_values(one: &[u8], other: &[u8]) -> bool {
    let values = |card: &[u8]| {
        let lines =
            lines::folded(card).map(unfolded).filter(|line| !name_of(line).eq_ignore_ascii_case(b"REV"));
        let bare = |line: &[u8]| Vec::from_iter(split(line).1.iter().copied().filter(|byte| *byte != b'\\'));
        let mut values = Vec::from_iter(lines.map(|line| (name_of(&line).to_ascii_uppercase(), bare(&line))));
        values.sort();
        values
    };
    values(one) == values(other)
}

/// The line that an escape holds.
fn original(line: &[u8]) -> Option<Vec<u8>> {
    let whole = starts_with(line, ESCAPE).then(|| unfolded(line))?;
    STANDARD.decode(split(&whole).1).ok().filter(|original| original.ends_with(b"\n"))
}

/// An event as it was before [`plainer`]. Where a user has since moved it or given it a length, the end that was put away is no longer true.
pub(super) fn unplain(item: &[u8]) -> Vec<u8> {
    let is_added = |line: &[u8]| starts_with(line, ADDED) && matches!(split(line).1, b"PT1S" | b"P1D");
    let restored = by_component(item, |lines| {
        let is_stale = |old: Vec<u8>| {
            let (old, has_no_length) = (unfolded(&old), lines.iter().any(|(_, line)| is_added(line)));
            match &name_of(&old).to_ascii_uppercase()[..] {
                b"DURATION" => !has_no_length,
                b"DTEND" => !has_no_length || own(lines, b"DTSTART").all(|(_, start)| start != split(&old).1),
                _ => false,
            }
        };
        let kept = lines.iter().filter(|(_, line)| !is_added(line) && !original(line).is_some_and(is_stale));
        kept.flat_map(|(_, line)| line.iter().copied()).collect()
    });
    unescaped(&restored)
}

/// The item with its escaped lines as they were.
pub(super) fn unescaped(card: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(card.len());
    let mut second_revisions = Vec::new();
    for line in lines::folded(card) {
        match original(line) {
            // DAViCal moves the first to the end.
            Some(original) if name_of(&original).eq_ignore_ascii_case(b"REV") => {
                second_revisions.extend(original)
            }
            Some(original) => bytes.extend(original),
            None if starts_with(line, b"END:") => {
                bytes.extend(second_revisions.drain(..).chain(line.iter().copied()))
            }
            None => bytes.extend(line),
        }
    }
    bytes
}

/// Each property with its folds and its soft breaks.
fn properties(mut card: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let mut lines = lines::folded(card);
        let mut last = lines.next()?;
        let (may_break, mut length) = (is_quoted_printable(split(&unfolded(last)).0), last.len());
        while may_break && last.trim_ascii_end().ends_with(b"=") {
            last = lines.next().unwrap_or_default();
            length += last.len();
        }
        card.split_off(..length)
    })
}

/// The name with its parameters, and the value.
fn split(line: &[u8]) -> (&[u8], &[u8]) {
    let mut is_quoted = false;
    let mut parts = line.splitn(2, |&byte| {
        is_quoted ^= byte == b'"';
        byte == b':' && !is_quoted
    });
    (parts.next().unwrap_or_default(), parts.next().unwrap_or_default().trim_ascii())
}

fn has(head: &[u8], parameter: &[u8]) -> bool {
    head.split(|&byte| byte == b';').any(|part| part.eq_ignore_ascii_case(parameter))
}

fn is_quoted_printable(head: &[u8]) -> bool {
    has(head, b"ENCODING=QUOTED-PRINTABLE")
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOUND: &str = "N:A;;;;\r\nKEY;ENCODING=b:AA\r\n AA\r\nNOTE:ENCODING=b=\r\nTITLE:x\r\n";
    const ODD: &str =
        "N:B;;;;\r\nPROFILE:VCard\r\nLOGO;ENCODING=b:AAAAA\r\nROLE;ENCODING=QUOTED-PRINTABLE:a=\r\n=0C\r\n";

    #[test]
    fn odd_lines_are_escaped_and_come_back_as_they_were() {
        let card = format!("{SOUND}{ODD}END:VCARD\r\n");
        let sent = escaped(card.as_bytes(), b"");
        let plain = lines::folded(&sent).filter(|line| !line.starts_with(ESCAPE));
        assert_eq!(plain.collect::<Vec<_>>().concat(), format!("{SOUND}END:VCARD\r\n").as_bytes());
        assert_eq!(unescaped(&sent), card.as_bytes());
    }

    #[test]
    fn a_line_that_the_server_has_is_left_alone() {
        let card = format!("{SOUND}{ODD}");
        assert_eq!(escaped(card.as_bytes(), card.replace('\r', "").as_bytes()), card.as_bytes());
        assert_eq!(unescaped(b"X-HUBSYNC-LINE:edited?\n"), b"X-HUBSYNC-LINE:edited?\n");
    }

    #[test]
    fn an_end_that_was_put_away_does_not_come_back_once_the_event_is_moved_or_given_a_length() {
        let event = |times: &str| {
            format!("BEGIN:VCALENDAR\r\nBEGIN:VEVENT\r\n{times}END:VEVENT\r\nEND:VCALENDAR\r\n")
        };
        let first = event("DTSTART:20300601T100000Z\r\nDTEND:20300601T100000Z\r\n");
        let sent = String::from_utf8(plainer(first.as_bytes()).unwrap()).unwrap();
        let read = |item: String| String::from_utf8(unplain(item.as_bytes())).unwrap();
        assert_eq!(read(sent.clone()), first);
        assert_eq!(
            read(sent.replace("DTSTART:203006", "DTSTART:203003")),
            event("DTSTART:20300301T100000Z\r\n")
        );
        let longer = sent.replace("DURATION;X-HUBSYNC-ADDED=TRUE:PT1S", "DURATION:PT1H");
        assert_eq!(read(longer), event("DURATION:PT1H\r\nDTSTART:20300601T100000Z\r\n"));
    }
}
