//! Quoted-printable and base64.

/// How a value's bytes are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Transfer {
    Plain,
    QuotedPrintable,
    Base64,
}

impl Transfer {
    pub fn named(name: &[u8]) -> Option<Self> {
        let is = |known: &str| name.trim_ascii().eq_ignore_ascii_case(known.as_bytes());
        match () {
            () if is("QUOTED-PRINTABLE") => Some(Self::QuotedPrintable),
            () if is("B") || is("BASE64") => Some(Self::Base64),
            () if is("8BIT") || is("7BIT") => Some(Self::Plain),
            () => None,
        }
    }
}

/// An `=` that starts no escape is itself. The crate `quoted_printable` would drop the raw 8-bit bytes
/// that some programs leave among the escapes, and the spaces at the end.
pub(crate) fn decode_quoted_printable(mut encoded: &[u8]) -> Vec<u8> {
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    let mut bytes = Vec::with_capacity(encoded.len());
    while let [first, rest @ ..] = encoded {
        encoded = rest;
        if let (b'=', [high, low, rest @ ..]) = (first, rest)
            && let (Some(high), Some(low)) = (digit(high), digit(low))
        {
            bytes.push((high << 4 | low) as u8);
            encoded = rest;
        } else {
            bytes.push(*first);
        }
    }
    bytes
}

/// None if it is damaged. White space and padding do not matter.
pub(crate) fn decode_base64(encoded: &[u8]) -> Option<Vec<u8>> {
    let digits: Vec<u8> = encoded.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect();
    crate::record::decode_base64(&digits)
}
