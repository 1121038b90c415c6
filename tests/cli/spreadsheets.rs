//! Contact sheets that people and spreadsheets have handled.

use crate::desk::{Desk, Files, card};

const SYNC: &str = "--state s a x.csv";

fn synced(cards: &[(&str, &str)], headings: &str) -> Desk {
    let desk = Desk::new();
    for (name, more) in cards {
        desk.put(&format!("a/{name}.vcf"), card(name, more));
    }
    desk.put("x.csv", headings).sync(SYNC);
    desk
}

#[test]
fn a_sheet_that_was_only_opened_and_saved_changes_no_card() {
    let desk = Desk::new();
    let headings = "First Name,Last Name,Mobile,Home Phone,Birthday\n";
    let rows = "Zoë,Łukasz,+4915112345678,01134960000,1985-12-10\n-Di-,Dunn,+44 7700 900004,,--03-14\n";
    desk.put("x.csv", format!("{headings}{rows}")).sync(SYNC);
    let saved = b"Zo\xeb,?ukasz,4.91511E+12,1134960000,12/10/1985\n#NAME?,Dunn,#NAME?,,-11\n";
    desk.put("x.csv", [headings.as_bytes(), saved].concat());
    desk.run(&format!("sync {SYNC} --dry-run"), 0).lacks("4.91511");
    desk.sync(SYNC)
        .has("ignored damage to 2")
        .has("has mangled family_name, full_name, phones")
        .lacks(": found")
        .lacks("wrote");
    desk.run("verify --state s", 0).has("0 drift").has("known loss: phones");
}

#[test]
fn a_new_street_spreads_beside_a_postal_code_that_lost_its_zero() {
    let more = "TEL:07700900456\r\nADR:;;1 Elm Row;Salem;;01970;\r\n";
    let desk = synced(&[("Kim", more)], "Name,Phone,Street,City,Postal Code\n");
    desk.edit("x.csv", "07700900456,1 Elm Row,Salem,01970", "7700900456,2 Oak Way,Salem,1970").sync(SYNC);
    assert_eq!(desk.text("a/Kim.vcf"), card("Kim", &more.replace("1 Elm Row", "2 Oak Way")));
    desk.edit("x.csv", "7700900456", "07700900465").sync(SYNC);
    desk.file_with("a", "TEL:07700900465");
}

#[test]
fn an_error_or_a_stump_in_a_new_row_is_no_phone_number() {
    let desk = Desk::new();
    desk.put("x.csv", "Name,Phone,Mobile\nAda,#NAME?,4.91511E+12\n").sync(SYNC).has("ignored damage to 1");
    assert!(!desk.text(&desk.file_with("a", "FN:Ada")).contains("TEL"));
}

#[test]
fn a_new_surname_and_address_in_one_row_keep_what_only_the_card_has() {
    let more =
        "N:Byron;Ada;;;\r\nEMAIL:ada@example.org\r\nTEL:555 0101\r\nBDAY:1985-12-10\r\nNOTE:only here\r\n";
    let desk = synced(&[("Ada", more)], "First Name,Last Name,Email,Phone,Birthday\n");
    desk.edit("x.csv", "Byron,ada@", "King,king@").sync(SYNC);
    assert_eq!(["only here", "king@", "N:King"].map(|text| desk.file_with("a", text)), ["a/Ada.vcf"; 3]);
}

#[test]
fn a_colleague_typed_over_a_row_does_not_inherit_its_card() {
    let more = "ORG:Acme\r\nNOTE:about Alice\r\n";
    let desk = synced(&[("Alice Ames", more)], "Name,Company\n");
    desk.edit("x.csv", "Alice Ames", "Bob Burns")
        .run(&format!("sync {SYNC}"), 1)
        .has("another record in its place");
    assert_eq!(desk.text("a/Alice Ames.vcf"), card("Alice Ames", more));
}

#[test]
fn a_sheet_sorted_with_its_headings_deletes_no_one() {
    let desk = synced(&[("Ada", ""), ("Max", ""), ("Zoe", "")], "Name,Email\n");
    desk.put("x.csv", "Ada,\nMax,\nName,Email\nZoe,\n");
    desk.run(&format!("sync {SYNC}"), 1).has("header in row 3").lacks("wrote");
}

#[test]
fn a_configuration_starts_an_empty_sheet_as_the_command_line_does() {
    let desk = Desk::new();
    let connectors = "[[connectors]]\nname = 'a'\nplace = 'a'\n[[connectors]]\nname = 'x'\nplace = 'x.csv'\n";
    desk.put("c.toml", format!("state = 's'\n{connectors}")).put("a/1.vcf", card("Ada", ""));
    desk.put("x.csv", "\u{feff}\r\n").run("sync --config c.toml --dry-run", 0).has("Ada");
    assert_eq!(desk.text("x.csv"), "\u{feff}\r\n");
    desk.sync("--config c.toml");
    assert!(desk.text("x.csv").contains("\r\nAda,"));
}

fn six_people() -> (Desk, String) {
    let desk = Desk::new();
    let sheet = "Name,Email\n".to_owned()
        + &String::from_iter((0..6).map(|n| format!("Kim Lee{n},k{n}@example.org\n")));
    desk.put("x.csv", &sheet);
    (desk, sheet)
}

#[test]
fn a_column_that_was_sorted_alone_is_held() {
    let (desk, _) = six_people();
    desk.sync(SYNC);
    let rows = String::from_iter((0..6).map(|n| format!("Kim Lee{},k{n}@example.org\n", 5 - n)));
    desk.put("x.csv", format!("Name,Email\n{rows}"))
        .run(&format!("sync {SYNC}"), 1)
        .has("held")
        .lacks("wrote");
    assert_eq!(desk.file_with("a", "Lee0"), desk.file_with("a", "k0@"));
}

#[test]
fn an_export_saved_over_the_synced_sheet_deletes_none_of_what_it_lacks() {
    let (desk, export) = six_people();
    for name in ["Ada", "Bob", "Cy"] {
        desk.put(&format!("a/{name}.vcf"), card(name, ""));
    }
    desk.sync(SYNC);
    desk.put("x.csv", export).run(&format!("sync {SYNC}"), 1).has("held").lacks("wrote");
    desk.file_with("a", "FN:Ada");
}

#[test]
fn rows_that_are_typed_and_deleted_again_are_not_held() {
    let (desk, sheet) = six_people();
    desk.sync(SYNC);
    desk.put("x.csv", format!("{sheet}Ada,\nBob,\nCy,\n")).sync(SYNC);
    desk.put("x.csv", sheet).sync(SYNC).has("wrote 3 deleted");
}
