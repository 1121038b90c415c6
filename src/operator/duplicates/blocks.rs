//! Choosing the few pairs that are worth comparing, so that the work grows with the number of records and not with
//! its square. Records that share a key make a block.

use super::profile;
use super::profile::{Profile, Term, TermKind};

/// In a larger block each record meets only so many of the next, which are the nearest by name.
const NEIGHBOURS: usize = 5;

/// The pairs of places that share a key, each once and with the lower first.
pub fn pairs(mut keys: Vec<(u64, usize)>) -> Vec<(usize, usize)> {
    keys.sort_unstable();
    keys.dedup();
    let mut pairs = Vec::new();
    for block in keys.chunk_by(|a, b| a.0 == b.0) {
        for (at, (_, first)) in block.iter().enumerate() {
            pairs.extend(block[at + 1..].iter().take(NEIGHBOURS).map(|(_, second)| (*first, *second)));
        }
    }
    pairs.sort_unstable();
    pairs.dedup();
    pairs
}

/// One e-mail address, number or date of birth is enough. Of the other values it takes any two, so that a typing
/// error in a few leaves some pair whole. A pair's key is a sum, so names may have changed places.
pub fn keys_of(contact: &Profile) -> Vec<u64> {
    let (address, birthday) = (contact.addresses.first(), contact.birthday.map(|(_, hash)| hash));
    let places = address.into_iter().flat_map(|it| it.lines.iter().chain([&it.city, &it.postal_code]));
    let names = [&contact.given, &contact.family].into_iter().flatten().map(Term::rough_hash);
    let values = Vec::from_iter(names.chain(places.flatten().map(|term| term.hash)).chain(birthday));
    let mut keys = Vec::from_iter(contact.phones.iter().map(|phone| phone.hash).chain(birthday));
    for (at, first) in values.iter().enumerate() {
        keys.extend(values[at + 1..].iter().map(|second| first.wrapping_add(*second)));
    }
    for email in &contact.emails {
        keys.push(email.hash);
        keys.extend(email.text.split_once('@').map(|(mailbox, _)| profile::hash(TermKind::Mailbox, mailbox)));
    }
    let initial = |name: &str| profile::hash(TermKind::Name, &name[..name.ceil_char_boundary(1)]);
    match (&contact.given, &contact.family) {
        (Some(given), Some(family)) => {
            keys.push(given.hash.wrapping_add(initial(&family.text)));
            let forms = contact.full_given_names.iter().copied().chain([&*given.text]);
            keys.extend(forms.map(|name| family.hash.wrapping_add(initial(name))));
        }
        (Some(only), None) | (None, Some(only)) => keys.push(only.hash),
        (None, None) => {}
    }
    keys
}
