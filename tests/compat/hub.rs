//! A hub: its users, sessions, reports, dispatch and an operator's actions.

use std::time::Duration;

use hubsync::host::{Clock, IdSource, ManualClock, SeededIds, SystemClock};
use hubsync::memory::MemoryFolder;
use hubsync::operator::UndoOptions;
use hubsync::store::{Event, JournalQuery, SessionState, StoreError};
use hubsync::{
    Claim, Domain, Error, Hub, JoinDecision, MemoryConnector, MemoryStore, Report, SyncNow, SyncOptions,
    Timestamp, User,
};

type Outcome = Result<(), Box<dyn std::error::Error + Send + Sync>>;

fn office() -> Result<(Hub, [MemoryFolder; 2]), Error> {
    let (clock, systems) = (ManualClock::new(Timestamp::EPOCH), [(); 2].map(|()| MemoryConnector::new()));
    clock.advance(Duration::from_secs(1_900_000_000));
    let hub = (Hub::builder(MemoryStore::with_clock(clock.clone())).clock(clock).ids(SeededIds::new(1)))
        .domain(Domain::contacts())
        .connector("crm", systems[0].clone())
        .connector("phone", systems[1].clone())
        .build()?;
    hub.add_user(User::new("ada").account("crm", "ada").account("phone", "ada"))?;
    Ok((hub, systems.map(|system| system.folder("ada", "contacts"))))
}

#[test]
fn a_host_supplies_time_and_ids_and_shares_the_hub() {
    struct Fixed;
    impl Clock for Fixed {
        fn now(&self) -> Timestamp {
            Timestamp::EPOCH
        }
    }
    impl IdSource for Fixed {
        fn fresh(&self) -> [u8; 16] {
            [1; 16]
        }
    }
    fn is_shared<T: Send + Sync + std::fmt::Debug + 'static>() {}
    is_shared::<(Hub, Report, Claim, Error, StoreError, SyncOptions, User, Domain)>();
    assert!(SystemClock.now() > Fixed.now());
    let hub =
        Hub::builder(MemoryStore::new()).clock(Fixed).ids(Fixed).domain(Domain::tasks()).build().unwrap();
    hub.add_user(User::new("ada")).unwrap();
    assert_eq!(hub.clone().sync("ada").unwrap().started, Timestamp::EPOCH);
}

#[test]
fn users_come_change_and_go() -> Outcome {
    let (hub, _) = office()?;
    assert_eq!(Vec::from_iter(hub.connectors().map(|name| name.as_str())), ["crm", "phone"]);
    assert!(matches!(hub.add_user(User::new("ada")), Err(Error::UserExists(_))));
    let taken = hub.put_user(User::new("bob").account("crm", "ada"));
    assert!(matches!(taken, Err(Error::AccountTaken { owner, .. }) if owner == "ada"));
    hub.resume("ada", "crm")?;
    assert!(matches!(hub.folders("ada", "mail", "contacts"), Err(Error::Config(_))));
    assert!(!hub.update_user("ada", |ada| ada.enabled = false)?.enabled);
    assert!(matches!(hub.sync("ada"), Err(Error::Disabled(_))));
    assert_eq!(hub.users(None, 10)?.len(), 1);
    hub.remove_user("ada")?;
    assert!(hub.user("ada")?.is_none() && matches!(hub.sync("ada"), Err(Error::UnknownUser(_))));
    Ok(())
}

#[test]
fn a_session_reports_and_is_remembered() -> Outcome {
    let (hub, [crm, _]) = office()?;
    crm.add([("full_name", "Charles")]);
    let report = hub.sync_with("ada", &SyncOptions::new().full())?;
    assert!(report.is_in_step() && !report.is_quiet() && !report.has_yielded(), "{report}");
    let phone = report.context("phone", "contacts").unwrap();
    assert_eq!(phone.written.created, 1);
    assert_eq!(serde_json::to_value(&report)?["contexts"][1]["written"]["created"], 1);

    let (id, record) = hub.records("ada", "contacts").next().unwrap()?;
    assert_eq!(record.text("full_name"), Some("Charles"));
    let journal = hub.journal("ada", &JournalQuery::first(9).record(id).session(report.session).after(0))?;
    assert!(matches!(&journal[0].1.event, Event::Created { row, .. } if crm.get(row).is_some()));
    assert!(hub.journal("ada", &JournalQuery::last(9).before(journal[0].0))?.is_empty());
    let past = &hub.history("ada", 1)?[0];
    assert_eq!((past.session, past.contexts[1].written), (report.session, 1));
    Ok(())
}

#[test]
fn due_users_are_claimed_and_run() -> Outcome {
    let (hub, _) = office()?;
    let claim: Claim = serde_json::from_value(serde_json::to_value(hub.claim()?.unwrap())?)?;
    assert_eq!(hub.schedule(claim.user())?.unwrap().state(), SessionState::Dispatched);
    if let Err(error) = hub.resume("ada", "crm") {
        assert!(matches!(error, Error::Busy(_)));
    }
    hub.run(&claim)?;
    assert!(matches!(hub.run(&claim), Err(Error::ClaimLost(_))));
    let account = || SyncNow::account("crm", "ada");
    assert_eq!(hub.mark(account().target("contacts", "/nowhere"))?, None);
    for event in [account(), account().domain("contacts"), account().collection("contacts", "")] {
        assert_eq!(hub.mark(event)?, Some("ada".into()));
    }
    hub.mark_user("ada")?;
    assert_eq!(hub.schedule("ada")?.unwrap().marks.len(), 4);
    Ok(())
}

#[test]
fn a_person_decides_what_is_held() -> Outcome {
    let (hub, [crm, phone]) = office()?;
    let rows =
        Vec::from_iter((0..6).map(|n| crm.add([("uid", n.to_string()), ("full_name", format!("P{n}"))])));
    hub.sync("ada")?;
    crm.add([("uid", "0"), ("full_name", "A twin")]);
    rows[1..].iter().for_each(|row| drop(crm.remove(row)));
    let report = hub.sync("ada")?;
    let (deletes, join) = (report.held_deletes().next().unwrap(), report.held_joins().next().unwrap());
    assert_eq!((deletes.records.count, deletes.out_of), (5, 6));
    assert!(hub.overview("ada")?.needs_attention());
    let batch = deletes.batch;
    assert_eq!(hub.approve_deletes("ada", batch)?, 5);
    assert!(matches!(hub.reject_deletes("ada", batch.to_string().parse()?), Err(Error::Stale(_))));
    hub.settle_join("ada", join.id, JoinDecision::Ignore)?;
    assert!(hub.sync("ada")?.is_in_step() && phone.len() == 1);
    Ok(())
}

#[test]
fn an_operator_looks_and_takes_back() -> Outcome {
    let (hub, [crm, phone]) = office()?;
    let ours = crm.add([("uid", "1"), ("full_name", "Charles"), ("title", "Mr")]);
    let theirs = phone.add([("uid", "1"), ("full_name", "Charles"), ("title", "Dr")]);
    let dry = hub.dry_run("ada")?;
    let write = &dry.contexts[1].written[0];
    assert_eq!(write.fields[0].after, Some("Mr".into()));
    assert_eq!(dry.report.conflicts().count(), 1);
    let first = hub.sync("ada")?.session;

    let lost = hub.conflicts("ada", 9)?.conflicts.remove(0);
    assert_eq!((lost.loser.as_str(), lost.lost.clone()), ("phone", Some("Dr".into())));
    assert_eq!(hub.bring_back("ada", lost.id)?.record, lost.record);
    assert_eq!(hub.activity("ada", 1)?.sessions.len(), 1);
    assert_eq!(hub.undo("ada", &UndoOptions::new().record(lost.record))?.reversed.len(), 1);
    let preview = hub.dry_run_undo("ada", &UndoOptions::new().session(first).remove_copies())?;
    assert_eq!((preview.undone, preview.session), (first, None));
    hub.sync("ada")?;

    let found = hub.explain("ada", "Charles")?.matches.samples.remove(0);
    assert_eq!((found.record, found.systems[1].row.as_ref()), (lost.record, Some(&theirs)));
    crm.edit(ours, [("note", "engines")]);
    assert!(!hub.verify("ada")?.is_in_step());
    assert!(hub.repair("ada")?.repair.is_some() && hub.verify("ada")?.is_in_step());
    assert!(hub.split("ada", lost.record, Some(&"phone".into()))?.parted.is_some());
    Ok(())
}
