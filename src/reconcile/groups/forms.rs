//! Which form of a group each context is given.

use crate::config::{Class, Domain};
use crate::reconcile::rules::context::{CollectionRules, ContextRules, GroupForm};
use crate::record::{Record, Value};
use crate::store::{ContextState, Entry, GroupHabits, Maker, Usage};

const KIND: &str = "kind";
pub const CATEGORIES: &str = "categories";
const VERSION: &str = "vcard_version";

fn is_group_kind(kind: Option<&Value>) -> bool {
    kind.and_then(Value::as_text).is_some_and(|kind| kind.eq_ignore_ascii_case("group"))
}

pub fn is_group(domain: &Domain, fields: &Record) -> bool {
    domain.class == Class::Contact && is_group_kind(fields.get(KIND))
}

/// Whether this is a group, which a context would take for a person or has as a category.
pub fn is_unwanted(context: &ContextRules, fields: &Record) -> bool {
    matches!(context.group_form, GroupForm::Categories | GroupForm::Neither)
        && is_group(context.domain(), fields)
}

/// Whether this is a group, whose row in a context passes for a person. The first release made such rows.
pub fn is_misplaced(context: &ContextRules, fields: &Record) -> bool {
    is_unwanted(context, fields) && !context.translator.holds(&KIND.into())
}

/// Gives the fields of a new row the form that its context uses.
pub fn fit(context: &ContextRules, fields: &mut Record) {
    if context.group_form == GroupForm::Cards {
        fields.remove(CATEGORIES);
    }
    if let Some(is_version_4) = context.has_version_4_groups.filter(|_| is_group(context.domain(), fields)) {
        fields.put(&VERSION.into(), is_version_4.then(|| "4.0".into()).as_ref());
    }
}

/// Notes what an entry's rows show of their contexts' habits.
pub fn track(collection: &CollectionRules, states: &mut [ContextState], entry: &Entry) {
    if collection.domain.class != Class::Contact {
        return;
    }
    let unmatched =
        entry.body.unmatched().and_then(|row| Some((row.context, &row.content()?.fields, Maker::User)));
    let linked = entry.record_links().iter().map(|link| (link.context, &link.bases.seen, link.maker));
    for (id, row, maker) in linked.chain(unmatched).filter(|(_, row, _)| !row.is_empty()) {
        let (Some(context), Some(state)) = (collection.context(id), states.iter_mut().find(|it| it.id == id))
        else {
            continue;
        };
        let (habits, read) = (&mut state.group_habits, |field: &str| {
            context.translator.may_read(field, row).then(|| context.translator.read(&field.into(), row))?
        });
        let usage = if maker == Maker::User { Usage::InOwnRows } else { Usage::InCopies };
        if habits.categories < usage && read(CATEGORIES).is_some() {
            habits.categories = usage;
        }
        if habits.cards < usage && is_group_kind(read(KIND).as_ref()) {
            (habits.cards, habits.has_version_4) = (usage, read(VERSION).is_some());
        }
    }
}

/// Sets the form of each context. One is given a single form only if its own rows use that, and it has never held
/// the other. So a place that began empty stays a whole copy.
pub fn resolve(collection: &mut CollectionRules, states: &[ContextState]) {
    if collection.domain.class != Class::Contact {
        return;
    }
    let habits =
        |id| states.iter().find(|state| state.id == id).map(|it| it.group_habits).unwrap_or_default();
    let holds = |context: &ContextRules, field: &str| context.translator.holds(&field.into());
    for context in &mut collection.contexts {
        let GroupHabits { categories, cards, has_version_4 } = habits(context.id);
        context.has_version_4_groups = (cards == Usage::InOwnRows).then_some(has_version_4);
        context.group_form = match (categories, cards) {
            _ if !holds(context, KIND) && holds(context, CATEGORIES) => GroupForm::Categories,
            _ if !holds(context, KIND) => GroupForm::Neither,
            (Usage::InOwnRows, Usage::None) if context.level.receives() => GroupForm::Categories,
            (Usage::None, Usage::InOwnRows) if context.level.receives() => GroupForm::Cards,
            _ => GroupForm::Any,
        };
    }
    let has = |form: fn(GroupHabits) -> Usage| {
        collection.contexts.iter().any(|it| form(habits(it.id)) != Usage::None)
    };
    collection.bridges_groups = has(|it| it.cards) && is_wanted(collection, GroupForm::Categories)
        || has(|it| it.categories) && is_wanted(collection, GroupForm::Cards);
    // With only one form about there is nothing to keep from anyone, and no entry need be looked at again.
    for context in collection.contexts.iter_mut().filter(|it| !collection.bridges_groups && holds(it, KIND)) {
        context.group_form = GroupForm::Any;
    }
}

/// Whether any context is given just this form.
pub fn is_wanted(collection: &CollectionRules, form: GroupForm) -> bool {
    collection.contexts.iter().any(|context| context.group_form == form && context.level.receives())
}
