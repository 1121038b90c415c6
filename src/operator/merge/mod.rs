//! Merging two records that are one, and noting that two are not.

pub mod result;
mod uniting;

use super::diff::{Diff, DiffKind, FieldChange};
use super::duplicates::LEAST;
use super::duplicates::profile::Profile;
use super::duplicates::score::Census;
use super::{by_hand, duplicates, timeline};
use crate::config::{Class, Domain, JoinKey};
use crate::reconcile::groups::forms;
use crate::reconcile::guard::deletes;
use crate::reconcile::meaning::compare;
use crate::reconcile::rules::context::CollectionRules;
use crate::reconcile::values::elements;
use crate::reconcile::{references, uids};
use crate::record::{ConnectorName, Record, RecordId, Reference, Timestamp};
use crate::session::client::Layout;
use crate::session::commit::draft::Draft;
use crate::session::commit::walk::Walk;
use crate::session::error::Error;
use crate::session::schedule::agenda;
use crate::session::state::Session;
use crate::session::steps::prepare;
use crate::store::{ContextId, Deletion, Entry, Event, JournalEntry, Key, Link, Lookup, RecordEntry};
use foldhash::{HashMap, HashSet};
use result::{Merge, MergedPair};
use uniting::United;

/// Which records to merge.
#[derive(Clone, Debug, PartialEq)]
pub struct MergeOptions(Choice);

#[derive(Clone, Debug, PartialEq)]
enum Choice {
    Pair([RecordId; 2]),
    From(f64),
}

impl MergeOptions {
    /// These two, whatever their score. Where their values differ, those of `kept` stand.
    pub fn pair(kept: RecordId, spare: RecordId) -> Self {
        Self(Choice::Pair([kept, spare]))
    }

    /// Every pair of [duplicates](crate::Hub::duplicates) that has this score or a higher one.
    pub fn above(score: f64) -> Self {
        Self(Choice::From(score))
    }
}

pub fn merge(session: &mut Session<'_>, options: &MergeOptions) -> Result<Merge, Error> {
    let layout = prepare::known_layout(session)?;
    let mut merge = Merge { session: None, merged: Vec::new(), left: Vec::new() };
    match options.0 {
        Choice::Pair(ids) => {
            let (collection, pair) = load(session, &layout, ids)?;
            merge.merged.push(merge_pair(session, &layout, collection, pair)?);
        }
        Choice::From(least) if (LEAST..=1.0).contains(&least) => {
            for collection in &layout.collections {
                merge_from(session, &layout, collection, least, &mut merge)?;
            }
        }
        Choice::From(other) => {
            return Err(Error::Refused(format!("a score is from {LEAST} to 1, not {other}")));
        }
    }
    merge.session = (!merge.merged.is_empty()).then_some(session.store.lease.session);
    Ok(merge)
}

fn merge_from(
    session: &mut Session<'_>,
    layout: &Layout<'_>,
    collection: &CollectionRules,
    least: f64,
    merge: &mut Merge,
) -> Result<(), Error> {
    let (mut merged_into, mut grown) = (HashMap::<RecordId, RecordId>::default(), HashSet::default());
    for found in duplicates::find(session, collection)?.into_iter().take_while(|found| found.score >= least) {
        let now =
            |id| std::iter::successors(Some(id), |id| merged_into.get(id).copied()).last().unwrap_or(id);
        let ids = found.ids.map(now);
        if ids[0] == ids[1] {
            continue;
        }
        let (_, mut pair) = load(session, layout, ids)?;
        if pair[1]
            .fields()
            .zip(pair[0].fields())
            .is_some_and(|(second, first)| duplicates::is_fuller(second, first))
        {
            pair.swap(0, 1);
        }
        let has_grown = ids.iter().any(|id| grown.contains(id));
        let merged = match has_grown && have_come_apart(&collection.domain, &pair, least) {
            true => Err(refusal(
                &collection.domain,
                &pair,
                "one has been merged with a record that the other is not",
            )),
            false => merge_pair(session, layout, collection, pair),
        };
        match merged {
            Ok(merged) => {
                merged_into.insert(merged.spare, merged.kept.record);
                grown.insert(merged.kept.record);
                merge.merged.push(merged);
            }
            Err(Error::Refused(why)) => merge.left.push(why),
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// A card with only a name is like both a father's and his son's, and must not make one of the two.
fn have_come_apart(domain: &Domain, pair: &[Draft; 2], least: f64) -> bool {
    let [Some(ours), Some(theirs)] = pair.each_ref().map(|draft| draft.record()) else { return true };
    let is_unlikely = || {
        let contacts =
            [(pair[0].id, ours), (pair[1].id, theirs)].map(|(id, it)| Profile::new(domain, id, it));
        Census::of(&contacts).score(&contacts[0], &contacts[1], least).is_none()
    };
    let differs =
        |rule: &JoinKey| rule.vetoes().any(|it| compare::differ(domain, it, &ours.fields, &theirs.fields));
    ours.distinct_from.contains(&pair[1].id)
        || theirs.distinct_from.contains(&pair[0].id)
        || if domain.class == Class::Contact { is_unlikely() } else { domain.keys.iter().any(differs) }
}

/// Two live records of one collection.
fn load<'l>(
    session: &mut Session<'_>,
    layout: &'l Layout<'_>,
    ids: [RecordId; 2],
) -> Result<(&'l CollectionRules, [Draft; 2]), Error> {
    session.checkpoint()?;
    let live = |id| {
        let draft = session.store.entry(id)?.filter(|draft| draft.fields().is_some());
        draft.ok_or_else(|| Error::Refused(format!("there is no record {id}")))
    };
    let pair = [live(ids[0])?, live(ids[1])?];
    match layout.collection(pair[0].collection) {
        _ if ids[0] == ids[1] => Err(Error::Refused("that is one record; name two".into())),
        Some(collection) if pair[1].collection == collection.id => Ok((collection, pair)),
        _ => Err(Error::Refused("the two records are not in one collection that is synced".into())),
    }
}

fn describe(domain: &Domain, entry: &Entry) -> String {
    entry.fields().map(|fields| domain.describe(fields)).unwrap_or_default()
}

fn refusal(domain: &Domain, [kept, spare]: &[Draft; 2], why: &str) -> Error {
    Error::Refused(format!(
        "{} and {} cannot be merged: {why}",
        describe(domain, kept),
        describe(domain, spare)
    ))
}

fn merge_pair(
    session: &mut Session<'_>,
    layout: &Layout<'_>,
    collection: &CollectionRules,
    pair: [Draft; 2],
) -> Result<MergedPair, Error> {
    let (domain, now) = (&*collection.domain, session.now());
    let [ours, theirs] = pair.each_ref().map(|draft| draft.fields().cloned().unwrap_or_default());
    // Such a row may hold an edit that the hub has not taken, or a copy that it has not seen.
    let is_unsettled = |link: &Link| !link.intents.is_empty() || link.suspect().is_some() || link.is_gone();
    if pair.iter().flat_map(|draft| draft.record_links()).any(is_unsettled) {
        return Err(refusal(
            domain,
            &pair,
            "a change to one of them is held or under way; settle that first",
        ));
    }
    if forms::is_group(domain, &ours) != forms::is_group(domain, &theirs) {
        return Err(refusal(domain, &pair, "only one of them is a group"));
    }
    let [mut kept, mut spare] = pair;
    let United { fields, lost } = uniting::unite(domain, &ours, &theirs);
    let (names, ids) = ([&spare, &kept].map(|draft| uids::of_entry(draft)), [spare.id, kept.id]);
    by_hand::edit(domain, &mut kept.entry, repointed(domain, &fields, ids, &names), now, &mut kept.effects);
    let changes = timeline::field_changes(kept.effects.events.iter().map(|(_, event)| event));
    let others = spare.record().map(|record| record.distinct_from.clone()).unwrap_or_default();
    let stays_in = absorb(collection, &mut kept, &mut spare, &lost, now);
    let merged = MergedPair {
        kept: Diff {
            record: kept.id,
            description: describe(domain, &kept),
            row: None,
            kind: DiffKind::Update,
            fields: changes,
        },
        spare: spare.id,
        description: domain.describe(&theirs),
        lost,
        stays_in,
    };
    [&mut spare, &mut kept].into_iter().for_each(|draft| session.store.save(collection, draft, now));
    let keys = [Key::of_record(ids[0]), uids::key_of_referrers(collection, &names[0])];
    for mut referrer in session.store.load_rest(Walk::referring(&keys))? {
        let Some((own, fields)) = layout.collection(referrer.collection).zip(referrer.fields()) else {
            continue;
        };
        if !ids.contains(&referrer.id) {
            // UIDs mean something only within one collection.
            let names = if own.id == collection.id { &names } else { &Default::default() };
            let fields = repointed(&own.domain, fields, ids, names);
            by_hand::edit(&own.domain, &mut referrer.entry, fields, now, &mut referrer.effects);
            session.store.save(own, &mut referrer, now);
        }
    }
    for mut other in session.store.load(&Lookup::Ids(&others))? {
        if !ids.contains(&other.id) {
            note_distinct(session, collection, &mut other, ids[1]);
        }
    }
    agenda::wake(session)?;
    session.store.commit()?;
    Ok(merged)
}

/// Deletes the spare record. Where only it has a row, that row becomes the kept record's. Returns the systems in
/// which its row cannot be deleted.
fn absorb(
    collection: &CollectionRules,
    kept: &mut Draft,
    spare: &mut Draft,
    lost: &[FieldChange],
    now: Timestamp,
) -> Vec<ConnectorName> {
    let into = kept.id;
    let (Some((ours, our_effects)), Some((theirs, effects))) = (kept.record_mut(), spare.record_mut()) else {
        return Vec::new();
    };
    for FieldChange { field, before, after } in lost {
        let loser =
            &theirs.record.origin_of(&elements::cell(&collection.domain, field, before.as_ref())).connector;
        our_effects
            .record(loser, Event::Lost { field: field.clone(), value: before.clone(), kept: after.clone() });
    }
    ours.record.distinct_from.extend(&theirs.record.distinct_from);
    let (mut moved, mut stays_in) = (Vec::new(), Vec::new());
    for context in &collection.contexts {
        if move_row(collection, context.id, theirs, ours) {
            moved.push(context.connector.clone());
        } else if theirs
            .link(context.id)
            .is_some_and(|link| link.is_present() && !context.receives_delete(&theirs.record, link))
        {
            stays_in.push(context.connector.clone());
        }
    }
    effects.record(&JournalEntry::operator(), Event::Merged { into, moved });
    effects.record(&JournalEntry::operator(), deletes::deleted_event(theirs));
    theirs.record.deleted = Some(Deletion::new(JournalEntry::operator(), now));
    theirs.wake_links(None);
    stays_in
}

/// Gives a record the other's row in a context, unless it has one there. Returns whether it did.
fn move_row(
    collection: &CollectionRules,
    context: ContextId,
    from: &mut RecordEntry,
    to: &mut RecordEntry,
) -> bool {
    let is_free = to.link(context).is_none_or(|link| !link.is_present() && link.intents.is_empty());
    let is_it = |link: &mut Link| is_free && link.context == context && link.is_present();
    let Some(mut link) = from.links_mut().extract_if(.., is_it).next() else { return false };
    (link.owes_write, link.keys, link.is_unannounced) = (true, None, collection.is_referred_to);
    to.put_link(link);
    true
}

/// A record's fields, with its references to the first of two records pointing to the second.
fn repointed(
    domain: &Domain,
    fields: &Record,
    [old, new]: [RecordId; 2],
    [old_uid, new_uid]: &[String; 2],
) -> Record {
    let mut fields = fields.clone();
    for field in domain.references().map(|(field, _)| field).chain(domain.uid_fields()) {
        let (rule, Some(value)) = (domain.rule(field), fields.get(field)) else { continue };
        let mut each = |it: &Reference| {
            Some(if *it == Reference::Record(old) { Reference::Record(new) } else { it.clone() })
        };
        let by_id = references::rewrite(value, &mut each).unwrap_or_else(|| value.clone());
        let moved = uids::replace(rule, &by_id, |uid| (uid == old_uid).then(|| new_uid.clone()));
        if moved != *value {
            fields.insert(field, moved);
        }
    }
    fields
}

/// After an undo has brought back the second of two merged records, gives it the rows that the first took over.
pub fn give_back_rows(
    session: &mut Session<'_>,
    collection: &CollectionRules,
    ids: [RecordId; 2],
    moved: &[ConnectorName],
) -> Result<(), Error> {
    if moved.is_empty() {
        return Ok(());
    }
    let (Some(mut kept), Some(mut spare)) = (session.store.entry(ids[0])?, session.store.entry(ids[1])?)
    else {
        return Ok(());
    };
    let (Some(from), Some(to)) =
        (kept.body.record_mut(), spare.body.record_mut().filter(|it| !it.is_deleted()))
    else {
        return Ok(());
    };
    for context in moved.iter().filter_map(|connector| collection.context_of(connector)) {
        move_row(collection, context.id, from, to);
    }
    [&mut kept, &mut spare]
        .into_iter()
        .for_each(|draft| session.store.save(collection, draft, session.now()));
    session.store.commit()
}

pub fn keep_apart(session: &mut Session<'_>, ids: [RecordId; 2]) -> Result<(), Error> {
    let layout = prepare::known_layout(session)?;
    let (collection, pair) = load(session, &layout, ids)?;
    for (mut draft, other) in pair.into_iter().zip([ids[1], ids[0]]) {
        note_distinct(session, collection, &mut draft, other);
    }
    session.store.commit()
}

/// Each of two notes the other, so that it can be passed on when either is merged into a third.
fn note_distinct(
    session: &mut Session<'_>,
    collection: &CollectionRules,
    draft: &mut Draft,
    other: RecordId,
) {
    if let Some(entry) = draft.body.record_mut().filter(|it| !it.record.distinct_from.contains(&other)) {
        entry.record.distinct_from.push(other);
    }
    session.store.save(collection, draft, session.now());
}
