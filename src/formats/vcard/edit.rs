//! Makes a card hold a record, changing as few of its lines as it can.

use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::Hash;

use super::decode::Decoded;
use super::draft::Draft;
use super::entry::Group;
use super::layout::{FULL_NAME, NAME, Single, Slot, part};
use super::read::{Item, Unit, name_of};
use super::{Error, write};
use crate::formats::shared::extension;
use crate::{Record, Value};

/// When a card gets the FN and N that its record gives no value for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Required {
    Added,
    /// Only if it had them.
    Kept,
}

/// The bytes of `card`, whose units are `old`, once it holds `record`.
pub(super) fn rewrite(
    card: &Decoded<'_>,
    old: &[Unit],
    record: &Record,
    required: Required,
) -> Result<Vec<u8>, Error> {
    let mut items = write::items(record, |single| placeholder(single, old, record, required));
    spread_categories(&mut items, old);
    let mut pairs =
        Pairs { old, items: &items, partners: vec![None; items.len()], taken: vec![false; old.len()] };
    pairs.join(Some);
    let unchanged: Vec<bool> = pairs.partners.iter().map(Option::is_some).collect();
    let regrouped = pairs.changed_groups();
    pairs.join(|item| Some((item.slot, identity(item)?)));
    pairs.join(|item| Some((item.slot, kind(item))));

    let filled: Vec<&str> = items
        .iter()
        .filter_map(|item| match (item.slot, &item.value) {
            (Slot::Single(single), Value::Structure(_)) => Some(single.property),
            _ => None,
        })
        .collect();
    let mut draft = Draft::new(card, items.iter().filter_map(group_name));
    for (unit, _) in old.iter().zip(&pairs.taken).filter(|(_, taken)| !**taken) {
        draft.remove(unit);
    }
    for ((item, partner), unchanged) in items.iter().zip(&pairs.partners).zip(unchanged) {
        let mut unit = partner.and_then(|index| old.get(index));
        let repeated = repeated_single(item);
        let is_orphan = repeated.is_some_and(|name| !filled.contains(&name));
        let stays = |unit: &Unit| {
            let is_regrouped = matches!(&unit.group, Group::Shared(name) if regrouped.contains(name));
            !(is_regrouped || is_orphan && unit.is_runner_up)
        };
        if unchanged && unit.is_some_and(stays) {
            continue;
        }
        let mut entry = write::entry(item)?;
        if repeated.is_some() && !entry.property.is_damaged() && !entry.property.value.is_blank() {
            if is_orphan {
                entry.property.parameters.add(extension::REPEAT, "1");
            } else if let Some(early) = unit.take_if(|unit| !unit.is_runner_up) {
                // Only a runner-up's place is sure to be after the line that fills the field.
                draft.remove(early);
            }
        }
        draft.write(entry, item.slot, unit);
    }
    Ok(draft.finish())
}

/// The property of an extra, if it is one that fills single fields.
fn repeated_single(item: &Item) -> Option<&str> {
    let name = (item.slot == Slot::Extra).then(|| name_of(&item.value))??;
    matches!(Slot::of(name), Some(Slot::Single(_))).then_some(name)
}

fn placeholder(single: &Single, old: &[Unit], record: &Record, required: Required) -> Option<Value> {
    if *single != FULL_NAME && *single != NAME {
        return None;
    }
    let had = old.iter().find(|unit| matches!(unit.item.slot, Slot::Single(own) if own == single));
    match had.map(|unit| &unit.item.value) {
        None if required == Required::Kept => None,
        Some(blank) if blank.is_blank() => Some(blank.clone()),
        _ if *single == NAME => Some("".into()),
        _ => Some(write::stand_in_name(record)),
    }
}

/// Shares the categories out as the card's lines have them, with new ones on the last line.
fn spread_categories(items: &mut Vec<Item>, old: &[Unit]) {
    let Some(at) = items.iter().position(|item| item.slot == Slot::Categories) else { return };
    let wanted = items.remove(at).value;
    let mut left: HashMap<&Value, usize> = HashMap::new();
    wanted.elements().iter().for_each(|name| *left.entry(name).or_default() += 1);
    let mut take = |names: &Value| -> Vec<Value> {
        let is_left = |name: &&Value| {
            left.get_mut(*name).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
        };
        names.elements().iter().filter(is_left).cloned().collect()
    };
    let mut lines: Vec<Vec<Value>> = old
        .iter()
        .filter(|unit| unit.item.slot == Slot::Categories)
        .map(|unit| take(&unit.item.value))
        .collect();
    let mut last = lines.pop().unwrap_or_default();
    last.extend(take(&wanted));
    lines.push(last);
    let lines = lines.into_iter().filter(|names| !names.is_empty());
    items.splice(at..at, lines.map(|names| Item { slot: Slot::Categories, value: names.into() }));
}

/// What stays the same when only an element's label or parameters change.
fn identity(item: &Item) -> Option<Vec<Option<Value>>> {
    let parts = match item.slot {
        Slot::Set(set) => set.parts,
        Slot::Extra => &[part::NAME, part::VALUE],
        _ => return None,
    };
    Some(match item.value.as_structure() {
        Some(element) => parts.iter().map(|name| element.get(name).cloned()).collect(),
        None => vec![Some(item.value.clone())],
    })
}

/// Tells apart the items of one slot that must not take each other's place.
fn kind(item: &Item) -> Option<String> {
    match item.slot {
        Slot::Extra => name_of(&item.value).map(str::to_owned),
        Slot::Foreign => item.value.as_structure()?.iter().next().map(|(name, _)| name.as_str().to_owned()),
        _ => None,
    }
}

fn group_name(item: &Item) -> Option<&str> {
    let parts = item.value.as_structure()?;
    match item.slot {
        Slot::Single(single) => parts.get(single.details)?.as_structure()?.text(part::GROUP),
        _ => parts.text(part::GROUP),
    }
}

/// Which of the card's units each item takes the place of.
struct Pairs<'a> {
    old: &'a [Unit],
    items: &'a [Item],
    partners: Vec<Option<usize>>,
    taken: Vec<bool>,
}

impl<'a> Pairs<'a> {
    /// Pairs off, in order, the units and items still free that have the same key.
    fn join<K: Hash + Eq>(&mut self, key: impl Fn(&'a Item) -> Option<K>) {
        let mut free: HashMap<K, VecDeque<(usize, &mut bool)>> = HashMap::new();
        for (index, (unit, taken)) in self.old.iter().zip(&mut self.taken).enumerate() {
            if !*taken && let Some(key) = key(&unit.item) {
                free.entry(key).or_default().push_back((index, taken));
            }
        }
        if free.is_empty() {
            return;
        }
        for (item, partner) in
            self.items.iter().zip(&mut self.partners).filter(|(_, partner)| partner.is_none())
        {
            if let Some((index, taken)) = key(item).and_then(|key| free.get_mut(&key)?.pop_front()) {
                (*partner, *taken) = (Some(index), true);
            }
        }
    }

    /// The groups of whatever is unpaired. A shared group is named after its content, so when that
    /// changes, its lines must spell the name out to keep it.
    fn changed_groups(&self) -> HashSet<String> {
        let gone = self.old.iter().zip(&self.taken).filter(|(_, taken)| !**taken).map(|(unit, _)| &unit.item);
        let new = self
            .items
            .iter()
            .zip(&self.partners)
            .filter(|(_, partner)| partner.is_none())
            .map(|(item, _)| item);
        gone.chain(new).filter_map(group_name).map(str::to_owned).collect()
    }
}
