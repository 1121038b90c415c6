//! The values of two records in one.

use std::collections::BTreeSet;

use crate::config::{Domain, ElementKey, Rule};
use crate::operator::diff::FieldChange;
use crate::reconcile::meaning::compare;
use crate::reconcile::merge::series;
use crate::reconcile::values::{damage, elements};
use crate::record::{FieldName, Record, Value};

/// What a merge makes of two records' fields.
pub struct United {
    pub fields: Record,
    /// Each has the spare record's value as `before`, and the one that was kept as `after`.
    pub lost: Vec<FieldChange>,
}

/// Sets are united, and blanks filled. Of two other values the kept record's stands, but two notes are both kept.
pub fn unite(domain: &Domain, kept: &Record, spare: &Record) -> United {
    let (mut united, mut groups) = (United { fields: kept.clone(), lost: Vec::new() }, BTreeSet::new());
    for (field, theirs) in spare.iter().filter(|(_, value)| !value.is_blank()) {
        match domain.rule(field) {
            Rule::Identity | Rule::Volatile => {}
            Rule::Set(_) if series::is_tied(domain, field) && !series::have_one_schedule(kept, spare) => {
                united
                    .lost
                    .extend(theirs.elements().iter().map(|it| FieldChange::new(field, Some(it), None)));
            }
            Rule::Set(rule) => united.set(field, rule, theirs.elements()),
            Rule::Group(name) if groups.insert(name) => {
                united.group(domain, name, &domain.unit(field), spare)
            }
            Rule::Group(_) => {}
            Rule::Single if compare::are_respelt(domain, field, kept, spare) => {}
            Rule::Single => united.single(field, theirs),
        }
    }
    united
}

impl United {
    fn single(&mut self, field: &FieldName, theirs: &Value) {
        let Some(ours) = self.fields.get(field) else { return self.fields.put(field, Some(theirs)) };
        let both = match (ours.as_text(), theirs.as_text()) {
            (Some(ours), Some(theirs)) if field == "note" && ours.contains(theirs) => Some(ours.into()),
            (Some(ours), Some(theirs)) if field == "note" && !theirs.contains(ours) => {
                Some(format!("{ours}\n\n{theirs}").into())
            }
            (Some(_), Some(_)) if field == "note" => Some(theirs.clone()),
            _ => damage::blend(ours, theirs),
        };
        match both {
            Some(both) => self.fields.put(field, Some(&both)),
            None => self.lost.push(FieldChange::new(field, Some(theirs), Some(ours))),
        }
    }

    fn set(&mut self, field: &FieldName, rule: &ElementKey, theirs: &[Value]) {
        let mut set = self.fields.elements(field).to_vec();
        for (element, at) in theirs.iter().zip(elements::pair(rule, theirs, &set)) {
            match at.map(|at| (at, damage::blend(&set[at], &damage::as_spelt_in(rule, &set[at], element)))) {
                Some((at, Some(both))) => set[at] = both,
                Some((at, None)) => self.lost.push(FieldChange::new(field, Some(element), Some(&set[at]))),
                None => set.push(element.clone()),
            }
        }
        self.fields.put(field, elements::to_value(set).as_ref());
    }

    fn group(&mut self, domain: &Domain, name: &FieldName, members: &[FieldName], spare: &Record) {
        let pack =
            |fields: &Record| Record::from_iter(members.iter().filter_map(|it| Some((it, fields.get(it)?))));
        let (ours, theirs) = (pack(&self.fields), pack(spare));
        if ours.is_empty() {
            self.fields.extend(theirs.iter());
        } else if !theirs.iter().all(|(member, _)| compare::are_respelt(domain, member, &ours, &theirs)) {
            self.lost.push(FieldChange::new(name, Some(&theirs.into()), Some(&ours.into())));
        }
    }
}
