//! A configuration's connector is pointed at other data. Nothing may be read as a delete.

use hubsync::sql::{Driver, Sqlite};

use crate::desk::{Desk, Files, card};

const USERS: &str =
    "[[users]]\nid = 'me'\naccounts = [{ connector = 'a', id = 'me' }, { connector = 'b', id = 'me' }]";

fn configuration(b: &str, users: &str) -> String {
    format!("state = 's'\n[[connectors]]\nname = 'a'\nplace = 'a'\n[[connectors]]\nname = 'b'\n{b}\n{users}")
}

/// Format 1 had none.
fn forget_locations(desk: &Desk) {
    let paths = "'$.context.location', '$.context.location_alias'";
    let forget = format!("UPDATE hubsync_data_contexts SET document = json_remove(document, {paths})");
    Sqlite::open(desk.path("s")).unwrap().execute(&forget).unwrap();
}

#[test]
fn another_folder_is_joined_and_filled() {
    for (more, users, within) in
        [("", USERS, ""), ("per_account = true", "", "/me"), ("per_account = true", USERS, "/me")]
    {
        let (desk, old, new) = (Desk::new(), format!("b{within}"), format!("c{within}"));
        let point_at =
            |place: &str| desk.put("c.toml", configuration(&format!("place = '{place}'\n{more}"), users));
        desk.folder(&old).folder(&new).put("a/ada.vcf", card("Ada", "")).put("a/bo.vcf", card("Bo", ""));
        point_at("b").sync("--config c.toml");
        desk.put(&format!("{new}/bo.vcf"), card("Bo", "")).put(&format!("{new}/cy.vcf"), card("Cy", ""));
        point_at("c").sync("--config c.toml");
        for folder in ["a", &new] {
            assert_eq!(desk.names(folder), ["ada.vcf", "bo.vcf", "cy.vcf"]);
        }
        assert_eq!(desk.names(&old), ["ada.vcf", "bo.vcf"]);
    }
}

#[test]
fn another_database_or_table_is_joined_and_filled() {
    let desk = Desk::new();
    desk.put("a/ada.vcf", card("Ada", ""));
    for (file, table, name) in
        [("one.db", "people", "Bo"), ("two.db", "people", "Cy"), ("two.db", "staff", "Dee")]
    {
        if !desk.path(file).exists() {
            desk.put(file, "");
        }
        let database = Sqlite::open(desk.path(file)).unwrap();
        database
            .execute(&format!("CREATE TABLE {table} (id INTEGER PRIMARY KEY AUTOINCREMENT, full_name TEXT)"))
            .unwrap();
        database.execute(&format!("INSERT INTO {table} (full_name) VALUES ('{name}')")).unwrap();
        let b = format!(
            "sqlite = '{file}'\ntables.contacts = {{ name = '{table}', key = ['id'], columns = [{{ name = 'full_name' }}] }}"
        );
        desk.put("c.toml", configuration(&b, "")).sync("--config c.toml");
    }
    for name in ["Ada", "Bo", "Cy", "Dee"] {
        desk.file_with("a", &format!("FN:{name}"));
    }
}

#[test]
fn places_that_move_together_with_their_state_are_the_same_data() {
    let desk = Desk::new();
    desk.folder("old/a").folder("old/b").put("old/c.toml", configuration("place = 'b'", USERS));
    for name in ["Ada", "Bo", "Cy"] {
        desk.put(&format!("old/a/{name}.vcf"), card(name, ""));
    }
    desk.sync("--config old/c.toml");
    std::fs::rename(desk.path("old"), desk.path("new")).unwrap();
    desk.remove("new/b/bo.vcf").sync("--config new/c.toml");
    assert_eq!(desk.names("new/a"), ["Ada.vcf", "Cy.vcf"]);
}

#[test]
fn moving_only_the_state_and_then_the_whole_directory_keeps_the_links() {
    for users in ["", USERS] {
        let (desk, text) = (Desk::new(), configuration("place = 'b'", users));
        desk.folder("old/a").folder("old/b").folder("old/var").put("old/c.toml", &text);
        for name in ["ada", "bo", "cy", "dee"] {
            desk.put(&format!("old/a/{name}.vcf"), card(name, ""));
        }
        desk.sync("--config old/c.toml");
        std::fs::rename(desk.path("old/s"), desk.path("old/var/s")).unwrap();
        desk.put("old/c.toml", text.replace("'s'", "'var/s'"));
        desk.remove("old/b/bo.vcf").sync("--config old/c.toml");
        assert_eq!(desk.names("old/a"), ["ada.vcf", "cy.vcf", "dee.vcf"]);

        std::fs::rename(desk.path("old"), desk.path("new")).unwrap();
        desk.remove("new/b/cy.vcf").sync("--config new/c.toml");
        assert_eq!(desk.names("new/a"), ["ada.vcf", "dee.vcf"]);
    }
}

#[test]
fn a_folder_of_the_same_name_elsewhere_is_other_data_though_the_first_is_gone() {
    let desk = Desk::new();
    desk.put("a/ada.vcf", card("Ada", "")).put("a/bo.vcf", card("Bo", ""));
    desk.put("c.toml", configuration("place = 'b'", "")).sync("--config c.toml");
    std::fs::remove_dir_all(desk.path("b")).unwrap();
    desk.folder("other/b")
        .put("other/b/bo.vcf", card("Bo", ""))
        .put("c.toml", configuration("place = 'other/b'", ""));
    desk.sync("--config c.toml");
    assert_eq!([desk.names("a"), desk.names("other/b")], [["ada.vcf", "bo.vcf"]; 2]);
}

#[test]
fn a_renamed_card_with_no_uid_keeps_its_copy_when_the_directory_moves() {
    let desk = Desk::new();
    let bare = |name: &str, tel: u8| {
        format!("BEGIN:VCARD\r\nVERSION:3.0\r\nFN:{name}\r\nTEL:{tel}\r\nEND:VCARD\r\n")
    };
    desk.folder("old/a").put("old/c.toml", configuration("place = 'b.vcf'", ""));
    desk.put("old/b.vcf", bare("Ada Byron", 1) + &bare("Bo", 2)).sync("--config old/c.toml");
    desk.edit("old/b.vcf", "Byron", "King").sync("--config old/c.toml");
    let names = desk.names("old/a");
    std::fs::rename(desk.path("old"), desk.path("new")).unwrap();
    desk.edit("new/b.vcf", "TEL:1", "TEL:3").sync("--config new/c.toml");
    assert_eq!(desk.names("new/a"), names);
    desk.file_with("new/a", "TEL:3");
}

#[test]
fn another_copy_that_is_named_in_the_upgrade_while_the_first_is_away_deletes_nothing() {
    let desk = Desk::new();
    for name in ["ada", "bo", "cy"] {
        desk.put(&format!("a/{name}.vcf"), card(name, ""));
    }
    desk.folder("usb/b").folder("home");
    desk.put("c.toml", configuration("place = 'usb/b'", "")).sync("--config c.toml");
    forget_locations(&desk);

    std::fs::rename(desk.path("usb/b"), desk.path("home/b")).unwrap();
    desk.remove("home/b/bo.vcf").put("c.toml", configuration("place = 'home/b'", "")).sync("--config c.toml");
    assert_eq!([desk.names("a"), desk.names("home/b")], [["ada.vcf", "bo.vcf", "cy.vcf"]; 2]);
}

#[cfg(unix)]
#[test]
fn a_linked_drive_that_is_away_in_the_upgrade_stays_the_same_data_and_no_other_does() {
    for (mounted_at, left) in
        [("usb", &["ada.vcf", "cy.vcf"][..]), ("copy", &["ada.vcf", "bo.vcf", "cy.vcf"])]
    {
        let desk = Desk::new();
        let link_to = |target: &str| std::os::unix::fs::symlink(target, desk.path("link")).unwrap();
        for name in ["ada", "bo", "cy"] {
            desk.put(&format!("a/{name}.vcf"), card(name, ""));
        }
        link_to("usb");
        desk.folder("usb/b").put("c.toml", configuration("place = 'link/b'", "")).sync("--config c.toml");
        forget_locations(&desk);
        std::fs::rename(desk.path("usb"), desk.path("away")).unwrap();
        desk.remove("away/b/bo.vcf").run("sync --config c.toml", 1);

        std::fs::rename(desk.path("away"), desk.path(mounted_at)).unwrap();
        std::fs::remove_file(desk.path("link")).unwrap();
        link_to(mounted_at);
        desk.sync("--config c.toml");
        assert_eq!([desk.names("a"), desk.names("link/b")], [left; 2]);
    }
}

#[cfg(unix)]
#[test]
fn a_link_that_leads_to_itself_is_a_place_that_is_not_there() {
    let desk = Desk::new();
    std::os::unix::fs::symlink("link", desk.path("link")).unwrap();
    desk.run("sync --state s a link/b", 2).has("does not exist");
}
