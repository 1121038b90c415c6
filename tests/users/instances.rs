//! A call must reach an instance that serves its account, with all that the hub keeps for it.

use std::sync::{Arc, Mutex};

use hubsync::config::{ConnectorSettings, Instance};
use hubsync::*;

use crate::office::*;

/// The instances that the phone's calls went to.
#[derive(Clone, Default)]
struct Visits(Arc<Mutex<Vec<String>>>);

impl Visits {
    /// Calls fail where `fails` says, given the instance and the method.
    fn watch(office: &Office, fails: fn(&str, &str) -> Option<AdapterError>) -> Self {
        let visits = Self::default();
        let seen = visits.clone();
        office.phone.before_calls(move |method, call| {
            let name = call.instance().unwrap().name.as_str();
            seen.0.lock().unwrap().push(name.into());
            fails(name, method).map_or(Ok(()), Err)
        });
        visits
    }

    fn take(&self) -> Vec<String> {
        let mut visits = std::mem::take(&mut *self.0.lock().unwrap());
        visits.dedup();
        visits
    }
}

fn instance(name: &str, server: &str) -> Instance {
    Instance::new(name, format!("https://{name}.example")).serves(server)
}

fn on(server: &str) -> User {
    User::new("ada").account("crm", "ada").with_account(Account::new("phone", "ada").server(server))
}

fn with_instances(office: &mut Office, instances: impl IntoIterator<Item = Instance>) {
    office.config.connectors =
        vec![instances.into_iter().fold(ConnectorSettings::new("phone"), |all, it| all.instance(it))];
}

/// Ada is on the server `eu`, and has a contact to send to her phone.
fn office() -> Office {
    let mut office = Office::of(MemoryConnector::new(), MemoryConnector::new().assigns_ids());
    let (idle, both) = (instance("idle", "eu").inactive(), instance("second", "us").serves("eu"));
    with_instances(&mut office, [instance("west", "us"), idle, instance("first", "eu"), both]);
    office.hub().add_user(on("eu")).unwrap();
    office.crm.add("ada", "Charles");
    office
}

#[test]
fn an_account_goes_to_the_first_active_instance_that_serves_its_server() {
    let office = office();
    let visits = Visits::watch(&office, |_, _| None);
    office.drain();
    assert_eq!(visits.take(), ["first"]);
    office.hub().put_user(on("us")).unwrap();
    office.drain();
    assert_eq!(visits.take(), ["west"]);
}

#[test]
fn a_failing_instance_is_passed_over_in_that_session_and_in_later_ones() {
    let office = office();
    let visits = Visits::watch(&office, |name, _| (name == "first").then(|| AdapterError::retry("refused")));
    assert!(office.drain()[0].is_in_step());
    assert_eq!(visits.take(), ["first", "second"]);
    office.wait(HOUR).drain();
    assert_eq!(visits.take(), ["second"]);
    let visits = Visits::watch(&office, |name, _| (name == "second").then(|| AdapterError::retry("refused")));
    assert!(office.wait(HOUR).drain()[0].is_in_step());
    assert_eq!(visits.take(), ["second", "first"]);
}

#[test]
fn a_write_that_may_have_landed_is_not_repeated_on_the_next_instance() {
    let office = office();
    let lost = |name: &str, method: &str| {
        (name == "first" && method == "written").then(|| AdapterError::retry("reset"))
    };
    let visits = Visits::watch(&office, lost);
    assert!(!office.drain()[0].is_in_step());
    assert!(office.wait(HOUR).drain()[0].is_in_step());
    assert_eq!(visits.take(), ["first", "second"]);
    assert_eq!(office.phone.names("ada"), ["Charles"]);
}

#[test]
fn only_a_failure_of_the_instance_itself_fails_over() {
    let refusals: [fn(&str, &str) -> Option<AdapterError>; 3] = [
        |_, _| Some(AdapterError::sign_in("expired")),
        |_, _| Some(AdapterError::misconfigured("no such folder")),
        |_, _| Some(AdapterError::retry_after(HOUR, "slow down")),
    ];
    for refusal in refusals {
        let office = office();
        let visits = Visits::watch(&office, refusal);
        office.drain();
        assert_eq!(visits.take(), ["first"]);
    }
}

#[test]
fn an_account_that_no_instance_can_reach_says_so() {
    let mut office = office();
    let error = office.hub().put_user(on("asia")).unwrap_err().to_string();
    assert_eq!(error, r#"user "ada": account on "phone": no instance serves server "asia""#);
    Visits::watch(&office, |_, _| Some(AdapterError::retry("refused")));
    assert!(office.drain()[0].to_string().contains("failed: refused"));
    with_instances(&mut office, [instance("first", "eu").inactive()]);
    let report = office.hub().sync("ada").unwrap();
    assert!(report.to_string().contains(r#"no active instance serves server "eu""#), "{report}");
    assert_eq!(office.hub().records("ada", "contacts").count(), 1);
}

#[test]
fn two_instances_cannot_share_a_name() {
    let mut office = office();
    office.config.connectors.push(ConnectorSettings::new("crm").instance(instance("first", "eu")));
    let error = office.builder(MemoryStore::new()).build().unwrap_err().to_string();
    assert_eq!(error, r#"an instance of "phone" and one of "crm" are both named "first""#);
}

#[test]
fn settings_and_the_accounts_own_data_reach_each_call_on_any_hub() {
    let mut office = Office::new();
    let text = r#"
        name = "phone"
        events = "next_cycle"
        server_type = "Exchange 2007"
        profile = { "ews.timeout" = "30" }
        instances = [{ name = "one", uri = "https://one.example", servers = ["eu"] }]
    "#;
    office.config.connectors.push(toml::from_str(text).unwrap());
    let account = Account::new("phone", "ada").server("eu").language("de-CH");
    office.hub().add_user(User::new("ada").with_account(account)).unwrap();
    let counts = Arc::new(Mutex::new(Vec::new()));
    let seen = counts.clone();
    office.phone.before_calls(move |_, call| {
        let told = [
            call.server_type(),
            call.profile("ews.timeout"),
            call.language(),
            call.server().map(ServerName::as_str),
        ];
        assert_eq!(told, ["Exchange 2007", "30", "de-CH", "eu"].map(Some));
        assert_eq!(
            (call.instance().unwrap().uri.as_str(), call.time_left()),
            ("https://one.example", Some(MINUTE))
        );
        let count = call.account_data().map_or(0, |data| data[0]);
        seen.lock().unwrap().push(count);
        call.set_account_data(vec![count + 1]);
        Ok(())
    });
    for _ in 0..2 {
        assert!(office.wait(6 * HOUR).drain()[0].is_in_step());
    }
    assert_eq!(*counts.lock().unwrap(), [0, 1, 2, 3, 4, 5]);
}
