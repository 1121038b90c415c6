//! One spelling for accented letters.

use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

/// Normal form C would replace these, but they are how some families write their names.
fn is_variant_ideograph(c: char) -> bool {
    matches!(c, '\u{f900}'..='\u{faff}' | '\u{2f800}'..='\u{2fa1f}')
}

/// The text in Unicode's normal form C, or `None` if it is plainly so already.
pub fn compose(text: &str) -> Option<String> {
    if text.is_ascii() || is_nfc_quick(text.chars()) == IsNormalized::Yes {
        return None;
    }
    let mut composed = String::with_capacity(text.len());
    for piece in text.split_inclusive(is_variant_ideograph) {
        let rest = piece.trim_end_matches(is_variant_ideograph);
        composed.extend(rest.nfc());
        composed.push_str(piece.strip_prefix(rest).unwrap_or_default());
    }
    Some(composed)
}
