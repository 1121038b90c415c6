//! File formats, to and from records.

#[cfg(feature = "vcard")]
mod lines;
#[cfg(feature = "vcard")]
pub mod vcard;
