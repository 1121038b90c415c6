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
        let (head, value) = split(&whole);
        let name = head.split(|&byte| byte == b';').next().unwrap_or_default();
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
    let (mut bytes, mut lacking) = (Vec::with_capacity(item.len()), None::<&[u8]>);
    let (mut depth, mut has_end) = (0_usize, false);
    for line in lines::folded(item) {
        let whole = unfolded(line);
        let (head, value) = split(&whole);
        let is = |name: &[u8]| {
            head.split(|&byte| byte == b';').next().is_some_and(|own| own.eq_ignore_ascii_case(name))
        };
        depth += usize::from(is(b"BEGIN"));
        if depth == 2 {
            has_end |= is(b"DTEND") || is(b"DURATION");
            if is(b"DTSTART") {
                lacking = Some(if value.contains(&b'T') { b"PT0S\r\n" } else { b"P1D\r\n" });
            }
            // Cyrus refuses an event with no end, although that has a meaning.
            if is(b"END") {
                let is_endless = !std::mem::take(&mut has_end) && value.eq_ignore_ascii_case(b"VEVENT");
                bytes.extend(
                    lacking.take().filter(|_| is_endless).iter().flat_map(|length| [ADDED, length].concat()),
                );
            }
        }
        // DAViCal fails on a period.
        match is(b"RDATE") && value.contains(&b'/') {
            true => bytes.extend(escape(line)),
            false => bytes.extend(line),
        }
        depth = depth.saturating_sub(usize::from(is(b"END")));
    }
    (bytes != item).then_some(bytes)
}

/// The item with its escaped lines as they were.
pub(super) fn unescaped(card: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(card.len());
    // One that a user has made longer is theirs.
    let is_added =
        |line: &&[u8]| starts_with(line, ADDED) && matches!(split(line).1, b"PT0S" | b"P0D" | b"P1D");
    for line in lines::folded(card).filter(|line| !is_added(line)) {
        let encoded = starts_with(line, ESCAPE).then(|| unfolded(line));
        let original = encoded.and_then(|whole| STANDARD.decode(split(&whole).1).ok());
        bytes.extend(original.as_deref().filter(|original| original.ends_with(b"\n")).unwrap_or(line));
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
}
