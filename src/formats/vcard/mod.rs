//! vCard 2.1, 3.0 and 4.0, to and from records.
//!
//! A [`Book`] is a file of any number of cards. A [`Card`] keeps its bytes, so a change rewrites
//! only the lines that it touches. `docs/vcard.md` lists the fields and the limits.
//!
//! ```
//! use hubsync::vcard::{Card, Version};
//! use hubsync::{Patch, Value};
//!
//! let mut card = Card::parse(b"BEGIN:VCARD\nVERSION:2.1\nFN:Ada\ntel;cell:555 0100\nEND:VCARD\n")?;
//! assert_eq!(card.to_record().elements("phones"), [Value::labelled("555 0100", "cell")]);
//!
//! card.apply(&Patch::new().set("full_name", "Ada King"))?;
//! assert_eq!(card.as_bytes(), b"BEGIN:VCARD\nVERSION:2.1\nFN:Ada King\ntel;cell:555 0100\nEND:VCARD\n");
//!
//! let modern = Card::from_record(&card.to_record(), Version::V4_0)?;
//! assert_eq!(modern.to_record(), card.to_record());
//! # Ok::<(), hubsync::vcard::Error>(())
//! ```
//!
// Reading goes from lines to properties (`decode`), entries (`entry`), items (`read`) and a record.
// Writing goes back through `write` and `encode`; `edit` compares items to find the lines to keep.

mod book;
mod card;
mod decode;
mod draft;
mod edit;
mod encode;
mod entry;
mod groups;
mod layout;
mod media;
mod property;
mod read;
mod syntax;
mod write;
mod yearless;

pub use super::lines::fold_line;
pub use super::shared::{Error, ErrorKind};
pub use book::Book;
pub use card::Card;
pub use layout::fields;
pub use syntax::Version;
