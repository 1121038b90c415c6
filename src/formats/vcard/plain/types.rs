//! The usual TYPEs of an e-mail address, phone number, URL or postal address.

use std::sync::OnceLock;

use crate::Value;
use crate::formats::shared::Parameters;
use crate::formats::vcard::layout::is_label_word;

/// In the order of `type_order`.
const WORDS: [&str; 10] =
    ["home", "work", "cell", "fax", "internet", "main", "other", "pager", "pref", "voice"];
pub(super) const PREF: &str = "pref";

/// Some of [`WORDS`], one bit for each.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Types(usize);

/// The `label` and the `parameters` of an element.
type Parts = [Option<Value>; 2];

impl Types {
    /// None if the word is not a usual one.
    pub fn with(self, word: &str) -> Option<Self> {
        WORDS.iter().position(|own| own.eq_ignore_ascii_case(word)).map(|bit| Self(self.0 | 1 << bit))
    }

    pub fn words(self) -> impl Iterator<Item = &'static str> {
        WORDS.into_iter().enumerate().filter(move |(bit, _)| self.0 >> bit & 1 == 1).map(|(_, word)| word)
    }

    /// Made once, and shared by every element that has these types.
    pub fn parts(self) -> Option<&'static Parts> {
        static PARTS: [OnceLock<Parts>; 1 << WORDS.len()] = [const { OnceLock::new() }; 1 << WORDS.len()];
        Some(PARTS.get(self.0)?.get_or_init(|| {
            let (label, others): (Vec<_>, Vec<_>) = self.words().partition(|word| is_label_word(word));
            let mut parameters = Parameters::default();
            for word in others {
                if word == PREF { parameters.add(PREF, "1") } else { parameters.add("type", word) }
            }
            [(!label.is_empty()).then(|| label.join(",").into()), parameters.to_value()]
        }))
    }
}
