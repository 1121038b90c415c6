//! Finding the records that are likely to be one. Contacts are [`score`]d. Other records are a pair if they would
//! have joined, had they been in two systems.

mod blocks;
pub mod profile;
pub mod result;
pub mod score;

use super::place::Place;
use crate::config::{Class, Domain};
use crate::reconcile::join::vetoes;
use crate::reconcile::rules::context::CollectionRules;
use crate::reconcile::values::elements;
use crate::record::{DomainName, Record, RecordId};
use crate::session::commit::walk::Walk;
use crate::session::error::Error;
use crate::session::state::Session;
use crate::session::steps::prepare;
use crate::store::{HubRecord, Lookup};
use blocks::Blocks;
use foldhash::{HashMap, HashSet};
use profile::Profile;
use result::{Agreement, Duplicate, Duplicates, Pair, Reason};
use score::{Census, HIGHEST};

/// A pair with a lower score is more likely two.
pub const LEAST: f64 = 0.5;

/// How many pairs are scored before the lease is next kept alive.
const PAIRS_BETWEEN_CHECKS: usize = 10_000;

/// A pair by its ids.
pub struct Found {
    pub ids: [RecordId; 2],
    pub score: f64,
    pub reasons: Vec<Reason>,
}

pub fn duplicates(session: &mut Session<'_>, domain: Option<&DomainName>) -> Result<Duplicates, Error> {
    let (layout, mut pairs) = (prepare::known_layout(session)?, Vec::new());
    for collection in layout.collections.iter().filter(|it| domain.is_none_or(|name| it.domain.name == *name))
    {
        let Place { domain, collection: name, .. } =
            Place::of_collection(&session.store.ledger, collection.id);
        for page in find(session, collection)?.chunks(session.store.page_size()) {
            let records = load(session, page.iter().flat_map(|found| found.ids))?;
            let duplicate = |id: RecordId| {
                let HubRecord { fields, origin, .. } = records.get(&id)?;
                let description = collection.domain.describe(fields);
                Some(Duplicate {
                    record: id,
                    description,
                    source: origin.connector.clone(),
                    fields: fields.clone(),
                })
            };
            for Found { ids, score, reasons } in page {
                let [Some(first), Some(second)] = ids.map(duplicate) else { continue };
                let records =
                    if is_fuller(&second.fields, &first.fields) { [second, first] } else { [first, second] };
                let (domain, collection, reasons) = (domain.clone(), name.clone(), reasons.clone());
                pairs.push(Pair { score: *score, reasons, domain, collection, records });
            }
        }
    }
    pairs.sort_by(|a, b| b.score.total_cmp(&a.score));
    Ok(Duplicates { pairs })
}

pub fn is_fuller(fields: &Record, than: &Record) -> bool {
    let size = |fields: &Record| fields.iter().map(|(_, value)| value.elements().len()).sum::<usize>();
    size(fields) > size(than)
}

/// A collection's pairs, the likeliest first, each with the older record first.
pub fn find(session: &mut Session<'_>, collection: &CollectionRules) -> Result<Vec<Found>, Error> {
    let mut found = match collection.domain.class {
        Class::Contact => alike_contacts(session, collection)?,
        _ => sharing_keys(session, collection)?,
    };
    found.sort_by(|a, b| b.score.total_cmp(&a.score).then(a.ids.cmp(&b.ids)));
    // No more is known of it than this, and so the score that is shown is the one to merge by.
    found.iter_mut().for_each(|found| found.score = (found.score * 100.0).round() / 100.0);
    Ok(found)
}

fn each_record(
    session: &mut Session<'_>,
    collection: &CollectionRules,
    mut each: impl FnMut(RecordId, &HubRecord),
) -> Result<(), Error> {
    let mut walk = Walk::collection(collection.id);
    while let Some(page) = session.store.read_page(&mut walk)? {
        session.checkpoint()?;
        let records = page.iter().filter_map(|entry| Some((entry.id, entry.record()?)));
        records.filter(|(_, record)| record.deleted.is_none()).for_each(|(id, record)| each(id, record));
    }
    Ok(())
}

fn load(
    session: &mut Session<'_>,
    ids: impl Iterator<Item = RecordId>,
) -> Result<HashMap<RecordId, HubRecord>, Error> {
    session.checkpoint()?;
    let entries = session.store.read(&Lookup::Ids(&Vec::from_iter(ids)))?;
    Ok(entries.iter().filter_map(|entry| Some((entry.id, entry.record()?.clone()))).collect())
}

fn alike_contacts(session: &mut Session<'_>, collection: &CollectionRules) -> Result<Vec<Found>, Error> {
    let (mut contacts, mut apart) = (Vec::new(), HashSet::default());
    each_record(session, collection, |id, record| {
        contacts.push(Profile::new(&collection.domain, id, record));
        apart.extend(record.distinct_from.iter().map(|other| [id.min(*other), id.max(*other)]));
    })?;
    contacts.sort_unstable_by(|a, b| a.place_in_order().cmp(&b.place_in_order()));
    let (census, mut blocks, mut found) = (Census::of(&contacts), Blocks::default(), Vec::new());
    contacts.iter().enumerate().for_each(|(at, contact)| blocks.add(at, blocks::keys_of(contact)));
    for (count, pair) in blocks.pairs().enumerate() {
        if count % PAIRS_BETWEEN_CHECKS == 0 {
            session.checkpoint()?;
        }
        let mut pair = pair.map(|at| &contacts[at]);
        pair.sort_by_key(|contact| contact.id);
        let ids = pair.map(|contact| contact.id);
        let scored = census.score(pair[0], pair[1], LEAST).filter(|_| !apart.contains(&ids));
        found.extend(scored.map(|(score, reasons)| Found { ids, score, reasons }));
    }
    Ok(found)
}

fn sharing_keys(session: &mut Session<'_>, collection: &CollectionRules) -> Result<Vec<Found>, Error> {
    let (mut ids, mut blocks, mut found) = (Vec::new(), Blocks::default(), Vec::new());
    each_record(session, collection, |id, record| {
        blocks
            .add(ids.len(), record.keys.iter().flat_map(|keys| keys.iter()).map(|key| key.0.cast_unsigned()));
        ids.push(id);
    })?;
    let mut pairs = blocks.pairs().map(|pair| pair.map(|at| ids[at])).peekable();
    while pairs.peek().is_some() {
        let page = Vec::from_iter(pairs.by_ref().take(session.store.page_size()));
        let records = load(session, page.iter().flatten().copied())?;
        for ids in page {
            let [Some(a), Some(b)] = ids.map(|id| records.get(&id)) else { continue };
            let is_apart = a.distinct_from.contains(&ids[1]) || b.distinct_from.contains(&ids[0]);
            let rule = vetoes::rule_that_joins(collection, [&a.fields, &b.fields]).filter(|_| !is_apart);
            found.extend(rule.map(|rule| by_rule(&collection.domain, rule, ids, &a.fields)));
        }
    }
    Ok(found)
}

/// Two that only say the same, as two tasks to buy milk do, may be meant.
fn by_rule(domain: &Domain, rule: usize, ids: [RecordId; 2], fields: &Record) -> Found {
    const EQUAL_CONTENT: f64 = 0.7;
    let (score, shared) = match domain.keys.get(rule) {
        Some(key) => (HIGHEST, Vec::from_iter(key.fields().filter(|field| fields.get(field).is_some()))),
        None => (
            EQUAL_CONTENT,
            fields.iter().map(|(field, _)| field).filter(|it| elements::counts(domain, it)).collect(),
        ),
    };
    let reasons = shared.into_iter().map(|field| Reason { field: field.clone(), agreement: Agreement::Same });
    Found { ids, score, reasons: reasons.collect() }
}
