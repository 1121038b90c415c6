//! Text values: lists, URIs and names.

use std::borrow::Cow;

use super::Refusal;
use crate::Value;
use crate::formats::lines::{ByteSet, Escaping, compose, split_unescaped};

/// A value with more pieces than this stays one text, which bounds the memory that a line can take.
pub(crate) const MAX_PIECES: usize = 10_000;

/// How compound text is escaped in a record.
pub(crate) const NEUTRAL: Escaping = Escaping::Separators;

/// What the commas in a property's compound text do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Commas {
    /// Each bare one separates two elements.
    AlwaysSeparate,
    /// They separate the values of one field, unless a space follows.
    Separate,
    /// They are part of the text, though a bare one that no space follows is kept bare.
    Punctuate,
}

impl Commas {
    pub fn of(property: &str) -> Self {
        match property {
            "CATEGORIES" => Self::AlwaysSeparate,
            "N" | "NICKNAME" => Self::Separate,
            _ => Self::Punctuate,
        }
    }

    /// Whether a bare comma before this character is plain text.
    pub fn is_text_before(self, next: Option<char>) -> bool {
        self != Self::AlwaysSeparate && next == Some(' ')
    }
}

/// Rewrites compound text from one way of escaping to another.
pub(crate) fn recode(text: &str, commas: Commas, from: Escaping, to: Escaping) -> Cow<'_, str> {
    const RECODED: ByteSet = ByteSet::of(b"\\,\n");
    if !RECODED.is_in(text) {
        return text.into();
    }
    let mut out = String::with_capacity(text.len());
    for (index, component) in split_unescaped(text, ';').enumerate() {
        out.push_str(if index == 0 { "" } else { ";" });
        let mut values: Vec<String> = Vec::new();
        for piece in split_unescaped(component, ',').map(|piece| from.unescape(piece)) {
            match values.last_mut() {
                Some(last) if commas.is_text_before(piece.chars().next()) => last.extend([",", &piece]),
                _ => values.push(piece.into_owned()),
            }
        }
        for (index, value) in values.iter().enumerate() {
            out.push_str(if index == 0 { "" } else { "," });
            to.escape(
                value,
                |mark, next| mark == ';' || !commas.is_text_before(next) || to == Escaping::Full,
                &mut out,
            );
        }
    }
    out.into()
}

/// A value as text, where a format wants text.
pub(crate) fn text(value: &Value) -> Result<String, Refusal> {
    borrow_text(value).map(Cow::into_owned)
}

/// Like [`text`], with no copy of what is text already.
pub(crate) fn borrow_text(value: &Value) -> Result<Cow<'_, str>, Refusal> {
    match value {
        Value::Text(text) => Ok(Cow::Borrowed(text)),
        Value::Integer(_) | Value::Decimal(_) | Value::Boolean(_) | Value::Date(_) | Value::DateTime(_) => {
            Ok(value.to_string().into())
        }
        _ => Err("it holds a list, a structure, bytes or a reference where text belongs"),
    }
}

/// Whether text starts like a URI.
pub(crate) fn has_scheme(text: &str) -> bool {
    text.split_once(':').is_some_and(|(scheme, _)| {
        scheme.starts_with(|first: char| first.is_ascii_alphabetic())
            && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))
    })
}

pub(crate) fn strip_scheme<'a>(text: &'a str, scheme: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(scheme.len())?;
    start.eq_ignore_ascii_case(scheme).then_some(rest)
}

/// Text with its accents composed, so that it compares equal whichever system wrote it.
pub(crate) fn composed(value: Value) -> Value {
    value.as_text().and_then(compose).map_or(value, Value::from)
}

/// The names between commas, unless there are none or too many.
pub(crate) fn read_names(text: &str, escaping: Escaping) -> Option<Vec<Value>> {
    if split_unescaped(text, ',').nth(MAX_PIECES).is_some() {
        return None;
    }
    let names = split_unescaped(text, ',').map(|name| composed(escaping.unescape(name).trim().into()));
    Some(names.filter(|name| !name.is_blank()).collect::<Vec<_>>()).filter(|names| !names.is_empty())
}
