//! Which of two values wins a conflict, by the domain's policy.

use std::cmp::Ordering;

use super::cell::Cell;
use crate::config::{Contender, Ranking, Winner};
use crate::reconcile::rules::context::CollectionRules;
use crate::record::Value;
use crate::store::Origin;

/// A value, and where it was entered.
pub type Entered<'a> = (Option<&'a Value>, &'a Origin);

/// A context that the user no longer has ranks below all that they have.
fn priority(collection: &CollectionRules, origin: &Origin) -> usize {
    let source = collection.source_of(origin).map(|source| source.id);
    collection.contexts.iter().position(|context| Some(context.id) == source).unwrap_or(usize::MAX)
}

pub fn winner(collection: &CollectionRules, cell: &Cell<'_>, hub: Entered<'_>, row: Entered<'_>) -> Winner {
    let (domain, ours, theirs) = (&collection.domain, hub.1, row.1);
    let own = cell.members().iter().find_map(|member| domain.fields.get(member)?.policy.as_ref());
    let by_policy = match &own.unwrap_or(&domain.policy).0 {
        Ranking::Custom(judge) => return judge(&cell.id.field, &contender(hub), &contender(row)),
        Ranking::Priority => Ordering::Equal,
        Ranking::Latest => {
            theirs.modified.zip(ours.modified).map_or(Ordering::Equal, |(row, hub)| row.cmp(&hub))
        }
        Ranking::Prefer(order) => {
            let place = |origin: &Origin| {
                let system = collection.source_of(origin).map_or(&origin.connector, |source| &source.system);
                order.iter().position(|it| it == system).unwrap_or(usize::MAX)
            };
            place(ours).cmp(&place(theirs))
        }
    };
    // A tie is one system against its own earlier value.
    match by_policy.then_with(|| priority(collection, ours).cmp(&priority(collection, theirs))) {
        Ordering::Less => Winner::Hub,
        _ => Winner::Incoming,
    }
}

fn contender((value, origin): Entered<'_>) -> Contender<'_> {
    Contender { value, connector: &origin.connector, modified: origin.modified }
}
