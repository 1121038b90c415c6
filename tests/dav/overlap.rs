//! Several writes in flight, and servers that do not bear that.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use hubsync::dav::Credentials;
use hubsync::{Connector as _, Outcome};

use crate::call;
use crate::mock::{Mock, Reply};
use crate::network::creates;

#[derive(Default)]
struct Counts {
    seen: usize,
    in_flight: usize,
    most: usize,
}

/// Keeps each PUT but the first until `company` have been in flight at once, or `patience` is over. `status` gives its
/// answer by its number.
fn server(
    company: usize,
    patience: Duration,
    status: impl Fn(usize) -> u16 + Send + Sync + 'static,
) -> (Mock, Arc<Mutex<Counts>>) {
    let (counts, changed) = (Arc::new(Mutex::new(Counts::default())), Condvar::new());
    let shared = counts.clone();
    let server = Mock::book(move |request| {
        if request.method != "PUT" {
            return Reply::new(404, "");
        }
        let mut counts = shared.lock().unwrap();
        (counts.seen, counts.in_flight) = (counts.seen + 1, counts.in_flight + 1);
        counts.most = counts.most.max(counts.in_flight);
        changed.notify_all();
        let number = counts.seen;
        changed
            .wait_timeout_while(counts, patience, |it| number > 1 && it.most < company)
            .unwrap()
            .0
            .in_flight -= 1;
        Reply::new(status(number), "").header("etag", "\"1\"")
    });
    (server, counts)
}

fn are_done(outcomes: &[Outcome]) -> bool {
    outcomes.iter().all(|it| matches!(it, Outcome::Done(_)))
}

#[test]
fn six_writes_are_in_flight_and_each_gets_its_own_outcome() {
    let (server, counts) = server(6, Duration::from_secs(20), |_| 201);
    let outcomes = server.connector("/book/").write(&call(), &creates(20)).unwrap();
    let is_own = |(n, outcome): (usize, &Outcome)| matches!(outcome, Outcome::Done(it) if it.id.as_str().starts_with(&format!("{n:02x}{n:02x}")));
    assert!(outcomes.iter().enumerate().all(is_own), "{outcomes:?}");
    assert_eq!((outcomes.len(), counts.lock().unwrap().most), (20, 6));
}

#[test]
fn two_connectors_share_the_six_that_one_server_is_sent() {
    let (server, counts) = server(usize::MAX, Duration::from_millis(10), |_| 201);
    let write = || assert!(are_done(&server.connector("/book/").write(&call(), &creates(30)).unwrap()));
    std::thread::scope(|scope| drop([scope.spawn(write), scope.spawn(write)]));
    // The one that comes second has one of its own.
    let counts = counts.lock().unwrap();
    assert!(counts.seen == 60 && counts.most <= 7, "{} at once", counts.most);
}

#[test]
fn a_server_that_balks_at_company_gets_the_rest_one_at_a_time_and_later_ones_too() {
    for status in [423, 429, 503] {
        let (server, counts) =
            server(usize::MAX, Duration::from_millis(10), move |n| if n == 3 { status } else { 201 });
        let (connector, call) = (server.connector("/book/"), call());
        assert!(are_done(&connector.write(&call, &creates(10)).unwrap()), "{status}");
        assert_eq!(std::mem::take(&mut *counts.lock().unwrap()).seen, 11);
        counts.lock().unwrap().seen = 11;
        assert!(are_done(&connector.write(&call, &creates(5)).unwrap()));
        assert_eq!(counts.lock().unwrap().most, 1, "{status}");
    }
}

#[test]
fn a_create_that_fails_in_company_is_not_repeated_unseen() {
    let (server, counts) = server(0, Duration::ZERO, |n| if n == 3 { 500 } else { 201 });
    let outcomes = server.connector("/book/").write(&call(), &creates(10)).unwrap();
    let rejected = outcomes.iter().filter(|it| matches!(it, Outcome::Rejected(_))).count();
    assert_eq!((rejected, counts.lock().unwrap().seen), (1, 10));
}

#[test]
fn a_server_that_names_a_wait_gets_no_write_beyond_those_in_flight() {
    let server = Mock::book(|request| match request.path.contains("/0000") {
        true => Reply::new(201, "").header("etag", "\"1\""),
        false => Reply::new(429, "").header("retry-after", "7"),
    });
    let outcomes = server.connector("/book/").write(&call(), &creates(30)).unwrap();
    assert_eq!(outcomes[1..], vec![Outcome::RetryLater(Some(Duration::from_secs(7))); 29]);
    assert!(server.take_purposes().iter().filter(|it| *it == "PUT").count() <= 7);
}

#[test]
fn the_host_is_asked_once_for_other_credentials_however_many_writes_are_refused() {
    for has_others in [true, false] {
        let (server, _) =
            server(6, Duration::from_secs(20), |n| if (2..=7).contains(&n) { 401 } else { 201 });
        let asked = Arc::new(AtomicUsize::new(0));
        let count = asked.clone();
        let token = move |_: &hubsync::Call<'_>| {
            Ok(Credentials::bearer(
                (count.fetch_add(1, Ordering::SeqCst) * usize::from(has_others)).to_string(),
            ))
        };
        let outcomes = server.connector("/book/").credentials(token).write(&call(), &creates(7)).unwrap();
        assert_eq!((are_done(&outcomes), asked.load(Ordering::SeqCst)), (has_others, 2));
    }
}
