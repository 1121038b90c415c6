//! Which of two values wins.

use std::cmp::Reverse;

use super::Collection;
use crate::config::{Contender, Ranking, Winner};
use crate::record::{ConnectorName, FieldName};

/// A connector that the user no longer has ranks below all that they have.
fn priority(collection: &Collection, connector: &ConnectorName) -> usize {
    collection.sides.iter().position(|side| side.connector == *connector).unwrap_or(usize::MAX)
}

/// Whether the values of all the `winners` beat `loser`'s in every cell, whatever they are.
pub fn always_win<'a>(
    collection: &Collection,
    mut winners: impl Iterator<Item = &'a ConnectorName>,
    loser: &ConnectorName,
) -> bool {
    let (domain, loser) = (&collection.domain, priority(collection, loser));
    let mut policies =
        domain.fields.values().filter_map(|field| field.policy.as_ref()).chain([&domain.policy]);
    winners.all(|winner| priority(collection, winner) < loser)
        && policies.all(|policy| matches!(policy.0, Ranking::Priority))
}

/// Ranks two values for the cell `name`, of which `field` is a member.
pub fn rank(
    collection: &Collection,
    field: &FieldName,
    name: &FieldName,
    hub: &Contender<'_>,
    incoming: &Contender<'_>,
) -> Winner {
    let domain = &collection.domain;
    let own = domain.unit(field).into_iter().find_map(|member| domain.fields.get(&member)?.policy.as_ref());
    let priority = |connector| priority(collection, connector);
    let first = match &own.unwrap_or(&domain.policy).0 {
        Ranking::Custom(judge) => return judge(name, hub, incoming),
        Ranking::Priority => std::cmp::Ordering::Equal,
        Ranking::Latest => match (hub.modified, incoming.modified) {
            (Some(hub), Some(incoming)) => Reverse(hub).cmp(&Reverse(incoming)),
            _ => std::cmp::Ordering::Equal,
        },
        Ranking::Prefer(order) => {
            let place =
                |connector| order.iter().position(|preferred| preferred == connector).unwrap_or(usize::MAX);
            place(hub.connector).cmp(&place(incoming.connector))
        }
    };
    // A tie is one system against its own earlier value.
    match first.then(priority(hub.connector).cmp(&priority(incoming.connector))) {
        std::cmp::Ordering::Less => Winner::Hub,
        _ => Winner::Incoming,
    }
}
