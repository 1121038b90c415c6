//! Seeing what sync does, and taking it back.

mod busy_calendar;
mod decisions;
mod dry_run;
mod explain;
mod merging;
mod status;
mod undo;
mod verify;

use hubsync::config::{Config, Field, Mapping, When};
use hubsync::operator::*;
use hubsync::report::DeleteBatch;
use hubsync::*;

use crate::world::{USER, World};

impl World {
    #[track_caller]
    fn explain(&self, text: &str) -> Explanation {
        let mut found = self.hub().explain(USER, text).unwrap();
        assert_eq!(found.matches.count, 1, "{found}");
        found.matches.samples.remove(0)
    }

    #[track_caller]
    fn undo_with(&self, options: UndoOptions) -> Undo {
        self.wait(std::time::Duration::from_secs(1)).hub().undo(USER, &options).unwrap()
    }

    #[track_caller]
    fn undo(&self) -> Undo {
        self.undo_with(UndoOptions::new())
    }

    fn verify(&self) -> Verification {
        self.hub().verify(USER).unwrap()
    }

    fn batch(&self) -> DeleteBatch {
        self.hub().overview(USER).unwrap().contexts.into_iter().find_map(|it| it.held_deletes).unwrap().batch
    }

    /// Runs an action, and fails if it wrote, acknowledged or committed anything.
    #[track_caller]
    fn only_looks<T>(&self, action: impl FnOnce(&Hub) -> Result<T, Error>) -> T {
        drop(self.trace.take());
        let result = action(&self.hub()).unwrap();
        let is_change =
            |call: &String| ["write", "acknowledge", "commit"].iter().any(|it| call.ends_with(it));
        assert_eq!(Vec::from_iter(self.trace.take().into_iter().filter(is_change)), [""; 0]);
        result
    }
}

#[track_caller]
fn assert_says(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

#[test]
fn every_action_takes_the_lease_and_no_read_does() {
    let world = World::ideal(2);
    let record = world.create("a", "Ada").sync().explain("Ada").record;
    let (hub, (sender, outcomes)) = (world.hub(), std::sync::mpsc::channel());
    world.system("a").just_before("poll", move || {
        let (options, undo) = (SyncOptions::new(), UndoOptions::new());
        let errors = [
            hub.dry_run(USER).err(),
            hub.bring_back(USER, "1".parse().unwrap()).err(),
            hub.split(USER, record, None).err(),
            hub.merge(USER, &MergeOptions::above(0.9)).err(),
            hub.keep_apart(USER, record, record).err(),
            hub.undo(USER, &undo).err(),
            hub.verify_with(USER, &options).err(),
            hub.repair_with(USER, &options).err(),
        ];
        let reads = [
            hub.explain(USER, "Ada").is_ok(),
            hub.overview(USER).is_ok(),
            hub.activity(USER, 1).is_ok(),
            hub.conflicts(USER, 1).is_ok(),
            hub.duplicates(USER).is_ok(),
            hub.dry_run_undo(USER, &undo).is_ok(),
        ];
        sender.send((errors.map(|error| matches!(error, Some(Error::Busy(_)))), reads)).unwrap();
    });
    world.sync();
    assert_eq!(outcomes.recv().unwrap(), ([true; 8], [true; 6]));
}

#[test]
fn no_text_has_a_raw_control_character_and_every_result_is_json() {
    fn check(result: impl ToString + serde::Serialize) {
        let text = result.to_string();
        assert!(text.contains("\\u{1b}") && !text.contains(['\u{1b}', '\u{7}', '\r']), "{text:?}");
        assert!(serde_json::to_value(&result).unwrap().is_object());
    }
    let (world, name) = (World::ideal(2), "A\u{1b}[2Jda");
    let hub =
        world.create("a", &format!("{name}; uid=1; x\u{7}=1")).create("b", &format!("{name}; uid=1")).hub();
    check(hub.dry_run(USER).unwrap());
    world.sync().edit("a", name, "note=a\r").edit("b", name, "note=b\u{7}");
    check(world.verify());
    world.sync();
    check(hub.explain(USER, name).unwrap());
    check(hub.explain(USER, "no\u{1b}body").unwrap());
    check(hub.activity(USER, 5).unwrap());
    check(hub.conflicts(USER, 5).unwrap());
    check(world.undo());
    check(hub.split(USER, world.explain(name).record, None).unwrap());
    world.system("b").before(|_, _| Err(AdapterError::retry("no\u{1b}")));
    check(world.sync().hub().overview(USER).unwrap());
}
