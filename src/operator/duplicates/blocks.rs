//! Choosing the few pairs that are worth comparing, so that the work grows with the number of records and not with
//! its square. Records that share a key make a block.

use super::profile;
use super::profile::{Address, Profile, Term, TermKind};

/// In a larger block each record meets only so many of the next, which are the nearest by name.
const NEIGHBOURS: usize = 5;

/// Each record's keys, with its place. A key is cut short to save memory, so a few records meet by chance.
#[derive(Default)]
pub struct Blocks(Vec<(u32, u32)>);

impl Blocks {
    pub fn add(&mut self, place: usize, keys: impl IntoIterator<Item = u64>) {
        self.0.extend(keys.into_iter().map(|key| (key as u32, place as u32)));
    }

    /// The pairs of places that share a key, each once, in order and with the lower first.
    pub fn pairs(self) -> impl Iterator<Item = [usize; 2]> {
        let Self(mut keys) = self;
        keys.sort_unstable();
        keys.dedup();
        let mut firsts = Vec::from_iter(
            (1..keys.len()).filter(|at| keys[*at].0 == keys[at - 1].0).map(|at| at as u32 - 1),
        );
        firsts.sort_unstable_by_key(|at| std::cmp::Reverse(keys[*at as usize].1));
        // One record's pairs at a time, since there are many times as many pairs as records.
        let of_next_record = move || {
            let (place, mut seconds) = (keys[*firsts.last()? as usize].1, Vec::new());
            while let Some(at) = firsts.pop_if(|at| keys[*at as usize].1 == place) {
                let (key, rest) = (keys[at as usize].0, &keys[at as usize + 1..]);
                seconds.extend(rest.iter().take(NEIGHBOURS).take_while(|it| it.0 == key).map(|it| it.1));
            }
            seconds.sort_unstable();
            seconds.dedup();
            Some(seconds.into_iter().map(move |second| [place as usize, second as usize]))
        };
        std::iter::from_fn(of_next_record).flatten()
    }
}

/// One e-mail address, number or date of birth is enough. Of the other values it takes any two, so that a typing
/// error in a few leaves some pair whole. A pair's key is a sum, so names may have changed places.
pub fn keys_of(contact: &Profile) -> Vec<u64> {
    let birthday = contact.birthday.map(profile::hash_of_day);
    let places = contact.addresses().take(1).flat_map(Address::terms).map(Term::hash);
    let names = [contact.given(), contact.family()].into_iter().flatten().map(Term::rough_hash);
    let values = Vec::from_iter(names.chain(places).chain(birthday));
    let mut keys = Vec::from_iter(contact.phones().map(|phone| phone.key.hash()).chain(birthday));
    for (at, first) in values.iter().enumerate() {
        keys.extend(values[at + 1..].iter().map(|second| first.wrapping_add(*second)));
    }
    for email in contact.emails() {
        keys.push(email.hash());
        keys.extend(email.text.split_once('@').map(|(mailbox, _)| profile::hash(TermKind::Mailbox, mailbox)));
    }
    let initial = |name: &str| profile::hash(TermKind::Name, &name[..name.ceil_char_boundary(1)]);
    match (contact.given(), contact.family()) {
        (Some(given), Some(family)) => {
            keys.push(given.hash().wrapping_add(initial(family.text)));
            let (forms, family) =
                (contact.full_given_names().iter().copied().chain([given.text]), family.hash());
            keys.extend(forms.map(|name| family.wrapping_add(initial(name))));
        }
        (Some(only), None) | (None, Some(only)) => keys.push(only.hash()),
        (None, None) => {}
    }
    keys
}
