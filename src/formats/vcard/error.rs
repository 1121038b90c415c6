//! What can go wrong.

use std::fmt;

use crate::formats::lines::{Fault, MAX_BLOCK_BYTES, MAX_DEPTH, MAX_LINES, MAX_PARAMETERS};
use crate::{Bytes, FieldName};

/// A card that cannot be read, or a record that cannot be written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    line: Option<usize>,
    bytes: Bytes,
}

/// The cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Text outside any card, or not the one card that was expected.
    NotACard,
    /// A card with no end.
    Truncated,
    /// A card with a line that is not a property, or of an unknown version.
    Malformed,
    /// Input past a limit of size or nesting.
    TooLarge,
    /// A value that its vCard property cannot hold.
    Unwritable,
}

impl Error {
    /// The cause.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The line of the file that is at fault, counted from 1.
    pub fn line(&self) -> Option<usize> {
        self.line
    }

    /// The broken card or stray text as written (from a UTF-16 file, as UTF-8). Empty for other errors.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(super) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), line: None, bytes: Bytes::default() }
    }

    pub(super) fn at(self, line: usize, bytes: &[u8]) -> Self {
        Self { line: Some(line), bytes: bytes.into(), ..self }
    }

    pub(super) fn unplaced(self) -> Self {
        Self::new(self.kind, self.message)
    }

    pub(super) fn unwritable(field: &str, why: &str) -> Self {
        let field = FieldName::from(field);
        Self::new(ErrorKind::Unwritable, format!("the field `{field}` cannot be written to a vCard: {why}"))
    }

    pub(super) fn of(fault: Fault) -> Self {
        let limit = |most: usize, what: &str| {
            Self::new(ErrorKind::TooLarge, format!("the card is past the limit of {most} {what}"))
        };
        match fault {
            Fault::Outside => Self::new(ErrorKind::NotACard, "text outside a card; expected BEGIN:VCARD"),
            Fault::Truncated => {
                Self::new(ErrorKind::Truncated, "the card that begins here is cut short: it has no END:VCARD")
            }
            Fault::NotAProperty => Self::new(
                ErrorKind::Malformed,
                "expected NAME:value; a line that continues the one before must start with a space",
            ),
            Fault::TooLarge => limit(MAX_BLOCK_BYTES >> 20, "MiB"),
            Fault::TooManyLines => limit(MAX_LINES, "lines"),
            Fault::TooManyParameters => limit(MAX_PARAMETERS, "parameters on a line"),
            Fault::TooDeep => limit(MAX_DEPTH, "cards within one another"),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(line) = self.line {
            write!(f, "line {line}: ")?;
        }
        f.write_str(&self.message)
    }
}
