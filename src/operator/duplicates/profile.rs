//! A contact, made ready for comparing with many others.

use std::sync::LazyLock;

use foldhash::HashMap;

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
    let mut full_names = HashMap::<_, Vec<_>>::default();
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
#[derive(Clone, Copy)]
pub struct Term<'a> {
    kind: TermKind,
    pub text: &'a str,
}

/// A whole book's profiles are in memory at once, so each keeps all its texts in one.
pub struct Profile {
    pub id: RecordId,
    pub is_group: bool,
    pub marks: Titles,
    pub middle_initial: Option<char>,
    pub birthday: Option<Day>,
    full_given_names: Option<&'static Vec<&'static str>>,
    text: Box<str>,
    /// Where each [`Part`] of the text ends.
    ends: [u16; PARTS],
}

#[derive(Clone, Copy)]
enum Part {
    Given,
    Family,
    Digits,
    Company,
    Phones,
    Emails,
    Addresses,
}

const PARTS: usize = Part::Addresses as usize + 1;
/// Ends each element of a part, and each field of an element. No term has either.
const ELEMENT_END: char = '\n';
const FIELD_END: char = ' ';

#[derive(Clone, Copy)]
pub struct Phone<'a> {
    /// What all forms of the number share.
    pub key: Term<'a>,
    pub is_mobile: bool,
    text: &'a str,
}

#[derive(Clone, Copy)]
pub struct Address<'a> {
    pub house: &'a str,
    /// The street, and any second line.
    pub lines: [Option<Term<'a>>; 2],
    pub city: Option<Term<'a>>,
    pub postal_code: Option<Term<'a>>,
}

pub fn hash(kind: TermKind, text: &str) -> u64 {
    Digest::new("").number(kind as u64).text(text).finish()
}

pub fn hash_of_day(Day { year, month, day }: Day) -> u64 {
    let year = year.map_or(u64::MAX, |year| year.unsigned_abs().into());
    Digest::new("").number(TermKind::Day as u64).number(year).number((month * 100 + day).into()).finish()
}

fn digits(text: &str) -> String {
    text.chars().filter(char::is_ascii_digit).take(MOST_CHARS).collect()
}

fn squeeze(plain: &str) -> String {
    let mut text = String::with_capacity(plain.len().min(MOST_CHARS));
    text.extend(plain.chars().filter(|letter| ![FIELD_END, ELEMENT_END].contains(letter)).take(MOST_CHARS));
    text
}

impl<'a> Term<'a> {
    fn new(kind: TermKind, text: &'a str) -> Option<Self> {
        (!text.is_empty()).then_some(Self { kind, text })
    }

    pub fn hash(self) -> u64 {
        hash(self.kind, self.text)
    }

    /// A bit for each letter that it has, which shows at once that most two are far apart.
    fn letters(self) -> u64 {
        self.text.chars().fold(0, |letters, letter| letters | 1 << (u32::from(letter) % u64::BITS))
    }

    /// A hash that stays the same when letters change places or are doubled.
    pub fn rough_hash(self) -> u64 {
        Digest::new("").number(self.letters()).finish()
    }

    /// How many slips of the finger part the two, if they are few enough for texts so long.
    pub fn slips(self, other: Self) -> Option<usize> {
        let most = match self.text.len().max(other.text.len()) {
            _ if self.text == other.text => return Some(0),
            ..3 => return None,
            3..6 => 1,
            6..20 => 2,
            _ => 3,
        };
        let may_be_near = self.text.len().abs_diff(other.text.len()) <= most
            && (self.letters() ^ other.letters()).count_ones() as usize <= 2 * most;
        let [ours, theirs] = may_be_near.then(|| without_shared_ends(self.text, other.text))?;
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
        let list = |field, write: fn(&Value) -> Option<String>| {
            let elements = fields.elements(field).iter().take(MOST_ELEMENTS).filter_map(write);
            elements.fold(String::new(), |all, element| all + &element + ELEMENT_END.encode_utf8(&mut [0]))
        };
        let [given, family] = name_parts(domain, fields).map(|name| squeeze(&name));
        let company = fields.text("organization").filter(|_| compare::has_name(domain, fields));
        let full_given_names = FULL_NAMES.get(&*given);
        let parts: [String; PARTS] = [
            given,
            family,
            fields
                .text("full_name")
                .filter(|it| it.contains(char::is_alphabetic))
                .map(digits)
                .unwrap_or_default(),
            company.map(|text| squeeze(&Company::read(text).words)).unwrap_or_default(),
            list("phones", Phone::write),
            list("emails", |email| Some(squeeze(&email.unlabelled().as_text()?.to_lowercase()))),
            list("addresses", |address| Some(Address::write(address))),
        ];
        let mut end = 0;
        Self {
            id,
            is_group: forms::is_group(domain, fields),
            marks: compare::marks(domain, fields),
            middle_initial: fields.text("middle_name").and_then(|name| words::plain(name).chars().next()),
            birthday: fields.get("birthday").and_then(Day::read),
            full_given_names,
            text: parts.concat().into(),
            // `MOST_ELEMENTS` and `MOST_CHARS` keep it short enough.
            ends: parts.map(|part| {
                end += part.len() as u16;
                end
            }),
        }
    }

    fn part(&self, part: Part) -> &str {
        let start = (part as usize).checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.text[start.into()..self.ends[part as usize].into()]
    }

    fn elements(&self, part: Part) -> impl Iterator<Item = &str> + Clone {
        self.part(part).split_terminator(ELEMENT_END)
    }

    /// A company that stands for no person has the company's words for its names.
    pub fn given(&self) -> Option<Term<'_>> {
        Term::new(TermKind::Name, self.part(Part::Given))
    }

    pub fn family(&self) -> Option<Term<'_>> {
        Term::new(TermKind::Name, self.part(Part::Family))
    }

    /// By name, so that neighbours are alike.
    pub fn place_in_order(&self) -> impl Ord {
        (self.part(Part::Family), self.part(Part::Given), self.id)
    }

    pub fn full_given_names(&self) -> &'static [&'static str] {
        self.full_given_names.map_or(&[], Vec::as_slice)
    }

    /// The digits in its name, as in `Room 12`.
    pub fn digits(&self) -> &str {
        self.part(Part::Digits)
    }

    pub fn company(&self) -> Option<Term<'_>> {
        Term::new(TermKind::Company, self.part(Part::Company))
    }

    pub fn emails(&self) -> impl Iterator<Item = Term<'_>> + Clone {
        self.elements(Part::Emails).filter_map(|text| Term::new(TermKind::Email, text))
    }

    pub fn phones(&self) -> impl Iterator<Item = Phone<'_>> + Clone {
        self.elements(Part::Phones).filter_map(Phone::read)
    }

    pub fn addresses(&self) -> impl Iterator<Item = Address<'_>> + Clone {
        self.elements(Part::Addresses).map(Address::read)
    }

    /// The hashes of all its values whose rarity counts.
    pub fn hashes(&self) -> impl Iterator<Item = u64> {
        let terms = [self.given(), self.family(), self.company()].into_iter().flatten();
        let terms = terms.chain(self.addresses().flat_map(Address::terms)).chain(self.emails());
        terms
            .chain(self.phones().map(|phone| phone.key))
            .map(Term::hash)
            .chain(self.birthday.map(hash_of_day))
    }
}

impl<'a> Phone<'a> {
    fn write(element: &Value) -> Option<String> {
        let text = squeeze(&phones::text_of(element)?);
        let kind = if phones::is_mobile(element) { 'm' } else { '-' };
        Some(format!("{kind}{}{FIELD_END}{text}", Number::read(&text)?.key()))
    }

    fn read(written: &'a str) -> Option<Self> {
        let (kind, rest) = written.split_at_checked(1)?;
        let (key, text) = rest.split_once(FIELD_END)?;
        Some(Self { key: Term { kind: TermKind::Phone, text: key }, is_mobile: kind == "m", text })
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.key.text == other.key.text
            && Number::read(self.text).zip(Number::read(other.text)).is_some_and(|(a, b)| a.is_same(&b))
    }
}

impl<'a> Address<'a> {
    fn write(element: &Value) -> String {
        let part = |name| addresses::part(element, name);
        let line = |name| {
            squeeze(&addresses::street(part(name)).replace(|letter: char| letter.is_ascii_digit(), ""))
        };
        let plain = |name| squeeze(&words::plain(part(name)));
        [digits(part("street")), line("street"), line("extended"), plain("city"), plain("postal_code")]
            .join(FIELD_END.encode_utf8(&mut [0]))
    }

    fn read(written: &'a str) -> Self {
        let mut fields = written.split(FIELD_END);
        let house = fields.next().unwrap_or_default();
        let kinds = [TermKind::Street, TermKind::Street, TermKind::City, TermKind::PostalCode];
        let [street, second, city, postal_code] = kinds.map(|kind| Term::new(kind, fields.next()?));
        Self { house, lines: [street, second], city, postal_code }
    }

    pub fn terms(self) -> impl Iterator<Item = Term<'a>> {
        self.lines.into_iter().chain([self.city, self.postal_code]).flatten()
    }
}
