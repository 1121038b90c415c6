//! Carrying the lines of a card that would make a server refuse all of it.
//!
//! Real exports have lines that vCard 3.0 cannot: a second N, damaged base64, control characters. Each
//! goes to the server in base64 within an extension, and is itself again when it is read.

use std::collections::HashSet;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;

use super::lines::{self, starts_with, unfolded};
use crate::vcard::fold_line;

const ESCAPE: &[u8] = b"X-HUBSYNC-LINE:";

/// The card as it should be sent to a server that has `before`, whose own lines it evidently takes.
pub(super) fn escaped(card: &[u8], before: &[u8]) -> Vec<u8> {
    let taken: HashSet<_> = properties(before).map(unfolded).collect();
    let (mut bytes, mut has_name) = (Vec::with_capacity(card.len()), false);
    for line in properties(card) {
        let whole = unfolded(line);
        let (head, value) = split(&whole);
        let name = head.split(|&byte| byte == b';').next().unwrap_or_default();
        let is_refused = name.eq_ignore_ascii_case(b"N") && std::mem::replace(&mut has_name, true)
            // Radicale takes it for a second BEGIN.
            || name.eq_ignore_ascii_case(b"PROFILE")
            // A card without an FN would be refused all the same.
            || is_quoted_printable(head) && !name.eq_ignore_ascii_case(b"FN")
            || (has(head, b"ENCODING=b") || has(head, b"ENCODING=BASE64")) && STANDARD.decode(value).is_err();
        if is_refused && !taken.contains(&whole) {
            bytes.extend(fold_line(&[ESCAPE, STANDARD.encode(line).as_bytes()].concat()));
        } else {
            bytes.extend(line);
        }
    }
    bytes
}

/// The card with its escaped lines as they were.
pub(super) fn unescaped(card: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(card.len());
    for line in lines::folded(card) {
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
