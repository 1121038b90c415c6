//! From a folder through some servers to another folder, with a hub of its own for each leg.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use hubsync::vdir::VdirConnector;
use hubsync::{Call, Connector, Domain, Hub, Read, Record, Report, Row};

use crate::assert_says;
use crate::hubs::{between, in_memory};
use crate::servers::{Remote, Server};

pub struct Journey {
    domains: Vec<Domain>,
    directory: tempfile::TempDir,
    remotes: Vec<Remote>,
    legs: Vec<Hub>,
}

pub fn folder(domains: &[Domain], path: &Path) -> VdirConnector {
    fs::create_dir_all(path).unwrap();
    domains.iter().fold(VdirConnector::new(), |connector, domain| connector.folder(domain.name(), path))
}

pub fn hub(domains: &[Domain], near: impl Connector + 'static, far: impl Connector + 'static) -> Hub {
    between(in_memory(domains.iter().cloned()), "ada", ("near", near), ("far", far))
}

pub fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

impl Journey {
    pub fn new(domains: Vec<Domain>) -> Self {
        Self::through(&[Server::Radicale, Server::Xandikos], domains)
    }

    pub fn through(servers: &[Server], domains: Vec<Domain>) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let remotes = Vec::from_iter(servers.iter().map(|server| server.collection(&domains[0])));
        let [source, end] = ["source", "end"].map(|name| folder(&domains, &directory.path().join(name)));
        let mut legs = vec![hub(&domains, source, remotes[0].connector())];
        legs.extend(remotes.windows(2).map(|pair| hub(&domains, pair[0].connector(), pair[1].connector())));
        legs.push(hub(&domains, remotes[remotes.len() - 1].connector(), end));
        Self { domains, directory, remotes, legs }
    }

    pub fn source(&self) -> PathBuf {
        self.directory.path().join("source")
    }

    pub fn end(&self) -> PathBuf {
        self.directory.path().join("end")
    }

    pub fn out(&self) -> Vec<Report> {
        self.legs.iter().map(|leg| leg.sync("ada").unwrap()).collect()
    }

    pub fn back(&self) -> Vec<Report> {
        self.legs.iter().rev().map(|leg| leg.sync("ada").unwrap()).collect()
    }

    #[track_caller]
    pub fn assert_quiet(&self) {
        self.out().iter().for_each(|report| assert!(report.is_quiet(), "{report}"));
    }

    /// Every row in one of the folders, with its domain.
    pub fn rows(&self, path: &Path) -> Vec<(&Domain, Row)> {
        let (connector, mut rows) = (folder(&self.domains, path), Vec::new());
        for domain in &self.domains {
            let call = Call::new("ada", domain);
            let page = connector.list(&call, None).unwrap();
            assert_eq!(page.next, None);
            let ids = Vec::from_iter(page.rows.iter().map(|listed| listed.id().clone()));
            for read in connector.read(&call, &ids).unwrap() {
                let Read::Found(row) = read else { panic!("{read:?}") };
                rows.push((domain, row));
            }
        }
        rows
    }
}

/// Cyrus takes a UID only once among all of a user's calendars.
impl Drop for Journey {
    fn drop(&mut self) {
        self.remotes.iter().for_each(|remote| drop(remote.ask("DELETE", "", ("depth", "infinity"), "")));
    }
}

#[test]
#[ignore = "needs the servers of tests/dav.sh"]
fn a_soft_break_inside_a_character_reaches_servers_that_take_only_3_0() {
    const OLD: &str = "BEGIN:VCARD\r\nVERSION:2.1\r\n\
        FN;CHARSET=UTF-8;ENCODING=QUOTED-PRINTABLE:=E6=B8=A1=E8=\r\n=BE=BA Zo=C3=\r\n=AB\r\n\
        PHOTO;JPEG;ENCODING=BASE64:/9j/4AAQ\r\n SkZJRgAB\r\n AP/Z\r\n\r\nEND:VCARD\r\n";
    let journey = Journey::new(vec![Domain::contacts()]);
    fs::write(journey.source().join("old.vcf"), OLD).unwrap();
    journey.out();
    journey.back();
    for remote in &journey.remotes {
        ["VERSION:3.0", "FN:渡辺 Zoë"].iter().for_each(|line| assert_says(remote.only().1, line));
    }
    let photo = hubsync::Bytes::from(b"\xff\xd8\xff\xe0\0\x10JFIF\0\x01\0\xff\xd9".as_slice());
    let mut arrived = journey.rows(&journey.end()).pop().unwrap().1.fields;
    arrived.retain(|name, _| name == "full_name" || name == "photo");
    assert_eq!(arrived, Record::new().with("full_name", "渡辺 Zoë").with("photo", photo));
    assert_eq!(Vec::from_iter(files(&journey.source()).into_values()), [OLD.as_bytes()]);
    journey.assert_quiet();
}

#[test]
#[ignore = "needs the servers of tests/dav.sh"]
fn lines_that_the_servers_would_refuse_arrive_all_the_same() {
    let odd = "N:Other;Name;;;\r\nPROFILE:VCard\r\nLOGO;ENCODING=b:AAAAA\r\nNOTE;ENCODING=QUOTED-PRINTABLE:a=0Cb\r\n";
    let journey = Journey::new(vec![Domain::contacts()]);
    fs::write(journey.source().join("odd.vcf"), crate::card("Ada", odd)).unwrap();
    journey.out().iter().for_each(|report| assert!(report.is_in_step(), "{report}"));
    let [source, end] =
        [journey.source(), journey.end()].map(|path| journey.rows(&path).pop().unwrap().1.fields);
    assert_eq!(source.diff(&end), hubsync::Patch::new());
    journey.assert_quiet();
}
