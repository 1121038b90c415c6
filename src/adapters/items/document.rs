//! A file of any number of items.

use super::{Fault, Format, Item};
use crate::ical::Calendar;
use crate::vcard::Book;

/// A file that keeps every byte which no change touches. Positions count broken items too.
#[derive(Clone, Debug)]
pub(crate) enum Document {
    Book(Book),
    Calendar(Calendar),
}

impl Document {
    /// Reads a file that may hold `format`'s items, among others of its family.
    pub fn parse(format: Format, bytes: &[u8]) -> Result<Self, Fault> {
        match format {
            Format::Card => Ok(Self::Book(Book::parse(bytes)?)),
            Format::Calendar(_) => Ok(Self::Calendar(Calendar::parse(bytes)?)),
        }
    }

    pub fn items(&self) -> Vec<Result<Item, Fault>> {
        match self {
            Self::Book(book) => book.iter().map(|card| Ok(Item::Card(card?.clone()))).collect(),
            Self::Calendar(calendar) => {
                calendar.iter().map(|item| Ok(Item::Calendar(item?.clone()))).collect()
            }
        }
    }

    /// Puts an item in the place of a sound one, or else at the end.
    pub fn put(&mut self, position: usize, item: Item) -> Result<(), Fault> {
        match (self, item) {
            (Self::Book(book), Item::Card(card)) => match book.get_mut(position) {
                Some(old) => *old = card,
                None => book.push(card),
            },
            (Self::Calendar(calendar), Item::Calendar(item)) => match calendar.get_mut(position) {
                Some(old) => *old = item,
                None => calendar.push(item),
            },
            (_, item) => return Err(Fault::OtherKind(item.format())),
        }
        Ok(())
    }

    pub fn retain(&mut self, keep: impl Fn(usize) -> bool) {
        match self {
            Self::Book(book) => book.retain(|position, _| keep(position)),
            Self::Calendar(calendar) => calendar.retain(|position, _| keep(position)),
        }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        match self {
            Self::Book(book) => book.to_bytes(),
            Self::Calendar(calendar) => calendar.to_bytes(),
        }
    }
}
