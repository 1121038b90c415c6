//! Watching, stopping and being killed.

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::desk::{Desk, Files, card};

/// Is killed if its test fails.
struct Running(Child);

impl Running {
    fn start(desk: &Desk, arguments: &str) -> Self {
        Self(desk.command(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
    }

    /// Returns its exit status and all that it printed.
    fn interrupt(mut self) -> (Option<i32>, String) {
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill -INT {}", self.0.id())])
                .status()
                .unwrap()
                .success()
        );
        let (out, err) = (self.0.stdout.take().unwrap(), self.0.stderr.take().unwrap());
        let text = std::io::read_to_string(out).unwrap() + &std::io::read_to_string(err).unwrap();
        (self.0.wait().unwrap().code(), text)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        drop(self.0.kill().and_then(|()| self.0.wait()));
    }
}

fn wait_for(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_mins(2), "it never happened");
        std::thread::sleep(Duration::from_millis(2));
    }
}

fn crowded() -> Desk {
    let desk = Desk::new();
    (0..2100).for_each(|n| _ = desk.put(&format!("a/p{n}.vcf"), card(&format!("P{n}"), "")));
    desk
}

#[test]
fn watching_syncs_each_change_and_is_silent_between_them() {
    let desk = Desk::new();
    let watching =
        Running::start(desk.put("a/ada.vcf", card("Ada", "")), "sync --watch --every 1s --state s a b");
    wait_for(|| desk.path("b/ada.vcf").exists());
    std::thread::sleep(Duration::from_millis(1500));
    desk.put("new", card("Bo", ""));
    std::fs::rename(desk.path("new"), desk.path("b/bo.vcf")).unwrap();
    wait_for(|| desk.path("a/bo.vcf").exists());
    let (status, text) = watching.interrupt();
    assert!(status == Some(i32::from(text.contains("stopped"))), "{status:?}: {text}");
    assert!(text.contains("contacts/b: wrote 1 new") && !text.contains("nothing to do"), "{text}");
}

#[test]
fn ctrl_c_stops_cleanly_and_the_next_run_goes_on() {
    let desk = crowded();
    let running = Running::start(&desk, "sync --state s a b");
    wait_for(|| !desk.names("b").is_empty());
    let (status, text) = running.interrupt();
    assert!(status == Some(1) && text.contains("stopped"), "{status:?}: {text}");
    assert!(desk.names("b").iter().all(|name| name.ends_with(".vcf")));
    desk.sync("--state s");
    assert_eq!(desk.names("b"), desk.names("a"));
}

#[test]
fn after_a_kill_in_mid_write_the_next_run_starts_at_once_and_leaves_no_stray_and_no_double() {
    let desk = crowded();
    for sign in [".tmp", ".vcf"] {
        let _killed = Running::start(&desk, "sync --state s a b");
        wait_for(|| desk.names("b").iter().any(|name| name.ends_with(sign)));
    }
    desk.sync("--state s");
    assert_eq!((desk.names("b"), desk.names("a").len()), (desk.names("a"), 2100));
}

const TWO_FOLDERS: &str =
    "state = 's'\nconnectors = [{ name = 'a', place = 'a' }, { name = 'b', place = 'b' }]";

#[test]
fn after_a_kill_a_configurations_next_run_starts_at_once() {
    let desk = crowded();
    let killed = Running::start(desk.put("c.toml", TWO_FOLDERS), "sync --config c.toml");
    wait_for(|| !desk.names("b").is_empty());
    drop(killed);
    desk.run("sync --config c.toml --dry-run", 0);
    desk.sync("--config c.toml");
    assert_eq!(desk.names("b"), desk.names("a"));
}

#[test]
fn another_programs_session_keeps_the_command_out_for_as_long_as_that_program_lives() {
    use hubsync::store::{Dispatcher, Lease};
    use hubsync::{SessionId, sqlite::SqliteStore};

    let desk = Desk::new();
    desk.put("c.toml", TWO_FOLDERS).sync("--config c.toml");
    let store = SqliteStore::open(desk.path("s")).unwrap();
    store.claim(&Lease::new("me", SessionId::from_bytes([1; 16]), Duration::from_hours(1))).unwrap();
    desk.run("sync --config c.toml", 2).has("another hubsync");
    drop(store);
    desk.sync("--config c.toml");
}
