//! What comes before a line's value: its group, name and parameters.

use std::borrow::Cow;

use super::{ByteSet, Fault, Transfer};

/// The most parameter values that one line may have.
pub(crate) const MAX_PARAMETERS: usize = 1000;

const IN_NAME: ByteSet = ByteSet::ALPHANUMERIC.and(b"-_/");

/// One value of a parameter, without its quotes. A bare one, such as `CELL`, has no name.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Parameter<'a> {
    pub name: Option<&'a [u8]>,
    pub value: &'a [u8],
    is_quoted: bool,
}

/// An unfolded line taken apart, with nothing decoded.
#[derive(Debug)]
pub(crate) struct Head<'a> {
    pub group: Option<&'a str>,
    pub name: &'a str,
    pub parameters: Vec<Parameter<'a>>,
    pub value: &'a [u8],
}

/// Whether a property or group can be called this. Real exports go beyond the standard with `_` and `/`.
pub(crate) fn is_name(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| IN_NAME.has(byte))
}

/// Whether a parameter can be called this and still be read back.
pub(crate) fn is_parameter_name(name: &str) -> bool {
    !name.is_empty() && name.trim_ascii() == name && !name.contains(['=', ';', ':', '\r', '\n'])
}

#[inline]
fn until<'a, const N: usize>(bytes: &'a [u8], stops: &[u8; N]) -> Result<(&'a [u8], u8, &'a [u8]), Fault> {
    let at = bytes.iter().position(|byte| stops.iter().fold(false, |found, stop| found | (stop == byte)));
    match at.and_then(|at| bytes.split_at_checked(at)) {
        Some((before, [stop, after @ ..])) => Ok((before, *stop, after)),
        _ => Err(Fault::NotAProperty),
    }
}

/// A quote that is not closed where a value can end is part of the value.
fn parameter_value(bytes: &[u8]) -> Result<(&[u8], u8, &[u8]), Fault> {
    if let Some(quoted) = bytes.strip_prefix(b"\"")
        && let Ok((value, _, [stop @ (b',' | b';' | b':'), rest @ ..])) = until(quoted, b"\"")
    {
        return Ok((value, *stop, rest));
    }
    let mut from = 0;
    loop {
        let (piece, stop, rest) = until(bytes.get(from..).unwrap_or_default(), b",;:")?;
        from += piece.len() + 1;
        if !is_escaped(piece, stop, rest) {
            return Ok((bytes.get(..from - 1).unwrap_or_default(), stop, rest));
        }
    }
}

/// Apple escapes a comma or semicolon in a parameter with a backslash, where the standard wants quotes.
/// Before another parameter, the backslash is just the value's last character.
fn is_escaped(before: &[u8], separator: u8, after: &[u8]) -> bool {
    let starts_parameter =
        || after.iter().find(|byte| !byte.is_ascii_alphanumeric() && **byte != b'-') == Some(&b'=');
    before.iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 1
        && (separator == b',' || separator == b';' && !starts_parameter())
}

/// The group and the name in a path such as `item1.TEL`.
fn split_group(path: &str) -> Option<(Option<&str>, &str)> {
    let (group, name) = path.rsplit_once('.').filter(|_| path.split('.').all(is_name))?;
    Some((Some(group), name))
}

impl<'a> Head<'a> {
    pub fn parse(line: &'a [u8]) -> Result<Self, Fault> {
        let (path, mut stop, mut rest) = until(line, b";:")?;
        let path = str::from_utf8(path.trim_ascii()).map_err(|_| Fault::NotAProperty)?;
        let (group, name) =
            if is_name(path) { (None, path) } else { split_group(path).ok_or(Fault::NotAProperty)? };
        let mut parameters = Vec::new();
        while stop == b';' {
            let word;
            (word, stop, rest) = until(rest, b"=;:")?;
            let word = word.trim_ascii();
            if word.contains(&b'\n') {
                return Err(Fault::NotAProperty);
            }
            if stop != b'=' && !word.is_empty() {
                parameters.push(Parameter { name: None, value: word, is_quoted: false });
            }
            while matches!(stop, b'=' | b',') && parameters.len() <= MAX_PARAMETERS {
                let is_quoted = rest.starts_with(b"\"");
                let value;
                (value, stop, rest) = parameter_value(rest)?;
                parameters.push(Parameter {
                    name: Some(word).filter(|word| !word.is_empty()),
                    value,
                    is_quoted,
                });
            }
            if parameters.len() > MAX_PARAMETERS {
                return Err(Fault::TooManyParameters);
            }
        }
        Ok(Self { group, name, parameters, value: rest })
    }

    /// How the value is encoded.
    pub fn transfer(&self) -> Transfer {
        let named = self.parameters.iter().filter_map(Parameter::transfer);
        named.max().unwrap_or(Transfer::Plain)
    }

    /// The label of the character set that the line declares.
    pub fn charset(&self) -> Option<&'a [u8]> {
        self.parameters.iter().find(|parameter| parameter.is("CHARSET")).map(|parameter| parameter.value)
    }
}

impl Parameter<'_> {
    /// The value without the backslashes that stood in for quotes.
    pub fn unescaped(&self) -> Cow<'_, [u8]> {
        if self.is_quoted || !self.value.contains(&b'\\') {
            return self.value.into();
        }
        let mut plain = Vec::with_capacity(self.value.len());
        for byte in self.value {
            plain.pop_if(|last| *last == b'\\' && matches!(byte, b',' | b';'));
            plain.push(*byte);
        }
        plain.into()
    }

    pub fn is(&self, name: &str) -> bool {
        self.name.is_some_and(|own| own.eq_ignore_ascii_case(name.as_bytes()))
    }

    /// The encoding that this parameter names, if it names one.
    pub fn transfer(&self) -> Option<Transfer> {
        let is_encoding = self.is("ENCODING") || self.name.is_none() && self.value.len() > 1;
        is_encoding.then(|| Transfer::named(self.value)).flatten()
    }
}
