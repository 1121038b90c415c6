//! What comes before a line's value: its group, name and parameters.

use super::{Fault, Transfer};

/// The most parameter values that one line may have.
pub(crate) const MAX_PARAMETERS: usize = 1000;

/// One value of a parameter, without its quotes. A bare one, such as `CELL`, has no name.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Parameter<'a> {
    pub name: Option<&'a [u8]>,
    pub value: &'a [u8],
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
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_/".contains(&byte))
}

/// Whether a parameter can be called this and still be read back.
pub(crate) fn is_parameter_name(name: &str) -> bool {
    !name.is_empty() && name.trim_ascii() == name && !name.contains(['=', ';', ':', '\r', '\n'])
}

fn until<'a>(bytes: &'a [u8], stops: &[u8]) -> Result<(&'a [u8], u8, &'a [u8]), Fault> {
    let at = bytes.iter().position(|byte| stops.contains(byte));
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
    until(bytes, b",;:")
}

impl<'a> Head<'a> {
    pub fn parse(line: &'a [u8]) -> Result<Self, Fault> {
        let (path, mut stop, mut rest) = until(line, b";:")?;
        let path = str::from_utf8(path.trim_ascii()).map_err(|_| Fault::NotAProperty)?;
        if !path.split('.').all(is_name) {
            return Err(Fault::NotAProperty);
        }
        let (group, name) = path.rsplit_once('.').map_or((None, path), |(group, name)| (Some(group), name));
        let mut parameters = Vec::new();
        while stop == b';' {
            let word;
            (word, stop, rest) = until(rest, b"=;:")?;
            let word = word.trim_ascii();
            if stop != b'=' && !word.is_empty() {
                parameters.push(Parameter { name: None, value: word });
            }
            while matches!(stop, b'=' | b',') && parameters.len() <= MAX_PARAMETERS {
                let value;
                (value, stop, rest) = parameter_value(rest)?;
                parameters.push(Parameter { name: Some(word).filter(|word| !word.is_empty()), value });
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
    pub fn is(&self, name: &str) -> bool {
        self.name.is_some_and(|own| own.eq_ignore_ascii_case(name.as_bytes()))
    }

    /// The encoding that this parameter names, if it names one.
    pub fn transfer(&self) -> Option<Transfer> {
        let is_encoding = self.is("ENCODING") || self.name.is_none() && self.value.len() > 1;
        is_encoding.then(|| Transfer::named(self.value)).flatten()
    }
}
