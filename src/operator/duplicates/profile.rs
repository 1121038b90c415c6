//! A contact, made ready for comparing with many others.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::config::Domain;
use crate::reconcile::groups::forms;
use crate::reconcile::meaning::companies::Company;
use crate::reconcile::meaning::days::Day;
use crate::reconcile::meaning::names::{Name, Titles};
use crate::reconcile::meaning::phones::Number;
use crate::reconcile::meaning::{addresses, compare, phones, words};
use crate::record::{Digest, Record, RecordId, Value};
use crate::store::HubRecord;

/// More addresses or numbers than this are those of a list, and not of a person.
const MOST_ELEMENTS: usize = 8;
/// Longer texts are no names, and slow to compare.
const MOST_CHARS: usize = 64;

/// For each given name and short form, the full names that it can stand for. A line of the table begins with one.
static FULL_NAMES: LazyLock<HashMap<&str, Vec<&str>>> = LazyLock::new(|| {
    let mut full_names = HashMap::<_, Vec<_>>::new();
    for line in include_str!("nicknames.txt").lines() {
        line.split(' ').for_each(|name| full_names.entry(name).or_default().extend(line.split(' ').next()));
    }
    full_names
});

#[derive(Clone, Copy)]
pub enum TermKind {
    Name,
    Email,
    Mailbox,
    Phone,
    Street,
    City,
    PostalCode,
    Company,
    Day,
}

/// A value in plain letters, with no spaces.
pub struct Term {
    pub text: Box<str>,
    pub hash: u64,
    /// A bit for each letter that it has, which shows at once that most two are far apart.
    letters: u64,
}

pub struct Profile {
    pub id: RecordId,
    pub distinct_from: Vec<RecordId>,
    pub is_group: bool,
    /// A company that stands for no person has the company's words for its names.
    pub given: Option<Term>,
    pub family: Option<Term>,
    pub full_given_names: &'static [&'static str],
    pub middle_initial: Option<char>,
    /// The digits in its name, as in `Room 12`.
    pub digits: Box<str>,
    pub marks: Titles,
    pub birthday: Option<(Day, u64)>,
    pub emails: Vec<Term>,
    pub phones: Vec<Phone>,
    pub addresses: Vec<Address>,
    pub company: Option<Term>,
}

pub struct Phone {
    pub number: Number,
    pub hash: u64,
    pub is_mobile: bool,
}

pub struct Address {
    pub house: Box<str>,
    /// The street, and any second line.
    pub lines: [Option<Term>; 2],
    pub city: Option<Term>,
    pub postal_code: Option<Term>,
}

pub fn hash(kind: TermKind, text: &str) -> u64 {
    Digest::new("").number(kind as u64).text(text).finish()
}

fn digits(text: &str) -> Box<str> {
    text.chars().filter(char::is_ascii_digit).collect::<String>().into()
}

impl Term {
    fn new(kind: TermKind, plain: &str) -> Option<Self> {
        let text: String = plain.chars().filter(|letter| *letter != ' ').take(MOST_CHARS).collect();
        let letters = text.chars().fold(0, |letters, letter| letters | 1 << (u32::from(letter) % u64::BITS));
        (!text.is_empty()).then(|| Self { hash: hash(kind, &text), letters, text: text.into() })
    }

    /// A hash that stays the same when letters change places or are doubled.
    pub fn rough_hash(&self) -> u64 {
        Digest::new("").number(self.letters).finish()
    }

    /// How many slips of the finger part the two, if they are few enough for texts so long.
    pub fn slips(&self, other: &Self) -> Option<usize> {
        let most = match self.text.len().max(other.text.len()) {
            _ if self.hash == other.hash => return Some(0),
            ..3 => return None,
            3..6 => 1,
            6..20 => 2,
            _ => 3,
        };
        let may_be_near = self.text.len().abs_diff(other.text.len()) <= most
            && (self.letters ^ other.letters).count_ones() as usize <= 2 * most;
        let [ours, theirs] = may_be_near.then(|| without_shared_ends(&self.text, &other.text))?;
        (!has_strays(ours, theirs, most))
            .then(|| strsim::osa_distance(ours, theirs))
            .filter(|slips| *slips <= most)
    }
}

/// What two texts begin or end with alike takes no slip. Neighbours in a large book share much of that.
fn without_shared_ends<'a>(ours: &'a str, theirs: &'a str) -> [&'a str; 2] {
    let start =
        ours.floor_char_boundary(ours.bytes().zip(theirs.bytes()).take_while(|(a, b)| a == b).count());
    let (ours, theirs) = (&ours[start..], &theirs[start..]);
    let shared = ours.bytes().rev().zip(theirs.bytes().rev()).take_while(|(a, b)| a == b).count();
    [ours, theirs].map(|text| &text[..text.ceil_char_boundary(text.len() - shared)])
}

/// Whether more than `most` letters of one text have no match within `most` places in the other. Each takes a slip,
/// and this is far quicker to find than the distance between two e-mail addresses.
fn has_strays(ours: &str, theirs: &str, most: usize) -> bool {
    let near = |at: usize| theirs.bytes().take(at + most + 1).skip(at.saturating_sub(most));
    let mut strays = ours.bytes().enumerate().filter(|(at, letter)| near(*at).all(|other| other != *letter));
    ours.is_ascii() && theirs.is_ascii() && strays.nth(most).is_some()
}

/// The given and the family name, as plain words.
fn name_parts(domain: &Domain, fields: &Record) -> [String; 2] {
    let read = |field| fields.text(field).map(|text| Name::read(text).words).unwrap_or_default();
    if !compare::has_name(domain, fields) {
        let company = fields.text("organization").map(|text| Company::read(text).words).unwrap_or_default();
        return <[&str; 2]>::from(company.split_once(' ').unwrap_or((&company, ""))).map(str::to_owned);
    }
    let whole = match [read("given_name"), read("family_name")] {
        [given, family] if given.is_empty() && family.is_empty() => read("full_name"),
        // A sheet keeps a name that has no parts in its first column.
        [given, family] if family.is_empty() => given,
        parts => return parts,
    };
    match whole.split_once(' ') {
        Some((given, others)) => [given.to_owned(), words::split_last(others).1.to_owned()],
        None => [whole, String::new()],
    }
}

impl Profile {
    pub fn new(domain: &Domain, id: RecordId, record: &HubRecord) -> Self {
        let fields = &record.fields;
        let elements = |field| fields.elements(field).iter().take(MOST_ELEMENTS);
        let [given, family] = name_parts(domain, fields).map(|name| Term::new(TermKind::Name, &name));
        let email = |email: &Value| Term::new(TermKind::Email, &email.unlabelled().as_text()?.to_lowercase());
        let company = fields.text("organization").filter(|_| compare::has_name(domain, fields));
        let day =
            |day: Day| (day, hash(TermKind::Day, &format!("{:?}{:02}{:02}", day.year, day.month, day.day)));
        Self {
            id,
            distinct_from: record.distinct_from.clone(),
            is_group: forms::is_group(domain, fields),
            full_given_names: given
                .as_ref()
                .and_then(|it| FULL_NAMES.get(&*it.text))
                .map_or(&[], Vec::as_slice),
            given,
            family,
            middle_initial: fields.text("middle_name").and_then(|name| words::plain(name).chars().next()),
            digits: fields
                .text("full_name")
                .filter(|it| it.contains(char::is_alphabetic))
                .map(digits)
                .unwrap_or_default(),
            marks: compare::marks(domain, fields),
            birthday: fields.get("birthday").and_then(Day::read).map(day),
            emails: elements("emails").filter_map(email).collect(),
            phones: elements("phones").filter_map(Phone::new).collect(),
            addresses: elements("addresses").map(Address::new).collect(),
            company: company.and_then(|text| Term::new(TermKind::Company, &Company::read(text).words)),
        }
    }

    /// The hashes of all its values whose rarity counts.
    pub fn hashes(&self) -> impl Iterator<Item = u64> {
        let places = self.addresses.iter().flat_map(|it| it.lines.iter().chain([&it.city, &it.postal_code]));
        let terms = [&self.given, &self.family, &self.company]
            .into_iter()
            .chain(places)
            .flatten()
            .chain(&self.emails);
        let others = self.phones.iter().map(|phone| phone.hash).chain(self.birthday.map(|(_, hash)| hash));
        terms.map(|term| term.hash).chain(others)
    }
}

impl Phone {
    fn new(element: &Value) -> Option<Self> {
        let number = Number::read(&phones::text_of(element)?)?;
        let is_mobile = phones::is_mobile(element);
        Some(Self { hash: hash(TermKind::Phone, number.key()), number, is_mobile })
    }
}

impl Address {
    fn new(element: &Value) -> Self {
        let part = |name| addresses::part(element, name);
        let line = |name| {
            let words = addresses::street(part(name)).replace(|letter: char| letter.is_ascii_digit(), "");
            Term::new(TermKind::Street, &words)
        };
        Self {
            house: digits(part("street")),
            lines: [line("street"), line("extended")],
            city: Term::new(TermKind::City, &words::plain(part("city"))),
            postal_code: Term::new(TermKind::PostalCode, &words::plain(part("postal_code"))),
        }
    }
}
