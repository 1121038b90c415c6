//! A person who is erased is gone from the store, and stays gone.

use std::fs;

use hubsync::operator::MergeOptions;
use hubsync::report::HoldReason;
use hubsync::sqlite::SqliteStore;
use hubsync::*;

use crate::team::*;

const MARY: &str = "Mary Somerville";

fn with_mary(team: Team) -> (Team, RecordId) {
    team.crm().put("7", person(MARY).with("note", "first secret"));
    team.crm().put("8", person("Charles Babbage"));
    team.settle().crm().edit("7", [("note", "second secret")]);
    let record = team.settle().hub.record_of_row("ada", "crm", "contacts", "7").unwrap().unwrap().id;
    (team, record)
}

#[track_caller]
fn assert_forgotten(stored: &str) {
    assert!(
        !stored.contains("omerville") && !stored.contains("secret") && stored.contains("Babbage"),
        "{stored}"
    );
}

#[test]
fn she_goes_from_the_store_at_once_and_from_a_system_that_was_down_when_it_is_up() {
    let (team, record) = with_mary(Team::apart());
    team.phone.go_down();
    team.hub.erase("ada", record).unwrap();
    assert_forgotten(&team.stored("ada"));
    team.phone("ada").edit(team.copy("ada", MARY), [("note", "third secret")]);
    team.sync("ada");
    team.phone.come_up();
    assert_eq!((team.settle().crm().len(), team.phone("ada").len()), (1, 1));
    assert_forgotten(&team.stored("ada"));
    let changes = team.hub.changes("ada", None, 100).unwrap().changes;
    assert_eq!(
        Vec::from_iter(changes.iter().filter(|it| it.record == record).map(|it| it.kind)),
        [ChangeKind::Erased]
    );
}

#[test]
fn a_copy_that_turns_up_later_is_held_unread_until_a_person_lets_it_in() {
    let (team, record) = with_mary(Team::apart());
    team.hub.erase("ada", record).unwrap();
    team.settle().pass_days(400);
    team.phone("ada").add(person(MARY).with("note", "old secret"));
    let held = team.sync("ada").held_joins().next().unwrap().clone();
    assert_eq!((held.reason, team.crm().len()), (HoldReason::Erased, 1));
    team.hub.sync_with("ada", &SyncOptions::new().full()).unwrap();
    assert_forgotten(&team.stored("ada"));
    team.hub.settle_join("ada", held.id, JoinDecision::Different).unwrap();
    assert_eq!(texts(&team.settle().crm(), "note"), ["old secret"]);
}

#[test]
fn a_deleted_record_is_erased_from_the_journal_with_the_duplicate_that_it_took_in() {
    let (team, record) = with_mary(Team::apart());
    team.crm().put("9", Record::new().with("full_name", "M. Somerville").with("title", "merged secret"));
    let spare = team.settle().hub.record_of_row("ada", "crm", "contacts", "9").unwrap().unwrap().id;
    team.hub.merge("ada", &MergeOptions::pair(record, spare)).unwrap();
    team.settle().crm().remove("7");
    team.settle().hub.erase("ada", record).unwrap();
    assert_forgotten(&team.stored("ada"));
    let unknown = team.hub.erase("ada", RecordId::from_bytes([1; 16])).unwrap_err();
    assert!(matches!(unknown, Error::Refused(_)));
}

#[test]
fn a_shared_row_is_erased_for_all_who_have_or_had_it() {
    let (team, _) = with_mary(Team::new());
    team.phone("bob").remove(team.copy("bob", MARY));
    team.crm().withdraw("7", "cy");
    assert_eq!(team.settle().hub.erase_shared("crm", "contacts", "7").unwrap(), USERS);
    team.crm().grant("7", "cy");
    assert_eq!(team.sync("cy").held_joins().next().unwrap().reason, HoldReason::Erased);
    team.crm().remove("7");
    assert_eq!(team.settle().counts(), [1, 1, 1]);
    USERS.into_iter().for_each(|user| assert_forgotten(&team.stored(user)));
}

#[test]
fn her_values_are_in_none_of_sqlites_files() {
    let (team, folder) = (Team::apart(), tempfile::tempdir().unwrap());
    let builder =
        Hub::builder(SqliteStore::open(folder.path().join("state.db")).unwrap()).domain(Domain::contacts());
    let hub =
        builder.connector("crm", team.crm.clone()).connector("phone", team.phone.clone()).build().unwrap();
    hub.add_user(user("ada")).unwrap();
    // Documents are compressed, which leaves whole only the middle of a word that is like no other.
    let secrets = ["Qz7xW9kJv2", "Ym4Hp8Bn3T", "Lc6Rd1Gs5F"];
    let found = || {
        let files = Vec::from_iter(
            fs::read_dir(folder.path()).unwrap().map(|it| fs::read(it.unwrap().path()).unwrap()),
        );
        secrets
            .map(|word| &word[2..8])
            .map(|word| files.iter().any(|file| file.windows(word.len()).any(|it| it == word.as_bytes())))
    };
    team.crm().put("7", [("full_name", secrets[0]), ("note", secrets[1])]);
    (0..300).for_each(|n| _ = team.crm().add(person(&format!("Person {n}"))));
    hub.sync("ada").unwrap();
    team.crm().edit("7", [("note", secrets[2])]);
    hub.sync("ada").unwrap();
    assert_eq!(found(), [true; 3]);
    hub.erase("ada", hub.record_of_row("ada", "crm", "contacts", "7").unwrap().unwrap().id).unwrap();
    assert_eq!(found(), [false; 3]);
    assert!(hub.sync("ada").unwrap().is_in_step());
    assert_eq!((found(), team.phone("ada").len()), ([false; 3], 300));
}

#[test]
fn a_backup_with_her_former_address_is_held_too() {
    let (team, record) = with_mary(Team::apart());
    team.crm().edit("7", [("emails", Value::list([Value::labelled("new@example.org", "work")]))]);
    team.settle().hub.erase("ada", record).unwrap();
    team.settle().phone("ada").add(person(MARY));
    assert_eq!((team.sync("ada").held_joins().count(), team.crm().len()), (1, 1));
}

#[test]
fn a_twin_that_was_held_in_an_account_which_is_now_away_is_erased_too() {
    let (team, record) = with_mary(Team::apart());
    team.phone("ada").edit(team.copy("ada", MARY), [("uid", "u1")]);
    team.settle().phone("ada").add(person(MARY).with("uid", "u1").with("note", "twin's secret"));
    assert_eq!(team.sync("ada").held_joins().count(), 1);
    team.hub.put_user(User::new("ada").account("crm", "ada")).unwrap();
    team.hub.erase("ada", record).unwrap();
    assert_forgotten(&team.stored("ada"));
}

#[test]
fn a_user_who_left_her_long_ago_cannot_bring_her_back() {
    let (team, _) = with_mary(Team::new());
    team.phone("bob").remove(team.copy("bob", MARY));
    team.settle().pass_days(40);
    team.hub.erase_shared("crm", "contacts", "7").unwrap();
    team.crm().remove("7");
    team.settle().phone("bob").add(person(MARY));
    assert_eq!((team.sync("bob").held_joins().count(), team.crm().len()), (1, 1));
}

#[test]
fn a_user_whose_account_was_away_when_the_connector_was_renamed_is_not_missed() {
    let (team, _) = with_mary(Team::new());
    team.hub.put_user(User::new("bob").account("phone", "bob")).unwrap();
    team.sync("bob");
    let builder = team.builder().connector("sales", team.crm.clone()).connector("phone", team.phone.clone());
    let hub = builder.binding(Binding::new("sales", "contacts").shared()).build().unwrap();
    hub.rename_connector("crm", "sales").unwrap();
    assert_eq!(hub.erase_shared("sales", "contacts", "7").unwrap(), USERS);
    assert_forgotten(&team.stored("bob"));
}

#[test]
fn an_id_that_two_targets_have_erases_nobody() {
    let team = Team::new();
    for (name, target) in [("ada", "east"), ("bob", "west")] {
        let account = Account::new("crm", name).context(Context::new("contacts").target(target));
        team.hub.put_user(User::new(name).with_account(account).account("phone", name)).unwrap();
        team.crm.folder_at(name, "contacts", target).put("7", person(target));
    }
    assert!(matches!(team.settle().hub.erase_shared("crm", "contacts", "7"), Err(Error::Refused(_))));
    assert_eq!(team.settle().counts(), [1, 1, 0]);
}
