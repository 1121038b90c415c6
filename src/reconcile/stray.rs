//! Rows that belong to no record: new, held or kept out.

use super::filter::{self, Verdict};
use super::observe::Sight;
use super::{Collection, Effects, Note, Scene, Side, damage, elements, keys, observe, references};
use crate::config::Operations;
use crate::connector::Row;
use crate::record::{FieldName, Record, RowId, Timestamp};
use crate::store::{Admission, ContextId, Hold, Link, Maker, Removal, Standing};

/// What may become of a row, by its standing.
pub fn admission(link: &Link) -> Admission {
    match link.standing {
        Standing::Unjoined(admission) | Standing::Held(admission, _) | Standing::KeptOut(admission) => {
            admission
        }
        _ => Admission::Open,
    }
}

fn maker(earlier: Option<&Link>) -> Maker {
    earlier.map_or(Maker::Hub, |earlier| earlier.maker)
}

/// Stands for the earlier link of a row that is first seen while creates are in doubt, and so is not kept out.
pub fn possible_copy(context: ContextId) -> Link {
    Link { behind: true, maker: Maker::Hub, ..Link::new(context, Standing::Unjoined(Admission::Open)) }
}

/// The link for a row that has just been read, given the one that it had, if any.
pub fn found(scene: Scene<'_>, earlier: Option<&Link>, row: &Row, effects: &mut Effects) -> Link {
    let admission = match earlier {
        Some(earlier) if is_wanted_again(scene, earlier, row) => Admission::Open,
        _ => earlier.map_or(Admission::Open, admission),
    };
    let mut link = Link {
        row: Some(row.id.clone()),
        version: row.version.clone(),
        seen: row.fields.clone(),
        modified: row.modified,
        create_key: row.create_key,
        data: row.data.clone(),
        behind: earlier.is_some_and(|earlier| earlier.behind),
        maker: maker(earlier),
        aliases: earlier.map(|earlier| earlier.aliases.clone()).unwrap_or_default(),
        is_intact: admission == Admission::Outlived && earlier.is_some_and(|earlier| earlier.is_intact),
        terms: earlier.filter(|_| admission == Admission::Outlived).map_or(0, |earlier| earlier.terms),
        ..Link::new(scene.side.id, Standing::Unjoined(admission))
    };
    if let Some(Link { standing: held @ Standing::Held(_, hold), seen, .. }) = earlier {
        let identities = |row| keys::identities(scene.collection, &scene.side.translator.view(row));
        if *hold != Hold::SameIdentity || identities(seen) == identities(&row.fields) {
            link.standing = held.clone();
        }
        return link;
    }
    let is_barred = admission == Admission::Outlived || !scene.side.gives.contains(Operations::CREATE);
    if admission != Admission::Ignored && (link.behind || scene.side.filters.is_empty() && !is_barred) {
        return link;
    }
    let (view, mut kept_out) = (scene.side.translator.view(&row.fields), link.clone());
    let is_filtered = filter::admits(scene.side, &view, scene.now) != Verdict::Passes;
    keep_out(scene.collection, scene.side, &mut kept_out, &view, scene.now);
    if is_filtered && earlier != Some(&kept_out) {
        effects.notes.push(Note::Filtered);
    }
    // It could only join, and no record has come for it under these keys.
    let is_as_before =
        is_barred && earlier.is_some_and(|earlier| earlier.keys.is_some() && earlier.keys == kept_out.keys);
    if is_filtered || is_as_before || admission == Admission::Ignored { kept_out } else { link }
}

/// Whether a user has edited a row that outlived its record. That beats the delete, however late it comes.
fn is_wanted_again(scene: Scene<'_>, earlier: &Link, row: &Row) -> bool {
    let side = scene.side;
    // Under other terms the same row has other keys.
    let is_comparable = earlier.standing == Standing::KeptOut(Admission::Outlived)
        && earlier.terms == side.terms.revision
        && side.gives.contains(Operations::CREATE | Operations::UPDATE);
    earlier.keys.as_ref().filter(|_| is_comparable).is_some_and(|known| {
        // The last rule is equal content.
        let content = keys::probe(scene.collection, side, &side.translator.view(&row.fields)).rules.pop();
        let own = keys::kept_out(side.id, content.into_iter().flatten().take(1));
        own.iter().any(|key| !known.contains(key))
    })
}

/// Whether all that a link's row holds was entered by users, and not made by its system of what we sent.
pub fn is_intact(side: &Side, link: &Link) -> bool {
    let held = references::resolve(side, side.translator.view(&link.seen), &link.targets);
    let was_written = side.level.receives() || link.maker == Maker::Hub;
    let may_be_made = |field: &FieldName| match (link.agreed.get(field), held.get(field)) {
        (_, None) => false,
        (agreed, Some(held)) => was_written || agreed.is_some_and(|it| damage::could_be_made_of(it, held)),
    };
    let is_faithful = side.is_exact() && !side.translator.may_be_cut(&link.seen);
    is_faithful
        || link.intents.is_empty()
            && !elements::changed(side.translator.domain(), &link.agreed, &held).any(may_be_made)
}

/// A row is not there. Returns whether its link is kept for now: one that must never become a record is forgotten
/// only when it is due, which it never is while its whole context is away.
pub fn absent(link: &mut Link, sight: Sight) -> bool {
    let is_barred = matches!(
        link.standing,
        Standing::KeptOut(Admission::Outlived | Admission::Ignored) | Standing::Held(_, Hold::LateCopy)
    );
    (link.removal, link.version, link.trouble) = (Some(Removal::Approved), None, None);
    link.due = Some(Timestamp::EPOCH);
    is_barred && sight == Sight::Reported
}

/// The link for a row that cannot be read.
pub fn unreadable(scene: Scene<'_>, earlier: Option<&Link>, row: &RowId, message: &str) -> Link {
    let standing = match earlier.map(|earlier| &earlier.standing) {
        Some(late @ Standing::Held(_, Hold::LateCopy)) => late.clone(),
        _ => Standing::KeptOut(earlier.map_or(Admission::Open, admission)),
    };
    let mut link = Link {
        row: Some(row.clone()),
        due: Some(Timestamp::EPOCH),
        behind: earlier.is_some_and(|earlier| earlier.behind),
        maker: maker(earlier),
        ..Link::new(scene.side.id, standing)
    };
    observe::unreadable(&mut link, message);
    link
}

/// Forgets all of a row but what it takes to know it again.
pub fn keep_out(collection: &Collection, side: &Side, link: &mut Link, view: &Record, now: Timestamp) {
    let admission = admission(link);
    let probe = (admission != Admission::Ignored).then(|| keys::probe(collection, side, view));
    *link = Link {
        row: link.row.take(),
        version: link.version.take(),
        keys: probe.map(|probe| keys::kept_out(side.id, probe.rules.into_iter().flatten())),
        due: match filter::admits(side, view, now) {
            Verdict::Fails(next) if admission == Admission::Open => next,
            _ => None,
        },
        is_intact: link.is_intact,
        aliases: std::mem::take(&mut link.aliases),
        terms: if link.terms > 0 { side.terms.revision } else { 0 },
        ..Link::new(side.id, Standing::KeptOut(admission))
    };
}

/// A record has appeared that this kept-out row may belong to: read it again, whatever the filters say.
pub fn recall(link: &mut Link) {
    (link.behind, link.due) = (true, Some(Timestamp::EPOCH));
}
