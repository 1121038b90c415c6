//! The command between a folder and a CardDAV server, against vdirsyncer.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::cards::Cards;
use crate::folders::{best, both, jobs, one_each, paths};
use crate::programs::{LOGIN, Place};
use crate::table::Target;
use crate::{Fallible, Run, ensure, setting};

const ROUNDS: usize = 5;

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
fn measure(run: &mut Run, server: &str, host: &str, home: &str) -> Fallible {
    let count = run.size(500).max(2 * ROUNDS);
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

    for (work, [ours, theirs], target) in [
        ("First download", download, Target::Under(1.0)),
        ("No change", quiet, Target::Under(1.0)),
        ("One edit, fetched", fetched, Target::Under(1.0)),
        ("One edit, sent", sent, Target::Under(1.0)),
        ("First upload", upload, Target::None),
    ] {
        run.table.row(work, ours.time, ("vdirsyncer", theirs.time), target);
    }
    Ok(())
}

pub fn run(run: &mut Run) -> Fallible {
    for (server, variable, home) in SERVERS {
        measure(run, server, setting(variable)?.trim_start_matches("http://"), home)?;
    }
    Ok(())
}
