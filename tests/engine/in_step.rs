//! A report says "in step" only when that is true, and otherwise says what waits.

use hubsync::config::ConnectorSettings;
use hubsync::memory::Fault;
use hubsync::report::SkipReason;
use hubsync::*;

use crate::world::*;

#[track_caller]
fn assert_waits(report: &Report, part: &str) {
    assert!(!report.is_in_step() && report.to_string().contains(part), "no {part:?} in: {report}");
}

#[test]
fn a_record_that_is_owed_and_waits_for_a_timer_is_named() {
    let world = World::new([ideal(), ideal().declares(|it| it.late_writes(HOUR))]);
    // The first create may yet land, and bring back the row that is owed after the delete has lost.
    world.create("a", "Ada").fail("b", Fault::Late).settle().delete("b", "Ada").edit("a", "Ada", "note=new");
    assert_waits(&world.settle().assert_count("b", 0).report(), "Ada has yet to be written here");
    let not_before = world.about("b").owed.samples[0].not_before.unwrap();
    let status = world.hub().overview(USER).unwrap();
    assert!(status.is_due() && status.to_string().contains(&not_before.to_string()), "{status}");
    world.wait(HOUR * 2).sync().assert_all(["Ada; note=new"]).assert_in_step();
}

#[test]
fn a_record_that_a_date_filter_admits_later_is_not_owed() {
    let world = World::of(Domain::calendar(), [ideal(), ideal()]);
    world.filter("b", Filter::before("start", config::When::days_ago(0)));
    world.create("a", "Soon; start=2030-01-01T00:00:30Z").sync().assert_count("b", 0).assert_in_step();
}

#[test]
fn what_is_owed_to_a_connector_that_is_switched_off_is_named() {
    let world = World::ideal(2);
    world.create("a", "Ada").settle();
    world.configure(|config| config.connectors.push(ConnectorSettings::new("b").disabled()));
    world.sync().assert_in_step().edit("a", "Ada", "note=new").settle();
    assert_waits(&world.report(), "contacts/b: switched off\n  waiting: yet to be written here: Ada");
    assert!(world.hub().overview(USER).unwrap().is_due());
    world.configure(|config| config.connectors.clear()).sync().assert_all(["Ada; note=new"]).assert_in_step();
}

#[test]
fn switching_a_connector_off_hides_no_failure() {
    let world = World::new([ideal(), ideal().rejects(|_| Some("full".into()))]);
    world.create("a", "Ada").sync();
    world.configure(|config| config.connectors.push(ConnectorSettings::new("b").disabled()));
    assert_waits(&world.sync().report(), "failing: Ada: full");
    assert!(world.hub().overview(USER).unwrap().needs_attention());
    world.level("b", Level::None).sync().assert_in_step();
}

#[test]
fn a_record_that_is_owed_is_found_behind_others_whose_writes_were_in_doubt() {
    let world = World::new([ideal(), ideal().declares(|it| it.late_writes(HOUR))]);
    world.settings(|settings| settings.report_samples = 1);
    for name in ["Bob", "Cy", "Ada"] {
        world.create("a", name).fail("b", Fault::Late).settle().assert_in_step();
    }
    assert_waits(
        &world.delete("b", "Ada").edit("a", "Ada", "note=new").settle().report(),
        "Ada has yet to be",
    );
}

#[test]
fn an_account_whose_connector_is_gone_is_named() {
    let world = World::ideal(2);
    world.create("a", "Ada").settle();
    let builder = Hub::builder(world.store.clone()).clock(world.clock.clone()).domain(Domain::contacts());
    let hub = builder.connector("a", world.system("a").clone()).build().unwrap();
    let report = hub.sync(USER).unwrap();
    assert_waits(&report, "b: not synced: there is no such connector");
    assert_eq!(report.skipped[0].reason, SkipReason::NoConnector);
    assert!(hub.history(USER, 1).unwrap()[0].error.is_some());
    assert!(hub.overview(USER).unwrap().needs_attention());
    assert!(!hub.verify(USER).unwrap().is_in_step() && !hub.dry_run(USER).unwrap().report.is_in_step());
    world.sync().assert_in_step();
}

#[test]
fn a_context_whose_domain_is_gone_is_named() {
    let world = World::ideal(2);
    world.context("b", |context| context.target("/book")).sync();
    world.configure(|config| config.domains = vec![Domain::tasks()]).sync();
    assert_waits(&world.report(), "contacts/b: not synced");
}

#[test]
fn a_session_that_does_not_settle_says_so() {
    let world = World::ideal(2);
    world.create("a", "Ada").settle().edit("a", "Ada", "note=first");
    // Each system makes a new edit just before every write to it.
    for system in ["a", "b"] {
        let (folder, row, mut edits) = (world.folder(system), world.row(system, "Ada"), 0);
        world.system(system).before(move |call, _| {
            edits += usize::from(call == "write");
            if call == "write" && edits % 2 == 1 {
                folder.edit(&row, [(format!("from_{system}"), edits.to_string())]);
            }
            Ok(())
        });
    }
    assert_waits(&world.sync().report(), "still changing after 12 rounds");
    world.up("a").up("b").sync().assert_in_step();
}

#[test]
fn what_a_feed_could_not_make_sense_of_is_found_before_all_is_called_in_step() {
    let world = World::ideal(2);
    world.create("a", "Ada").settle().edit("a", "Ada", "note=new");
    world.system("a").on_poll(|_, page| {
        page.changes.clear();
        page.warnings.push("odd entry".into());
    });
    assert_waits(&world.sync().report(), "odd entry");
    assert!(world.hub().overview(USER).unwrap().is_due());
    world.up("a").sync().assert_all(["Ada; note=new"]).assert_in_step();
    assert_eq!(world.sync().calls("a.list"), 0);
}

#[test]
fn known_loss_is_a_note() {
    let world = World::new([ideal(), ideal().cuts("note", 3)]);
    world.create("a", "Ada; note=Countess").sync().assert_in_step();
    assert_eq!(world.about("b").altered.count, 1);
}
