//! Creates whose outcome is unknown: finding their copies, and giving them up.

use std::cmp::Reverse;
use std::time::Duration;

use super::{Effects, Scene, damage, elements, keys, references};
use crate::config::{Operations, Rule};
use crate::connector::{Creates, Versions};
use crate::record::{CreateKey, Record, RowId, Timestamp, Value};
use crate::store::{Action, ContextId, Entry, Fate, Intent, Key, Link, Maker, Proof, Standing, TroubleKind};

/// How long after giving a create up its copy is still recognised.
const REMEMBERED: Duration = Duration::from_hours(30 * 24);

/// How long after a create could last land a feed is given to report it.
const LOOKED_FOR: Duration = Duration::from_hours(24);
/// Shorter words may be initials that a system made.
const LEAST_WORD: usize = 3;
const MOST_WORDS: usize = 8;

/// How like a row is to what a create sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    None,
    /// Too like to make a record of, and too unlike to join: a person must say.
    Some,
    SharedKey,
    SharedIdentity,
    /// It differs only as a system's damage would.
    Damaged,
    Certain,
}

/// A row, or what a create sent, made ready for comparing.
pub struct Specimen {
    key: Option<CreateKey>,
    view: Record,
    keys: Vec<Key>,
    identities: Vec<Key>,
    /// The words of the first description field that it has.
    words: Vec<String>,
    /// It is what the adapter says that the system stores, so nothing more is put down to damage.
    is_predicted: bool,
}

impl Specimen {
    fn new(scene: Scene<'_>, key: Option<CreateKey>, fields: &Record) -> Self {
        let view = scene.side.translator.view(fields);
        let name = scene
            .domain()
            .described_by
            .iter()
            .find_map(|field| view.get(field))
            .map(|name| elements::fold(&name.to_string()));
        let words = name
            .iter()
            .flat_map(|name| name.split(|c: char| !c.is_alphanumeric()))
            .filter(|word| word.chars().count() >= LEAST_WORD || word.contains(char::is_numeric));
        Self {
            key,
            words: words.take(MOST_WORDS).map(str::to_owned).collect(),
            keys: keys::by_rule(scene.collection, &view).concat(),
            identities: keys::identities(scene.collection, &view),
            view,
            is_predicted: false,
        }
    }

    pub fn of_row(scene: Scene<'_>, link: &Link) -> Self {
        Self::new(scene, link.create_key.or_else(|| link.row.as_ref()?.as_str().parse().ok()), &link.seen)
    }

    pub fn of_create(scene: Scene<'_>, link: &Link) -> Option<Self> {
        let sent = &link.create_in_doubt()?.row;
        let predicted = scene.side.capabilities.as_stored.as_ref().and_then(|predict| predict.0(sent));
        let specimen = Self::new(scene, key_in_doubt(link), predicted.as_ref().unwrap_or(sent));
        Some(Self { is_predicted: predicted.is_some(), ..specimen })
    }

    /// Ranks creates by how like `row` is to each, and then by how few of its fields differ.
    pub fn closeness(&self, scene: Scene<'_>, row: &Self) -> (Likeness, Reverse<usize>) {
        (self.likeness(scene, row), Reverse(elements::changed(scene.domain(), &self.view, &row.view).count()))
    }

    /// Whether `row` has most of this create's values, and whether it has any other in place of one.
    fn compare(&self, scene: Scene<'_>, row: &Self) -> (bool, bool) {
        let (domain, is_exact) = (scene.domain(), scene.side.is_exact());
        let (mut sent, mut kept, mut contradicted) = (0, 0, 0);
        for (field, value) in
            self.view.iter().filter(|(field, value)| elements::counts(domain, field) && !value.is_blank())
        {
            sent += 1;
            match row.view.get(field).filter(|theirs| !theirs.is_blank()) {
                Some(theirs) if theirs == value || !is_exact && damage::could_be_left_of(value, theirs) => {
                    kept += 1
                }
                Some(_) => contradicted += 1,
                None => {}
            }
        }
        (kept * 2 >= sent && kept > 0, contradicted > 0)
    }

    /// Whether a create that was given up may have made `row` after all. That is rare, so a key is not enough.
    pub fn may_have_made(&self, scene: Scene<'_>, row: &Self) -> bool {
        match self.likeness(scene, row) {
            Likeness::SharedKey | Likeness::SharedIdentity => self.compare(scene, row).0,
            likeness => likeness >= Likeness::Damaged,
        }
    }

    /// Whether `row` differs from a vanished row in some way that this create would account for.
    pub fn explains_change(&self, scene: Scene<'_>, vanished: &Record, row: &Self) -> bool {
        let domain = scene.domain();
        elements::changed(domain, vanished, &row.view).any(|field| {
            let [old, sent, new] =
                [vanished, &self.view, &row.view].map(|it| elements::cell_values(domain, field, it));
            let is_ours = |value: &Value| sent.iter().any(|sent| damage::could_be_made_of(sent, value));
            let is_replaced = !new.is_empty() && !matches!(domain.rule(field), Rule::Set(_));
            new.iter().any(|value| !old.contains(value) && is_ours(value))
                || !is_replaced && old.iter().any(|value| !new.contains(value) && !is_ours(value))
        })
    }

    /// How like `row` is to this create.
    pub fn likeness(&self, scene: Scene<'_>, row: &Self) -> Likeness {
        let (domain, is_exact) = (scene.domain(), scene.side.is_exact());
        let shares = |ours: &[Key], theirs: &[Key]| ours.iter().any(|key| theirs.contains(key));
        if row.key == self.key {
            return Likeness::Certain;
        }
        let (is_mostly_kept, is_contradicted) = self.compare(scene, row);
        match () {
            () if elements::same_content(domain, &self.view, &row.view) => Likeness::Certain,
            () if !is_exact && !self.is_predicted && !is_contradicted && is_mostly_kept => Likeness::Damaged,
            () if shares(&self.identities, &row.identities) => Likeness::SharedIdentity,
            () if shares(&self.keys, &row.keys) => Likeness::SharedKey,
            () if is_exact && !self.identities.is_empty() && !row.identities.is_empty() => Likeness::None,
            () if is_mostly_kept
                || !is_exact
                    && !row.words.is_empty()
                    && row.words.iter().all(|word| self.words.contains(word)) =>
            {
                Likeness::Some
            }
            () => Likeness::None,
        }
    }
}

impl Likeness {
    /// Those that tie a row to a create, the surest first.
    pub const BINDING: [Self; 4] = [Self::Certain, Self::Damaged, Self::SharedIdentity, Self::SharedKey];

    pub fn proof(self) -> Proof {
        if self >= Self::Damaged { Proof::Found } else { Proof::Guessed }
    }
}

/// Whether repeating this entry's create is harmless, and so the way to learn what became of it.
pub fn can_repeat(scene: Scene<'_>, entry: &Entry) -> bool {
    scene.side.capabilities.creates == Creates::Keyed
        && scene.side.receives.contains(Operations::CREATE)
        && !entry.is_deleted()
}

/// Notes whether the version that a write in doubt names is past. Returns whether the write can still land.
pub fn note_version(versions: Versions, write: &mut Intent, is_past: bool) -> bool {
    let is_past = is_past && !write.is_create();
    write.is_overtaken = is_past && versions.are_checked() && write.expected.is_some();
    !(is_past && versions == Versions::Unique)
}

/// Whether a create can no longer land by `time`, so that a scan begun then shows what became of it.
pub fn is_overdue(link: &Link, time: Timestamp) -> bool {
    link.standing == Standing::Creating
        && link.create_in_doubt().and_then(|intent| intent.in_doubt_until()) <= Some(time)
}

/// Whether this row cannot be read, and appeared while creates were in doubt, so that it may be their copy.
pub fn may_hide_copy(link: &Link) -> bool {
    matches!(link.standing, Standing::KeptOut(_)) && link.behind && link.has_trouble(TroubleKind::Unreadable)
}

/// The time by which a create must be overdue where a row may hide its copy. The wait has an end, since that
/// row may never be mended.
pub fn allow_for_hiding(scanned_from: Timestamp) -> Timestamp {
    scanned_from - LOOKED_FOR
}

/// Whether only a complete scan can now show that this entry's create never landed.
pub fn needs_scan(scene: Scene<'_>, entry: &Entry) -> bool {
    entry.link(scene.side.id).is_some_and(|link| {
        is_overdue(link, scene.now) && (!can_repeat(scene, entry) || link.has_trouble(TroubleKind::Rejected))
    })
}

pub fn key_in_doubt(link: &Link) -> Option<CreateKey> {
    if let Action::Create(key) = link.create_in_doubt()?.action { Some(key) } else { None }
}

/// The creates that a change to an entry takes out of doubt, with the rows that they were seen to make.
pub fn confirmed_creates<'a>(
    before: &'a Entry,
    after: &'a Entry,
) -> impl Iterator<Item = (ContextId, CreateKey, &'a RowId)> {
    before.links.iter().filter(|link| link.standing == Standing::Creating).filter_map(|link| {
        let is_confirmed =
            |now: &&Link| now.is_present() && now.maker == Maker::Hub && now.intents.is_empty();
        let row = after.link(link.context).filter(is_confirmed)?.row.as_ref()?;
        Some((link.context, key_in_doubt(link)?, row))
    })
}

/// The create in doubt made `row`.
pub fn bind(scene: Scene<'_>, link: &mut Link, row: &RowId, proof: Proof, effects: &mut Effects) {
    let Some(mut create) = link.create_in_doubt().cloned() else { return };
    link.stand(Standing::Live);
    if proof == Proof::Guessed {
        // If the guess is wrong, the real copy may yet come.
        abandon_creates(scene, link, effects);
        // If it is right, a repeat on its way can still make the row again after a delete.
        link.intents.extend((scene.side.capabilities.creates == Creates::Keyed).then(|| create.clone()));
    } else if scene.side.capabilities.creates != Creates::Keyed {
        link.intents.retain(|intent| !intent.is_create());
    }
    link.maker = if proof == Proof::Guessed { Maker::User } else { Maker::Hub };
    (link.row, link.agreed, link.trouble) = (Some(row.clone()), create.hub.clone(), None);
    link.arrived = scene.collection.is_referred_to;
    // A row that the create could not name may have come while the hub did not refer to it.
    references::offer_unsent(scene.side, &Record::new(), link);
    create.fate = Fate::Landed(proof);
    link.intents.push(create);
}

/// A create that was given up has landed before another was made, so it is awaited again.
pub fn resume(scene: Scene<'_>, entry: &mut Entry, create: &Intent, effects: &mut Effects) {
    let mut link = Link::new(scene.side.id, Standing::Creating);
    if let Some(earlier) = entry.link_mut(scene.side.id) {
        abandon_creates(scene, earlier, effects);
        // The row may also be the earlier one, which a user has changed back.
        link.seen = earlier.seen.clone();
    }
    entry.links.retain(|link| link.context != scene.side.id);
    entry.links.push(Link { intents: vec![create.clone()], terms: scene.side.terms.revision, ..link });
}

/// Stops waiting for a link's creates, but remembers them in case a copy turns up.
pub fn abandon_creates(scene: Scene<'_>, link: &mut Link, effects: &mut Effects) {
    let until = scene.now + REMEMBERED;
    for create in
        link.intents.extract_if(.., |intent| intent.is_create() && intent.in_doubt_until().is_some())
    {
        let abandoned = Link::new(link.context, Standing::Abandoned);
        effects.detached.push(Link { intents: vec![create], due: Some(until), ..abandoned });
    }
    if link.standing == Standing::Creating {
        link.stand(Standing::Absent);
        link.terms = 0;
    }
}
