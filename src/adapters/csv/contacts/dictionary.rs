//! Looks headings up in the languages' tables.

use std::collections::HashMap;
use std::sync::LazyLock;

use unicode_normalization::UnicodeNormalization;

use super::languages::{self, LABEL, Language, Meaning, Place, WHOLE};
use crate::adapters::csv::damage::letters;

/// The stems of Google's numbered columns, and their fields.
const NUMBERED: [(&str, &str); 5] = [
    ("email", "emails"),
    ("phone", "phones"),
    ("website", "urls"),
    ("address", "addresses"),
    ("event", "anniversary"),
];

static ENGLISH: LazyLock<Dictionary> = LazyLock::new(|| Dictionary::new(0, &languages::ENGLISH));
static OTHERS: LazyLock<Vec<Dictionary>> = LazyLock::new(|| {
    (1..).zip(languages::OTHERS).map(|(number, language)| Dictionary::new(number, language)).collect()
});

/// A heading's language, and its place in that one's table. Of two headings for one field, the lower counts.
pub(super) type Rank = (usize, usize);

/// What a heading means by itself.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub meaning: Meaning,
    pub rank: Rank,
}

struct Dictionary {
    entries: HashMap<String, Entry>,
    false_friends: Vec<String>,
}

/// A heading's key: its letters and digits, in lower case and without accents.
pub(super) fn folded(heading: &str) -> String {
    let meant = if heading.is_ascii() { None } else { letters::unscrambled(heading) };
    let letters = meant.as_deref().unwrap_or(heading).nfd().filter(|c| c.is_alphanumeric() && *c != 'º');
    String::from_iter(letters.flat_map(char::to_lowercase)).replace('ß', "ss")
}

/// The keys of a table's headings. Without the letter at hand, people write `ä` as `a` or as `ae`.
pub(super) fn keys(headings: &str) -> Vec<String> {
    let spelt_out = |heading: &str| heading.replace('ä', "ae").replace('ö', "oe").replace('ü', "ue");
    let spellings = headings.split('|').flat_map(|heading| [folded(heading), folded(&spelt_out(heading))]);
    let mut keys = Vec::from_iter(spellings.filter(|key| !key.is_empty()));
    keys.dedup();
    keys
}

/// What a heading means with a word such as `Home` before or after it.
fn at_place(meaning: Meaning, place: Place) -> Option<Meaning> {
    Some(match (meaning, place.label()) {
        (Meaning::Address(Place::Unsaid, part), _) => Meaning::Address(place, part),
        (Meaning::Email(""), label) => Meaning::Email(label),
        (Meaning::Website(""), label) => Meaning::Website(label),
        (Meaning::Phone(""), label) => Meaning::Phone(label),
        (Meaning::Phone("fax"), "home") => Meaning::Phone("home,fax"),
        (Meaning::Phone("fax"), "work") => Meaning::Phone("work,fax"),
        (Meaning::Phone("fax"), _) => meaning,
        _ => return None,
    })
}

/// What a heading means with a number in it.
fn with_number(meaning: Meaning, number: &str) -> Option<Meaning> {
    match (meaning, number) {
        (Meaning::Email(_) | Meaning::Phone(_) | Meaning::Website(_) | Meaning::Categories(_), _) => {
            Some(meaning)
        }
        (Meaning::Address(place, "street" | WHOLE), "1") => Some(Meaning::Address(place, "street")),
        (Meaning::Address(place, "street" | WHOLE), "2") => Some(Meaning::Address(place, "extended")),
        _ => None,
    }
}

impl Dictionary {
    fn new(number: usize, language: &Language) -> Self {
        let plain = (language.headings.iter())
            .flat_map(|(meaning, headings)| keys(headings).into_iter().map(|key| (key, *meaning)));
        let plain = Vec::from_iter(plain);
        let mut placed = Vec::new();
        for (place, words) in language.places {
            for word in keys(words) {
                for (key, meaning) in plain.iter().filter_map(|(key, it)| Some((key, at_place(*it, *place)?)))
                {
                    placed.extend([(format!("{word}{key}"), meaning), (format!("{key}{word}"), meaning)]);
                }
            }
        }
        let mut entries = HashMap::new();
        for (at, (key, meaning)) in plain.into_iter().chain(placed).enumerate() {
            entries.entry(key).or_insert(Entry { meaning, rank: (number, at) });
        }
        Self { entries, false_friends: keys(language.false_friends) }
    }

    fn get(&self, key: &str) -> Option<Entry> {
        self.entries.get(key).copied().or_else(|| {
            let (number, bare): (String, String) = key.chars().partition(char::is_ascii_digit);
            let entry = self.entries.get(&bare)?;
            Some(Entry { meaning: with_number(entry.meaning, &number)?, rank: entry.rank })
        })
    }

    fn is_false_friend(&self, key: &str) -> bool {
        self.false_friends.contains(&key.replace(|c: char| c.is_ascii_digit(), ""))
    }

    /// Whether a row with this heading must be in this language, or in one like it.
    fn is_shown_by(&self, key: &str) -> bool {
        self.get(key).is_some() && !self.is_false_friend(key) && in_english(key).is_none()
    }
}

/// Google has the label in a column of its own: `Phone 2 - Label`.
fn numbered(key: &str) -> Option<Meaning> {
    let (rest, field) = NUMBERED.iter().find_map(|(stem, field)| Some((key.strip_prefix(stem)?, *field)))?;
    let (number, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
    let number = number.parse().ok()?;
    let part = match (field, rest) {
        (_, "label" | "type") => LABEL,
        ("addresses", _) => match ENGLISH.get(rest)?.meaning {
            Meaning::Address(Place::Unsaid, part) => part,
            _ => return None,
        },
        (_, "value") => "value",
        _ => return None,
    };
    Some(Meaning::Numbered { field, number, part })
}

pub(super) fn in_english(key: &str) -> Option<Entry> {
    numbered(key).map(|meaning| Entry { meaning, rank: Rank::default() }).or_else(|| ENGLISH.get(key))
}

pub(super) fn in_any_language(key: &str) -> Option<Entry> {
    in_english(key).or_else(|| OTHERS.iter().find_map(|dictionary| dictionary.get(key)))
}

/// The entry for each key of a row. Languages may be mixed, as they are in Spanish Outlook's.
pub(super) fn look_up(row: &[String]) -> Vec<Option<Entry>> {
    let is_used = Vec::from_iter(OTHERS.iter().map(|it| row.iter().any(|key| it.is_shown_by(key))));
    let in_others = |key: &str| {
        let mut trusted =
            OTHERS.iter().zip(&is_used).filter(|(it, is_used)| **is_used || !it.is_false_friend(key));
        trusted.find_map(|(dictionary, _)| dictionary.get(key))
    };
    row.iter().map(|key| in_english(key).or_else(|| in_others(key))).collect()
}

pub(super) fn is_known(heading: &str) -> bool {
    in_any_language(&folded(heading)).is_some()
}
