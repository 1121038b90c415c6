//! Plays simulated histories against the engine, and checks its promises.
//!
//! `cargo run --release --example simulate --features testkit -- --seeds 0..100000`
//!
//! With the feature `sqlite`, `--store sqlite` keeps the state in SQLite, in memory. With the feature `postgres`,
//! `--store postgres` keeps it in passing schemas on the server that `HUBSYNC_POSTGRES` names. `--threads N` sets how
//! many histories run at once, and `--breaches N` after how many broken promises it stops. `--family teams` plays teams that
//! share a system, and `--family accounts` collections that come and go.
#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_macros,
    reason = "a program with arguments, threads and output"
)]

use std::fmt::Display;
use std::num::NonZero;
use std::ops::{AddAssign, Range};
use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering};

use hubsync::testkit::{Breach, Coverage, Simulator};

const USAGE: &str = "usage: simulate [--seeds FROM..TO] [--family records|teams|accounts] [--store memory|sqlite|postgres] [--threads N] [--breaches N]";

struct Options {
    seeds: Range<u64>,
    simulator: Simulator,
    /// What to play in place of the records of one user.
    family: Option<Play<Coverage>>,
    threads: usize,
    most_breaches: u64,
}

fn options() -> Result<Options, String> {
    let threads = std::thread::available_parallelism().map_or(1, NonZero::get);
    let (mut options, mut arguments) = (
        Options { seeds: 0..1000, simulator: Simulator::new(), family: None, threads, most_breaches: 1 },
        std::env::args_os().skip(1),
    );
    while let Some(name) = arguments.next() {
        let value = arguments.next().unwrap_or_default().to_string_lossy().into_owned();
        let seeds = value.split_once("..").and_then(|(from, to)| Some(from.parse().ok()?..to.parse().ok()?));
        match (name.to_str(), value.as_str()) {
            (Some("--seeds"), _) if let Some(seeds) = seeds.filter(|seeds| !seeds.is_empty()) => {
                options.seeds = seeds
            }
            (Some("--threads"), count) if let Ok(count @ 1..=256) = count.parse() => options.threads = count,
            (Some("--breaches"), count) if let Ok(count @ 1..) = count.parse() => {
                options.most_breaches = count
            }
            (Some("--family"), "records") => options.family = None,
            (Some("--family"), "teams") => options.family = Some(Simulator::run_team),
            (Some("--family"), "accounts") => options.family = Some(Simulator::run_accounts),
            (Some("--store"), "memory") => {}
            #[cfg(feature = "sqlite")]
            (Some("--store"), "sqlite") => {
                options.simulator = Simulator::with_store(|clock| {
                    hubsync::sqlite::SqliteStore::options().clock(clock).in_memory()
                });
            }
            #[cfg(feature = "postgres")]
            (Some("--store"), "postgres") => options.simulator = postgres::simulator()?,
            _ => return Err(format!("cannot make sense of {name:?} {value:?}\n{USAGE}")),
        }
    }
    Ok(options)
}

#[cfg(feature = "postgres")]
mod postgres {
    use hubsync::Timestamp;
    use hubsync::host::{Clock, ManualClock};
    use hubsync::postgres::PostgresStore;
    use hubsync::sql::{Driver, Postgres};
    use hubsync::testkit::Simulator;

    /// A store owns its clock, so this one drops the store's schema when the store is done with.
    struct Tidying {
        clock: ManualClock,
        database: Postgres,
        schema: String,
    }

    impl Clock for Tidying {
        fn now(&self) -> Timestamp {
            self.clock.now()
        }
    }

    impl Drop for Tidying {
        fn drop(&mut self) {
            if let Err(error) =
                self.database.execute(&format!("DROP SCHEMA IF EXISTS {} CASCADE", self.schema))
            {
                eprintln!("the schema {} is left behind: {error}", self.schema);
            }
        }
    }

    pub fn simulator() -> Result<Simulator, String> {
        let url =
            std::env::var("HUBSYNC_POSTGRES").map_err(|_| "HUBSYNC_POSTGRES must hold a PostgreSQL URL")?;
        let database = Postgres::new(&url).map_err(|error| error.to_string())?;
        database.execute("SELECT 1").map_err(|error| format!("PostgreSQL cannot be reached: {error}"))?;
        Ok(Simulator::with_store(move |clock| {
            let schema = format!("simulated_{}", uuid::Uuid::new_v4().simple());
            let options = PostgresStore::options().schema(&schema);
            options.clock(Tidying { clock, database: database.clone(), schema }).open(&url)
        }))
    }
}

/// Plays one history, and tallies what it reached.
type Play<T> = fn(&Simulator, u64) -> Result<T, Breach>;

/// Takes seeds from `next` until they run out, or the threads have found enough breaches.
fn work<T: AddAssign + Default>(
    options: &Options,
    play: Play<T>,
    next: &AtomicU64,
    breaches: &AtomicU64,
) -> T {
    let mut tally = T::default();
    let take = || {
        next.try_update(Ordering::Relaxed, Ordering::Relaxed, |seed| {
            options.seeds.contains(&seed).then(|| seed + 1)
        })
    };
    while let Ok(seed) = take() {
        match play(&options.simulator, seed) {
            Ok(more) => tally += more,
            Err(breach) => {
                eprintln!("{breach}");
                if breaches.fetch_add(1, Ordering::Relaxed) + 1 >= options.most_breaches {
                    next.store(options.seeds.end, Ordering::Relaxed);
                }
            }
        }
    }
    tally
}

fn main() -> ExitCode {
    match options() {
        Ok(options) if let Some(play) = options.family => play_all(&options, play),
        Ok(options) => play_all(&options, Simulator::run),
        Err(message) => {
            eprintln!("{message}");
            ExitCode::from(2)
        }
    }
}

fn play_all<T: AddAssign + Default + Display + Send>(options: &Options, play: Play<T>) -> ExitCode {
    let (next, breaches) = (AtomicU64::new(options.seeds.start), AtomicU64::new(0));
    let outcomes: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> =
            (0..options.threads).map(|_| scope.spawn(|| work(options, play, &next, &breaches))).collect();
        threads.into_iter().map(|thread| thread.join()).collect()
    });
    let mut tally = T::default();
    for outcome in outcomes {
        let Ok(more) = outcome else {
            eprintln!("a history panicked");
            return ExitCode::FAILURE;
        };
        tally += more;
    }
    let breaches = breaches.into_inner();
    if breaches < options.most_breaches {
        println!("{tally}\n\n{breaches:>9}  other histories broke a promise");
    }
    if breaches == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
