//! Ways in which sync tools have lost or missed what was in files.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use crate::world::{Files, World, card};

fn synced() -> World {
    let world = World::new();
    world.put("a/ada.vcf", card("ada", "Ada", "NOTE:one\r\n")).sync();
    world
}

fn set_modified(world: &World, name: &str, time: SystemTime) {
    File::options().write(true).open(world.path(name)).unwrap().set_modified(time).unwrap();
}

#[test]
fn a_file_cut_to_half_or_to_nothing_is_reported_and_the_good_copy_stays() {
    for (kept, cause) in [(30, "cut short"), (0, "no item")] {
        let world = synced();
        let (whole, copy) = (world.text("a/ada.vcf"), world.text("b/ada.vcf"));
        let report = world.put("a/ada.vcf", &whole[..kept]).report();
        assert!(!report.is_in_step() && report.to_string().contains(cause), "{report}");
        assert_eq!(world.text("b/ada.vcf"), copy);

        world.edit("b/ada.vcf", "one", "two").report();
        assert_eq!(world.text("a/ada.vcf"), whole[..kept]);
        assert_eq!(world.put("a/ada.vcf", &whole).sync().text("a/ada.vcf"), whole.replace("one", "two"));
    }
}

#[test]
fn an_edit_that_keeps_the_size_and_the_time_is_noticed() {
    for (edited, other) in [("a/ada.vcf", "b/ada.vcf"), ("b/ada.vcf", "a/ada.vcf")] {
        let world = synced();
        let time = fs::metadata(world.path(edited)).unwrap().modified().unwrap();
        set_modified(world.edit(edited, "one", "two"), edited, time);
        assert!(world.sync().text(other).contains("NOTE:two"));
    }
}

#[test]
fn edits_within_one_second_are_all_noticed() {
    let (world, time) = (synced(), SystemTime::now());
    let notes = ["one", "two", "six", "ten", "one", "six"];
    for (pair, edited) in notes.windows(2).zip(["a/ada.vcf", "a/ada.vcf", "b/ada.vcf"].into_iter().cycle()) {
        set_modified(world.edit(edited, pair[0], pair[1]), edited, time);
        world.report();
        assert!(["a/ada.vcf", "b/ada.vcf"].iter().all(|name| world.text(name).contains(pair[1])), "{pair:?}");
    }
}

#[test]
fn a_touch_is_no_change() {
    let world = synced();
    set_modified(&world, "a/ada.vcf", SystemTime::now() + Duration::from_hours(1));
    let before = world.times();
    assert!(world.report().is_quiet());
    assert_eq!(world.times(), before);
}

#[test]
fn a_latin_1_card_syncs_with_the_rest_and_keeps_its_bytes() {
    let latin = b"BEGIN:VCARD\r\nVERSION:3.0\r\nUID:j\r\nFN:J\xfcrgen M\xfcller\r\nEND:VCARD\r\n";
    let world = synced();
    assert!(world.put("a/j.vcf", latin).sync().text("b/j.vcf").contains("FN:Jürgen Müller"));
    assert_eq!(fs::read(world.path("a/j.vcf")).unwrap(), latin);
}

#[test]
fn a_soft_break_within_a_character_gives_the_exact_name_and_leaves_the_source_alone() {
    let old = "BEGIN:VCARD\r\nVERSION:2.1\r\nUID:z\r\nFN;CHARSET=UTF-8;ENCODING=QUOTED-PRINTABLE:Zo=C3=\r\n=AB\r\n\
               PHOTO;ENCODING=BASE64;JPEG:/9j/4AAQ\r\n\r\nEND:VCARD\r\n";
    let world = World::new();
    let copy = world.put("a/z.vcf", old).sync().text("b/z.vcf");
    assert!(["VERSION:3.0", "FN:Zoë\r\n", ":/9j/4AAQ\r\n"].iter().all(|line| copy.contains(line)), "{copy}");
    assert_eq!(world.text("a/z.vcf"), old);
}

#[test]
fn a_missing_folder_is_an_error_and_deletes_nothing() {
    let world = synced();
    fs::rename(world.path("a"), world.path("away")).unwrap();
    assert!(world.report().to_string().contains("cannot be read"));
    assert_eq!(world.names("b"), ["ada.vcf"]);
    fs::rename(world.path("away"), world.path("a")).unwrap();
    assert!(world.report().is_quiet());
}
