use crate::desk::{Desk, Files, card};

const GOOGLE: &str = "First Name,Middle Name,Last Name,Organization Name,Organization Title,Birthday,Notes,Photo,Labels,\
E-mail 1 - Label,E-mail 1 - Value,Phone 1 - Label,Phone 1 - Value,Phone 2 - Label,Phone 2 - Value,\
Address 1 - Label,Address 1 - Formatted,Address 1 - Street,Address 1 - City,Address 1 - Postal Code\n\
Ada,,Lovelace,Engines,Analyst,--12-10,,x,Friends ::: * myContacts,* Home,ada@example.org ::: al@example.org,\
Mobile,555 0100,Boat,555 0101,Work,\"1 Mill Lane\nLeeds\",1 Mill Lane,Leeds,01234\n";

const OUTLOOK: &str = "Title,First Name,Last Name,Company,Job Title,Business Street,Business City,Business Fax,\
Business Phone,Home Phone,Mobile Phone,Anniversary,Birthday,Categories,E-mail Address,E-mail Type,E-mail 2 Address,Priority\r\n\
Dr,Grace,Hopper,Navy,Admiral,2 Dock Road,Arlington,,555 0200,,555 0201,0/0/00,12/19/1906,Work;Ships,grace@example.org,SMTP,,Normal\r\n";

const SYNC: &str = "--state s x.csv a";

fn synced(sheet: &str) -> Desk {
    let desk = Desk::new();
    desk.put("x.csv", sheet).sync(SYNC).has("Columns of x.csv");
    assert_eq!(desk.text("x.csv"), sheet);
    desk
}

#[track_caller]
fn assert_lines(text: &str, lines: &[&str]) {
    lines
        .iter()
        .for_each(|line| assert!(text.to_lowercase().contains(&line.to_lowercase()), "{line} in:\n{text}"));
}

#[test]
fn googles_export_syncs_both_ways() {
    let desk = synced(GOOGLE);
    let file = desk.file_with("a", "FN:Ada Lovelace");
    let lines = [
        "N:Lovelace;Ada",
        "TITLE:Analyst",
        "EMAIL;TYPE=home:al@",
        "TEL;TYPE=cell:555 0100",
        "X-ABLabel:Boat",
    ];
    assert_lines(&desk.text(&file), &lines);
    assert_lines(&desk.text(&file), &["ADR;TYPE=work:;;1 Mill Lane;Leeds;;01234", "BDAY:--12", "Friends"]);
    assert!(!desk.text(&file).contains("myContacts"));
    desk.edit(&file, "555 0100", "555 0199")
        .edit(&file, "al@", "countess@")
        .edit(&file, "Friends", "Kin")
        .sync(SYNC);
    let expected = GOOGLE.replace("555 0100", "555 0199").replace("al@", "countess@");
    assert_eq!(desk.text("x.csv"), expected.replace("Friends ::: * myContacts", "* myContacts ::: Kin"));
}

#[test]
fn outlooks_export_syncs_both_ways_and_the_report_says_how() {
    let desk = Desk::new();
    let said = desk.put("x.csv", OUTLOOK).sync(SYNC);
    said.has("name_prefix: Title").has("title: Job Title").has("left alone: E-mail Type, Priority");
    let file = desk.file_with("a", "Hopper;Grace;;Dr");
    assert_lines(
        &desk.text(&file),
        &["TEL;TYPE=work:555 0200", "BDAY:1906-12-19", "2 Dock Road;Arlington", "Ships"],
    );
    let more = "TEL;TYPE=home:555 0202\r\nTEL;TYPE=work,fax:555 0203\r\nEMAIL:g@example.org\r\nEND:";
    desk.edit(&file, "END:", more).edit(&file, "Arlington", "Boston").sync(SYNC);
    let expected = OUTLOOK.replace("Arlington,,555 0200,,", "Boston,555 0203,555 0200,555 0202,");
    assert_eq!(desk.text("x.csv"), expected.replace("SMTP,", "SMTP,g@example.org"));
}

#[test]
fn what_a_sheet_has_no_room_for_outlasts_its_edits_and_a_change_of_name() {
    let desk = Desk::new();
    let more = "TEL;TYPE=cell:111\r\nTEL;TYPE=home:222\r\nEMAIL;TYPE=work:ada@example.org\r\nNOTE:kept\r\n";
    desk.put("a/ada.vcf", card("Ada", more)).put("x.csv", "Name;Email;Phone\n").sync(SYNC);
    assert_eq!(desk.text("x.csv"), "Name;Email;Phone\nAda;ada@example.org;111\n");
    desk.edit("x.csv", "111", "333").sync(SYNC);
    desk.edit("x.csv", "Ada;", "Ada King;").sync(SYNC).has("contacts/a: wrote 1 changed");
    assert_lines(
        &desk.text("a/ada.vcf"),
        &["FN:Ada King", ":333", "TYPE=home:222", "TYPE=work:ada@", "NOTE:kept"],
    );
    assert!(!desk.text("a/ada.vcf").contains("111"));
}

#[test]
fn namesakes_and_rows_without_a_name_stay_themselves_when_the_sheet_is_sorted() {
    let desk = synced("Name,Phone\nJohn,111\nJohn,222\n,333\nZoe,444\n");
    let files = ["TEL:222", "TEL:333"].map(|line| desk.file_with("a", line));
    desk.put("x.csv", "Name,Phone\nBo,333\nJohn,555\nJohn,111\n")
        .sync(SYNC)
        .has("wrote 2 changed, 1 deleted");
    assert_eq!([desk.file_with("a", "TEL:555"), desk.file_with("a", "FN:Bo")], files);
}

#[test]
fn a_name_that_a_sheet_makes_up_does_not_replace_one_that_was_entered() {
    let (desk, mum) = (Desk::new(), card("Mum", "N:Doe;Jane;;;\r\nEMAIL:jane@example.org\r\n"));
    desk.put("a/mum.vcf", &mum).put("a/acme.vcf", card("Acme", ""));
    desk.put("x.csv", "First Name,Last Name,Email\nJane,Doe,jane@example.org\n").sync(SYNC);
    assert_eq!((desk.text("a/mum.vcf"), desk.text("a/acme.vcf")), (mum, card("Acme", "")));
    desk.edit("a/acme.vcf", "FN:Acme", "FN:Acme Ltd").sync(SYNC);
    assert_eq!(desk.text("x.csv"), "First Name,Last Name,Email\nJane,Doe,jane@example.org\nAcme Ltd,,\n");
}

#[test]
fn an_empty_file_gets_headings_and_formulas_stay_text() {
    let desk = Desk::new();
    desk.put("x.csv", "")
        .put("a/1.vcf", card("=1+1", "TEL;TYPE=cell:+1 555\r\nBDAY;VALUE=text:spring\r\n"))
        .sync(SYNC);
    assert_lines(&desk.text("x.csv"), &["Phone 1 - Value", "\n'=1+1,", "Mobile,'+1 555"]);
}

#[test]
fn a_damaged_sheet_clears_and_deletes_nothing() {
    let whole = "Name,Home Phone,Mobile\nAda,111,222\nBo,333,444\n";
    for (damaged, cause) in [
        ("Name,Mobile\nAda,222\nBo,444\n", "lost its column"),
        ("Name,Home Phone,Mobile\nAda,111,222\nBo, Jr,333,444\n", "more cells"),
        (&whole[..whole.len() - 6], "cut short"),
        ("", "no row of headings"),
    ] {
        let desk = synced(whole);
        desk.put("x.csv", damaged).run(&format!("sync {SYNC}"), 1).has(cause).lacks("wrote");
        desk.put("x.csv", whole).sync(SYNC).lacks("wrote");
    }
}

#[test]
fn a_date_that_could_be_two_is_not_guessed() {
    let desk = Desk::new();
    desk.put("x.csv", "Name,Birthday\nAda,01/02/1990\n").run(&format!("sync {SYNC}"), 1).has("--date-order");
    desk.sync(&format!("{SYNC} --date-order day-first"));
    desk.file_with("a", "BDAY:1990-02-01");
}

#[test]
fn an_encoding_and_a_date_order_are_remembered() {
    // Without its encoding, the first would pass for Windows-1252 and the second be refused.
    for (encoding, bytes, name) in
        [("windows-1250", &b"\xa3ukasz"[..], "Łukasz"), ("windows-1251", b"\xc8\xe2\xe0\xed", "Иван")]
    {
        let desk = Desk::new();
        desk.put("x.csv", [b"Name,Birthday,Notes\n", bytes, b",01/02/1990,\n"].concat());
        let flags = format!("--date-order day-first --encoding {encoding}");
        desk.run(&format!("sync {SYNC} {flags} --dry-run"), 0).has(&format!("{SYNC} {flags}`"));
        desk.sync(&format!("{SYNC} {flags}"));
        desk.edit(&desk.file_with("a", name), "END:", "NOTE:new\r\nEND:").sync("--state s").lacks("a: wrote");
        assert!(
            std::fs::read(desk.path("x.csv")).unwrap().ends_with(&[bytes, b",01/02/1990,new\n"].concat())
        );
    }
}

#[test]
fn an_empty_file_for_tabs_gets_them_but_not_from_a_dry_run() {
    let desk = Desk::new();
    desk.put("x.tsv", "").put("a/1.vcf", card("Ada", ""));
    desk.run("sync --state s x.tsv a --dry-run", 0).has("Ada");
    assert_eq!(desk.text("x.tsv"), "");
    desk.sync("--state s x.tsv a");
    assert_lines(&desk.text("x.tsv"), &["Name\tFirst Name", "\nAda\t"]);
}

#[test]
fn advice_names_the_commands_flags() {
    let desk = Desk::new();
    desk.put("x.csv", b"Name\n\xc8\xe2\xe0\xed\n").run(&format!("sync {SYNC}"), 2).has("with --encoding (");
    desk.put("x.csv", "a,b\n1,2\n3,4\n").run(&format!("sync {SYNC}"), 2).has("give its layout with --config");
}
