//! The times by which cards and events say when they last changed. Programs show and trust the later copy.

use std::time::Duration;

use crate::config::{Class, Rule};
use crate::reconcile::rules::context::Env;
use crate::record::{Record, Value};

const STAMPS: [&str; 2] = ["revision", "stamp"];

/// The hub's fields for a write to the row `held`. Each stamp that the row has moves on: to the editing system's
/// if that is later, or else to the present.
pub fn advanced(env: Env<'_>, hub: &Record, held: &Record) -> Record {
    let mut hub = hub.clone();
    for name in STAMPS.into_iter().filter(|_| env.domain().class != Class::Custom) {
        let time = |fields: &Record| fields.get(name).and_then(Value::approximate_instant);
        if let Some(last) = time(held).filter(|last| time(&hub) <= Some(*last))
            && *env.domain().rule(&name.into()) == Rule::Volatile
        {
            // The formats count whole seconds.
            let next = env.now.max(last + Duration::from_secs(1));
            hub.insert(name, next.shifted(-next.as_micros().rem_euclid(1_000_000)));
        }
    }
    hub
}
