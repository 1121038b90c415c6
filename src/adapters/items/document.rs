//! A file of any number of items.

use super::{Fault, Format, Item};
use crate::ical::Calendar;
use crate::vcard::{Book, Error};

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

    /// What is at each position. A remark is `None`, unless the file is nothing else.
    pub fn items(&self) -> Vec<Option<Result<Item, Fault>>> {
        let has_more = match self {
            Self::Book(book) => book.iter().len() > 1,
            Self::Calendar(calendar) => calendar.iter().len() > 1 || calendar.has_whole_calendar(),
        };
        let placed = |item: Result<Item, &Error>| match item {
            Err(error) if has_more && error.is_remark() => None,
            item => Some(item.map_err(Fault::from)),
        };
        match self {
            Self::Book(book) => book.iter().map(|card| placed(card.cloned().map(Item::Card))).collect(),
            Self::Calendar(calendar) => {
                calendar.iter().map(|item| placed(item.cloned().map(Item::Calendar))).collect()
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
