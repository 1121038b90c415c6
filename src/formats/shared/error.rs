//! What can go wrong.

use std::fmt;

use crate::formats::lines::{Fault, MAX_BLOCK_BYTES, MAX_DEPTH, MAX_LINES, MAX_PARAMETERS, is_remark};
use crate::{Bytes, FieldName};

pub(crate) const MAX_FILE_BYTES: usize = 1 << 30;
const MAX_BROKEN: usize = 100_000;
/// Room for one item that is past its own limit.
const MAX_BROKEN_BYTES: usize = MAX_BLOCK_BYTES * 3 / 2;

/// Why a value cannot be written.
pub(crate) type Refusal = &'static str;

/// The words for one format in messages.
#[derive(Debug)]
pub(crate) struct Format {
    pub name: &'static str,
    pub block: &'static str,
    pub marker: &'static str,
}

/// A card or calendar item that cannot be read, or a record that cannot be written.
///
/// `vcard::Error` and `ical::Error` are this one type, so one `From` serves for both.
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
    /// Text outside any card or calendar, or not the one card or item that was expected.
    Stray,
    /// A card, calendar or component with no end.
    Truncated,
    /// A line that is not a property, zero bytes, or an unknown version.
    Malformed,
    /// Input past a limit of size or nesting.
    TooLarge,
    /// A value that its property cannot hold.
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

    /// What is broken or stray, as written (from a UTF-16 file, as UTF-8). Empty for other errors.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Whether it is only a few words outside any card or calendar, such as a feed's last line that says
    /// when it was made. Other errors may be what is left of an item.
    pub fn is_remark(&self) -> bool {
        self.kind == ErrorKind::Stray && !self.bytes.is_empty() && is_remark(&self.bytes)
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), line: None, bytes: Bytes::default() }
    }

    pub(crate) fn at(self, line: usize, bytes: &[u8]) -> Self {
        Self { line: Some(line), bytes: bytes.into(), ..self }
    }

    pub(crate) fn unplaced(self) -> Self {
        Self::new(self.kind, self.message)
    }

    pub(crate) fn unwritable(format: &Format, field: &str, why: &str) -> Self {
        let field = FieldName::from(field);
        Self::new(
            ErrorKind::Unwritable,
            format!("the field `{field}` cannot be written to {}: {why}", format.name),
        )
    }

    fn past_limit(what: String) -> Self {
        Self::new(ErrorKind::TooLarge, format!("the file is past the limit of {what}"))
    }

    pub(crate) fn check_file(bytes: usize) -> Result<(), Self> {
        if bytes > MAX_FILE_BYTES {
            Err(Self::past_limit(format!("{} GiB", MAX_FILE_BYTES >> 30)))
        } else {
            Ok(())
        }
    }

    pub(crate) fn check_broken(format: &Format, count: usize) -> Result<(), Self> {
        if count > MAX_BROKEN {
            Err(Self::past_limit(format!("{MAX_BROKEN} broken {}s", format.block)))
        } else {
            Ok(())
        }
    }

    pub(crate) fn of(format: &Format, fault: Fault) -> Self {
        let Format { block, marker, .. } = format;
        let limit = |most: usize, what: &str| {
            Self::new(ErrorKind::TooLarge, format!("the {block} is past the limit of {most} {what}"))
        };
        match fault {
            Fault::Outside => {
                Self::new(ErrorKind::Stray, format!("text outside a {block}; expected BEGIN:{marker}"))
            }
            Fault::Truncated => Self::new(
                ErrorKind::Truncated,
                format!("the {block} that begins here is cut short: it has no END:{marker}"),
            ),
            Fault::NotAProperty => Self::new(
                ErrorKind::Malformed,
                "expected NAME:value; a line that continues the one before must start with a space",
            ),
            Fault::Zeros => Self::new(
                ErrorKind::Malformed,
                "there are zero bytes in the place of text, as after a crash or a disk fault; restore the file",
            ),
            Fault::TooLarge => limit(MAX_BLOCK_BYTES >> 20, "MiB"),
            Fault::TooManyLines => limit(MAX_LINES, "lines"),
            Fault::TooManyParameters => limit(MAX_PARAMETERS, "parameters on a line"),
            Fault::TooDeep => limit(MAX_DEPTH, &format!("{block}s within one another")),
        }
    }
}

/// How much of a file is broken so far. Each error has a copy of its bytes, so this is asked first.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Breakage {
    count: usize,
    bytes: usize,
}

impl Breakage {
    /// Counts one more broken piece of this size. It fails once the file is not worth reading on.
    pub fn add(&mut self, format: &Format, bytes: usize, cause: &Error, line: usize) -> Result<(), Error> {
        self.count += 1;
        self.bytes += bytes;
        Error::check_broken(format, self.count)?;
        if self.bytes <= MAX_BROKEN_BYTES {
            return Ok(());
        }
        let most = MAX_BROKEN_BYTES >> 20;
        Err(Error::past_limit(format!("{most} MiB that cannot be read; line {line}: {}", cause.message)))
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
