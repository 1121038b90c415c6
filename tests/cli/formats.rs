//! What vCard and iCalendar files mean, through whole runs of the command.

use std::process::Stdio;

use crate::desk::{Desk, Files, card, entry};

const BOTH: &str = "--state s.db a b";

#[test]
fn a_deleted_card_of_version_4_is_restored_as_one() {
    let desk = Desk::new();
    desk.put("a/ada.vcf", card("Ada", "BDAY:--1210\r\n").replace("3.0", "4.0"));
    for name in ["Bo", "Cy"] {
        desk.put(&format!("a/{name}.vcf"), card(name, ""));
    }
    desk.sync(BOTH);
    desk.remove("b/ada.vcf").sync(BOTH);
    desk.run("undo --state s.db", 0);
    desk.sync(BOTH);
    assert!(desk.text("a/ada.vcf").contains("VERSION:4.0"));
}

#[test]
fn outlooks_html_goes_from_every_copy_when_its_text_is_edited() {
    let desk = Desk::new();
    let lines = "DESCRIPTION:Room 1\r\nX-ALT-DESC;FMTTYPE=text/html:<p>Room 1</p>\r\n";
    desk.put("a/e.ics", entry("VEVENT", "e", lines)).sync(BOTH);
    desk.edit("b/e.ics", "DESCRIPTION:Room 1", "DESCRIPTION:Room 2").sync(BOTH);
    desk.edit("b/e.ics", "END:VEVENT", "X-SEATS:4\r\nEND:VEVENT").sync(BOTH);
    for text in ["a/e.ics", "b/e.ics"].map(|name| desk.text(name)) {
        assert!(text.contains("Room 2") && !text.contains("Room 1"), "{text}");
    }
}

#[test]
fn two_states_that_start_at_once_on_cards_with_no_uids_double_nothing() {
    let desk = Desk::new();
    for n in 0..200 {
        desk.put(&format!("a/{n}.vcf"), format!("BEGIN:VCARD\r\nVERSION:3.0\r\nFN:Kim {n}\r\nEND:VCARD\r\n"));
    }
    let runs = ["--state one.db a b", "--state two.db a b"];
    let started = runs.map(|run| desk.command(&format!("sync {run}")).stdout(Stdio::null()).spawn().unwrap());
    for mut child in started {
        child.wait().unwrap();
    }
    for run in runs {
        desk.sync(run);
    }
    assert_eq!([desk.names("a").len(), desk.names("b").len()], [200, 200]);
}

#[test]
fn a_busy_copy_of_24_hours_is_not_a_day() {
    let desk = Desk::new();
    let config = "state = 's.db'\n[[domains]]\nname = 'calendar'\nclass = 'calendar'\n\
        [[connectors]]\nname = 'a'\nplace = 'a'\n[[connectors]]\nname = 'b'\nplace = 'b'\n\
        [[bindings]]\nconnector = 'b'\ndomain = 'calendar'\nbusy_only = 'Busy'\n";
    desk.put("hub.toml", config)
        .put("a/e.ics", entry("VEVENT", "e", "DTSTART:20300330T120000Z\r\nDURATION:PT24H\r\n"));
    desk.sync("--config hub.toml");
    assert!(desk.text(&desk.file_with("b", "Busy")).contains("DURATION:PT24H"));
}
