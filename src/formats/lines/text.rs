//! Backslash escapes in values, and caret escapes in parameters.

use std::borrow::Cow;

use super::ByteSet;

const ESCAPABLE: ByteSet = ByteSet::of(b"\\\n;,");
const NEEDS_CARET: ByteSet = ByteSet::of(b"^\r\n\"");

/// Which characters a backslash escapes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Escaping {
    /// Separators, backslashes and line breaks.
    Full,
    /// Separators and backslashes, as in the structured values of vCard 2.1.
    Separators,
    /// Semicolons, as in the plain text of vCard 2.1.
    Semicolons,
}

impl Escaping {
    fn meaning(self, escaped: char) -> Option<char> {
        match (self, escaped) {
            (_, ';') | (Self::Full | Self::Separators, '\\' | ',') | (Self::Full, ':' | '"') => Some(escaped),
            (Self::Full, 'n' | 'N') => Some('\n'),
            _ => None,
        }
    }

    /// A backslash that escapes nothing is itself.
    pub fn unescape(self, text: &str) -> Cow<'_, str> {
        substitute(text, '\\', |escaped| self.meaning(escaped))
    }

    /// Like [`escape`](Self::escape), with no copy of text that needs no escapes.
    pub fn escaped(self, text: Cow<'_, str>, special: impl Fn(char, Option<char>) -> bool) -> Cow<'_, str> {
        if !ESCAPABLE.is_in(&text) {
            return text;
        }
        let mut escaped = String::with_capacity(text.len());
        self.escape(&text, special, &mut escaped);
        escaped.into()
    }

    /// Appends `text`, escaping what must be, and the separators that `special` picks by what follows them.
    pub fn escape(self, text: &str, special: impl Fn(char, Option<char>) -> bool, out: &mut String) {
        if !ESCAPABLE.is_in(text) {
            return out.push_str(text);
        }
        let mut characters = text.chars().peekable();
        let mut previous = None;
        while let Some(character) = characters.next() {
            let next = characters.peek().copied();
            let escaped = match (self, character) {
                (Self::Full, '\\' | '\n') => true,
                (Self::Separators, '\\') => next.is_none_or(|next| self.meaning(next).is_some()),
                (Self::Semicolons, _) => character == ';' && previous == Some('\\'),
                (_, ';' | ',') => special(character, next),
                _ => false,
            };
            if escaped {
                out.push('\\');
            }
            out.push(if escaped && character == '\n' { 'n' } else { character });
            previous = Some(character);
        }
    }
}

fn substitute(text: &str, lead: char, meaning: impl Fn(char) -> Option<char>) -> Cow<'_, str> {
    if !text.contains(lead) {
        return text.into();
    }
    let mut plain = String::with_capacity(text.len());
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        let meant = characters.peek().filter(|_| character == lead).and_then(|next| meaning(*next));
        if meant.is_some() {
            characters.next();
        }
        plain.push(meant.unwrap_or(character));
    }
    plain.into()
}

/// The pieces between ASCII separators that are not escaped. They keep their escapes.
pub(crate) fn split_unescaped(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let text = rest?;
        let mut escaped = false;
        let end = text.bytes().position(|byte| {
            let splits = char::from(byte) == separator && !escaped;
            escaped = byte == b'\\' && !escaped;
            splits
        });
        rest = end.and_then(|end| text.get(end + 1..));
        text.get(..end.unwrap_or(text.len()))
    })
}

/// Makes every line break a line feed, the only one that the formats can tell.
pub(crate) fn unify_line_breaks(text: &str) -> Cow<'_, str> {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text.into() }
}

/// Reads the escapes of RFC 6868.
pub(crate) fn decode_carets(text: &str) -> Cow<'_, str> {
    substitute(text, '^', |escaped| match escaped {
        'n' => Some('\n'),
        '\'' => Some('"'),
        '^' => Some('^'),
        _ => None,
    })
}

pub(super) fn encode_carets(text: &str) -> Cow<'_, str> {
    if !NEEDS_CARET.is_in(text) {
        return text.into();
    }
    unify_line_breaks(text).replace('^', "^^").replace('\n', "^n").replace('"', "^'").into()
}
