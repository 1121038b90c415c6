//! Sessions are cancelled, overlap and meet changed accounts, and must stay safe.

use hubsync::config::ConnectorSettings;
use hubsync::host::Clock;
use hubsync::memory::Fault;
use hubsync::report::{Phase, Status};
use hubsync::store::Dispatcher;
use hubsync::store::StoreErrorKind;
use hubsync::*;

use crate::world::*;

use crate::spies::Shared;

#[test]
fn an_account_that_must_sign_in_is_parked_in_every_domain_until_resumed() {
    let world = World::ideal(2);
    world.configure(|config| config.domains.push(Domain::tasks()));
    world.create("a", "Ada").fail("b", Fault::Call(ErrorKind::SignIn)).sync();
    assert!(matches!(world.report().context("b", "tasks").unwrap().status, Status::Parked(_)));
    assert_eq!(world.wait(DAY).sync().calls("b."), 0);
    assert!(matches!(world.about("b").status, Status::Parked(_)));
    world.hub().resume(USER, "b").unwrap();
    world.sync().assert_all(["Ada"]).assert_quiet();
}

#[test]
fn a_system_that_asks_for_time_is_not_called_until_it_has_passed() {
    let world = World::ideal(2);
    world.create("a", "Ada").system("b").before(|_, _| Err(AdapterError::retry_after(HOUR, "busy")));
    let until = world.sync().report().started + HOUR;
    assert_eq!(
        (world.up("b").wait(MINUTE * 59).sync().calls("b."), world.about("b").status),
        (0, Status::Waiting(until))
    );
    world.wait(MINUTE).sync().assert_all(["Ada"]).assert_quiet();
}

#[test]
fn a_write_put_off_for_a_time_waits_that_long() {
    let world = World::ideal(2);
    world.create("a", "Ada").fail("b", Fault::Answer(Outcome::RetryLater(Some(HOUR)))).sync();
    world
        .wait(MINUTE * 59)
        .sync()
        .assert_wrote("b", 0)
        .wait(MINUTE)
        .sync()
        .assert_all(["Ada"])
        .assert_quiet();
}

#[test]
fn a_call_is_told_its_account_target_filters_profile_and_deadline() {
    let world = World::ideal(2);
    let filter = Filter::equals("note", "x");
    world.bind("b", |binding| binding.their_name("People").filter(filter.clone()));
    world.context("b", |context| context.target("/book"));
    world.configure(|config| config.connectors.push(ConnectorSettings::new("b").profile("region", "eu")));
    let clock = world.clock.clone();
    world.system("b").before(move |_, call| {
        assert_eq!(
            [call.account().as_str(), call.their_name(), call.target().unwrap().as_str()],
            [USER, "People", "/book"]
        );
        assert_eq!((call.profile("region"), call.deadline()), (Some("eu"), Some(clock.now() + MINUTE)));
        assert_eq!(call.filters(), std::slice::from_ref(&filter));
        Ok(())
    });
    assert_eq!(world.sync().calls("b.list"), 1);
}

#[test]
fn account_data_is_kept_even_when_the_call_fails() {
    let world = World::ideal(2);
    world.system("b").before(|_, call| {
        call.set_account_data("token");
        Err(AdapterError::retry("no"))
    });
    let data: Shared<Option<Bytes>> = Shared::default();
    let seen = data.clone();
    world.sync().system("b").before(move |_, call| {
        seen.set(call.account_data());
        Ok(())
    });
    world.sync();
    assert_eq!(data.get(), Some("token".into()));
}

#[test]
fn row_data_from_a_read_or_a_receipt_comes_back_with_the_next_write() {
    let world = World::new([ideal(), ideal().lists_ids()]);
    world.system("b").on_row(|row| row.data = Some("read".into()));
    world.system("b").on_write(|outcomes| {
        if let [Outcome::Done(receipt)] = &mut outcomes[..] {
            receipt.data = Some("written".into());
        }
    });
    let writes = world.create("b", "Ada").settle().edit("a", "Ada", "note=1").sync().writes("b");
    assert!(
        matches!(&writes[..], [Write::Update(update)] if update.data == Some("read".into())),
        "{writes:?}"
    );
    let writes = world.delete("a", "Ada").sync().writes("b");
    assert!(
        matches!(&writes[..], [Write::Delete(delete)] if delete.data == Some("written".into())),
        "{writes:?}"
    );
}

#[test]
fn cancelling_at_any_call_stops_there_and_loses_nothing() {
    for last in 1.. {
        let world = World::new([ideal().page_size(1), basic().page_size(1)]);
        let (token, calls) = (CancelToken::new(), Shared::<usize>::default());
        for system in ["a", "b"] {
            let (token, calls) = (token.clone(), calls.clone());
            world.system(system).before(move |_, _| {
                calls.set(calls.get() + 1);
                if calls.get() == last {
                    token.cancel();
                }
                Ok(())
            });
        }
        world.create("a", "Ada").create("a", "Bob").create("b", "Cy");
        let result = world.try_sync(&SyncOptions::new().cancel_with(token));
        if calls.get() < last {
            break;
        }
        assert!(
            calls.get() == last && matches!(result, Ok(()) | Err(Error::Cancelled)),
            "{last}: {result:?}"
        );
        world.recover().assert_all(["Ada", "Bob", "Cy"]).assert_quiet();
    }
}

#[test]
fn progress_is_told_page_by_page() {
    let world = World::new([ideal().page_size(2), ideal().page_size(2)]);
    let events: Shared<Vec<(String, Phase, u64)>> = Shared::default();
    let seen = events.clone();
    let options = SyncOptions::new().on_progress(move |now| {
        seen.with(|seen| seen.push((now.connector.to_string(), now.phase, now.rows)))
    });
    world.settings(|settings| settings.page_size = 2).sync().crowd("a", 6).try_sync(&options).unwrap();
    for step in [("a", Phase::Extract), ("a", Phase::Join), ("b", Phase::Push)] {
        let mut rows = Vec::from_iter(
            events.get().iter().filter(|event| (&*event.0, event.1) == step).map(|event| event.2),
        );
        rows.dedup();
        assert!(rows.starts_with(&[2, 4, 6]), "{step:?}: {rows:?}");
    }
}

#[test]
fn a_second_session_for_one_user_is_refused() {
    let world = World::ideal(2);
    let (hub, refused) = (world.hub(), Shared::<bool>::default());
    let seen = refused.clone();
    world.system("a").just_before("list", move || seen.set(matches!(hub.sync(USER), Err(Error::Busy(_)))));
    world.create("a", "Ada").sync().assert_all(["Ada"]);
    assert!(refused.get());
}

#[test]
fn a_session_that_has_lost_its_lease_commits_and_writes_nothing_more() {
    let world = World::ideal(2);
    let (store, clock) = (world.store.clone(), world.clock.clone());
    world.create("a", "Ada").system("b").just_before("list", move || {
        clock.advance(HOUR);
        store.claim(&store::Lease::new(USER, SessionId::from_bytes([7; 16]), MINUTE)).unwrap();
    });
    let result = world.try_sync(&SyncOptions::new());
    assert!(
        matches!(&result, Err(Error::Store(error)) if error.kind() == StoreErrorKind::LeaseLost),
        "{result:?}"
    );
    world.assert_wrote("b", 0).wait(HOUR).sync().assert_all(["Ada"]).assert_quiet();
}

#[test]
fn a_long_session_keeps_its_lease() {
    let world = World::new([ideal().lists_ids().declares(|all| all.batch_size(1)), ideal()]);
    let (store, clock) = (world.store.clone(), world.clock.clone());
    world.crowd("a", 20).system("a").before(move |_, _| {
        clock.advance(MINUTE);
        assert!(store.claim(&store::Lease::new(USER, SessionId::from_bytes([7; 16]), MINUTE)).is_err());
        Ok(())
    });
    world.sync().assert_count("b", 20);
}

#[test]
fn a_new_account_is_filled_from_the_hub() {
    let world = World::ideal(3);
    let accounts =
        |systems: &[&str]| world.accounts(systems.iter().map(|&system| Account::new(system, USER)));
    accounts(&["a", "b"])
        .settings(|settings| settings.page_size = 3)
        .crowd("a", 10)
        .settle()
        .down("a")
        .down("b");
    accounts(&["a", "b", "c"]).sync().assert_count("c", 10).assert_quiet();
}

#[test]
fn a_removed_account_deletes_nothing_and_is_rejoined_when_it_returns() {
    let world = World::ideal(2);
    world
        .create("b", "Ada; uid=1")
        .settle()
        .accounts([Account::new("a", USER)])
        .sync()
        .assert_all(["Ada; uid=1"]);
    world.edit("a", "Ada", "note=poet").sync().assert_wrote("b", 0);
    world.accounts(["a", "b"].map(|system| Account::new(system, USER))).sync();
    world.assert_all(["Ada; uid=1; note=poet"]).assert_quiet();
}

#[test]
fn a_context_pointed_elsewhere_starts_afresh() {
    for account in
        [Account::new("b", "other"), Account::new("b", USER).context(Context::new("contacts").target("/new"))]
    {
        let world = World::ideal(2);
        let b = world.system("b");
        let folder = if account.id == USER {
            b.folder_at(USER, "contacts", "/new")
        } else {
            b.folder("other", "contacts")
        };
        folder.put("Ada", [("full_name", "Bob")]);
        world.create("b", "Ada").settle().accounts([Account::new("a", USER), account]).sync();
        world.assert_holds("a hub", ["Ada", "Bob"]).assert_holds("b", ["Ada"]).assert_quiet();
        assert_eq!(folder.len(), 2);
    }
}

#[test]
fn unknown_repeated_and_disabled_users_are_refused() {
    let (hub, mut user) = (World::ideal(2).hub(), User::new(USER));
    assert!(matches!(hub.sync("nobody"), Err(Error::UnknownUser(_))));
    assert!(matches!(hub.add_user(user.clone()), Err(Error::UserExists(_))));
    user.enabled = false;
    hub.put_user(user).unwrap();
    assert!(matches!(hub.sync(USER), Err(Error::Disabled(_))));
}

#[test]
fn the_history_has_recent_sessions_newest_first() {
    let world = World::ideal(2);
    world.create("a", "Ada").sync().down("b").wait(DAY).sync();
    let history = world.hub().history(USER, 9).unwrap();
    let summary = Vec::from_iter(history.iter().map(|past| (past.taken, past.written, past.error.is_some())));
    assert_eq!(summary, [(0, 0, true), (1, 1, false)]);
    assert_eq!(world.wait(DAY * 31).sync().hub().history(USER, 9).unwrap().len(), 1);
}
