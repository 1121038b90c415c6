//! Changing users must lose no change and delete no row.

use hubsync::config::EventMode;
use hubsync::*;

use crate::office::*;

#[test]
fn an_account_that_another_user_has_is_refused_with_both_their_names() {
    let office = Office::new();
    let hub = office.hire(&["ada"]).hub();
    let error = hub.add_user(User::new("bob").account("crm", "bob").account("phone", "ada")).unwrap_err();
    assert_eq!(
        error.to_string(),
        r#"user "bob" cannot have account "ada" on "phone", because user "ada" has it"#
    );
    assert!(hub.user("bob").unwrap().is_none());
    assert!(matches!(hub.add_user(User::new("ada")), Err(Error::UserExists(_))));
    hub.update_user("ada", |ada| ada.accounts.truncate(1)).unwrap();
    hub.add_user(User::new("bob").account("phone", "ada")).unwrap();
}

#[test]
fn a_change_made_meanwhile_is_kept() {
    let hub = Office::new().hub();
    hub.add_user(User::new("ada")).unwrap();
    let mut other = Some(|| hub.update_user("ada", |ada| ada.accounts.push(Account::new("crm", "ada"))));
    let ada = hub.update_user("ada", |ada| {
        if let Some(change) = other.take() {
            change().unwrap();
        }
        ada.accounts.push(Account::new("phone", "ada"));
    });
    assert_eq!(
        Vec::from_iter(ada.unwrap().accounts.iter().map(|it| it.connector.as_str())),
        ["crm", "phone"]
    );
    assert!(matches!(hub.update_user("ada", |ada| ada.id = "bob".into()), Err(Error::Config(_))));
    assert!(matches!(hub.update_user("bob", |_| {}), Err(Error::UnknownUser(_))));
}

#[test]
fn a_disabled_user_waits_with_their_marks_until_they_are_enabled() {
    let office = Office::with_events(EventMode::AtOnce);
    office.hire(&["ada"]).drain();
    office.hub().update_user("ada", |ada| ada.enabled = false).unwrap();
    office.crm.add("ada", "Charles");
    assert!(office.mark(SyncNow::account("crm", "ada")).wait(DAY).drain().is_empty());
    office.hub().update_user("ada", |ada| ada.enabled = true).unwrap();
    office.drain();
    assert_eq!(office.phone.names("ada"), ["Charles"]);
}

#[test]
fn a_user_whom_the_hub_no_longer_fits_can_be_disabled_but_not_changed() {
    let office = Office::new();
    office.hire(&["ada"]);
    let hub = Hub::builder(office.store.clone()).domain(Domain::contacts()).build().unwrap();
    hub.update_user("ada", |ada| ada.enabled = false).unwrap();
    assert!(matches!(hub.update_user("ada", |ada| ada.accounts.truncate(1)), Err(Error::Config(_))));
    assert!(matches!(hub.update_user("ada", |ada| ada.enabled = true), Err(Error::Config(_))));
}

#[test]
fn a_new_target_or_a_removed_account_is_acted_on_at_once_and_deletes_nothing() {
    let office = Office::with_events(EventMode::AtOnce);
    office.crm.add("ada", "Charles");
    office.hire(&["ada"]).drain();
    let moved = |ada: &mut User| ada.accounts[0].contexts = vec![Context::new("contacts").target("new")];
    office.hub().update_user("ada", moved).unwrap();
    office.drain();
    assert_eq!(office.crm.memory.folder_at("ada", "contacts", "new").len(), 1);
    office.hub().update_user("ada", |ada| drop(ada.accounts.remove(0))).unwrap();
    assert_eq!(office.drain()[0].contexts.len(), 2);
    assert_eq!([office.crm.names("ada"), office.phone.names("ada")], [["Charles"], ["Charles"]]);
}

#[test]
fn a_user_removed_during_their_session_leaves_nothing_behind() {
    let office = Office::new();
    office.crm.add("ada", "Charles");
    let hub = office.hire(&["ada"]).hub();
    office.crm.before_calls(move |_, _| hub.remove_user("ada").map_err(AdapterError::retry));
    let hub = office.hub();
    hub.run(&hub.claim().unwrap().unwrap()).unwrap_err();
    assert_eq!((hub.schedule("ada").unwrap(), office.store.ledger(&"ada".into()).unwrap()), (None, None));
    assert_eq!((hub.history("ada", 9).unwrap(), office.phone.names("ada")), (vec![], vec![]));
    assert_eq!(hub.mark(SyncNow::account("crm", "ada")).unwrap(), None);
}
