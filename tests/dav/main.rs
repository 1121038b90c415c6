//! The DAV connector: against mocks that the tests start, and against the servers of `tests/dav.sh` and `tests/servers.sh`.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test's helpers fail by panicking")]
#![allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "the connector works on a network")]

/// Makes a test of each story for each of these real servers.
macro_rules! on_servers {
    ([$($module:ident $server:ident),*] $stories:tt) => {
        $(on_servers!($module $server $stories);)*
    };
    ($module:ident $server:ident [$($story:ident),* $(,)?]) => {
        mod $module {$(
            #[test]
            #[ignore = "needs a server, which tests/dav.sh or tests/servers.sh starts"]
            fn $story() {
                super::$story(crate::servers::Server::$server);
            }
        )*}
    };
}

/// The two that need no root.
macro_rules! on_both_servers {
    ($($stories:tt)*) => {
        on_servers!([radicale Radicale, xandikos Xandikos] [$($stories)*]);
    };
}

mod accounts;
mod addresses;
mod calendars;
mod conformance;
mod corpus;
mod discovery;
mod feeds;
#[path = "../shared/mock.rs"]
mod http;
#[path = "../shared/hubs.rs"]
mod hubs;
mod journey;
mod meetings;
mod mock;
mod network;
mod overlap;
mod peer;
mod replies;
mod servers;
mod signing_in;
mod stand_ins;
mod syncing;
mod world;

use std::sync::LazyLock;

use hubsync::{Call, Domain};

fn call() -> Call<'static> {
    static CONTACTS: LazyLock<Domain> = LazyLock::new(Domain::contacts);
    Call::new("ada", &CONTACTS)
}

/// A card whose UID is its name, with more lines if any.
fn card(name: &str, more: &str) -> String {
    format!("BEGIN:VCARD\r\nVERSION:3.0\r\nUID:{name}\r\nFN:{name}\r\nN:;{name};;;\r\n{more}END:VCARD\r\n")
}

#[track_caller]
fn assert_says(text: impl ToString, part: &str) {
    assert!(text.to_string().contains(part), "expected {part:?} in: {}", text.to_string());
}
