//! Where a card begins and ends, and which version it is in.

use std::fmt;

use crate::formats::lines::{Blocks, Folding, Head, Marker, Scanner};
use crate::formats::shared::Format;

pub(super) const VCARD: &str = "VCARD";
pub(super) const FORMAT: Format = Format { name: "a vCard", block: "card", marker: VCARD };

/// A version of the vCard format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Version {
    /// 2.1, which many phones and Outlook export.
    V2_1,
    /// 3.0 (RFC 2426), which every CardDAV server takes.
    #[default]
    V3_0,
    /// 4.0 (RFC 6350).
    V4_0,
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::V2_1 => "2.1",
            Self::V3_0 => "3.0",
            Self::V4_0 => "4.0",
        })
    }
}

/// Whether a card may follow this line as its value.
pub(super) fn opens_agent(head: &Head<'_>) -> bool {
    head.name.eq_ignore_ascii_case("AGENT") && head.value.trim_ascii().is_empty()
}

pub(super) fn blocks(content: &[u8]) -> Blocks<'_> {
    Blocks::new(content, VCARD, opens_agent)
}

/// The version that a card states, or the line on which it states an unknown one.
pub(super) fn stated_version(card: &[u8]) -> Result<Version, usize> {
    let mut depth = 0;
    for line in Scanner::new(card, VCARD) {
        match line.marker {
            Some(Marker::Begin) => depth += 1,
            Some(Marker::End) => depth -= 1,
            None if depth == 1 => {
                let unfolded = line.unfold(Folding::Anywhere);
                let head =
                    Head::parse(&unfolded).ok().filter(|head| head.name.eq_ignore_ascii_case("VERSION"));
                match head.map(|head| head.value.trim_ascii()) {
                    Some(b"2.1") => return Ok(Version::V2_1),
                    Some(b"3.0" | b"3") => return Ok(Version::V3_0),
                    Some(b"4.0" | b"4") => return Ok(Version::V4_0),
                    Some(_) => return Err(line.number),
                    None => {}
                }
            }
            None => {}
        }
    }
    Ok(Version::default())
}
