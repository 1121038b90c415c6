//! One card.

use std::borrow::Cow;

use super::decode::Decoded;
use super::edit::{Required, rewrite};
use super::syntax::{FORMAT, Version, blocks, stated_version};
use super::{Error, ErrorKind, read};
use crate::formats::lines::{Block, Envelope};
use crate::{Bytes, Patch, Record};

/// A whole, readable card, with its bytes as they were written. It is cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Card {
    bytes: Bytes,
    version: Version,
}

impl Card {
    /// Reads bytes that hold exactly one card. Use a [`Book`](super::Book) for any number, or to keep
    /// a file's byte order mark and UTF-16.
    ///
    /// It fails if they hold anything else, or if the card is broken or past a limit.
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let (_, content) = Envelope::open(bytes);
        let mut blocks = blocks(&content);
        let first = blocks.next().ok_or_else(|| Error::new(ErrorKind::Stray, "there is no card"))?;
        let card = Self::from_block(&first).map_err(|(error, line)| error.at(line, first.bytes))?;
        match blocks.next() {
            None => Ok(card),
            Some(more) => {
                Err(Error::new(ErrorKind::Stray, "expected nothing after the card").at(more.line, more.bytes))
            }
        }
    }

    /// An error comes with its line.
    pub(super) fn from_block(block: &Block<'_>) -> Result<Self, (Error, usize)> {
        if let Some((fault, line)) = block.fault {
            return Err((Error::of(&FORMAT, fault), line));
        }
        let version = stated_version(block.bytes).map_err(|line| {
            (
                Error::new(ErrorKind::Malformed, "unknown VERSION; expected 2.1, 3.0 or 4.0"),
                block.line + line - 1,
            )
        })?;
        Ok(Self { bytes: block.bytes.into(), version })
    }

    /// A new card in UTF-8 with CR LF line ends. It has an FN and an N even if the record has no name.
    ///
    /// It fails if a field holds what its property cannot, such as a list for `title`, or if the card
    /// would be past a limit. Fields that vCard does not know are written as extensions.
    pub fn from_record(record: &Record, version: Version) -> Result<Self, Error> {
        let empty = format!("BEGIN:VCARD\r\nVERSION:{version}\r\nEND:VCARD\r\n");
        let decoded = Decoded::new(empty.as_bytes(), version);
        Self::checked(&rewrite(&decoded, &[], record, Required::Added)?)
    }

    /// Everything that the card says.
    pub fn to_record(&self) -> Record {
        let units = read::units(Decoded::new(&self.bytes, self.version).lines);
        read::record(units.into_iter().map(|unit| unit.item))
    }

    /// Sets and clears fields, and keeps the bytes of every line that still says the same. On an error
    /// the card is unchanged. To make it hold a whole record, apply `card.to_record().diff(&record)`.
    pub fn apply(&mut self, patch: &Patch) -> Result<(), Error> {
        let decoded = Decoded::new(&self.bytes, self.version);
        let units = read::units(decoded.lines.clone());
        let mut record = read::record(units.iter().map(|unit| unit.item.clone()));
        record.apply(patch);
        *self = Self::checked(&rewrite(&decoded, &units, &record, Required::Kept)?)?;
        Ok(())
    }

    /// The card from `BEGIN:VCARD` to the end of its last line. One from a UTF-16 file is in UTF-8.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The version that the card states, or 3.0 if it states none.
    pub fn version(&self) -> Version {
        self.version
    }

    /// Never hands out a card that could not be read again.
    fn checked(bytes: &[u8]) -> Result<Self, Error> {
        Self::parse(bytes).map_err(Error::unplaced)
    }

    /// The card with any raw 8-bit lines in UTF-8.
    pub(super) fn in_unicode(&self) -> Cow<'_, [u8]> {
        if Envelope::can_widen(&self.bytes) {
            return self.as_bytes().into();
        }
        Decoded::new(&self.bytes, self.version).in_utf8().into()
    }
}
