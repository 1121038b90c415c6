//! The usual user, and the usual hub: in memory, between two systems.
#![allow(dead_code, reason = "each suite uses a part")]

use hubsync::{Connector, Domain, Hub, HubBuilder, MemoryStore, User};

/// A user who has an account of the same name on each of these systems.
pub fn user_on<const N: usize>(id: &str, systems: [&str; N]) -> User {
    systems.into_iter().fold(User::new(id), |user, system| user.account(system, id))
}

/// The start of a hub that keeps its state in memory.
pub fn in_memory(domains: impl IntoIterator<Item = Domain>) -> HubBuilder {
    domains.into_iter().fold(Hub::builder(MemoryStore::new()), HubBuilder::domain)
}

/// Finishes a hub with two named systems, in order of priority, and one user who is on both.
pub fn between(
    builder: HubBuilder,
    user: &str,
    (first, a): (&str, impl Connector + 'static),
    (second, b): (&str, impl Connector + 'static),
) -> Hub {
    let hub = builder.connector(first, a).connector(second, b).build().unwrap();
    hub.add_user(user_on(user, [first, second])).unwrap();
    hub
}
