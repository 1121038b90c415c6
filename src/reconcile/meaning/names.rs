//! People's names.

use super::words;

/// A name without its titles.
#[derive(Default)]
pub struct Name {
    /// Plain words, in the order in which they were written.
    pub words: String,
    pub marks: Titles,
}

/// What titles say that can tell two people of one name apart.
#[derive(Clone, Copy, Default)]
pub struct Titles {
    pub has_prefix: bool,
    pub sex: Option<Sex>,
    pub generation: Option<Generation>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sex {
    Male,
    Female,
}

/// The senior is the first, and the junior the second.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Generation(u8);

fn title(word: &str) -> Option<Titles> {
    let sex = match word {
        "mr" | "sir" | "herr" | "hr" | "monsieur" | "sr" | "senor" | "senhor" | "sig" | "signor" | "dhr" => {
            Some(Sex::Male)
        }
        "mrs" | "ms" | "miss" | "dame" | "frau" | "mme" | "mlle" | "madame" | "sra" | "srta" | "senora"
        | "senhora" | "signora" | "mevr" | "mw" => Some(Sex::Female),
        "mx" | "dr" | "dra" | "drs" | "doctor" | "prof" | "professor" | "rev" | "fr" | "dott" | "ing"
        | "dipl" | "mag" => None,
        _ => return None,
    };
    Some(Titles { has_prefix: true, sex, generation: None })
}

fn generation(word: &str) -> Option<Generation> {
    Some(Generation(match word {
        "sr" | "snr" | "senior" => 1,
        "jr" | "jnr" | "junior" | "ii" | "2nd" => 2,
        "iii" | "3rd" => 3,
        "iv" | "4th" => 4,
        _ => return None,
    }))
}

/// Those that are also names, such as Ma, are left out.
fn degree(word: &str) -> Option<()> {
    matches!(word, "phd" | "md" | "mba" | "msc" | "bsc" | "dds" | "dphil" | "esq" | "cpa" | "obe" | "mbe")
        .then_some(())
}

impl Titles {
    pub fn or(self, other: Self) -> Self {
        Self {
            has_prefix: self.has_prefix || other.has_prefix,
            sex: self.sex.or(other.sex),
            generation: self.generation.or(other.generation),
        }
    }

    /// Of a field that holds only titles.
    pub fn of_prefix(text: &str) -> Self {
        words::plain(text).split(' ').filter_map(title).fold(Self::default(), Self::or)
    }

    /// Of a field that holds only what follows a name.
    pub fn of_suffix(text: &str) -> Self {
        Self { generation: words::plain(text).split(' ').find_map(generation), ..Self::default() }
    }

    pub fn differ_in_sex(self, other: Self) -> bool {
        self.sex.zip(other.sex).is_some_and(|(ours, theirs)| ours != theirs)
    }

    /// Whether both have a title, and only one of those shows a sex.
    pub fn differ_in_kind(self, other: Self) -> bool {
        self.has_prefix && other.has_prefix && self.sex != other.sex
    }

    pub fn differ_in_generation(self, other: Self) -> bool {
        self.generation.zip(other.generation).is_some_and(|(ours, theirs)| ours != theirs)
    }
}

impl Name {
    /// Each part between commas may have titles before it and after it. A part's only word is no title before it,
    /// since people are called Herr and Dame.
    pub fn read(text: &str) -> Self {
        let mut name = Self::default();
        for part in text.split(',').map(words::plain) {
            let mut rest = part.as_str();
            while let Some((first, others)) = words::split_first(rest)
                && let Some(marks) = title(first)
            {
                (name.marks, rest) = (name.marks.or(marks), others);
            }
            while let Some((before, generation)) = suffix(rest)
                && !(before.is_empty() && name.words.is_empty())
            {
                (name.marks, rest) = (name.marks.or(Titles { generation, ..Titles::default() }), before);
            }
            match (name.words.is_empty(), rest.len()) {
                (_, 0) => {}
                (true, length) if length == part.len() => name.words = part,
                (true, _) => name.words.push_str(rest),
                (false, _) => name.words.extend([" ", rest]),
            }
        }
        name
    }

    pub fn each_word(&self) -> impl Iterator<Item = &str> {
        self.words.split(' ').filter(|word| !word.is_empty())
    }

    /// Whether each of its words is among the other's, in full or as an initial.
    pub fn fits(&self, other: &Self) -> bool {
        self.each_word().all(|ours| {
            other
                .each_word()
                .any(|theirs| ours == theirs || is_initial(ours, theirs) || is_initial(theirs, ours))
        })
    }
}

fn suffix(plain: &str) -> Option<(&str, Option<Generation>)> {
    let (before, last) = words::split_last(plain);
    match generation(last) {
        Some(generation) => Some((before, Some(generation))),
        None => words::strip_last(plain, degree).map(|(before, ())| (before, None)),
    }
}

pub fn is_initial(initial: &str, word: &str) -> bool {
    initial.len() == 1 && word.starts_with(initial)
}

/// Gives `each` some texts, of which two spellings of one name share at least one.
pub fn each_key(text: &str, mut each: impl FnMut(&str)) {
    // Chinese, Japanese and Korean names are written with a space or without one.
    let is_unspaced =
        |letter: char| matches!(letter, ' ' | '\u{1100}'..='\u{11ff}' | '\u{2e80}'..='\u{9fff}');
    for name in words::spellings(text).map(|it| Name::read(&it)) {
        if name.words.is_empty() {
            Some(text.trim()).into_iter().filter(|text| !text.is_empty()).for_each(&mut each);
        } else if name.words.chars().all(is_unspaced) {
            each(&String::from_iter(name.each_word()));
            each(&String::from_iter(name.words.rsplit(' ')));
        } else {
            each(&words::sorted(&name.words));
        }
    }
}

fn keys(text: &str) -> Vec<String> {
    let mut keys = Vec::new();
    each_key(text, |key| keys.push(key.to_owned()));
    keys
}

pub fn are_same(left: &str, right: &str) -> bool {
    let ([ours, theirs], others) = ([left, right].map(|it| Name::read(it).marks), keys(right));
    keys(left).iter().any(|key| others.contains(key))
        && !words::have_other_accents(left, right)
        && !ours.differ_in_sex(theirs)
        && !ours.differ_in_generation(theirs)
}

/// Whether one could be the other with words left out or cut to initials.
pub fn fit(left: &str, right: &str) -> bool {
    let read = |text| Vec::from_iter(words::spellings(text).map(|it| Name::read(&it)));
    let others = read(right);
    read(left).iter().any(|ours| others.iter().any(|theirs| ours.fits(theirs) || theirs.fits(ours)))
}
