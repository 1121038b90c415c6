//! Whether two values mean the same, and whether two records differ in a field.

use super::companies::Company;
use super::days::Day;
use super::names::{Name, Titles};
use super::phones::Number;
use super::{addresses, days, names, phones, properties, words};
use crate::config::{Class, Domain, ElementKey, Meaning};
use crate::record::{FieldName, Record, Timestamp, Value};

/// Every two elements are compared, so a long set is judged by its first few.
const MOST_COMPARED: usize = 64;

/// Gives `each` some texts, of which two spellings of one value share at least one. Other values may share one too.
pub fn each_key(meaning: Meaning, value: &Value, mut each: impl FnMut(&str)) {
    let text = || value.unlabelled().as_text();
    let key = match meaning {
        Meaning::Name => return text().map_or((), |text| names::each_key(text, each)),
        Meaning::NamePrefix | Meaning::NameSuffix => text().map(affix),
        Meaning::Company => text().map(|text| Company::read(text).words),
        Meaning::Phone => phones::text_of(value).and_then(|text| Some(Number::read(&text)?.key().to_owned())),
        Meaning::Address => Some(addresses::key(value)),
        Meaning::Day => Day::read(value).map(|it| (it.month * 100 + it.day).to_string()),
    };
    key.iter().filter(|key| !key.is_empty()).for_each(|key| each(key));
}

fn affix(text: &str) -> String {
    words::plain(text).replace(' ', "")
}

/// With no meaning, only a time has other spellings: the same instant in other zones.
pub fn are_same(meaning: Option<Meaning>, left: &Value, right: &Value) -> bool {
    let texts = left.unlabelled().as_text().zip(right.unlabelled().as_text());
    left == right
        || match meaning {
            Some(Meaning::Name) => texts.is_some_and(|(left, right)| names::are_same(left, right)),
            Some(Meaning::NamePrefix | Meaning::NameSuffix) => {
                texts.is_some_and(|(left, right)| !affix(left).is_empty() && affix(left) == affix(right))
            }
            Some(Meaning::Company) => texts.is_some_and(|(a, b)| Company::read(a).is_same(&Company::read(b))),
            Some(Meaning::Phone) => phones::are_same(left, right),
            Some(Meaning::Address) => addresses::are_same(left, right),
            Some(Meaning::Day) => Day::read(left).is_some_and(|day| Day::read(right) == Some(day)),
            None => instant(left).is_some_and(|time| instant(right) == Some(time)),
        }
}

pub fn instant(value: &Value) -> Option<Timestamp> {
    if let Value::DateTime(time) = value { time.instant() } else { None }
}

/// Whether two records say the same in a field that is no set, each in its own way.
pub fn are_respelt(domain: &Domain, field: &FieldName, left: &Record, right: &Record) -> bool {
    let meaning = domain.meaning_of(field);
    // A series follows the clock changes of its own zone.
    let recurs = || domain.is_scheduled() && [left, right].iter().any(|it| it.get("recurrence").is_some());
    let values = left.get(field).zip(right.get(field));
    values.is_some_and(|(ours, theirs)| are_same(meaning, ours, theirs)) && (meaning.is_some() || !recurs())
        || meaning == Some(Meaning::Name)
            && domain.class == Class::Contact
            && is_name_recast(domain, field, left, right)
}

/// Systems divide one name into its parts in different ways, and each makes up its own for a card that has none.
fn is_name_recast(domain: &Domain, field: &FieldName, left: &Record, right: &Record) -> bool {
    const PARTS: [&str; 3] = ["given_name", "middle_name", "family_name"];
    let whole =
        |fields: &Record| Vec::from_iter(PARTS.iter().filter_map(|part| fields.text(*part))).join(",");
    PARTS.contains(&field.as_str()) && names::are_same(&whole(left), &whole(right))
        || !has_name(domain, left) && !has_name(domain, right)
}

fn meaning_fields(domain: &Domain, wanted: Meaning) -> impl Iterator<Item = &FieldName> {
    domain.meanings.iter().filter(move |(_, meaning)| **meaning == wanted).map(|(field, _)| field)
}

fn texts<'a>(domain: &'a Domain, meaning: Meaning, fields: &'a Record) -> impl Iterator<Item = &'a str> {
    meaning_fields(domain, meaning).filter_map(|field| fields.text(field)).filter(|it| !it.trim().is_empty())
}

/// What all of a record's titles say, in whichever fields they are.
pub fn marks(domain: &Domain, fields: &Record) -> Titles {
    (texts(domain, Meaning::NamePrefix, fields).map(Titles::of_prefix))
        .chain(texts(domain, Meaning::NameSuffix, fields).map(Titles::of_suffix))
        .chain(texts(domain, Meaning::Name, fields).map(|text| Name::read(text).marks))
        .fold(Titles::default(), Titles::or)
}

/// Whether a record has a person's name. Programs fill in a company, an address or a number where there is none.
pub fn has_name(domain: &Domain, fields: &Record) -> bool {
    let is_email = |text: &str| text.contains('@') && !text.trim().contains(' ');
    let names = || {
        texts(domain, Meaning::Name, fields).filter(|it| it.contains(char::is_alphabetic) && !is_email(it))
    };
    let is_company = |company: &str| {
        let company = Company::read(company).words;
        names().all(|name| Company::read(name).words == company)
    };
    match names().take(3).count() {
        0 => false,
        // A company's name may stand in both the full name and one part.
        1..=2 => !texts(domain, Meaning::Company, fields).any(is_company),
        _ => true,
    }
}

/// Whether two records' names have one word with different accents on it.
pub fn have_other_accents(domain: &Domain, left: &Record, right: &Record) -> bool {
    let names = |fields| texts(domain, Meaning::Name, fields);
    names(left).any(|ours| names(right).any(|theirs| words::have_other_accents(ours, theirs)))
}

fn filled<'r>(fields: &'r Record, field: &FieldName) -> impl Iterator<Item = &'r Value> + use<'r> {
    fields.elements(field).iter().filter(|it| !it.is_blank()).take(MOST_COMPARED)
}

/// Whether a record has something in a field by which it could be told from another.
pub fn has(domain: &Domain, field: &FieldName, fields: &Record) -> bool {
    match domain.meanings.get(field) {
        Some(Meaning::NamePrefix) => marks(domain, fields).sex.is_some(),
        Some(Meaning::NameSuffix) => marks(domain, fields).generation.is_some(),
        Some(Meaning::Name) => filled(fields, field).next().is_some() && has_name(domain, fields),
        _ => filled(fields, field).next().is_some(),
    }
}

/// Whether a field is a name, a title or a company. [`has`] and [`differ`] judge those together: titles may stand in any
/// part of a name, and a company's name is no person's.
pub fn is_naming(domain: &Domain, field: &FieldName) -> bool {
    matches!(
        domain.meanings.get(field),
        Some(Meaning::Name | Meaning::NamePrefix | Meaning::NameSuffix | Meaning::Company)
    )
}

/// Whether two records both have a field, and no value of the one could be a value of the other. A shared line
/// does not count between two who each have a mobile of their own.
pub fn differ(domain: &Domain, field: &FieldName, left: &Record, right: &Record) -> bool {
    let meaning = domain.meaning_of(field);
    let both_have = [left, right].iter().all(|it| filled(it, field).next().is_some());
    let could_be = |ours: &Value, theirs: &Value| {
        let pair = ours.unlabelled().as_text().zip(theirs.unlabelled().as_text());
        match (meaning, pair) {
            _ if are_same(meaning, ours, theirs) => true,
            (Some(Meaning::Day), _) => days::fuller(ours, theirs).is_some(),
            // One of the two may have its names the other way round.
            (Some(Meaning::Name), Some((ours, theirs))) => {
                names::fit(ours, theirs)
                    || texts(domain, Meaning::Name, right).any(|it| names::are_same(ours, it))
            }
            (None | Some(Meaning::NameSuffix), Some((ours, theirs))) => {
                words::plain(ours) == words::plain(theirs)
            }
            _ => false,
        }
    };
    let shares_none =
        || both_have && !filled(left, field).any(|ours| filled(right, field).any(|it| could_be(ours, it)));
    match meaning {
        Some(Meaning::NamePrefix) => {
            let [ours, theirs] = [left, right].map(|it| marks(domain, it));
            let is_one_word =
                |it| texts(domain, Meaning::Name, it).all(|name| !Name::read(name).words.contains(' '));
            // Dr Patel and Mrs Patel have only their titles to tell them by.
            ours.differ_in_sex(theirs)
                || ours.differ_in_kind(theirs) && is_one_word(left) && is_one_word(right)
        }
        Some(Meaning::Phone) => {
            let have_own_mobiles = [[left, right], [right, left]].iter().all(|[one, other]| {
                let is_shared = |ours| filled(other, field).any(|theirs| phones::are_same(ours, theirs));
                let mut mobiles = filled(one, field).filter(|it| phones::is_mobile(it)).peekable();
                mobiles.peek().is_some() && !mobiles.any(is_shared)
            });
            have_own_mobiles || shares_none()
        }
        Some(Meaning::NameSuffix) => match [left, right].map(|it| marks(domain, it).generation) {
            [None, None] => shares_none(),
            [ours, theirs] => ours.zip(theirs).is_some_and(|(ours, theirs)| ours != theirs),
        },
        _ => shares_none(),
    }
}

/// Whether two elements with different keys are one all the same.
pub fn are_one_element(rule: &ElementKey, left: &Value, right: &Value) -> bool {
    match rule {
        ElementKey::Phone => phones::are_same(left, right),
        ElementKey::Address => addresses::are_same(left, right),
        ElementKey::Alarm => properties::are_one_alarm(left, right),
        ElementKey::Property => properties::are_rivals(left, right),
        _ => false,
    }
}

/// Whether an element that has come may be one that has gone from the same set, edited.
pub fn may_be_edit(rule: &ElementKey, gone: &Value, come: &Value) -> bool {
    match rule {
        ElementKey::Alarm => properties::are_alike_alarms(gone, come),
        ElementKey::Property => properties::are_of_one_kind(gone, come),
        _ => false,
    }
}
