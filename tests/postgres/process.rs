//! A worker in a process of its own, which is the test that started it, run again.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;
use std::{env, thread};

use hubsync::config::Settings;
use hubsync::postgres::PostgresStore;
use hubsync::store::StoreErrorKind;
use hubsync::worker::Worker;
use hubsync::{Domain, Error, Hub, HubBuilder, User};

use crate::files::WRITING;
use crate::schema::until;

pub const LEASE: Duration = Duration::from_secs(4);

pub fn builder(url: &str) -> HubBuilder {
    let settings = Settings::new().lease(LEASE).call_timeout(LEASE / 2).retry_after(Duration::from_secs(1));
    // So that no poll can make up for a mark or a retry that was lost.
    let settings = settings.retry_after_at_most(Duration::from_secs(2)).poll_every(Duration::from_hours(1));
    Hub::builder(PostgresStore::open(url).unwrap()).settings(settings).domain(Domain::contacts())
}

pub fn signal(name: &str, process: u32) {
    assert!(
        Command::new("bash").args(["-c", &format!("kill -{name} {process}")]).status().unwrap().success()
    );
}

/// A child's part. It freezes at each line of its input, and stops at its end.
pub fn work_if_child(hub: fn(&str, &Path) -> Hub) -> bool {
    let (Ok(url), Ok(root)) = (env::var("HUBSYNC_TEST_WORKER"), env::var("HUBSYNC_TEST_SYSTEMS")) else {
        return false;
    };
    let worker = Worker::new(hub(&url, Path::new(&root))).threads(4).idle_wait(Duration::from_millis(100));
    let worker = worker.on_session(|user, result| match result {
        Ok(_) => println!("\nsynced"),
        Err(Error::Store(error)) if error.kind() == StoreErrorKind::LeaseLost => println!("\nfenced"),
        Err(Error::Store(error)) if error.kind() == StoreErrorKind::Unavailable => println!("\nunavailable"),
        Err(error) => eprintln!("{user}: {error}"),
    });
    let running = worker.start().unwrap();
    for _ in std::io::stdin().lines() {
        let _between_writes = WRITING.write().unwrap();
        println!("\nfreezing");
        signal("STOP", std::process::id());
    }
    running.stop();
    true
}

/// Keeps some further users due until it is dropped, so that the workers are busy however fast they are.
pub struct Backlog(Option<(mpsc::Sender<()>, JoinHandle<()>)>);

impl Backlog {
    pub fn start(hub: &Hub, user: fn(&str) -> User) -> Self {
        let (hub, ids) = (hub.clone(), Vec::from_iter((0..24).map(|n| format!("extra-{n}"))));
        ids.iter().for_each(|id| hub.put_user(user(id)).unwrap());
        let (stop, stopped) = mpsc::channel();
        let marker = thread::spawn(move || {
            while stopped.recv_timeout(Duration::from_millis(10)) == Err(RecvTimeoutError::Timeout) {
                // The server may be restarting.
                ids.iter().for_each(|id| drop(hub.mark_user(id)));
            }
        });
        Self(Some((stop, marker)))
    }
}

impl Drop for Backlog {
    fn drop(&mut self) {
        if let Some((stop, marker)) = self.0.take() {
            drop(stop);
            drop(marker.join());
        }
    }
}

pub struct Process {
    pub child: Child,
    said: Arc<Mutex<HashMap<String, usize>>>,
}

impl Process {
    pub fn start(url: &str, root: &Path) -> Self {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args([thread::current().name().unwrap(), "--exact", "--include-ignored", "--nocapture"]);
        command.env("HUBSYNC_TEST_WORKER", url).env("HUBSYNC_TEST_SYSTEMS", root);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (output, said) =
            (BufReader::new(child.stdout.take().unwrap()), Arc::<Mutex<HashMap<_, _>>>::default());
        let heard = said.clone();
        thread::spawn(move || {
            output.lines().for_each(|line| *heard.lock().unwrap().entry(line.unwrap()).or_default() += 1)
        });
        Self { child, said }
    }

    pub fn count(&self, word: &str) -> usize {
        self.said.lock().unwrap().get(word).copied().unwrap_or(0)
    }

    pub fn sync_some(&self) {
        let enough = self.count("synced") + 8;
        until("a worker synced some users", || self.count("synced") >= enough);
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        drop((self.child.kill(), self.child.wait()));
    }
}
