//! Folders of vCards.

use std::collections::HashSet;
use std::fs;
use std::hash::{BuildHasher as _, BuildHasherDefault, DefaultHasher};
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine as _};

use crate::sample::Person;
use crate::{Fallible, ensure};

const TITLE: &str = "Engineer";

/// What a folder should hold.
pub struct Cards {
    count: usize,
    note_words: usize,
    photo_bytes: usize,
    /// So many cards, from the first, have been given a new title.
    edited: usize,
}

/// Its lines, unfolded and in order of their text. Tools and servers differ in how they lay a card out, and
/// in the case of its parameters.
fn lines(card: &str) -> String {
    let text = card.replace('\r', "").replace("\n ", "");
    let line = |line: &str| {
        let (head, value) = line.split_once(':')?;
        Some(format!("{}:{value}", head.to_uppercase()))
    };
    let mut lines = Vec::from_iter(text.lines().filter_map(line));
    lines.sort_unstable();
    lines.join("\n")
}

impl Cards {
    /// Of about 490 bytes each.
    pub fn new(count: usize) -> Self {
        Self { count, note_words: 18, photo_bytes: 0, edited: 0 }
    }

    pub fn note_words(self, note_words: usize) -> Self {
        Self { note_words, ..self }
    }

    pub fn photo_bytes(self, photo_bytes: usize) -> Self {
        Self { photo_bytes, ..self }
    }

    pub fn card(&self, n: usize) -> String {
        let card = Person(n).card(if n < self.edited { "Chief Buyer" } else { TITLE }, self.note_words);
        if self.photo_bytes == 0 {
            return card;
        }
        // Noise, which packs no better than a picture does.
        let noise = (0..self.photo_bytes / 8)
            .flat_map(|at| BuildHasherDefault::<DefaultHasher>::new().hash_one((n, at)).to_le_bytes());
        let photo = BASE64_STANDARD.encode(Vec::from_iter(b"\xff\xd8\xff".iter().copied().chain(noise)));
        card.replace("END:VCARD", &format!("PHOTO;ENCODING=b;TYPE=JPEG:{photo}\r\nEND:VCARD"))
    }

    fn save(&self, folder: &Path, n: usize) -> Fallible<u64> {
        let card = self.card(n);
        fs::write(folder.join(Person(n).uid() + ".vcf"), &card)?;
        Ok(card.len() as u64)
    }

    /// Returns their bytes.
    pub fn write(&self, folder: &Path) -> Fallible<u64> {
        (0..self.count).map(|n| self.save(folder, n)).sum()
    }

    /// Edits one more card, in folders that [`write`](Self::write) filled.
    pub fn edit<'a>(&mut self, folders: impl IntoIterator<Item = &'a Path>) -> Fallible {
        self.edited += 1;
        folders.into_iter().try_for_each(|folder| self.save(folder, self.edited - 1).map(drop))
    }

    /// Each folder must hold every card once, with every line, and nothing else.
    pub fn check<'a>(&self, folders: impl IntoIterator<Item = &'a Path>) -> Fallible {
        let all: HashSet<String> = (0..self.count).map(|n| lines(&self.card(n))).collect();
        for folder in folders {
            let mut missing: HashSet<&String> = all.iter().collect();
            for entry in fs::read_dir(folder)? {
                let path = entry?.path();
                let card = lines(&fs::read_to_string(&path)?);
                ensure(missing.remove(&card), format_args!("{path:?} is not expected:\n{card}"))?;
            }
            ensure(missing.is_empty(), format_args!("{folder:?} lacks {} cards", missing.len()))?;
        }
        Ok(())
    }
}
