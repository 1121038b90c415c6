//! Async connectors and the async hub, on both of Tokio's runtimes, and the spans of a session.

#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    clippy::unwrap_used,
    clippy::panic,
    reason = "these tests use threads, sockets and files, and their helpers may fail as they do"
)]

/// Makes a test on each runtime of each async function.
macro_rules! on_both {
    ($($(#[$attribute:meta])* $name:ident),* $(,)?) => {
        mod one_thread {
            $($(#[$attribute])*
            #[tokio::test(flavor = "current_thread")]
            async fn $name() {
                super::$name().await;
            })*
        }

        mod many_threads {
            $($(#[$attribute])*
            #[tokio::test(flavor = "multi_thread", worker_threads = 1)]
            async fn $name() {
                tokio::spawn(super::$name()).await.unwrap();
            })*
        }
    };
}

mod bridge;
#[path = "../shared/hubs.rs"]
mod hubs;
mod remote;
#[cfg(feature = "tracing")]
mod spans;
mod stores;
#[path = "../../examples/web_service.rs"]
#[expect(dead_code, reason = "the test takes the place of its main")]
mod web_service;

#[tokio::test]
async fn in_the_example_a_webhook_has_its_user_synced_and_no_other() {
    let mut lines = Vec::new();
    web_service::run(|line| lines.push(line)).await.unwrap();
    lines[..2].sort();
    let expected = [
        "synced ada, whose phone has 0",
        "synced bob, whose phone has 0",
        "POST /hooks/crm/ada: HTTP/1.1 401 Unauthorized",
        "POST /hooks/crm/nobody: HTTP/1.1 404 Not Found",
        "POST /hooks/crm/bob: HTTP/1.1 202 Accepted",
        "synced bob, whose phone has 1",
        "ada was not marked, and her phone has 0",
    ];
    assert_eq!(lines, expected);
}
