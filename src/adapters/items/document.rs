//! A file of any number of items.

use super::{Fault, Format, Item};
use crate::Patch;
use crate::vcard::Book;

/// A file that keeps every byte which no change touches. Positions count broken items too.
#[derive(Clone, Debug)]
pub(crate) enum Document {
    Book(Book),
}

impl Document {
    /// Reads a file that may hold `format`'s items, among others of its family.
    pub fn parse(format: Format, bytes: &[u8]) -> Result<Self, Fault> {
        match format {
            Format::Card => Ok(Self::Book(Book::parse(bytes)?)),
        }
    }

    pub fn items(&self) -> Vec<Result<Item, Fault>> {
        match self {
            Self::Book(book) => book.iter().map(|card| Ok(Item::Card(card?.clone()))).collect(),
        }
    }

    /// On an error the file is as it was.
    pub fn apply(&mut self, position: usize, patch: &Patch) -> Result<(), Fault> {
        let missing = || Fault::Invalid("the item is not in its file".into());
        match self {
            Self::Book(book) => Ok(book.get_mut(position).ok_or_else(missing)?.apply(patch)?),
        }
    }

    /// Adds an item at the end.
    pub fn push(&mut self, item: Item) -> Result<(), Fault> {
        match (self, item) {
            (Self::Book(book), Item::Card(card)) => book.push(card),
        }
        Ok(())
    }

    pub fn retain(&mut self, keep: impl Fn(usize) -> bool) {
        match self {
            Self::Book(book) => book.retain(|position, _| keep(position)),
        }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        match self {
            Self::Book(book) => book.to_bytes(),
        }
    }
}
