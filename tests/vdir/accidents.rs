//! Accidents with files, which must not spread.

use std::fs::{self, File};

use hubsync::vdir::VdirConnector;
use hubsync::{Call, Connector, CreateKey, Domain, Listed, Outcome, Read, Record, RowId, Write};

use crate::world::{Files, World, card};

fn feed(events: &[&str]) -> String {
    let events: String =
        events.iter().map(|lines| format!("BEGIN:VEVENT\r\n{lines}\r\nEND:VEVENT\r\n")).collect();
    format!("BEGIN:VCALENDAR\r\nVERSION:2.0\r\n{events}END:VCALENDAR\r\n")
}

#[test]
fn a_block_that_reads_as_zeros_deletes_and_edits_nothing_wherever_it_falls() {
    let cards = ["ada", "bo", "cy"].map(|name| card(name, name, "NOTE:a note of some length\r\n")).concat();
    let events = feed(&["UID:a\r\nRRULE:FREQ=DAILY", "UID:a\r\nRECURRENCE-ID:20300107T090000Z", "UID:b"]);
    for (name, whole) in [("a.vcf", cards), ("a.ics", events)] {
        let world = World::with(name);
        let copies = || Vec::from_iter(world.names("b").iter().map(|name| world.text(&format!("b/{name}"))));
        world.put(name, &whole).sync();
        let before = copies();
        for length in [1, 20, whole.len() / 3] {
            for start in
                (0..whole.len() - length).step_by(19).chain([whole.len() / 3, whole.len() - length - 2])
            {
                let mut damaged = whole.clone().into_bytes();
                damaged[start..start + length].fill(0);
                let report = world.put(name, &damaged).report();
                assert_eq!(copies(), before, "{length} zeros at {start}: {report}");
                assert!(length == 1 || !report.is_in_step(), "{length} zeros at {start}");
            }
        }
        assert!(world.put(name, &whole).report().is_in_step());
    }
}

#[test]
fn a_feed_with_a_comment_after_its_end_syncs_its_deletes_too() {
    let world = World::with("a.ics");
    let cached = |events: &[&str]| feed(events) + "X-COMMENT:cached at noon\r\n";
    assert_eq!(world.put("a.ics", cached(&["UID:a", "UID:b"])).sync().names("b"), ["a.ics", "b.ics"]);
    assert_eq!(world.put("a.ics", cached(&["UID:a"])).sync().names("b"), ["a.ics"]);
    world.put("b/c.ics", cached(&["UID:c"])).remove("b/a.ics").sync();
    let text = world.text("a.ics");
    assert!(text.contains("UID:c") && !text.contains("UID:a") && text.ends_with("noon\r\n"), "{text}");
}

#[test]
fn a_book_with_a_title_line_can_be_added_to_and_emptied() {
    let world = World::with("a.vcf");
    world.put("a.vcf", format!("My friends\r\n{}", card("ada", "Ada", ""))).sync();
    world.put("b/bo.vcf", card("bo", "Bo", "")).sync();
    assert!(world.text("a.vcf").starts_with("My friends") && world.text("a.vcf").contains("FN:Bo"));
    world.remove("b/ada.vcf").sync().remove("b/bo.vcf").put("b/cy.vcf", card("cy", "Cy", "")).sync();
    assert_eq!(world.text("a.vcf").matches("FN:").count(), 1);
}

#[test]
fn an_item_with_no_uid_that_is_renamed_in_a_shared_file_stays_its_record() {
    for (place, file) in [("a.vcf", "a.vcf"), ("a", "a/all.vcf")] {
        let world = World::with(place);
        world.put(file, card("", "Ada Byron", "TEL:111\r\n") + &card("", "Bo", "TEL:222\r\n")).sync();
        let copy = world.copy_of("111");
        world.edit(file, "Byron", "King").edit(&copy, "TEL:111", "TEL:111\r\nNOTE:meanwhile").sync();
        assert_eq!((world.copy_of("Ada King"), world.names("b").len()), (copy.clone(), 2));
        assert!(world.text(file).contains("meanwhile"));

        world.put(file, world.text(file) + &card("", "Ada Byron", "TEL:333\r\n")).sync();
        world.edit(&copy, "King", "Lovelace").edit(&world.copy_of("333"), "333", "444").sync();
        let text = world.text(file);
        assert!(text.contains("Lovelace\r\nTEL:111") && text.contains("Byron\r\nTEL:444"), "{text}");
        assert_eq!(world.names("b").len(), 3);
    }
}

#[test]
fn a_card_with_no_uid_that_is_renamed_and_edited_at_once_stays_its_record() {
    let more = "EMAIL:ada@example.org\r\nTEL:111\r\nBDAY:1985-12-10\r\nNOTE:old\r\n";
    for (old, new) in [("NOTE:old", "NOTE:new"), ("TEL:111", "TEL:333"), ("ada@", "king@")] {
        let world = World::with("a.vcf");
        world.put("a.vcf", card("", "Ada Byron", more) + &card("", "Bo", "TEL:222\r\n")).sync();
        let copy = world.copy_of("Byron");
        world.edit("a.vcf", "Byron", "King").edit("a.vcf", old, new).sync();
        assert_eq!((world.copy_of("Ada King"), world.names("b").len()), (copy.clone(), 2));
        assert!(world.text(&copy).contains(new));
    }
}

#[test]
fn a_shared_number_or_mailbox_does_not_make_one_card_of_two_people() {
    for (shared, third) in
        [("TEL:111\r\nADR:;;1 Elm Row;;;;\r\n", false), ("EMAIL:info@example.org\r\n", true)]
    {
        let world = World::with("a.vcf");
        let bo = card("", "Bo", if third { shared } else { "" });
        world.put("a.vcf", card("", "Alice", &format!("{shared}NOTE:hers\r\n")) + &bo).sync();
        let alice = world.copy_of("Alice");
        assert_ne!(
            world.edit("a.vcf", "Alice", "Carl").edit("a.vcf", "hers", "his").sync().copy_of("Carl"),
            alice
        );
    }
}

#[test]
fn a_colleague_who_takes_a_cards_place_is_not_its_new_name() {
    let world = World::with("a.vcf");
    world.put("a.vcf", card("", "Alice", "ORG:Acme\r\n") + &card("bo", "Bo", "")).sync();
    let alice = world.copy_of("Alice");
    assert_ne!(world.edit("a.vcf", "Alice", "Carl").sync().copy_of("Carl"), alice);
}

#[test]
fn two_hubs_that_copy_the_same_cards_with_no_uids_at_once_make_one_copy_of_each() {
    let world = World::with("a.vcf");
    let domain = Domain::contacts();
    let call = Call::new("ada", &domain);
    for is_file in [false, true] {
        let connector = || match is_file {
            true => VdirConnector::new().file("contacts", world.path("a.vcf")),
            false => VdirConnector::new().folder("contacts", world.path("b")),
        };
        let create = |hub: &VdirConnector, key: u8, name: &str| -> RowId {
            let write = Write::create(CreateKey::from_bytes([key; 16]), Record::from([("full_name", name)]));
            match hub.write(&call, &[write]).unwrap().remove(0) {
                Outcome::Done(receipt) => receipt.id,
                other => panic!("{other:?}"),
            }
        };
        let [one, other] = [connector(), connector()];
        assert!([&one, &other].iter().all(|hub| hub.list(&call, None).unwrap().rows.is_empty()));
        let first = [create(&one, 1, "Ada"), create(&one, 2, "Bo")];
        assert_eq!([create(&other, 3, "Ada"), create(&other, 4, "Bo")], first);
        // A twin is another record, whichever hub comes to it first, and a repeat is not a twin.
        let twin = create(&other, 5, "Ada");
        assert_eq!([create(&one, 6, "Ada"), create(&one, 1, "Ada")], [twin, first[0].clone()]);
        assert_eq!(connector().list(&call, None).unwrap().rows.len(), 3);
    }
}

#[test]
#[cfg(unix)]
fn a_folder_that_another_program_has_locked_is_written_to() {
    let world = World::new();
    let lock = File::open(world.path("b")).unwrap();
    lock.lock().unwrap();
    assert_eq!(world.put("a/ada.vcf", card("ada", "Ada", "")).sync().names("b"), ["ada.vcf"]);
}

/// How many bytes this thread has read from files.
#[cfg(target_os = "linux")]
fn bytes_read() -> usize {
    let counts = fs::read_to_string("/proc/thread-self/io").unwrap();
    counts.split_whitespace().nth(1).unwrap().parse().unwrap()
}

#[test]
#[cfg(target_os = "linux")]
fn a_large_file_of_junk_is_not_read_again_until_it_changes() {
    let world = World::new();
    let domain = Domain::contacts();
    let junk = "junk\n".repeat(400_000);
    for is_file in [false, true] {
        let call = Call::new("ada", &domain);
        let complaint = || {
            let connector = match is_file {
                true => VdirConnector::new().file("contacts", world.path("a/x.vcf")),
                false => VdirConnector::new().folder("contacts", world.path("a")),
            };
            let reads = connector.list(&call, None).and_then(|page| {
                connector.read(&call, &Vec::from_iter(page.rows.iter().map(Listed::id).cloned()))
            });
            match reads.map(|mut reads| reads.remove(0)) {
                Err(error) => error.to_string(),
                Ok(Read::Unreadable(why)) => why,
                Ok(_) => String::new(),
            }
        };
        world.put("a/x.vcf", &junk);
        let start = bytes_read();
        let first = complaint();
        assert!(first.contains("line 1: text outside a card"), "{first}");
        assert_eq!(complaint(), first);
        assert_eq!((bytes_read() - start) / junk.len(), 1);
        world.put("a/x.vcf", card("ada", "Ada", ""));
        assert_eq!(complaint(), "");
    }
}

#[test]
fn a_card_of_version_4_is_copied_as_one_and_an_edited_card_keeps_its_version() {
    let world = World::new();
    let modern = card("ada", "Ada", "TEL;VALUE=uri:tel:+1-555\r\n").replace("3.0", "4.0");
    let copy = world.put("a/ada.vcf", &modern).sync().text("b/ada.vcf");
    assert!(
        copy.contains("VERSION:4.0") && copy.contains("tel:+1-555") && !copy.contains("HUBSYNC"),
        "{copy}"
    );

    world.put("b/ada.vcf", card("ada", "Ada King", "")).sync().edit("a/ada.vcf", "King", "Byron").sync();
    assert_eq!(world.text("b/ada.vcf"), card("ada", "Ada Byron", ""));
    assert!(world.text("a/ada.vcf").contains("VERSION:4.0"));
}
