//! How likely two contacts are to be one person.
//!
//! Evidence is counted in bits: each doubles the odds. One person must beat three other explanations at once.
//!
//! | They are | Which explains | And is refuted by |
//! |---|---|---|
//! | Strangers | Values that many in the book have | Any rare value |
//! | Housemates or colleagues | A surname, an address, a line, a mailbox | A given name, a birthday, a mobile |
//! | Namesakes | The name | Anything else |

use foldhash::HashMap;

use super::profile::{self, Address, Phone, Profile, Term};
use super::result::{Agreement, Reason};
use crate::reconcile::meaning::days::Day;
use crate::reconcile::meaning::names;

/// Nothing is as sure as a join.
pub const HIGHEST: f64 = 0.99;
/// Twins differ only in their given names, and a father and his son only in their birthdays.
const HIGHEST_IF_CONTRADICTED: f64 = 0.7;
/// A small book says little about how common a value is, so it counts as if it had this many more records.
const UNSEEN_RECORDS: f64 = 50.0;
/// The odds of one person against namesakes, with only the name to go by.
const NAME_ALONE: f64 = 1.4;
/// The bits of one e-mail address against housemates, who may share that too.
const SHARED_MAILBOX: f64 = 2.5;
/// A company, its address and its switchboard say much the same, so all but the strongest count for this share.
const REPEATED: f64 = 0.3;
/// The years between a parent's birth and a child's.
const GENERATION: std::ops::RangeInclusive<u32> = 18..=50;

/// How common each value is in the book.
pub struct Census {
    /// Only of values that more than a pair have.
    counts: HashMap<u64, u32>,
    records: f64,
}

/// What one field of the two says.
#[derive(Clone, Copy, Default)]
struct Sign {
    agreement: Option<Agreement>,
    /// Against strangers.
    bits: f64,
    /// Against housemates.
    personal: f64,
}

impl Sign {
    fn is_against(&self) -> bool {
        self.agreement == Some(Agreement::Different)
    }
}

const fn sign(agreement: Agreement, bits: f64, personal: f64) -> Sign {
    Sign { agreement: Some(agreement), bits, personal }
}

fn strongest(signs: impl Iterator<Item = Sign>) -> Sign {
    signs.max_by(|a, b| a.bits.total_cmp(&b.bits)).unwrap_or_default()
}

fn each_pair<T: Copy>(
    ours: impl Iterator<Item = T>,
    theirs: impl Iterator<Item = T> + Clone,
) -> impl Iterator<Item = (T, T)> {
    ours.flat_map(move |one| theirs.clone().map(move |other| (one, other)))
}

impl Census {
    pub fn of(contacts: &[Profile]) -> Self {
        let mut hashes = Vec::from_iter(contacts.iter().flat_map(Profile::hashes));
        hashes.sort_unstable();
        let common = hashes.chunk_by(|a, b| a == b).filter(|same| same.len() > 2);
        Self {
            counts: common.map(|same| (same[0], same.len() as u32)).collect(),
            records: contacts.len() as f64 + UNSEEN_RECORDS,
        }
    }

    /// The bits of sharing a value that `usual` people in the world have one of between them.
    fn rarity(&self, hash: u64, usual: f64) -> f64 {
        match self.counts.get(&hash).map_or(0, |count| count.saturating_sub(2)) {
            0 => usual.max(self.records).log2(),
            // One or two more may be further copies of the same person.
            others @ 1..=2 => {
                (usual.max(self.records).log2() + (self.records / f64::from(others)).log2()) / 2.0
            }
            others => (self.records / f64::from(others)).log2(),
        }
    }

    /// Whether two values are the same or nearly, and the bits of that.
    fn shared(&self, ours: Term<'_>, theirs: Term<'_>, usual: f64) -> Option<(Agreement, f64)> {
        let slips = ours.slips(theirs)?;
        let bits = self.rarity(ours.hash(), usual);
        Some(match slips {
            0 => (Agreement::Same, bits),
            _ => (Agreement::Similar, bits.min(self.rarity(theirs.hash(), usual)) - 1.5 * slips as f64),
        })
    }

    /// The score of a pair with its reasons, unless it is less than `least`, which is at least a half.
    pub fn score(&self, ours: &Profile, theirs: &Profile, least: f64) -> Option<(f64, Vec<Reason>)> {
        if are_surely_two(ours, theirs) {
            return None;
        }
        let [given, family] = self.names(ours, theirs);
        let birthday =
            ours.birthday.zip(theirs.birthday).map(|(a, b)| self.birthday(a, b)).unwrap_or_default();
        let phone = strongest(each_pair(ours.phones(), theirs.phones()).map(|(a, b)| self.phone(a, b)));
        // Most pairs end here, before the costly comparisons.
        if given.personal + family.personal + birthday.personal + phone.personal + SHARED_MAILBOX < 0.0 {
            return None;
        }
        let email = strongest(each_pair(ours.emails(), theirs.emails()).map(|(a, b)| self.email(a, b)));
        let address =
            strongest(each_pair(ours.addresses(), theirs.addresses()).map(|(a, b)| self.address(a, b)));
        let company = ours.company().zip(theirs.company()).map(|(a, b)| self.company(a, b));
        let places = [phone, address, company.unwrap_or_default()];
        let best = strongest(places.into_iter()).bits.max(0.0);
        let place = places.iter().map(|it| it.bits.min(0.0) + REPEATED * it.bits.max(0.0)).sum::<f64>()
            + (1.0 - REPEATED) * best;
        let middle = match ours.middle_initial.zip(theirs.middle_initial) {
            Some((a, b)) if a != b => sign(Agreement::Different, -3.0, -3.0),
            _ => Sign::default(),
        };
        let has_one_junior = ours.marks.generation != theirs.marks.generation;
        let others = birthday.bits + email.bits + place + middle.bits;
        let signs = [
            ("given_name", given),
            ("middle_name", middle),
            ("family_name", family),
            ("birthday", birthday),
            ("emails", email),
            ("phones", phone),
            ("addresses", address),
            ("organization", places[2]),
        ];
        let odds = [
            given.bits + family.bits + others - self.records.log2(),
            signs.iter().map(|(_, sign)| sign.personal).sum(),
            NAME_ALONE + unlikeness(given, ours, theirs) + unlikeness(family, ours, theirs) + others,
        ];
        // Paul and Paula are a typing error apart, and share all but a mobile and a birthday.
        let is_confirmed = phone.personal > 0.0 || birthday.agreement == Some(Agreement::Same);
        let is_contradicted = has_one_junior
            || given.is_against()
            || given.agreement == Some(Agreement::Similar) && !is_short_form(ours, theirs) && !is_confirmed
            || birthday.agreement.is_some_and(|it| it != Agreement::Same);
        let score = 1.0 / (1.0 + odds.iter().map(|bits| (-bits).exp2()).sum::<f64>());
        let score = score.min(if is_contradicted { HIGHEST_IF_CONTRADICTED } else { HIGHEST });
        let reason =
            |(field, sign): (&str, Sign)| Some(Reason { field: field.into(), agreement: sign.agreement? });
        (score >= least).then(|| (score, signs.into_iter().filter_map(reason).collect()))
    }

    /// The signs of the given and the family name, which one of the two may have the other way round.
    fn names(&self, ours: &Profile, theirs: &Profile) -> [Sign; 2] {
        // A name of one word is the whole name, and so rarer than a given name.
        let usual = if ours.family().is_none() && theirs.family().is_none() { 2000.0 } else { 200.0 };
        let given = |a: Term<'_>, b: Term<'_>| match self.shared(a, b, usual) {
            Some((Agreement::Same, bits)) => sign(Agreement::Same, bits, 5.0),
            _ if is_short_form(ours, theirs) => sign(Agreement::Similar, 5.0, 4.0),
            _ if is_part_of(a, b) => sign(Agreement::Similar, 5.0, 1.5),
            Some((similar, bits)) => sign(similar, bits, 3.0),
            None if names::is_initial(a.text, b.text) || names::is_initial(b.text, a.text) => {
                sign(Agreement::Similar, 3.0, 1.5)
            }
            // One word may be what only this book calls them, such as Mum.
            None if ours.family().is_none() != theirs.family().is_none() => {
                sign(Agreement::Different, -4.0, -3.0)
            }
            None => sign(Agreement::Different, -4.0, -5.0),
        };
        let family = |a: Term<'_>, b: Term<'_>| match self.shared(a, b, 2000.0) {
            Some((Agreement::Same, bits)) => sign(Agreement::Same, bits, 0.0),
            Some((similar, bits)) => sign(similar, bits, 0.5),
            None if is_part_of(a, b) => sign(Agreement::Similar, 5.0, 0.0),
            None => sign(Agreement::Different, -4.0, -1.5),
        };
        let compare = |first: Option<Term<'_>>, last: Option<Term<'_>>| {
            [
                ours.given().zip(first).map(|(a, b)| given(a, b)).unwrap_or_default(),
                ours.family().zip(last).map(|(a, b)| family(a, b)).unwrap_or_default(),
            ]
        };
        let (straight, swapped) =
            (compare(theirs.given(), theirs.family()), compare(theirs.family(), theirs.given()));
        let bits = |[given, family]: [Sign; 2]| given.bits + family.bits;
        if bits(swapped) > bits(straight).max(0.0) { swapped } else { straight }
    }

    fn birthday(&self, ours: Day, theirs: Day) -> Sign {
        let years = ours.year.zip(theirs.year).map(|(a, b)| a.abs_diff(b));
        let differing =
            [years.is_some_and(|apart| apart > 0), ours.month != theirs.month, ours.day != theirs.day];
        let is_swapped = !differing[0] && (ours.month, ours.day) == (theirs.day, theirs.month);
        match (differing.iter().filter(|differs| **differs).count(), years) {
            (0, Some(_)) => {
                sign(Agreement::Same, self.rarity(profile::hash_of_day(ours), 12_000.0).min(14.0), 7.0)
            }
            (0, None) => sign(Agreement::Same, 8.0, 5.0),
            (1, Some(_)) => sign(Agreement::Similar, 4.0, 2.0),
            _ if is_swapped => sign(Agreement::Similar, 6.0, 3.0),
            // Few strangers are so near in age, and few siblings.
            (_, Some(0..=1)) => sign(Agreement::Different, 0.5, -0.5),
            (_, Some(apart)) if GENERATION.contains(&apart) => sign(Agreement::Different, -4.0, -5.5),
            _ => sign(Agreement::Different, -3.5, -3.5),
        }
    }

    fn email(&self, ours: Term<'_>, theirs: Term<'_>) -> Sign {
        const LEAST_MAILBOX: usize = 6;
        let [a, b] = [ours, theirs].map(|email| email.text.split('@').next().unwrap_or_default());
        let letters = |text: &str| text.replace(|letter: char| letter.is_ascii_digit(), "");
        let is_own = a.len().min(b.len()) >= LEAST_MAILBOX;
        match self.shared(ours, theirs, 1e6) {
            Some((Agreement::Same, bits)) => sign(Agreement::Same, bits, SHARED_MAILBOX),
            // `ann1` and `ann2` are two people, and so may `jo` and `mo` be.
            Some((similar, _)) if a == b || is_own && letters(a) != letters(b) => sign(similar, 11.0, 2.0),
            _ if a == b && is_own => sign(Agreement::Similar, 5.0, 1.0),
            _ => sign(Agreement::Different, -1.1, 0.0),
        }
    }

    fn phone(&self, ours: Phone<'_>, theirs: Phone<'_>) -> Sign {
        let is_mobile = ours.is_mobile || theirs.is_mobile;
        match ours.is_same(&theirs) {
            true => {
                sign(Agreement::Same, self.rarity(ours.key.hash(), 1e6), if is_mobile { 4.0 } else { 0.0 })
            }
            false => sign(Agreement::Different, -1.1, 0.0),
        }
    }

    fn address(&self, ours: Address<'_>, theirs: Address<'_>) -> Sign {
        let part = |a: Option<Term<'_>>, b: Option<Term<'_>>, usual| match a.zip(b) {
            Some((a, b)) => self
                .shared(a, b, usual)
                .map_or(sign(Agreement::Different, -1.0, 0.0), |(it, bits)| sign(it, bits, 0.0)),
            None => Sign::default(),
        };
        let lines =
            each_pair(ours.lines.into_iter(), theirs.lines.into_iter()).map(|(a, b)| part(a, b, 2000.0));
        let street = strongest(lines.filter(|sign| sign.agreement.is_some()));
        let city = part(ours.city, theirs.city, 30.0);
        let mut code = part(ours.postal_code, theirs.postal_code, 1000.0);
        if code.agreement == Some(Agreement::Similar) {
            // Neighbouring districts' codes are alike too.
            code.bits = code.bits.min(3.0);
        }
        let house = match [ours.house, theirs.house].iter().any(|it| it.is_empty()) {
            true => Sign::default(),
            false if ours.house == theirs.house => sign(Agreement::Same, 4.0, 0.0),
            false => sign(Agreement::Different, -1.5, 0.0),
        };
        let (more, less) =
            if city.bits > code.bits { (city.bits, code.bits) } else { (code.bits, city.bits) };
        let bits = street.bits + house.bits + more + less.min(REPEATED * less);
        let agreements = || [street, house, city, code].into_iter().filter_map(|it| it.agreement);
        match agreements().next() {
            None => Sign::default(),
            Some(_) if bits <= 0.0 => sign(Agreement::Different, bits.max(-2.0), 0.0),
            Some(_) if agreements().all(|it| it == Agreement::Same) => sign(Agreement::Same, bits, 0.0),
            Some(_) => sign(Agreement::Similar, bits, 0.0),
        }
    }

    fn company(&self, ours: Term<'_>, theirs: Term<'_>) -> Sign {
        match ours.text == theirs.text {
            true => sign(Agreement::Same, self.rarity(ours.hash(), 500.0).min(9.0), 0.0),
            false => sign(Agreement::Different, -1.1, 0.0),
        }
    }
}

fn is_short_form(ours: &Profile, theirs: &Profile) -> bool {
    ours.full_given_names().iter().any(|name| theirs.full_given_names().contains(name))
}

fn are_surely_two(ours: &Profile, theirs: &Profile) -> bool {
    ours.is_group != theirs.is_group
        || ours.marks.differ_in_sex(theirs.marks)
        || ours.marks.differ_in_generation(theirs.marks)
        || !ours.digits().is_empty() && !theirs.digits().is_empty() && ours.digits() != theirs.digits()
}

/// As Alex is of Alexandra, and Smith of Smith-Jones.
fn is_part_of(ours: Term<'_>, theirs: Term<'_>) -> bool {
    const LEAST: usize = 3;
    let (short, long) = if ours.text.len() < theirs.text.len() { (ours, theirs) } else { (theirs, ours) };
    short.text.len() >= LEAST && (long.text.starts_with(short.text) || long.text.ends_with(short.text))
}

/// What a part of the name takes from the odds against namesakes.
fn unlikeness(part: Sign, ours: &Profile, theirs: &Profile) -> f64 {
    let words = |it: &Profile| usize::from(it.given().is_some()) + usize::from(it.family().is_some());
    match part.agreement {
        Some(Agreement::Same) => 0.0,
        Some(Agreement::Similar) => -0.5,
        Some(Agreement::Different) => -4.0,
        None if words(ours) == 1 && words(theirs) == 1 => 0.0,
        None => -2.0,
    }
}
