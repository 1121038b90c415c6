//! File formats, to and from records.

#[cfg(feature = "ical")]
pub mod ical;
#[cfg(any(feature = "ical", feature = "vcard"))]
#[cfg_attr(
    not(all(feature = "ical", feature = "vcard")),
    allow(dead_code, unused_imports, reason = "each format uses a part")
)]
mod lines;
#[cfg(any(feature = "ical", feature = "vcard"))]
#[cfg_attr(
    not(all(feature = "ical", feature = "vcard")),
    allow(dead_code, unused_imports, reason = "each format uses a part")
)]
mod shared;
#[cfg(feature = "vcard")]
pub mod vcard;
