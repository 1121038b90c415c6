//! Dry run, undo and verify, on exact systems with no faults. `HUBSYNC_SEEDS` sets how many histories
//! each test plays.

use std::collections::BTreeMap;
use std::time::Duration;

use super::Simulator;
use super::dice::Dice;
use super::model::{Cell, Cells, Person};
use super::run::{MakeStore, Run};
use super::script::{Candour, Loss, Role, Script, Step, Trouble, Upset};
use super::world::{Shared, USER, World};
use crate::operator::{Diff, DiffKind, Gravity, UndoOptions};
use crate::store::{Event, JournalQuery};
use crate::{Patch, Record, RecordId, Reference, RowId, Value};

const SECOND: Duration = Duration::from_secs(1);

/// A write by what it does to a system: its kind, its row, and the fields that it changes.
type Effect = (DiffKind, RowId, Patch);

/// The seed's script, with only the losses that can be declared, and no fault.
fn calm(seed: u64) -> Script {
    let mut script = Script { is_sliced: false, has_neighbours: false, hold_from: 5, ..Script::draw(seed) };
    for habits in &mut script.habits {
        habits.candour = Candour::Declares;
        habits.is_mapped = false;
        habits.losses.retain(|it| matches!(it, Loss::CutsText | Loss::DropsField | Loss::KeepsTwoElements));
    }
    let calm_steps = |step: Step| match step {
        Step::Session(upsets) => {
            let user = |(_, upset)| if let Upset::User(seed) = upset { Some(Step::User(seed)) } else { None };
            upsets.into_iter().filter_map(user).chain([Step::Session(Vec::new())]).collect()
        }
        Step::Trouble(Trouble::Wipe | Trouble::NewId | Trouble::Decide | Trouble::Reconfigure, _)
        | Step::User(_)
        | Step::Wait { .. } => vec![step],
        Step::Trouble(..) => Vec::new(),
    };
    script.steps = script.steps.into_iter().flat_map(calm_steps).collect();
    script
}

/// Plays each seed, and returns the sum of the counts that `play` gives.
fn for_each_seed(
    script: fn(u64) -> Script,
    play: fn(&mut Run<'_>) -> Result<[usize; 3], String>,
) -> [usize; 3] {
    #[expect(clippy::disallowed_methods, reason = "a test's size")]
    let seeds = std::env::var("HUBSYNC_SEEDS").map_or(100, |seeds| seeds.parse().unwrap());
    let (make_store, mut sums): (Box<MakeStore>, _) = (Simulator::new().0, [0; 3]);
    for seed in 0..seeds {
        let script = script(seed);
        let attempt = |trace| {
            let world = Shared::new(&script, trace);
            let counts = Run::start(&script, &world, &make_store).and_then(|mut run| play(&mut run));
            let mut world = world.lock();
            (world.breach.take().map_or(counts, Err), world.trace.take().unwrap_or_default())
        };
        let counts = attempt(None).0.unwrap_or_else(|breach| {
            panic!("{}\n{:?}\nseed {seed}: {breach}", attempt(Some(Vec::new())).1.join("\n"), script.roles)
        });
        sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
    }
    #[expect(clippy::disallowed_macros, reason = "shown with --nocapture")]
    {
        println!("{seeds} histories: {sums:?}");
    }
    sums
}

fn ensure<T: PartialEq + std::fmt::Debug>(what: &str, found: &T, expected: &T) -> Result<(), String> {
    if found == expected { Ok(()) } else { Err(format!("{what}:\n  found {found:?}\n wanted {expected:?}")) }
}

/// All that a dry run must leave alone.
fn footprint(run: &Run<'_>) -> impl PartialEq + std::fmt::Debug + use<> {
    let (world, user) = (run.world.lock(), USER.into());
    let logs =
        world.systems.iter().map(|it| Vec::from_iter(it.log.iter().map(|entry| entry.is_acknowledged)));
    let stored = (run.store.ledger(&user).unwrap(), run.store.history(&user, 1).unwrap());
    (Vec::from_iter(logs), world.writes, world.commits.entries, world.commits.events, stored)
}

fn predicted(written: &[Diff]) -> Vec<Effect> {
    let effect = |(diff, number): (&Diff, usize)| {
        let changes = diff.fields.iter().filter(|change| change.before != change.after);
        let row = diff.row.clone().unwrap_or_else(|| format!("(new row {number})").into());
        (diff.kind, row, changes.map(|change| (&change.field, change.after.clone())).collect())
    };
    written.iter().zip(1..).map(effect).collect()
}

/// What a system's log has from `start` on, with new rows named as a dry run names them.
fn happened(world: &World, system: usize, start: usize) -> Vec<Effect> {
    let (mut names, mut effects) = (BTreeMap::new(), Vec::new());
    for (entry, number) in world.systems[system].log[start..].iter().zip(1..) {
        let kind = match (&entry.before, &entry.after) {
            (None, _) => DiffKind::Create,
            (_, None) => DiffKind::Delete,
            _ => DiffKind::Update,
        };
        names.extend(
            (kind == DiffKind::Create).then(|| (&entry.id, RowId::from(format!("(new row {number})")))),
        );
        let name = |id: &RowId| names.get(id).unwrap_or(id).clone();
        let renamed = |value: &Value| match value {
            Value::Reference(Reference::Row(id)) => Value::reference(name(id)),
            other => other.clone(),
        };
        let changes = entry.after.as_ref().map(|after| entry.before.clone().unwrap_or_default().diff(after));
        let changes = changes.iter().flat_map(Patch::iter).map(|(field, value)| (field, value.map(renamed)));
        effects.push((kind, name(&entry.id), changes.collect()));
    }
    effects
}

/// Returns how many sessions, writes and conflicts were predicted.
fn predict(run: &mut Run<'_>) -> Result<[usize; 3], String> {
    let mut counts = [0; 3];
    for step in &run.script.steps {
        if !matches!(step, Step::Session(_)) {
            run.step(step)?;
            continue;
        }
        // Ids sort by time, and the order of writes follows them.
        run.wait(SECOND, 0);
        let before = footprint(run);
        let options = run.script.overlap.options(0);
        let dry_run = run.hub()?.dry_run_with(USER, &options).map_err(|error| error.to_string())?;
        ensure("the dry run changed something", &footprint(run), &before)?;
        let starts = Vec::from_iter(run.world.lock().systems.iter().map(|system| system.log.len()));
        let report = run.session(&[])?.ok_or("no report")?;
        for (at, (diffs, expected)) in dry_run.contexts.iter().zip(&dry_run.report.contexts).enumerate() {
            let (found, what) = (&report.contexts[at], diffs.place.to_string());
            ensure(&what, &happened(&run.world.lock(), at, starts[at]), &predicted(&diffs.written))?;
            let tally = |it: &crate::report::ContextReport| {
                (it.taken, it.joined, it.written, it.conflicts.count, it.waiting())
            };
            ensure(&what, &tally(found), &tally(expected))?;
            counts[1] += diffs.written.len();
        }
        counts[0] += 1;
        counts[2] += report.conflicts().count();
    }
    Ok(counts)
}

#[test]
fn a_dry_run_predicts_the_writes_of_the_next_session_and_changes_nothing() {
    let [sessions, writes, conflicts] = for_each_seed(calm, predict);
    assert!(sessions > 500 && writes > sessions && conflicts > 100);
}

/// The hub's records, with the elements of each set in one order.
fn records(run: &mut Run<'_>) -> Result<BTreeMap<RecordId, Record>, String> {
    let sorted = |(id, mut fields): (RecordId, Record)| {
        let mut tags = fields.elements("tags").to_vec();
        tags.sort_by_cached_key(Value::to_string);
        fields.get("tags").is_some().then(|| fields.insert("tags", tags));
        (id, fields)
    };
    Ok(run.records()?.into_iter().map(sorted).collect())
}

/// The rows that refer to an id which their system no longer has. No write can put that back.
fn dangling(run: &Run<'_>) -> Vec<(&'static str, Person)> {
    let mut rows = Vec::new();
    for system in &run.world.lock().systems {
        for row in system.rows.values() {
            if let Some(Value::Reference(Reference::Row(id))) = row.fields.get("boss") {
                rows.extend((!system.rows.contains_key(id)).then_some((system.name, row.person)));
            }
        }
    }
    rows
}

/// What each system holds that loses nothing, if all sync both ways and no person has two rows in one.
fn holdings(run: &Run<'_>, dangling: &[(&str, Person)]) -> Option<Vec<Vec<Cells>>> {
    let (world, plain) = (run.world.lock(), Role::draw(&mut Dice::new(0), 0));
    let is_plain = world.owner.is_none()
        && world.systems.iter().all(|system| {
            system.role == plain && system.rows.values().all(|row| system.rows_of(row.person).count() == 1)
        });
    let lossless = world.systems.iter().filter(|system| system.habits.losses.is_empty());
    let cells = lossless.map(|system| {
        let rows = system.rows.values().map(|row| {
            let mut cells = system.cells(&row.fields);
            cells.retain(|cell, _| *cell != Cell::Boss || !dangling.contains(&(system.name, row.person)));
            (row.person, cells)
        });
        BTreeMap::from_iter(rows).into_values().collect()
    });
    is_plain.then(|| cells.collect())
}

fn settle(run: &mut Run<'_>) -> Result<(), String> {
    for _ in 0..3 {
        run.wait(SECOND, 0);
        run.session(&[])?;
    }
    let found = run.hub()?.verify(USER).map_err(|error| error.to_string())?;
    ensure("drift", &Vec::from_iter(found.findings(Gravity::Drift)), &Vec::new())
}

fn edit_and_delete(world: &mut World, dice: &mut Dice) {
    for _ in 0..=dice.below(8) {
        let system = dice.below(world.systems.len());
        if let Some(id) = dice.pick(world.systems[system].rows.keys().cloned()) {
            _ = if dice.percent(20) { world.delete(system, &id) } else { world.edit(system, &id, dice) };
        }
    }
}

/// Returns how many sessions were undone, how many deletes were among them, and for how many of the
/// sessions the systems were compared too.
fn take_back(run: &mut Run<'_>) -> Result<[usize; 3], String> {
    let (mut counts, dice) = ([0; 3], &mut Dice::new(run.script.last_seed));
    run.script.steps.iter().try_for_each(|step| run.step(step))?;
    for _ in 0..4 {
        settle(run)?;
        let dangling = dangling(run);
        let (hub, before, held) = (run.hub()?, records(run)?, holdings(run, &dangling));
        edit_and_delete(&mut run.world.lock(), dice);
        let session = run.session(&[])?.ok_or("no report")?.session;
        // What is held has not spread, so it takes a decision and not an undo.
        if !run.held.is_empty() {
            run.decide(dice)?;
            continue;
        }
        let events = hub.journal(USER, &JournalQuery::first(10_000).session(session)).unwrap();
        let count = |wanted: fn(&Event) -> bool| events.iter().filter(|(_, it)| wanted(&it.event)).count();
        let deletes = count(|event| matches!(event, Event::Deleted { .. }));
        // An edit can let a row through a filter, and a delete can free a row that was held.
        if count(|event| matches!(event, Event::Created { .. } | Event::Joined { .. })) > 0
            || deletes + count(|event| matches!(event, Event::Changed { .. })) == 0
        {
            continue;
        }
        let (after, undo) = (records(run)?, |options| hub.undo(USER, &options).map_err(|it| it.to_string()));
        let preview = hub.dry_run_undo(USER, &UndoOptions::new()).map_err(|it| it.to_string())?;
        ensure("after the preview", &records(run)?, &after)?;
        let undone = undo(UndoOptions::new())?;
        ensure("the preview", &(preview.undone, &preview.reversed), &(session, &undone.reversed))?;
        ensure("after the undo", &records(run)?, &before)?;
        // The oracle knows no undo, and would take the edits for overwritten. The comparisons here stand in for it.
        for edit in run.world.lock().truth.people.values_mut().flat_map(|life| &mut life.edits) {
            edit.fate.get_or_insert(super::truth::Fate::AccountedFor);
        }
        settle(run)?;
        if let Some((held, now)) = held.zip(holdings(run, &dangling)) {
            ensure("the hub, once synced", &records(run)?, &before)?;
            ensure("the systems", &now, &held)?;
            counts[2] += 1;
            if let Some(session) = undone.session.filter(|_| dice.percent(30)) {
                undo(UndoOptions::new().session(session))?;
                ensure("after undoing the undo", &records(run)?, &after)?;
            }
        }
        (counts[0], counts[1]) = (counts[0] + 1, counts[1] + deletes);
    }
    Ok(counts)
}

#[test]
fn undoing_a_session_of_edits_and_deletes_restores_every_field_of_every_record() {
    let [sessions, deletes, compared] =
        for_each_seed(|seed| Script { hold_deletes_over: 500, ..calm(seed) }, take_back);
    assert!(sessions > 150 && deletes > 20 && compared > 50);
}
