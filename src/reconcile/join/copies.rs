//! Which new row is the copy of a create whose outcome the hub never learnt.

use std::borrow::Cow;
use std::cmp::Reverse;

use super::vetoes;
use crate::config::Rule;
use crate::reconcile::forgetting::hashes;
use crate::reconcile::keys;
use crate::reconcile::rules::context::Env;
use crate::reconcile::values::{damage, elements};
use crate::record::{CreateKey, Record, Value};
use crate::store::{Admission, HubRecord, Intent, JoinHold, Key, Proof, UnmatchedRow};

/// Shorter words may be initials that a system made.
const LEAST_WORD: usize = 3;
const MOST_WORDS: usize = 8;

/// How like a row is to what a create sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    Unlike,
    /// Too unlike to tie to the create. Unless its keys match a record, it is held for a person.
    Vague,
    SharedKey,
    SharedIdentity,
    /// It differs only as a system's damage would.
    Damaged,
    Certain,
}

/// A row, or what a create sent, made ready for comparing.
#[derive(Clone)]
pub struct CreateFingerprint {
    key: Option<CreateKey>,
    view: Record,
    keys: Vec<Key>,
    identities: Vec<Key>,
    /// The words of the first description field that it has.
    words: Vec<String>,
    /// It is what the adapter says that the system stores, so nothing more is put down to damage.
    is_predicted: bool,
    /// Some of its values are hashes, since it was sent long ago.
    is_faded: bool,
}

/// How a row compares with the values that a create sent.
struct Overlap {
    is_mostly_kept: bool,
    /// It has another value in place of one.
    is_contradicted: bool,
}

impl CreateFingerprint {
    fn new(env: Env<'_>, key: Option<CreateKey>, fields: &Record) -> Self {
        let view = env.context.view(fields);
        let name = env
            .domain()
            .described_by
            .iter()
            .find_map(|field| view.get(field))
            .map(|name| elements::fold(&name.to_string()).into_owned());
        let words = name
            .iter()
            .flat_map(|name| name.split(|c: char| !c.is_alphanumeric()))
            .filter(|word| word.chars().count() >= LEAST_WORD || word.contains(char::is_numeric));
        Self {
            key,
            words: words.take(MOST_WORDS).map(str::to_owned).collect(),
            keys: keys::by_rule(env.collection, &view).concat(),
            identities: keys::identities(env.collection, &view),
            view,
            is_predicted: false,
            is_faded: false,
        }
    }

    pub fn of_row(env: Env<'_>, row: &UnmatchedRow) -> Self {
        let key =
            row.content().and_then(|content| content.create_key).or_else(|| row.id.as_str().parse().ok());
        Self::new(env, key, &row.fields())
    }

    pub fn of_create(env: Env<'_>, create: &Intent) -> Self {
        if hashes::has_hashes(&create.hub) {
            let mut sent = Self { is_faded: true, ..Self::new(env, create.create_key(), &create.row) };
            // A mapping may make nothing of a hash, so those are taken in the hub's form.
            for (field, value) in create.hub.iter().filter(|(field, _)| env.context.receives_new(field)) {
                if create.row.is_empty() || value.elements().iter().any(hashes::is_hash) {
                    sent.view.put(field, Some(value));
                }
            }
            return sent;
        }
        let predicted = env.context.predict_stored(&create.row);
        let row = predicted.clone().or_else(|| env.context.convert(&create.row));
        let sent = Self::new(env, create.create_key(), row.as_ref().unwrap_or(&create.row));
        Self { is_predicted: predicted.is_some(), ..sent }
    }

    /// This create with the values that `row` gives back to it.
    fn regained(&self, env: Env<'_>, row: &Self) -> Cow<'_, Self> {
        if !self.is_faded {
            return Cow::Borrowed(self);
        }
        let view = hashes::regained(&self.view, &row.view);
        let keys = [keys::by_rule(env.collection, &view).concat(), self.keys.clone()].concat();
        let identities = [keys::identities(env.collection, &view), self.identities.clone()].concat();
        Cow::Owned(Self { view, keys, identities, is_faded: false, ..self.clone() })
    }

    /// Ranks creates by how like `row` is to each, and then by how few of its fields differ.
    pub fn closeness(&self, env: Env<'_>, row: &Self) -> (Likeness, Reverse<usize>) {
        let sent = self.regained(env, row);
        (sent.likeness(env, row), Reverse(elements::changed(env.domain(), &sent.view, &row.view).count()))
    }

    fn overlap_of(env: Env<'_>, sent_view: &Record, row: &Self) -> Overlap {
        let (domain, is_exact) = (env.domain(), env.context.is_exact());
        let (mut sent, mut kept, mut contradicted) = (0, 0, 0);
        for (field, value) in
            sent_view.iter().filter(|(field, value)| elements::counts(domain, field) && !value.is_blank())
        {
            sent += 1;
            match row.view.get(field).filter(|theirs| !theirs.is_blank()) {
                Some(theirs) if theirs == value || !is_exact && damage::is_cut_of(value, theirs) => kept += 1,
                Some(_) => contradicted += 1,
                None => {}
            }
        }
        Overlap { is_mostly_kept: kept * 2 >= sent && kept > 0, is_contradicted: contradicted > 0 }
    }

    /// Whether a create that was given up may have made `row` after all. That is rare, so a key is not enough.
    pub fn may_have_made(&self, env: Env<'_>, row: &Self) -> bool {
        if self.is_faded {
            let sent = self.regained(env, row);
            return row.key == self.key
                || row.keys.iter().any(|key| sent.keys.contains(key))
                    && Self::overlap_of(env, &sent.view, row).is_mostly_kept;
        }
        match self.likeness(env, row) {
            Likeness::SharedKey | Likeness::SharedIdentity => {
                Self::overlap_of(env, &self.view, row).is_mostly_kept
            }
            likeness => likeness >= Likeness::Damaged,
        }
    }

    /// Whether `row` differs from a vanished row in some way that this create would account for.
    pub fn explains_change(&self, env: Env<'_>, vanished: &Record, row: &Self) -> bool {
        let (domain, create) = (env.domain(), self.regained(env, row));
        elements::changed(domain, vanished, &row.view).any(|field| {
            let [old, sent, new] =
                [vanished, &create.view, &row.view].map(|it| elements::cell_values(domain, field, it));
            let is_ours = |value: &Value| sent.iter().any(|sent| damage::could_be_made_of(sent, value));
            let is_replaced = !new.is_empty() && !matches!(domain.rule(field), Rule::Set(_));
            new.iter().any(|value| !old.contains(value) && is_ours(value))
                || !is_replaced && old.iter().any(|value| !new.contains(value) && !is_ours(value))
        })
    }

    /// How like `row` is to this create.
    pub fn likeness(&self, env: Env<'_>, row: &Self) -> Likeness {
        if self.is_faded {
            return self.regained(env, row).likeness(env, row);
        }
        let (domain, is_exact) = (env.domain(), env.context.is_exact());
        let shares = |ours: &[Key], theirs: &[Key]| ours.iter().any(|key| theirs.contains(key));
        if row.key == self.key || elements::same_content(domain, &self.view, &row.view) {
            return Likeness::Certain;
        }
        let Overlap { is_mostly_kept, is_contradicted } = Self::overlap_of(env, &self.view, row);
        let has_other_identity = is_exact && !self.identities.is_empty() && !row.identities.is_empty();
        let has_part_of_name =
            !is_exact && !row.words.is_empty() && row.words.iter().all(|word| self.words.contains(word));
        if !is_exact && !self.is_predicted && !is_contradicted && is_mostly_kept {
            Likeness::Damaged
        } else if shares(&self.identities, &row.identities) {
            Likeness::SharedIdentity
        } else if shares(&self.keys, &row.keys)
            && vetoes::rule_that_joins(env.collection, [&self.view, &row.view]).is_some()
        {
            Likeness::SharedKey
        } else if !has_other_identity && (is_mostly_kept || has_part_of_name) {
            Likeness::Vague
        } else {
            Likeness::Unlike
        }
    }
}

impl Likeness {
    /// Those that tie a row to a create, the surest first.
    pub const BINDING: [Self; 4] = [Self::Certain, Self::Damaged, Self::SharedIdentity, Self::SharedKey];

    /// A row that has what a user has cleared may be no copy, but the old row restored.
    pub fn proof(self, env: Env<'_>, record: &HubRecord, row: &UnmatchedRow) -> Proof {
        let undoes_clear = || {
            let view = env.context.view(&row.fields());
            let is_back = |field| record.fields.get(field).is_none() && view.get(field).is_some();
            record.origins.keys().any(|cell| is_back(&cell.field))
        };
        match self {
            Self::Certain => Proof::Found,
            Self::Damaged if !undoes_clear() => Proof::Found,
            _ => Proof::Guessed,
        }
    }
}

/// Whether a row is more like one of the creates that other users have in doubt than like any of `ours`.
pub fn is_theirs(
    env: Env<'_>,
    row: &UnmatchedRow,
    ours: &[CreateFingerprint],
    theirs: &[CreateFingerprint],
) -> bool {
    let row = CreateFingerprint::of_row(env, row);
    let closest = |creates: &[CreateFingerprint]| creates.iter().map(|sent| sent.closeness(env, &row)).max();
    closest(theirs) > closest(ours)
}

/// The place of the first create in doubt that is at least this like a row. `None` also if the row is more like
/// one that was given up, which the join will tie it to.
pub fn maker_of(
    env: Env<'_>,
    row: &UnmatchedRow,
    least: Likeness,
    in_doubt: &[CreateFingerprint],
    given_up: &[CreateFingerprint],
) -> Option<usize> {
    let is_open = matches!(row.admission, Admission::Open | Admission::Outlived { .. });
    let may_be_copy = row.may_be_ours && is_open && row.hold() != Some(JoinHold::LateCopy);
    let row = may_be_copy.then(|| CreateFingerprint::of_row(env, row))?;
    let at = in_doubt.iter().position(|sent| sent.likeness(env, &row) >= least)?;
    let is_closer = |sent: &CreateFingerprint| {
        sent.may_have_made(env, &row) && sent.closeness(env, &row) > in_doubt[at].closeness(env, &row)
    };
    (!given_up.iter().any(is_closer)).then_some(at)
}
