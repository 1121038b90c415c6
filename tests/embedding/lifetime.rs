//! Accounts come and go, connectors are renamed and stores replaced. Nothing may double, return or linger.

use hubsync::memory::Fault;
use hubsync::sqlite::SqliteStore;
use hubsync::*;

use crate::team::*;

/// Ada's CRM has three people, one of them without an e-mail address.
fn three() -> Team {
    let team = Team::apart();
    team.crm().put("gone", person("Mary Somerville"));
    team.crm().put("renamed", person("Charles Babbage"));
    team.crm().put("bare", Record::new().with("full_name", "Michael Faraday").with("note", "lectures"));
    team.settle();
    team
}

fn change_all(team: &Team) {
    team.crm().remove("gone");
    team.crm().edit("renamed", [("full_name", "Charles B. Senior")]);
    team.crm().edit("bare", [("note", "candles")]);
}

#[track_caller]
fn assert_two(team: &Team) {
    for folder in [team.crm(), team.phone("ada")] {
        assert_eq!(texts(&folder, "full_name"), ["Charles B. Senior", "Michael Faraday"]);
        assert_eq!(texts(&folder, "note"), ["candles"]);
    }
}

fn keep_only(team: &Team, connector: &str) {
    team.hub.put_user(User::new("ada").account(connector, "ada")).unwrap();
    team.sync("ada");
}

#[test]
fn an_account_that_is_removed_and_added_again_doubles_and_revives_nothing() {
    for (kept, days) in [("crm", 0), ("phone", 0), ("crm", 90), ("phone", 90)] {
        let team = three();
        keep_only(&team, kept);
        change_all(&team);
        team.pass_days(days);
        team.hub.put_user(user("ada")).unwrap();
        assert_two(team.settle());
        assert!(team.hub.conflicts("ada", 10).unwrap().conflicts.is_empty());
    }
}

#[test]
fn edits_made_in_an_account_while_it_was_long_away_are_merged() {
    let team = three();
    keep_only(&team, "crm");
    change_all(&team);
    team.phone("ada").edit(team.copy("ada", "Charles Babbage"), [("title", "Inventor")]);
    team.phone("ada").edit(team.copy("ada", "Mary Somerville"), [("title", "Astronomer")]);
    team.pass_days(90);
    team.hub.put_user(user("ada")).unwrap();
    team.settle();
    assert_eq!(texts(&team.crm(), "full_name"), ["Charles B. Senior", "Mary Somerville", "Michael Faraday"]);
    assert_eq!(texts(&team.crm(), "title"), ["Astronomer", "Inventor"]);
}

#[test]
fn an_account_that_returns_with_other_data_starts_afresh() {
    let team = three();
    keep_only(&team, "phone");
    team.crm().remove("gone");
    team.crm().put("renamed", person("John Herschel"));
    team.crm().put("bare", person("Caroline Herschel"));
    team.hub.put_user(user("ada")).unwrap();
    assert_eq!((team.settle().crm().len(), team.phone("ada").len()), (5, 5));
}

#[test]
fn a_renamed_connector_carries_on_whether_or_not_the_hub_is_told() {
    for is_told in [true, false] {
        let team = three();
        change_all(&team);
        let hub = team
            .builder()
            .connector("sales", team.crm.clone())
            .connector("phone", team.phone.clone())
            .build()
            .unwrap();
        match is_told {
            true => assert_eq!(hub.rename_connector("crm", "sales").unwrap(), 3),
            false => hub.put_user(User::new("ada").account("sales", "ada").account("phone", "ada")).unwrap(),
        }
        assert!(hub.sync("ada").unwrap().is_in_step());
        assert_two(&team);
    }
}

#[test]
fn a_user_may_have_two_accounts_on_one_connector() {
    let team = three();
    team.hub.put_user(user("ada").account("phone", "tablet")).unwrap();
    assert_eq!(
        team.hub.dry_run("ada").unwrap().report.context("phone:tablet", "contacts").unwrap().written.created,
        3
    );
    team.settle().phone("tablet").edit(team.copy("tablet", "Michael Faraday"), [("note", "candles")]);
    assert_eq!(team.hub.mark(SyncNow::account("phone", "tablet")).unwrap(), Some("ada".into()));
    assert_eq!(team.sync("ada").context("phone:tablet", "contacts").unwrap().taken.updated, 1);
    assert_eq!([texts(&team.phone("ada"), "note"), texts(&team.crm(), "note")], [["candles"]; 2]);
}

fn lingering(team: &Team) -> Vec<&'static str> {
    let stored = team.stored("ada");
    ["Somerville", "somerville", "lectures"].into_iter().filter(|word| stored.contains(word)).collect()
}

#[test]
fn nothing_outlives_the_journal_while_an_account_is_parked() {
    let team = three();
    team.phone.fail(Fault::Call(ErrorKind::SignIn));
    change_all(&team);
    team.sync("ada");
    team.pass_days(29);
    assert_eq!(lingering(&team).len(), 3);
    team.pass_days(4);
    assert_eq!(lingering(&team), [""; 0]);
    team.hub.resume("ada", "phone").unwrap();
    assert_two(team.settle());
}

#[test]
fn nor_after_all_of_a_users_accounts_are_removed() {
    let team = three();
    team.hub.put_user(User::new("ada")).unwrap();
    team.pass_days(34);
    assert!(team.stored("ada").starts_with("[[],[],"));
    team.hub.put_user(user("ada")).unwrap();
    assert_eq!((team.settle().crm().len(), team.phone("ada").len()), (3, 3));
}

#[test]
fn nor_while_a_user_is_disabled() {
    let team = three();
    team.phone.go_down();
    change_all(&team);
    team.sync("ada");
    team.phone.come_up();
    team.hub.update_user("ada", |ada| ada.enabled = false).unwrap();
    team.pass_days(33);
    assert_eq!((lingering(&team), team.phone("ada").len()), (vec![], 3));
    team.hub.put_user(user("ada")).unwrap();
    assert_two(team.settle());
}

#[test]
fn a_store_is_moved_to_another_and_back_and_syncing_goes_on() {
    let (team, back) = (three(), MemoryStore::new());
    let cursor = team.hub.changes("ada", None, 100).unwrap().next;
    let sqlite = std::sync::Arc::new(SqliteStore::options().in_memory().unwrap());
    assert_eq!(store::copy(&team.store, &sqlite).unwrap().entries, 3);
    assert_eq!(store::copy(&sqlite, &back).unwrap().users, 3);
    let builder = Hub::builder(back.clone()).clock(team.clock.clone()).domain(Domain::contacts());
    let hub =
        builder.connector("crm", team.crm.clone()).connector("phone", team.phone.clone()).build().unwrap();
    team.crm.take_calls();
    assert!(hub.sync("ada").unwrap().is_quiet());
    assert_eq!(team.crm.take_calls().lists, 0, "the feed's position was lost");
    change_all(&team);
    hub.sync("ada").unwrap();
    assert_two(&team);
    assert!(hub.changes("ada", Some(cursor), 100).unwrap().has_gap);
    assert_eq!(store::copy(&sqlite, &back).unwrap().skipped, ["ada"]);
}

#[test]
fn nothing_outlives_the_journal_because_a_system_refuses_a_delete() {
    let team = three();
    let refuse = |write: &Write| matches!(write, Write::Delete(_)).then(|| "Somerville stays".to_owned());
    let _same_system = team.phone.clone().rejects(refuse);
    change_all(&team);
    team.sync("ada");
    team.pass_days(33);
    assert_eq!((lingering(&team), team.phone("ada").len()), (vec![], 3));
}

#[test]
fn one_deleted_row_does_not_make_a_system_with_small_batches_start_afresh() {
    let team = three();
    let _same_system = team.crm.clone().declares(|it| it.batch_size(1));
    keep_only(&team, "phone");
    team.crm().remove("bare");
    team.hub.put_user(user("ada")).unwrap();
    assert_eq!((team.settle().crm().len(), team.phone("ada").len()), (2, 2));
}

#[test]
fn a_teammate_who_returns_clones_nothing_however_long_they_had_no_account() {
    for days in [0, 34] {
        let team = Team::new();
        ["Hidden", "Deleted", "Kept"].into_iter().for_each(|name| team.crm().put(name, person(name)));
        let cursor = team.settle().hub.changes("bob", None, 100).unwrap().next;
        team.hub.put_user(User::new("bob")).unwrap();
        team.sync("bob");
        team.crm().withdraw("Hidden", "bob");
        team.crm().remove("Deleted");
        team.pass_days(days);
        assert_eq!(team.hub.changes("bob", Some(cursor), 100).unwrap().has_gap, days > 0);
        team.hub.put_user(user("bob")).unwrap();
        team.settle().phone("bob").edit(team.copy("bob", "Kept"), [("note", "met")]);
        assert_eq!(texts(&team.settle().crm(), "full_name"), ["Hidden", "Kept"]);
        assert_eq!(texts(&team.crm(), "note"), ["met"]);
    }
}

#[test]
fn an_address_that_was_removed_in_an_account_long_away_and_relabelled_elsewhere_is_a_conflict() {
    let team = three();
    keep_only(&team, "crm");
    let relabelled = Value::list([Value::labelled("charles.babbage@example.org", "home")]);
    team.crm().edit("renamed", [("emails", relabelled)]);
    team.phone("ada").edit(team.copy("ada", "Charles Babbage"), Patch::new().clear("emails"));
    team.pass_days(40);
    team.hub.put_user(user("ada")).unwrap();
    assert_eq!(team.sync("ada").conflicts().count(), 1);
}
