//! Real exports, from a folder through both stand-ins and Radicale to another folder, with a hub of its own for each leg.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use hubsync::dav::{Credentials, DavConnector};
use hubsync::vdir::VdirConnector;
use hubsync::{
    Call, Connector, Domain, FolderWrite, Hub, Look, MemoryStore, Outcome, Patch, Read, Record, Report, Row,
    User, Write,
};

use crate::cloud::google::Google;
use crate::cloud::graph::Graph;
use crate::cloud::stand_in::StandIn;
use crate::cloud::world::domains;
use crate::cloud::{ADA, Reading};
use crate::setting;

/// Fields that a program may bring up to date with any edit.
const VOLATILE: [&str; 5] = ["revision", "stamp", "sequence", "ical_stamps", "product"];

fn folder(path: &Path) -> VdirConnector {
    fs::create_dir_all(path).unwrap();
    domains().iter().fold(VdirConnector::new(), |connector, domain| connector.folder(domain.name(), path))
}

fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

fn rows(path: &Path) -> Vec<(Domain, Row)> {
    let (connector, mut rows) = (folder(path), Vec::new());
    for domain in domains() {
        let call = Call::new(ADA, &domain);
        let ids = Vec::from_iter(connector.list(&call, None).unwrap().rows.iter().map(|it| it.id().clone()));
        let found = connector
            .read(&call, &ids)
            .unwrap()
            .into_iter()
            .filter_map(|it| if let Read::Found(row) = it { Some(row) } else { None });
        rows.extend(Vec::from_iter(found.map(|row| (domain.clone(), row))));
    }
    rows
}

/// A new account, with an address book and a calendar.
fn radicale() -> DavConnector {
    let user = uuid::Uuid::new_v4().simple().to_string();
    let server = DavConnector::new(&setting("HUBSYNC_RADICALE"))
        .unwrap()
        .credentials(move |_| Ok(Credentials::basic(&user, "x")));
    for (domain, name) in domains().iter().zip(["book", "calendar"]) {
        server
            .write_folder(&Call::new(ADA, domain), &FolderWrite::make(name, Look::default(), domains()))
            .unwrap();
    }
    server
}

fn leg(pair: &[Arc<dyn Connector>]) -> Hub {
    let builder =
        domains().into_iter().fold(Hub::builder(MemoryStore::new()), |hub, domain| hub.domain(domain));
    let hub = builder.connector("near", pair[0].clone()).connector("far", pair[1].clone()).build().unwrap();
    hub.add_user(User::new("ada").account("near", ADA).account("far", ADA)).unwrap();
    hub
}

/// Syncs each leg, and returns why records were refused. Nothing else may be amiss.
fn sync<'h>(legs: impl Iterator<Item = &'h Hub>) -> (Vec<Report>, Vec<String>) {
    let reports = Vec::from_iter(legs.map(|leg| leg.sync("ada").unwrap()));
    let failures = reports.iter().flat_map(|it| &it.contexts).flat_map(|it| &it.failures.samples);
    let refusals = Vec::from_iter(failures.map(|it| it.message.clone()));
    for context in reports.iter().flat_map(|it| &it.contexts) {
        assert!(context.is_in_step() || context.failures.count > 0, "{context:?}");
        assert_eq!(context.conflicts.count, 0, "{context:?}");
    }
    (reports, refusals)
}

/// The instants of each series in a folder, after its title.
fn instants(folder: &Path) -> BTreeSet<String> {
    let python = Path::new(&setting("HUBSYNC_VDIRSYNCER")).with_file_name("python");
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/services/instants.py");
    let output = Command::new(python).arg(script).arg(folder).arg("Europe/Berlin").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().lines().map(str::to_owned).collect()
}

fn travel(reading: Reading, google_first: bool) {
    let (google, graph, directory) =
        (StandIn::<Google>::new(reading), StandIn::<Graph>::new(reading), tempfile::tempdir().unwrap());
    let [source, end] = ["source", "end"].map(|name| directory.path().join(name));
    let mut places: [Arc<dyn Connector>; 5] = [
        Arc::new(folder(&source)),
        Arc::new(google.connector()),
        Arc::new(graph.connector()),
        Arc::new(radicale()),
        Arc::new(folder(&end)),
    ];
    if !google_first {
        places.swap(1, 2);
    }
    for (path, bytes) in
        ["vcard", "ical"].iter().flat_map(|kind| files(&Path::new(&setting("HUBSYNC_CORPUS")).join(kind)))
    {
        fs::write(source.join(path.file_name().unwrap()), bytes).unwrap();
    }
    let (legs, originals, before) =
        (Vec::from_iter(places.windows(2).map(leg)), files(&source), rows(&source));
    let (_, refusals) = sync(legs.iter());
    let arrived = rows(&end);

    // One series has an added period, and one is on a day that Outlook has no pattern for.
    assert!(before.len() > originals.len() && refusals.len() == 2, "{refusals:#?}");
    assert!(refusals.iter().all(|why| why.contains("recurrence") || why.contains("added dates")));
    assert_eq!(arrived.len() + refusals.len(), before.len());
    let assert_quiet = || {
        let (reports, again) = sync(legs.iter());
        let mut contexts = reports.iter().flat_map(|it| &it.contexts);
        assert!(
            contexts.all(|it| [it.written, it.taken] == [Default::default(); 2]) && again == refusals,
            "{reports:#?}"
        );
    };
    assert_quiet();
    assert!(files(&source) == originals, "a source file changed");

    let (ours, theirs) = (instants(&source), instants(&end));

    assert_eq!(Vec::from_iter(theirs.difference(&ours)), [""; 0], "{ours:#?}");
    assert!(theirs.len() + refusals.len() == ours.len() && theirs.len() > refusals.len());

    for (domain, row) in &arrived {
        let edit = Write::update(row, Patch::new().set("note", "Edited far away"));
        let outcomes = folder(&end).write(&Call::new(ADA, domain), &[edit]).unwrap();
        assert!(matches!(outcomes[..], [Outcome::Done(_)]), "{outcomes:?}");
    }
    sync(legs.iter().rev());
    let after = rows(&source);
    assert_eq!(
        after.iter().filter(|(_, row)| row.fields.text("note") == Some("Edited far away")).count(),
        arrived.len()
    );
    let [before, after] =
        [before, after].map(|rows| BTreeSet::from_iter(rows.iter().map(|(_, row)| unedited(&row.fields))));
    assert_eq!(Vec::from_iter(before.symmetric_difference(&after)), [""; 0]);
    assert_quiet();
    assert_eq!([google.take_mail(), graph.take_mail()], [[""; 0]; 2]);
}

/// A record without what an edit of its note may change. Outlook's HTML of the note goes with that.
fn unedited(fields: &Record) -> String {
    let mut fields = fields.clone();
    fields.retain(|name, _| name != "note" && !VOLATILE.contains(&name.as_str()));
    let is_html =
        |extra: &&hubsync::Value| extra.as_structure().and_then(|it| it.text("name")) == Some("X-ALT-DESC");
    let extras = hubsync::Value::list(fields.elements("extras").iter().filter(|extra| !is_html(extra)));
    serde_json::to_string(&fields.with("extras", extras)).unwrap()
}

#[test]
#[ignore = "needs the corpus and the servers of tests/dav.sh"]
fn it_travels_by_google_and_then_microsoft_and_only_an_edit_comes_back() {
    travel(Reading::Kind, true);
}

#[test]
#[ignore = "needs the corpus and the servers of tests/dav.sh"]
fn it_travels_the_other_way_under_the_harsh_reading() {
    travel(Reading::Harsh, false);
}
