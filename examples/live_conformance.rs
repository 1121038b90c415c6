//! Runs the conformance suites against Google or Microsoft 365, for an account that `hubsync login` has signed in to.
//!
//! ```sh
//! cargo run --example live_conformance --features cli,testkit -- google:ada@example.com
//! ```
//!
//! For each kind it makes a scratch collection, works only in that, and removes it. A second argument, such as `contacts`,
//! runs just that kind. Google's feed of contacts lags, so set `HUBSYNC_LAG` to the seconds to wait for it (default 60).
#![allow(clippy::disallowed_methods, clippy::disallowed_macros, reason = "it is a program")]

use std::error::Error;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use etcetera::BaseStrategy as _;
use hubsync::config::Class;
use hubsync::google::GoogleConnector;
use hubsync::microsoft::MicrosoftConnector;
use hubsync::oauth::{Client, OAuth, TokenFolder};
use hubsync::testkit::{Suite, SystemFixture, Verdict};
use hubsync::{
    AdapterError, Call, Connector, Domain, FolderWrite, Look, Outcome, Read, Record, Target, Write,
};

/// As `hubsync login` keeps it.
#[derive(serde::Deserialize)]
struct Registration {
    client: Client,
    api_url: Option<String>,
}

fn connect(account: &str) -> Result<Arc<dyn Connector>, Box<dyn Error>> {
    let folders = etcetera::choose_base_strategy()?;
    let logins =
        TokenFolder::new(folders.state_dir().unwrap_or_else(|| folders.data_dir()).join("hubsync/logins"));
    let Registration { client, api_url } =
        logins.kept(&account.into(), "client")?.ok_or("run `hubsync login` first")?;
    let (oauth, mut url) = (OAuth::person(client, logins)?, api_url.as_deref().into_iter());
    Ok(match account.split_once(':') {
        Some(("google", address)) => {
            Arc::new(url.try_fold(GoogleConnector::new(oauth).address(address), GoogleConnector::url)?)
        }
        Some((_, address)) => {
            Arc::new(url.try_fold(MicrosoftConnector::new(oauth).address(address), MicrosoftConnector::url)?)
        }
        None => return Err("name an account, as google:NAME@DOMAIN".into()),
    })
}

struct Scratch<'a> {
    connector: Arc<dyn Connector>,
    account: &'a str,
    domain: Domain,
    target: Target,
}

impl Scratch<'_> {
    fn call(&self) -> Call<'_> {
        Call::new(self.account, &self.domain).with_target(&self.target)
    }

    fn empty(&self) -> Result<(), AdapterError> {
        let ids = Vec::from_iter(self.listing()?.iter().map(|listed| listed.id().clone()));
        let rows = self.connector.read(&self.call(), &ids)?.into_iter();
        let deletes =
            Vec::from_iter(rows.filter_map(|read| {
                if let Read::Found(row) = read { Some(Write::delete(&row)) } else { None }
            }));
        match self.connector.write(&self.call(), &deletes)?.iter().find(|it| !matches!(it, Outcome::Done(_)))
        {
            Some(outcome) => Err(AdapterError::retry(format!("a sample was not deleted: {outcome:?}"))),
            None => Ok(()),
        }
    }

    fn listing(&self) -> Result<Vec<hubsync::Listed>, AdapterError> {
        let mut page = self.connector.list(&self.call(), None)?;
        let mut rows = std::mem::take(&mut page.rows);
        while let Some(next) = &page.next {
            page = self.connector.list(&self.call(), Some(next))?;
            rows.append(&mut page.rows);
        }
        Ok(rows)
    }

    /// Each clause begins with it empty. An event's UID is taken for good, so each has its own.
    fn fixture(&self, lag: Duration) -> SystemFixture {
        self.empty().unwrap_or_else(|error| eprintln!("{error}"));
        let (run, day) =
            (uuid::Uuid::new_v4(), hubsync::chrono::NaiveDate::from_ymd_opt(2030, 1, 7).unwrap_or_default());
        let titled = |n| Record::new().with("title", format!("Sample {n}"));
        let fixture =
            SystemFixture::new(self.connector.clone()).account(self.account).target(&self.target).many(5);
        let fixture = fixture.domain(self.domain.clone()).settles_with(move || {
            std::thread::sleep(lag);
            Ok(())
        });
        match self.domain.class() {
            Class::Contact => fixture,
            Class::Task => fixture.samples(titled),
            _ => fixture.samples(move |n| titled(n).with("uid", format!("{run}-{n}")).with("start", day)),
        }
    }

    /// Returns how many clauses are broken.
    fn check(&self, lag: Duration) -> usize {
        let mut verdicts = Suite::CONNECTOR.run(|| self.fixture(Duration::ZERO));
        if self.connector.delta_source(&self.call()).is_some() {
            verdicts.extend(Suite::DELTA_SOURCE.run(|| self.fixture(lag)));
        }
        verdicts.retain(|(_, verdict)| *verdict != Verdict::DoesNotApply);
        verdicts
            .iter()
            .for_each(|(clause, verdict)| println!("{}: {clause}: {verdict:?}", self.domain.name()));
        verdicts.iter().filter(|(_, verdict)| *verdict != Verdict::Holds).count()
    }
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let account = std::env::args().nth(1).ok_or("name an account, as google:NAME@DOMAIN")?.to_lowercase();
    let (connector, only) = (connect(&account)?, std::env::args().nth(2));
    let lag = Duration::from_secs(std::env::var("HUBSYNC_LAG").map_or(Ok(60), |it| it.parse())?);
    let mut domains = vec![Domain::contacts(), Domain::calendar(), Domain::tasks()];
    domains.retain(|domain| only.as_ref().is_none_or(|name| domain.name() == name.as_str()));
    if domains.is_empty() {
        return Err("the kinds are contacts, calendar and tasks".into());
    }
    let mut broken = 0;
    for domain in domains {
        let name = format!("hubsync scratch {:.8}", uuid::Uuid::new_v4().simple().to_string());
        let lags = account.starts_with("google") && domain.class() == Class::Contact;
        let target = connector.write_folder(
            &Call::new(&*account, &domain),
            &FolderWrite::make(&name, Look::default(), [domain.clone()]),
        )?;
        println!("{}: made {name:?}", domain.name());
        let scratch = Scratch { connector: connector.clone(), account: &account, domain, target };
        broken += scratch.check(if lags { lag } else { Duration::ZERO });
        match scratch.empty().and_then(|()| connector.write_folder(&scratch.call(), &FolderWrite::Remove)) {
            Ok(_) => println!("{}: removed {name:?}", scratch.domain.name()),
            Err(error) => {
                return Err(format!("{name:?} is still there, and is yours to remove: {error}").into());
            }
        }
    }
    println!("{broken} broken");
    Ok(ExitCode::from(u8::from(broken > 0)))
}
