//! What a language's table is made of.

pub struct Language {
    pub headings: &'static [(Meaning, &'static str)],
    /// Words that go before or after the heading of an e-mail address, a number, a website or a part of an address.
    pub places: &'static [(Place, &'static str)],
    /// Headings that are other words elsewhere, and so count only beside another of this language.
    pub false_friends: &'static str,
    /// Headings that show a file to be Outlook's.
    pub outlook: &'static str,
    /// Headings that show a file to be Thunderbird's, where that changes what others mean.
    pub thunderbird: &'static str,
}

/// What a column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// A whole field.
    Single(&'static str),
    BirthYear,
    BirthMonth,
    DayOfBirthMonth,
    /// With the label that it implies, as the next two are.
    Email(&'static str),
    Phone(&'static str),
    Website(&'static str),
    /// With what is between them.
    Categories(&'static str),
    /// With the name of the part.
    Address(Place, &'static str),
    /// One of Google's, such as `Phone 2 - Label`.
    Numbered {
        field: &'static str,
        number: u32,
        part: &'static str,
    },
}

/// Tells a row's addresses apart. `Business` and `Work` mean the same, but a file may have both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Unsaid,
    Home,
    Business,
    Work,
    Other,
}

impl Place {
    pub fn label(self) -> &'static str {
        match self {
            Self::Home => "home",
            Self::Business | Self::Work => "work",
            Self::Unsaid | Self::Other => "",
        }
    }
}

/// The part that is an address in one cell.
pub const WHOLE: &str = "whole";
/// The part that has the label of one of Google's elements.
pub const LABEL: &str = "label";
/// What Google puts between the values in one cell.
pub const GOOGLES_SEPARATOR: &str = " ::: ";
