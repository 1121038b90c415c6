//! The headings of each language, as data. `docs/csv.md` says where the programs' own are from.
//!
//! A bar parts the spellings of a heading. Case, accents, spaces and punctuation make no difference, nor
//! does the number in `Phone 2`. Where a file has several headings for one field, the first listed counts.

mod dutch;
mod english;
mod french;
mod german;
mod italian;
mod neighbours;
mod portuguese;
mod spanish;
mod table;

pub(super) use english::ENGLISH;
pub(super) use neighbours::{AMBIGUOUS, Beside};
pub(super) use table::{GOOGLES_SEPARATOR, LABEL, Language, Meaning, Place, WHOLE};

pub(super) const OTHERS: [&Language; 6] = [
    &german::GERMAN,
    &french::FRENCH,
    &spanish::SPANISH,
    &italian::ITALIAN,
    &dutch::DUTCH,
    &portuguese::PORTUGUESE,
];
