//! The command between a folder and a CardDAV server, against vdirsyncer.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::cards::Cards;
use crate::folders::{best, both, jobs, one_each, paths};
use crate::programs::{LOGIN, Place, Tool};
use crate::table::Target;
use crate::{Fallible, Run, ensure, relay, setting};

const ROUNDS: usize = 5;
const ROUND_TRIP: Duration = Duration::from_millis(100);

struct Work {
    cards: usize,
    /// For a first download, no change, an edit that is fetched, one that is sent, and a first upload.
    targets: [Target; 5],
}

const NEAR: Work = Work {
    cards: 500,
    targets: [Target::Under(1.0), Target::Under(1.0), Target::Under(1.0), Target::Under(1.0), Target::None],
};
const FAR: Work = Work {
    cards: 200,
    targets: [
        Target::AtMost(0.66),
        Target::AtMost(0.25),
        Target::AtMost(0.5),
        Target::AtMost(0.5),
        Target::AtMost(0.25),
    ],
};

/// Each one's name, the variable with its URL, and where it keeps address books.
const SERVERS: [(&str, &str, &str); 2] =
    [("Radicale", "HUBSYNC_RADICALE", "/user"), ("Xandikos", "HUBSYNC_XANDIKOS", "/user/contacts")];

fn new_book(host: &str, home: &str) -> Fallible<String> {
    let body = "<mkcol xmlns='DAV:'><set><prop><resourcetype><collection/>\
        <addressbook xmlns='urn:ietf:params:xml:ns:carddav'/></resourcetype></prop></set></mkcol>";
    let path = format!("{home}/{}/", uuid::Uuid::new_v4());
    let (login, length) = (BASE64_STANDARD.encode(format!("{}:{}", LOGIN.0, LOGIN.1)), body.len());
    let request = format!(
        "MKCOL {path} HTTP/1.0\r\nHost: {host}\r\nAuthorization: Basic {login}\r\n\
         Content-Type: application/xml\r\nContent-Length: {length}\r\n\r\n{body}"
    );
    let (mut stream, mut status) = (TcpStream::connect(host)?, String::new());
    stream.write_all(request.as_bytes())?;
    BufReader::new(stream).read_line(&mut status)?;
    ensure(status.contains(" 201"), format_args!("MKCOL {path}: {status}"))?;
    Ok(format!("{host}{path}"))
}

/// Each tool fills a book of its own from one folder, and copies it to another.
fn measure(run: &mut Run, server: &str, [host, home]: [&str; 2], work: &Work) -> Fallible {
    let count = run.size(work.cards).max(2 * ROUNDS);
    run.table.heading(format_args!("The command and {server}, {count} cards"));
    let name = |part| format!("{server}-{part}");
    let (sources, copies) = (one_each(run, &name("source"))?, one_each(run, &name("copy"))?);
    let (books, mut cards) = ([new_book(host, home)?, new_book(host, home)?], Cards::new(count));
    paths(&sources).try_for_each(|source| cards.write(source).map(drop))?;
    let up = jobs(run, &name("up"), |at| [Place::Folder(&sources[at]), Place::Dav(&books[at])])?;
    let upload = both(&up)?;

    let mut round = 0;
    let download = best(ROUNDS, || {
        round += 1;
        let folders = one_each(run, &format!("{server}-download-{round}"))?;
        let places = |at: usize| [Place::Dav(&books[at]), Place::Folder(&folders[at])];
        let costs = both(&jobs(run, &format!("{server}-state-{round}"), places)?)?;
        cards.check(paths(&folders)).map(|()| costs)
    })?;

    let down = jobs(run, &name("down"), |at| [Place::Dav(&books[at]), Place::Folder(&copies[at])])?;
    both(&down)?;
    let quiet = best(ROUNDS, || both(&down))?;
    let sent = best(ROUNDS, || cards.edit(paths(&sources)).and_then(|()| both(&up)))?;
    both(&down)?;
    let fetched = best(ROUNDS, || {
        cards.edit(paths(&sources))?;
        both(&up).and_then(|_| both(&down))
    })?;
    cards.check(paths(&sources).chain(paths(&copies)))?;

    let costs = [download, quiet, fetched, sent, upload];
    let names = ["First download", "No change", "One edit, fetched", "One edit, sent", "First upload"];
    for ((name, [ours, theirs]), target) in names.into_iter().zip(costs).zip(work.targets) {
        run.table.row(name, ours.time, ("vdirsyncer", theirs.time), target);
    }
    Ok(())
}

pub fn run(run: &mut Run) -> Fallible {
    for (server, variable, home) in SERVERS {
        measure(run, server, [setting(variable)?.trim_start_matches("http://"), home], &NEAR)?;
    }
    Ok(())
}

pub fn run_far(run: &mut Run) -> Fallible {
    let (server, variable, home) = SERVERS[0];
    let relay = |variable| relay::start(setting(variable)?.trim_start_matches("http://"), ROUND_TRIP);
    let hosts = [relay(variable)?, relay("HUBSYNC_RADICALE_2")?, relay("HUBSYNC_RADICALE_3")?];
    measure(run, &format!("{server} at {ROUND_TRIP:?} a round trip"), [&hosts[0], home], &FAR)?;

    let (source, cards) = (run.directory("far-source")?, Cards::new(run.size(FAR.cards)));
    cards.write(&source)?;
    let upload = |count: usize| {
        let books = hosts[..count].iter().map(|host| new_book(host, home)).collect::<Fallible<Vec<_>>>()?;
        let job = |name: &str, places: &[Place<'_>]| {
            Tool::Hubsync.job(&run.directory(&format!("far-{count}-{name}"))?, places)
        };
        let places =
            Vec::from_iter([Place::Folder(&source)].into_iter().chain(books.iter().map(|it| Place::Dav(it))));
        let sync = job("state", &places)?;
        let cost = sync.sync()?;
        let quiet = (0..ROUNDS).map(|_| Ok(sync.sync()?.time)).collect::<Fallible<Vec<_>>>()?;
        for (at, book) in books.iter().enumerate() {
            let copy = run.directory(&format!("far-{count}-copy-{at}"))?;
            job(&format!("check-{at}"), &[Place::Dav(book), Place::Folder(&copy)])?.sync()?;
            cards.check([copy.as_path()])?;
        }
        Fallible::Ok([cost.time, quiet.into_iter().min().unwrap_or_default()])
    };
    let (one, three) = (upload(1)?, upload(3)?);
    for (at, work) in ["First upload to three servers", "No change on three servers"].into_iter().enumerate()
    {
        run.table.row(work, three[at], ("one server", one[at]), Target::AtMost(1.3));
    }
    Ok(())
}
