//! Telling a card as it is stored from one that sabre/dav (Nextcloud, Baikal) has converted on the way.
//!
//! It answers in vCard 3.0 unless it is asked for 4.0, and then converts the 3.0 cards instead. Either way it puts its own
//! PRODID on what it has converted. Writing such a card back would lose what only its own version can say.

use super::lines::{folded, starts_with};

fn has(card: &[u8], start: &[u8]) -> bool {
    folded(card).any(|line| starts_with(line, start))
}

fn is_sabres(card: &[u8]) -> bool {
    has(card, b"PRODID:-//Sabre//Sabre VObject")
}

pub(super) fn may_be_converted(card: &[u8]) -> bool {
    is_sabres(card) && has(card, b"VERSION:3.0")
}

/// Whether the answer in 4.0 is the stored card, and not that in 3.0. A card that sabre's own library made has that PRODID
/// in both, and then only the `length` that the server gives can tell.
pub(super) fn is_stored(version_4: &str, version_3: &[u8], length: Option<&str>) -> bool {
    // Its line ends may not have come through XML.
    let fits = |card: &[u8]| {
        let lines = card
            .trim_ascii()
            .split(|byte| *byte == b'\n')
            .map(|line| line.strip_suffix(b"\r").unwrap_or(line));
        let (count, text) = lines.fold((0, 0), |(count, text), line| (count + 1, text + line.len()));
        let sizes = [text + 2 * count, text + 2 * count - 2, text + count, text + count - 1];
        length.and_then(|it| it.parse().ok()).is_some_and(|length| sizes.contains(&length))
    };
    let card = version_4.as_bytes();
    has(card, b"VERSION:4.0") && (!is_sabres(card) || fits(card) && !fits(version_3))
}
