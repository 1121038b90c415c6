//! The example `two_pims` prints what its headings say.

#![allow(clippy::unwrap_used, reason = "helpers of tests fail as tests do")]

#[path = "../examples/two_pims.rs"]
#[expect(dead_code, reason = "the tests take the place of its main")]
mod example;

/// What is printed under one heading.
struct Chapter(String);

impl Chapter {
    /// Chapter 0 comes before the first session.
    fn number(number: usize) -> Self {
        let mut out = Vec::new();
        example::tell(&mut out).unwrap();
        let story = String::from_utf8(out).unwrap();
        Self(story.split("== ").nth(number + 1).unwrap().split_once("\n\n").unwrap().1.to_owned())
    }

    fn rows(&self, pim: &str, domain: &str) -> Vec<&str> {
        let start = format!("  {pim:6} {domain:8} ");
        self.0.lines().filter_map(|line| line.strip_prefix(&start)).collect()
    }

    /// The one row that both sides hold.
    #[track_caller]
    fn shared(&self, domain: &str) -> &str {
        let rows = self.rows("office", domain);
        assert_eq!((&rows, rows.len()), (&self.rows("phone", domain), 1));
        rows[0]
    }

    #[track_caller]
    fn assert_says(&self, words: &str) {
        assert!(self.0.contains(words), "{words:?} is not in:\n{}", self.0);
    }
}

#[test]
fn the_first_sync_joins_the_contact_and_copies_the_rest() {
    let (before, after) = (Chapter::number(0), Chapter::number(1));
    assert_ne!(before.rows("office", "contacts"), before.rows("phone", "contacts"));
    after.assert_says("contacts/phone: joined 1");
    assert_eq!(
        after.shared("contacts"),
        "emails: [cb@example.org (work)], full_name: Charles Babbage, phones: [555 0100 (cell)], title: Professor"
    );
    assert_eq!([after.shared("calendar")], *before.rows("office", "calendar"));
    assert_eq!([after.shared("tasks")], *before.rows("phone", "tasks"));
}

#[test]
fn edits_to_different_fields_merge() {
    let chapter = Chapter::number(2);
    let charles = chapter.shared("contacts");
    assert!(charles.contains("nickname: Charlie") && charles.contains("title: Inventor"), "{charles}");
    assert!(!chapter.0.contains("conflict"));
}

#[test]
fn the_office_wins_the_conflict_and_the_loser_is_named() {
    let chapter = Chapter::number(3);
    chapter.assert_says(r#"location: kept "Dorset Street" from office; "Somerset House" from phone"#);
    assert!(chapter.shared("calendar").contains("location: Dorset Street"));
}

#[test]
fn the_echo_of_a_note_cut_short_is_dropped() {
    Chapter::number(4).assert_says("this system shortened, reformatted or left out note");
    let chapter = Chapter::number(5);
    chapter.assert_says("contacts/phone: dropped 1 echo\n");
    assert!(chapter.rows("office", "contacts")[0].contains("note: Hates street music,"));
    assert!(chapter.rows("phone", "contacts")[0].contains("note: Hates street,"));
}

#[test]
fn the_private_event_stays_on_the_phone() {
    let chapter = Chapter::number(6);
    let (private, public): (Vec<_>, Vec<_>) =
        chapter.rows("phone", "calendar").into_iter().partition(|row| row.contains("Dentist"));
    assert_eq!((private.len(), public.len()), (1, 2));
    assert_eq!(chapter.rows("office", "calendar"), public);
}

#[test]
fn the_report_counts_an_event_that_the_filter_keeps_from_the_office() {
    Chapter::number(6).assert_says("calendar/office: wrote 1 new; filtered out 1\n");
}

#[test]
fn the_delete_spreads() {
    let chapter = Chapter::number(7);
    chapter.assert_says("tasks/phone: wrote 1 deleted");
    assert_eq!(chapter.shared("tasks"), "(none)");
}

#[test]
fn the_last_session_does_nothing() {
    let chapter = Chapter::number(8);
    assert!(chapter.0.starts_with("ada: in step, nothing to do\n\n"), "{}", chapter.0);
}
