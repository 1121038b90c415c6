//! What vCard and iCalendar have in common above their lines.

pub(crate) mod controls;
pub(crate) mod dates;
mod error;
mod foreign;
mod parameters;
mod values;

pub(crate) use error::{Breakage, Format, MAX_FILE_BYTES, Refusal};
pub use error::{Error, ErrorKind};
pub(crate) use foreign::{
    add_foreign_parts, extension, fingerprint, read_foreign, take_foreign_parts, take_stand_in, write_foreign,
};
pub(crate) use parameters::{Parameters, add_parameters, type_order};
pub(crate) use values::{
    Commas, MAX_PIECES, NEUTRAL, borrow_text, composed, has_scheme, read_names, recode, strip_scheme, text,
};
