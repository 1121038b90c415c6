//! A calendar that is published as one file.

use std::sync::{Arc, Mutex};

use hubsync::dav::CalendarFeed;
use hubsync::memory::MemoryFolder;
use hubsync::{Domain, Hub, MemoryConnector};

use crate::hubs::{between, in_memory};
use crate::mock::{Mock, Reply};

struct Subscription {
    file: Arc<Mutex<String>>,
    server: Mock,
    local: MemoryFolder,
    hub: Hub,
}

fn calendar(stamp: u8, titles: &[&str]) -> String {
    let event = |(number, title)| {
        format!(
            "BEGIN:VEVENT\r\nUID:{number}\r\nDTSTAMP:203001{stamp}T000000Z\r\nDTSTART;VALUE=DATE:20300501\r\nSUMMARY:{title}\r\nEND:VEVENT\r\n"
        )
    };
    format!(
        "BEGIN:VCALENDAR\r\nVERSION:2.0\r\nPRODID:x\r\n{}END:VCALENDAR\r\n",
        String::from_iter(titles.iter().enumerate().map(event))
    )
}

impl Subscription {
    fn new() -> Self {
        let file = Arc::new(Mutex::new(calendar(10, &["May Day", "Fair", "Regatta"])));
        let published = file.clone();
        let server = Mock::new(move |request| {
            let file = published.lock().unwrap().clone();
            let etag = format!("\"{}\"", file.bytes().map(u64::from).sum::<u64>());
            if request.header("if-none-match") == Some(&etag) {
                Reply::new(304, "")
            } else {
                Reply::new(200, file).header("etag", &etag)
            }
        });
        let (memory, feed) =
            (MemoryConnector::new(), CalendarFeed::new(&format!("{}/days.ics", server.url)).unwrap());
        let local = memory.folder("ada", "calendar");
        let hub = between(in_memory([Domain::calendar()]), "ada", ("feed", feed), ("local", memory));
        assert!(hub.sync("ada").unwrap().is_in_step());
        Self { file, server, local, hub }
    }

    fn publish(&self, file: impl Into<String>) -> hubsync::Report {
        *self.file.lock().unwrap() = file.into();
        self.hub.sync("ada").unwrap()
    }

    fn titles(&self) -> Vec<String> {
        self.local.rows().iter().map(|(_, fields)| fields.text("title").unwrap().into()).collect()
    }
}

#[test]
fn a_feed_is_downloaded_once_for_each_change_and_never_written_to() {
    let feed = Subscription::new();
    assert_eq!((feed.server.take().len(), feed.titles().len()), (1, 3));
    feed.local.add([("title", "Mine")]);
    assert!(feed.hub.sync("ada").unwrap().is_in_step());
    let [request] = feed.server.take().try_into().unwrap();
    assert!(request.method == "GET" && request.header("if-none-match").is_some());

    feed.publish(calendar(10, &["May Day", "Summer fair"]));
    let mut titles = feed.titles();
    titles.sort();
    assert_eq!(
        (titles, feed.server.take().len()),
        (vec!["May Day".into(), "Mine".into(), "Summer fair".into()], 1)
    );
}

#[test]
fn a_feed_that_stamps_its_events_anew_for_each_download_changes_nothing() {
    let report = Subscription::new().publish(calendar(11, &["May Day", "Fair", "Regatta"]));
    assert!(report.is_quiet(), "{report}");
}

#[test]
fn a_page_for_signing_in_or_half_a_file_deletes_nothing() {
    let (feed, whole) = (Subscription::new(), calendar(10, &["May Day", "Fair", "Regatta"]));
    for file in ["<html>Sign in</html>", "", &whole[..whole.rfind("BEGIN:VEVENT").unwrap()]] {
        assert!(!feed.publish(file).is_in_step(), "{file}");
        assert_eq!(feed.titles().len(), 3);
    }
}
