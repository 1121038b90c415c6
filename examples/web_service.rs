//! A web service in which a webhook marks a user, and an async connector syncs them.
//!
//! `cargo run --example web_service --features tokio`
//!
//! It listens on loopback, plays the CRM's part by sending itself webhooks, and ends.
#![allow(clippy::disallowed_macros, reason = "a program with output")]

use std::collections::BTreeMap;
use std::error::Error;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use hubsync::config::{ConnectorSettings, EventMode};
use hubsync::tokio::{AsyncConnector, AsyncHub, Bridge};
use hubsync::{
    AccountId, AdapterError, Call, Domain, Hub, MemoryConnector, MemoryStore, Outcome, Page, PageToken, Read,
    Receipt, Record, Report, Row, RowId, SyncNow, User, Write,
};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Handle;
use tokio::sync::{MappedMutexGuard, Mutex, MutexGuard, Notify, mpsc};
use tokio::time::{sleep, timeout};

type Fallible<T> = Result<T, Box<dyn Error + Send + Sync>>;
type Book = BTreeMap<RowId, Record>;

/// Stands for the client of a CRM's web API.
#[derive(Default)]
struct Crm(Mutex<BTreeMap<AccountId, Book>>);

impl Crm {
    async fn request(&self, account: &AccountId) -> MappedMutexGuard<'_, Book> {
        sleep(Duration::from_millis(10)).await;
        MutexGuard::map(self.0.lock().await, |books| books.entry(account.clone()).or_default())
    }
}

impl AsyncConnector for Crm {
    async fn list(&self, call: &Call<'_>, _: Option<&PageToken>) -> Result<Page, AdapterError> {
        let book = self.request(call.account()).await;
        Ok(Page::new(book.iter().map(|(id, fields)| Row::new(id, fields.clone()))))
    }

    async fn read(&self, call: &Call<'_>, ids: &[RowId]) -> Result<Vec<Read>, AdapterError> {
        let book = self.request(call.account()).await;
        let read = |id| book.get(id).map_or(Read::Absent, |fields| Read::Found(Row::new(id, fields.clone())));
        Ok(ids.iter().map(read).collect())
    }

    async fn write(&self, call: &Call<'_>, writes: &[Write]) -> Result<Vec<Outcome>, AdapterError> {
        let mut book = self.request(call.account()).await;
        let outcome = |write: &Write| match write {
            Write::Create(create) => {
                let id = RowId::from(create.key.to_string());
                book.entry(id.clone()).or_insert_with(|| create.fields.clone());
                Outcome::done(Receipt::new(id))
            }
            Write::Update(update) => book.get_mut(&update.id).map_or(Outcome::Gone, |fields| {
                fields.clone_from(&update.fields);
                Outcome::done(Receipt::new(&update.id))
            }),
            Write::Delete(delete) => {
                book.remove(&delete.id).map_or(Outcome::Gone, |_| Outcome::done(Receipt::new(&delete.id)))
            }
        };
        Ok(writes.iter().map(outcome).collect())
    }
}

struct Service {
    hub: AsyncHub,
    /// What the CRM was given when the webhook was registered.
    secret: String,
    marked: Notify,
}

/// It only marks the user, so it answers at once, and a burst of webhooks is one session.
async fn webhook(
    State(service): State<Arc<Service>>,
    Path(account): Path<String>,
    headers: HeaderMap,
) -> StatusCode {
    if headers.get("x-webhook-secret").is_none_or(|secret| *secret != service.secret) {
        return StatusCode::UNAUTHORIZED;
    }
    match service.hub.mark(SyncNow::account("crm", account)).await {
        Ok(Some(_)) => {
            service.marked.notify_one();
            StatusCode::ACCEPTED
        }
        Ok(None) => StatusCode::NOT_FOUND,
        Err(_) => StatusCode::SERVICE_UNAVAILABLE,
    }
}

/// Runs whoever is due, until no one wants the reports. A busy service has several such tasks.
async fn run_due_users(service: Arc<Service>, reports: mpsc::Sender<Report>) {
    while !reports.is_closed() {
        match service.hub.run_next().await {
            Ok(Some(report)) => drop(reports.send(report).await),
            // Users also fall due with time, and by marks that other processes set.
            Ok(None) => drop(timeout(Duration::from_secs(1), service.marked.notified()).await),
            Err(error) => {
                eprintln!("{error}");
                sleep(Duration::from_secs(1)).await;
            }
        }
    }
}

async fn send_webhook(to: SocketAddr, account: &str, secret: &str) -> Fallible<String> {
    let (mut stream, mut answer) = (TcpStream::connect(to).await?, String::new());
    let headers =
        format!("Host: {to}\r\nX-Webhook-Secret: {secret}\r\nContent-Length: 0\r\nConnection: close");
    stream.write_all(format!("POST /hooks/crm/{account} HTTP/1.1\r\n{headers}\r\n\r\n").as_bytes()).await?;
    stream.read_to_string(&mut answer).await?;
    Ok(format!("POST /hooks/crm/{account}: {}", answer.lines().next().unwrap_or_default()))
}

#[tokio::main]
async fn main() -> Fallible<()> {
    run(|line| println!("{line}")).await
}

/// Starts the service and tries it out.
pub async fn run(mut say: impl FnMut(String)) -> Fallible<()> {
    let (crm, phone) = (Arc::new(Crm::default()), MemoryConnector::new());
    let connectors = (Bridge::new(crm.clone(), Handle::current()), phone.clone());
    // A real service opens a `PostgresStore` or a `SqliteStore` here.
    let hub = AsyncHub::open(move || {
        Hub::builder(MemoryStore::new())
            .domain(Domain::contacts())
            .connector("crm", connectors.0)
            .connector("phone", connectors.1)
            .connector_settings(ConnectorSettings::new("crm").events(EventMode::AtOnce))
            .build()
    })
    .await?;
    for user in ["ada", "bob"] {
        hub.with(move |hub| hub.add_user(User::new(user).account("crm", user).account("phone", user)))
            .await?;
    }

    #[expect(clippy::disallowed_methods, reason = "a secret must be random")]
    let secret = uuid::Uuid::new_v4().to_string();
    let service = Arc::new(Service { hub, secret: secret.clone(), marked: Notify::new() });
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?;
    let routes = Router::new().route("/hooks/crm/{account}", post(webhook)).with_state(service.clone());
    tokio::spawn(axum::serve(listener, routes).into_future());
    let (sender, mut reports) = mpsc::channel(16);
    let runner = tokio::spawn(run_due_users(service, sender));
    let mut next_session = async || -> Fallible<String> {
        let report = timeout(Duration::from_mins(1), reports.recv()).await?.ok_or("the runner has ended")?;
        Ok(format!(
            "synced {}, whose phone has {}",
            report.user,
            phone.folder(report.user.as_str(), "contacts").len()
        ))
    };

    // New users are due at once.
    say(next_session().await?);
    say(next_session().await?);

    // Both gain a contact in the CRM, but only Bob's webhook is in order.
    for account in ["ada", "bob"] {
        crm.request(&account.into())
            .await
            .insert("1".into(), Record::from([("full_name", "Charles Babbage")]));
    }
    say(send_webhook(address, "ada", "a guess").await?);
    say(send_webhook(address, "nobody", &secret).await?);
    say(send_webhook(address, "bob", &secret).await?);
    say(next_session().await?);
    say(format!("ada was not marked, and her phone has {}", phone.folder("ada", "contacts").len()));

    drop(reports);
    Ok(runner.await?)
}
