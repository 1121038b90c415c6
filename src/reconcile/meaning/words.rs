//! Text as its words, without case, accents or punctuation.

use std::borrow::Cow;

use foldhash::HashSet;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Lower-case words with single spaces between. Only the accents of Latin, Greek and Cyrillic letters are dropped:
/// elsewhere a mark is a vowel, and makes another name.
pub fn plain(text: &str) -> String {
    if text.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return text.to_ascii_lowercase();
    }
    let mut plain = String::with_capacity(text.len());
    if text.is_ascii() {
        text.bytes().for_each(|byte| push(&mut plain, byte.to_ascii_lowercase().into()));
    } else {
        // NFKD would turn this stand-in for an apostrophe into a space.
        let letters = text.chars().filter(|it| *it != '´').nfkd().flat_map(char::to_lowercase);
        letters.for_each(|letter| push(&mut plain, letter));
    }
    plain.truncate(plain.trim_end_matches(' ').len());
    plain
}

#[inline(always)]
fn push(plain: &mut String, letter: char) {
    match letter {
        'a'..='z' | '0'..='9' => plain.push(letter),
        '\'' | '`' | '‘' | '’' | 'ʼ' | 'ʻ' | '\u{300}'..='\u{36f}' | '\u{fe00}'..='\u{fe0f}' => {}
        // These have no decomposition.
        'ø' => plain.push('o'),
        'ł' => plain.push('l'),
        'đ' | 'ð' => plain.push('d'),
        'ı' => plain.push('i'),
        'ħ' => plain.push('h'),
        'ς' => plain.push('σ'),
        'ß' => plain.push_str("ss"),
        'æ' => plain.push_str("ae"),
        'œ' => plain.push_str("oe"),
        'þ' => plain.push_str("th"),
        _ if !letter.is_ascii() && (letter.is_alphanumeric() || is_combining_mark(letter)) => {
            plain.push(letter)
        }
        _ if plain.is_empty() || plain.ends_with(' ') => {}
        _ => plain.push(' '),
    }
}

/// A text, and if it has letters that people spell out where a keyboard lacks them, that spelling too:
/// `Müller` is `Mueller` as well as `Muller`.
pub fn spellings(text: &str) -> impl Iterator<Item = Cow<'_, str>> {
    let spelt_out = |letter: char| match letter {
        'ä' | 'Ä' => Some("ae"),
        'ö' | 'Ö' | 'ø' | 'Ø' => Some("oe"),
        'ü' | 'Ü' => Some("ue"),
        'å' | 'Å' => Some("aa"),
        _ => None,
    };
    let other = (!text.is_ascii() && text.nfc().any(|letter| spelt_out(letter).is_some())).then(|| {
        text.nfc().map(|letter| spelt_out(letter).map_or_else(|| letter.to_string(), str::to_owned)).collect()
    });
    std::iter::once(Cow::Borrowed(text)).chain(other.map(Cow::Owned))
}

/// Whether a word has accents in both texts, and not the same. People leave accents out, but `Thúy` is not `Thủy`.
pub fn have_other_accents(left: &str, right: &str) -> bool {
    let accented = |text: &str| {
        let text = String::from_iter(text.nfc().flat_map(char::to_lowercase));
        let words = text
            .split(|letter: char| !letter.is_alphabetic())
            .filter(|word| word.nfd().any(is_combining_mark));
        Vec::from_iter(words.map(|word| (plain(word), word.to_owned())))
    };
    if left.is_ascii() || right.is_ascii() {
        return false;
    }
    let theirs = HashSet::<_>::from_iter(accented(right));
    let plain_words = HashSet::<_>::from_iter(theirs.iter().map(|(plain, _)| plain));
    accented(left).iter().any(|word| plain_words.contains(&word.0) && !theirs.contains(word))
}

/// Words in the order of the alphabet.
pub fn sorted(plain: &str) -> Cow<'_, str> {
    match split_last(plain) {
        ("", _) => plain.into(),
        (first, last) if split_first(first).is_none() => {
            [first.min(last), " ", first.max(last)].concat().into()
        }
        _ => {
            let mut words = Vec::from_iter(plain.split(' '));
            words.sort_unstable();
            words.join(" ").into()
        }
    }
}

/// The words before the last, and what `known` says of that. An abbreviation with points, such as `Ph.D.`, has
/// become two words, so the last two are also tried as one.
pub fn strip_last<T>(plain: &str, known: impl Fn(&str) -> Option<T>) -> Option<(&str, T)> {
    let (before, last) = split_last(plain);
    known(last).map(|found| (before, found)).or_else(|| {
        let (before, first) = split_last(before);
        let is_short = last.len() == 1 && (1..=2).contains(&first.len());
        Some((before, is_short.then(|| known(&[first, last].concat()))??))
    })
}

/// The words before the last, which may be none, and the last.
pub fn split_last(plain: &str) -> (&str, &str) {
    plain.bytes().rposition(|byte| byte == b' ').map_or(("", plain), |at| (&plain[..at], &plain[at + 1..]))
}

/// The first word and the others, if there are several. On so short a text, a loop beats `split_once`.
pub fn split_first(plain: &str) -> Option<(&str, &str)> {
    plain.bytes().position(|byte| byte == b' ').map(|at| (&plain[..at], &plain[at + 1..]))
}
