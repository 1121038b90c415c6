//! Measures the PostgreSQL store, on a cluster of its own that flushes every commit.
//!
//! `cargo bench --bench postgres --features postgres,worker -- [workers] [claims] [edits]`
#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    clippy::disallowed_macros,
    clippy::unwrap_used,
    reason = "a benchmark runs processes, keeps time and prints, and a wrong result must end it"
)]

#[path = "../tests/postgres/cluster.rs"]
mod cluster;
#[expect(dead_code, reason = "no system here is shared")]
#[path = "../tests/postgres/files.rs"]
mod files;

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use cluster::Cluster;
use files::Files;
use hubsync::config::Settings;
use hubsync::postgres::PostgresStore;
use hubsync::sql::{Driver, Postgres};
use hubsync::worker::Worker;
use hubsync::{Connector, Domain, Hub, MemoryConnector, Record, User, Value};

const ROUNDS: usize = 25;

fn hub(url: &str, schema: &str, [crm, phone]: [impl Connector + 'static; 2]) -> Hub {
    let store = PostgresStore::options().schema(schema).open(url).unwrap();
    let builder = Hub::builder(store).settings(Settings::new().poll_every(Duration::from_hours(6)));
    builder.domain(Domain::contacts()).connector("crm", crm).connector("phone", phone).build().unwrap()
}

fn user(id: &str) -> User {
    User::new(id).account("crm", id).account("phone", id)
}

fn contact(n: usize) -> Record {
    Record::from([("uid", format!("uid-{n}")), ("full_name", format!("Person {n}"))])
        .with("emails", Value::list([Value::labelled(format!("person{n}@example.org"), "work")]))
}

fn number(database: &Postgres, sql: &str) -> f64 {
    database.execute(&format!("SELECT ({sql})::text")).unwrap()[0][0].to_text().unwrap().parse().unwrap()
}

/// Times each case in turn, many times, and prints their medians and the ratio of those.
fn compare<T>(cases: &[(usize, T); 2], unit: &str, mut time: impl FnMut(usize, &T, usize) -> Duration) {
    let mut times = [Vec::new(), Vec::new()];
    for round in 0..ROUNDS {
        times.iter_mut().zip(cases).for_each(|(times, (size, case))| times.push(time(*size, case, round)));
    }
    let medians = times.map(|mut times| *times.select_nth_unstable(ROUNDS / 2).1);
    for ((size, _), median) in cases.iter().zip(medians) {
        println!("  {size:>9} {unit}{median:>12.2?}{:>8.2} x", median.div_duration_f64(medians[0]));
    }
}

/// A child's part, until its input ends.
fn work(url: &str, root: &Path, latency: Duration) {
    let worker = Worker::new(hub(url, "workers", Files::pair(root, latency)));
    let running = worker.threads(4).idle_wait(Duration::from_millis(50)).start().unwrap();
    io::stdin().lines().for_each(drop);
    running.stop();
}

/// Sessions a second, each of which lists two systems and carries one edit from one to the other.
fn workers(url: &str, database: &Postgres) {
    const USERS: usize = 2000;
    let directory = tempfile::tempdir().unwrap();
    let [crm, phone] = Files::pair(directory.path(), Duration::ZERO);
    let hub = hub(url, "workers", [crm.clone(), phone.clone()]);
    let ids = Vec::from_iter((0..USERS).map(|n| n.to_string()));
    for id in &ids {
        (0..3).for_each(|n| crm.book(id).add(&contact(n)));
        hub.add_user(user(id)).unwrap();
        hub.sync(id).unwrap();
    }
    let rate = |processes: usize, latency: u64, ids: &[String]| {
        let title = format!("{processes} at {latency}");
        for id in ids {
            crm.book(id).change("uid-0", Some(("title", &title)));
            hub.mark_user(id).unwrap();
        }
        let (start, mut command) = (Instant::now(), Command::new(env::current_exe().unwrap()));
        command.args(["work", &latency.to_string()]).arg(directory.path()).env("HUBSYNC_POSTGRES", url);
        let children = Vec::from_iter((0..processes).map(|_| command.stdin(Stdio::piped()).spawn().unwrap()));
        while number(database, "SELECT count(*) FROM workers.marks") > 0.0 {
            assert!(start.elapsed() < Duration::from_mins(10), "the workers are stuck");
            thread::sleep(Duration::from_millis(25));
        }
        let rate = ids.len() as f64 / start.elapsed().as_secs_f64();
        children.into_iter().for_each(|mut child| assert!(child.wait().unwrap().success()));
        let has_title = |row: &hubsync::Row| row.fields.get("title") == Some(&Value::from(title.as_str()));
        assert!(ids.iter().all(|id| phone.book(id).rows().iter().any(has_title)), "an edit did not arrive");
        rate
    };
    println!("Sessions a second, by processes of four threads");
    for (latency, ids) in [(50, &ids[..400]), (0, &ids[..])] {
        let (one, four) = (rate(1, latency, ids), rate(4, latency, ids));
        println!("  {latency:>2} ms a call: one {one:>6.1}, four {four:>6.1}{:>8.2} x", four / one);
    }
}

fn claims(url: &str, database: &Postgres) {
    let ids = Vec::from_iter((0..100).map(|n| format!("marked-{n}")));
    let cases = [1000, 100_000].map(|idle| {
        let schema = format!("claims_{idle}");
        let hub = hub(url, &schema, [MemoryConnector::new(), MemoryConnector::new()]);
        for id in &ids {
            hub.add_user(user(id)).unwrap();
            hub.sync(id).unwrap();
        }
        // Copies of a user who has just synced, for that many sessions would take minutes.
        let copy = format!(
            "INSERT INTO {schema}.data_users (id, enabled, connectors, due, document)
            SELECT ('idle-' || n)::bytea, enabled, connectors, due + n, replace(document, 'marked-0', 'idle-' || n)
            FROM {schema}.data_users, generate_series(1, {idle}) n WHERE id = 'marked-0'"
        );
        database.execute(&copy).unwrap();
        (idle, hub)
    });
    println!("Claiming the 100 marked users");
    compare(&cases, "idle users", |_, hub, _| {
        ids.iter().for_each(|id| hub.mark_user(id).unwrap());
        let start = Instant::now();
        let claims = Vec::from_iter(std::iter::from_fn(|| hub.claim().unwrap()));
        let time = start.elapsed();
        assert_eq!(claims.len(), ids.len());
        claims.iter().for_each(|claim| drop(hub.run(claim).unwrap()));
        time
    });
}

fn edits(url: &str, database: &Postgres) {
    println!("A first sync");
    let cases = [1000, 1_000_000].map(|records| {
        let systems = [MemoryConnector::new(), MemoryConnector::new()];
        let [crm, phone] = systems.each_ref().map(|system| system.folder("ada", "contacts"));
        let rows = Vec::from_iter((0..records).map(|n| crm.add(contact(n))));
        let hub = hub(url, &format!("edits_{records}"), systems);
        hub.add_user(user("ada")).unwrap();
        let start = Instant::now();
        assert!(hub.sync("ada").unwrap().is_in_step() && phone.len() == records);
        println!("  {records:>9} records{:>12.2?}", start.elapsed());
        // This one takes in the echoes.
        assert!(hub.sync("ada").unwrap().is_quiet());
        (records, (hub, crm, rows))
    });
    for (stage, state) in ["straight after it", "once it has been vacuumed"].into_iter().enumerate() {
        println!("A session with one edit, {state}");
        compare(&cases, "records", |records, (hub, crm, rows), round| {
            crm.edit(&rows[records / ROUNDS * round], [("title", format!("Title {stage}"))]);
            let start = Instant::now();
            assert_eq!(hub.sync("ada").unwrap().context("phone", "contacts").unwrap().written.updated, 1);
            start.elapsed()
        });
        if stage == 0 {
            let mut connection = database.connect_for(Duration::from_hours(1)).unwrap();
            ["VACUUM", "CHECKPOINT"].iter().for_each(|sql| drop(connection.query(sql, &[]).unwrap()));
        }
    }
}

fn main() {
    let arguments = Vec::from_iter(env::args().skip(1).filter(|argument| argument != "--bench"));
    if let [part, latency, root] = &arguments[..]
        && part == "work"
    {
        let latency = Duration::from_millis(latency.parse().unwrap());
        return work(&env::var("HUBSYNC_POSTGRES").unwrap(), Path::new(root), latency);
    }
    let parts = [("workers", workers as fn(&str, &Postgres)), ("claims", claims), ("edits", edits)];
    let is_known = |argument: &String| parts.iter().any(|(name, _)| name == argument);
    assert!(arguments.iter().all(is_known), "the parts are workers, claims and edits");
    let mut cluster = Cluster::start();
    cluster.restart("-c fsync=on");
    let database = Postgres::new(&cluster.url).unwrap();
    for (name, part) in parts {
        if arguments.is_empty() || arguments.iter().any(|argument| argument == name) {
            part(&cluster.url, &database);
        }
    }
}
