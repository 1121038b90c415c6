//! A file of cards.

use super::syntax::{FORMAT, blocks};
use super::{Card, Error};
use crate::formats::lines::{Envelope, LineEnd, ends_mid_line};
use crate::formats::shared::Breakage;

/// A file of any number of cards. What is not changed is written back byte for byte, including
/// broken cards, stray text, a byte order mark and UTF-16.
///
/// ```
/// use hubsync::{Patch, vcard::Book};
///
/// let mut book = Book::parse(b"BEGIN:VCARD\nFN:Ada\nEND:VCARD\n\nBEGIN:VCARD\nFN:Gra")?;
/// let broken: Vec<_> = book.iter().filter_map(|card| card.err()?.line()).collect();
/// assert_eq!(broken, [5]);
///
/// if let Some(card) = book.get_mut(0) {
///     card.apply(&Patch::new().set("full_name", "Ada King"))?;
/// }
/// assert_eq!(book.to_bytes(), b"BEGIN:VCARD\nFN:Ada King\nEND:VCARD\n\nBEGIN:VCARD\nFN:Gra");
/// # Ok::<(), hubsync::vcard::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Book {
    envelope: Envelope,
    places: Vec<Place>,
    tail: Vec<u8>,
}

#[derive(Clone, Debug)]
struct Place {
    gap: Vec<u8>,
    /// The file itself had no line end before this place.
    abuts: bool,
    content: Result<Card, Error>,
}

impl Place {
    fn bytes(&self) -> &[u8] {
        self.content.as_ref().map_or_else(Error::as_bytes, Card::as_bytes)
    }
}

impl Book {
    /// A file with no cards.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads a file. It fails as a whole only past 1 GiB, or 100,000 broken cards or 48 MiB of them.
    pub fn parse(file: &[u8]) -> Result<Self, Error> {
        Error::check_file(file.len())?;
        let (envelope, content) = Envelope::open(file);
        let mut blocks = blocks(&content);
        let mut places = Vec::<Place>::new();
        let mut breakage = Breakage::default();
        for block in blocks.by_ref() {
            let content = Card::from_block(&block);
            if let Err((error, line)) = &content {
                breakage.add(&FORMAT, block.bytes.len(), error, *line)?;
            }
            let content = content.map_err(|(error, line)| error.at(line, block.bytes));
            let abuts = places.last().is_some_and(|last| ends_mid_line(last.bytes()));
            places.push(Place { gap: block.gap.to_vec(), abuts, content });
        }
        Ok(Self { envelope, places, tail: blocks.rest().to_vec() })
    }

    /// The cards in order, with an error in the place of each broken card and each run of stray text.
    /// Positions in this sequence are the indexes that the other methods take.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Result<&Card, &Error>> {
        self.places.iter().map(|place| place.content.as_ref())
    }

    /// The card at this position, unless it is broken.
    pub fn get(&self, index: usize) -> Option<&Card> {
        self.places.get(index)?.content.as_ref().ok()
    }

    /// The card at this position, to be changed or replaced, unless it is broken.
    pub fn get_mut(&mut self, index: usize) -> Option<&mut Card> {
        self.places.get_mut(index)?.content.as_mut().ok()
    }

    /// Adds a card at the end.
    pub fn push(&mut self, card: Card) {
        self.places.push(Place { gap: Vec::new(), abuts: false, content: Ok(card) });
    }

    /// Keeps only the positions that `keep` accepts.
    pub fn retain(&mut self, mut keep: impl FnMut(usize, Result<&Card, &Error>) -> bool) {
        let (mut index, mut kept_last) = (0, true);
        self.places.retain_mut(|place| {
            place.abuts &= kept_last;
            kept_last = keep(index, place.content.as_ref());
            index += 1;
            kept_last
        });
    }

    /// The file, in the encoding that it was read in.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut content = Vec::new();
        for place in &self.places {
            if !place.abuts && ends_mid_line(&content) {
                content.extend_from_slice(LineEnd::of(&content).0);
            }
            content.extend_from_slice(&place.gap);
            match &place.content {
                Ok(card) if self.envelope.is_wide() => content.extend_from_slice(&card.in_unicode()),
                _ => content.extend_from_slice(place.bytes()),
            }
        }
        content.extend_from_slice(&self.tail);
        self.envelope.seal(&content)
    }
}

impl Extend<Card> for Book {
    fn extend<I: IntoIterator<Item = Card>>(&mut self, cards: I) {
        cards.into_iter().for_each(|card| self.push(card));
    }
}

impl FromIterator<Card> for Book {
    fn from_iter<I: IntoIterator<Item = Card>>(cards: I) -> Self {
        let mut book = Self::new();
        book.extend(cards);
        book
    }
}
