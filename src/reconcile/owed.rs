//! Whether a context still lacks something that it should have, when a session has done what it can.

use super::Scene;
use super::plan::{self, Plan};
use super::references::Directory;
use crate::record::Timestamp;
use crate::store::{Entry, Standing};

/// The time from which a due link's write can be made. `None` if it is owed none, or is reported as failing or
/// as a create in doubt.
pub fn write_from(scene: Scene<'_>, entry: &Entry) -> Option<Timestamp> {
    let link = entry.link(scene.side.id).filter(|link| link.trouble.is_none())?;
    let due = link.due?;
    // A link with nothing in doubt is due later only for a date filter, which its record has yet to pass.
    if due > scene.now && link.intents.is_empty() {
        return None;
    }
    let last_doubt = link.intents.iter().filter_map(|intent| intent.in_doubt_until()).max();
    let is_owed_at =
        |now: &Timestamp| match plan::plan(Scene { now: *now, ..scene }, entry, &Directory::default()) {
            Plan::Wait => link.standing == Standing::Live && link.unseen_write().is_some(),
            plan => plan.is_write(),
        };
    [Some(scene.now), last_doubt].into_iter().flatten().find(is_owed_at)
}
