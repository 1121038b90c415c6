//! A CSV file of contacts, whose headings say what its columns hold.

mod connector;
mod convert;
mod days;
mod dictionary;
mod headings;
mod languages;
mod meanings;
mod slot;
mod stored;

pub use connector::ContactSheet;
pub use headings::Headings;
