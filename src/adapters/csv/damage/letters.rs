//! Letters that were lost when a file was opened or saved in the wrong encoding.

use encoding_rs::{Encoding, MACINTOSH, UTF_8, WINDOWS_1250, WINDOWS_1251, WINDOWS_1252};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::decompose_canonical;

/// Each changed word is compared with every other, so a longer text must be damaged as a whole.
const MOST_WORDS: usize = 300;
/// The encoding that text was in, and the one that it was taken for.
const MIX_UPS: [(&Encoding, &Encoding); 9] = [
    (UTF_8, WINDOWS_1252),
    (UTF_8, WINDOWS_1250),
    (UTF_8, WINDOWS_1251),
    (UTF_8, MACINTOSH),
    (MACINTOSH, WINDOWS_1252),
    (WINDOWS_1250, WINDOWS_1252),
    (WINDOWS_1251, WINDOWS_1252),
    (WINDOWS_1252, MACINTOSH),
    (WINDOWS_1252, UTF_8),
];

/// Whether programs put this where they cannot keep a letter.
pub fn is_stand_in(c: char) -> bool {
    matches!(c, '?' | '\u{fffd}')
}

/// A letter without its accent or stroke.
pub fn base(letter: char) -> char {
    let mut first = None;
    decompose_canonical(letter, |part| _ = first.get_or_insert(part));
    let stroked = "ŁłĐđĦħŦŧı".chars().zip("LlDdHhTti".chars()).find(|(stroked, _)| *stroked == letter);
    stroked.map(|(_, plain)| plain).or(first).unwrap_or(letter)
}

/// UTF-8 that was read as Windows-1252, such as `ZoÃ«`, as it was meant.
pub fn unscrambled(text: &str) -> Option<String> {
    let (bytes, _, is_lossy) = WINDOWS_1252.encode(text);
    String::from_utf8(bytes.into_owned()).ok().filter(|_| !is_lossy)
}

/// Whether `read` is `last` with `?`, or the `_` of a Mac, for letters.
fn has_stand_ins(last: &str, read: &str) -> bool {
    let mut read = read.chars().peekable();
    let is_kept = |letter: char| match read.next() {
        Some(c) if c == letter => true,
        Some(c) if !letter.is_ascii() && (is_stand_in(c) || c == '_') => {
            // Windows counts an emoji as two.
            read.next_if(|next| *next == c && letter.len_utf16() == 2);
            true
        }
        Some(c) => c == base(letter) && !is_western(letter),
        None => false,
    };
    last.chars().all(is_kept) && read.next().is_none()
}

fn is_western(letter: char) -> bool {
    !WINDOWS_1252.encode(letter.encode_utf8(&mut [0; 4])).2
}

fn is_garbled(last: &str, read: &str) -> bool {
    let is_mixed_up = |(real, taken): &(&'static Encoding, &'static Encoding)| {
        let (bytes, _, is_lossy) = real.encode(last);
        !is_lossy && taken.decode_without_bom_handling(&bytes).0.trim() == read.trim()
    };
    // Windows gives some letters their nearest Western ones, but then it spares none of them.
    let may_have_lost_letters = || read.contains(is_stand_in) || read.chars().all(is_western);
    !last.is_ascii()
        && (has_stand_ins(last, read) && may_have_lost_letters() || MIX_UPS.iter().any(is_mixed_up))
}

fn is_between_words(c: char) -> bool {
    c.is_ascii() && !c.is_ascii_alphanumeric() && !matches!(c, '?' | '_')
}

/// `read`, with each word that is a garbled one of `last` as it was there.
pub fn restore(last: &str, read: &str) -> String {
    // A Mac may write an accent apart from its letter.
    if last.nfc().eq(read.nfc()) || is_garbled(last, read) {
        return last.into();
    }
    let words = |text| Vec::from_iter(str::split(text, is_between_words).take(MOST_WORDS));
    let (old, new) = (words(last), words(read));
    let mut lost = Vec::from_iter(old.iter().filter(|word| !word.is_ascii() && !new.contains(word)));
    let mut restored = String::new();
    for piece in read.split_inclusive(is_between_words) {
        let word = piece.trim_end_matches(is_between_words);
        // Beside an edit, a word that has merely lost an accent is part of that edit.
        let is_suspect = !old.contains(&word) && word.contains(|c: char| !c.is_ascii_alphanumeric());
        match lost.iter().position(|old| is_suspect && is_garbled(old, word)) {
            Some(at) => restored.push_str(&piece.replacen(word, lost.remove(at), 1)),
            None => restored.push_str(piece),
        }
    }
    restored
}
