use hubsync::sql::{Driver, SqlValue, Sqlite};

use crate::desk::{Desk, Files, Said, card, entry};

const FOLDERS: &str = r#"state = "s"

[[connectors]]
name = "a"
place = "a"

[[connectors]]
name = "b"
place = "b"
"#;

#[test]
fn levels_and_filters_apply_and_paths_start_from_the_file() {
    let desk = Desk::new();
    let binding = r#"[[bindings]]
        connector = "b"
        domain = "contacts"
        max_level = "inbound_only"
        filters = [{ equals = { field = "categories", value = "work" } }]"#;
    desk.put("c.toml", format!("{FOLDERS}{binding}")).put("b/own.vcf", card("Own", "CATEGORIES:work\r\n"));
    desk.put("a/1.vcf", card("Ada", "CATEGORIES:work\r\n")).put("a/2.vcf", card("Bo", ""));
    Said::by(desk.command("sync --config ../c.toml").current_dir(desk.path("a")), 0);
    assert_eq!([desk.names("a"), desk.names("b")].concat(), ["1.vcf", "2.vcf", "ada.vcf", "own.vcf"]);
    desk.run("sync --state s", 2).has("use --config");
}

#[test]
fn a_date_window_sees_a_series_by_its_occurrences() {
    let desk = Desk::new();
    let more = r#"[[domains]]
        name = "calendar"
        class = "calendar"
        [[bindings]]
        connector = "b"
        domain = "calendar"
        filters = [{ after = { field = "start", date = "now" } }]"#;
    let start = "DTSTART:20000107T090000Z\r\n";
    desk.put("a/1.ics", entry("VEVENT", "past", start));
    desk.put("a/2.ics", entry("VEVENT", "yearly", &format!("{start}RRULE:FREQ=YEARLY\r\n")));
    desk.put("c.toml", format!("{FOLDERS}{more}")).sync("--config c.toml");
    assert_eq!(desk.names("b"), ["yearly.ics"]);
}

#[test]
fn users_sync_apart_and_one_can_be_chosen() {
    let desk = Desk::new();
    let user = |id| {
        format!(
            "[[users]]\nid = '{id}'\naccounts = [{{ connector = 'a', id = '{id}' }}, {{ connector = 'b', id = '{id}' }}]\n"
        )
    };
    desk.put(
        "c.toml",
        FOLDERS.replace("place =", "per_account = true\nplace =") + &user("ada") + &user("bo"),
    );
    desk.folder("a/ada")
        .folder("b/ada")
        .folder("a/bo")
        .put("a/ada/1.vcf", card("X", ""))
        .put("a/bo/1.vcf", card("Y", ""));
    desk.run("sync --config c.toml", 1).has("ada: in step").has("bo: needs attention");
    desk.folder("b/bo").sync("--config c.toml --user bo").lacks("ada");
    assert_eq!([desk.names("b/ada"), desk.names("b/bo")].concat(), ["x.vcf", "y.vcf"]);
    desk.run("sync --config c.toml --user cy", 2).has("no user");
}

/// The manual's example, so that it cannot go stale.
#[test]
fn a_sql_table_syncs_with_a_sheet_of_any_layout() {
    let manual = include_str!("../../docs/command.md");
    let mut examples = manual.split("```toml\n").filter_map(|rest| Some(rest.split_once("```")?.0));
    let desk = Desk::new();
    desk.put("c.toml", examples.find(|example| example.contains("sqlite = ")).unwrap());
    let database = Sqlite::open(desk.put("shop.db", "").path("shop.db")).unwrap();
    database.execute("CREATE TABLE stock (id INTEGER PRIMARY KEY AUTOINCREMENT, code TEXT, name TEXT, price NUMERIC, gone INTEGER DEFAULT 0)").unwrap();
    database.execute("INSERT INTO stock (code, name, price) VALUES ('007', 'Cog', 2.5)").unwrap();
    desk.put("stock.csv", "SKU;Name;Price\nB2;Lever;1,75\n").sync("--config c.toml");
    assert_eq!(desk.text("stock.csv"), "SKU;Name;Price\nB2;Lever;1,75\n007;Cog;2,5\n");

    database.execute("UPDATE stock SET name = 'Gear' WHERE code = '007'").unwrap();
    desk.edit("stock.csv", "B2;Lever;1,75\n", "").sync("--config c.toml");
    assert_eq!(desk.text("stock.csv"), "SKU;Name;Price\n007;Gear;2,5\n");
    let gone = database.connect().unwrap().query("SELECT code FROM stock WHERE gone", &[]).unwrap();
    assert_eq!(gone, [[SqlValue::Text("B2".into())]]);
}

#[test]
fn a_mistake_is_shown_with_its_line_and_nothing_is_made() {
    let desk = Desk::new();
    let binding = "[[bindings]]\nconnector = 'a'\ndomain = 'contacts'\n";
    for (more, line, cause) in [
        ("max_level = \n".into(), 10, ""),
        ("max_levle = 'full'\n".into(), 10, "unknown field `max_levle`"),
        ("max_level = 'most'\n".into(), 10, "inbound_only"),
        ("ca_file = 'x'\n".into(), 7, "does not apply"),
        ("domains = ['notes']\n".into(), 7, "no domain"),
        ("[[connectors]]\nname = 'c'\n".into(), 10, "exactly one of"),
        ("[[connectors]]\nname = 'a'\nplace = 'c'\n".into(), 10, "two connectors"),
        ("[[connectors]]\nname = 'c'\nsqlite = 'missing.db'\n".into(), 10, "missing.db"),
        ("[[connectors]]\nname = 'c'\nplace = 'http://127.0.0.1/'\npassword.env = 'X'\n".into(), 10, "needs a user"),
        ("[settings]\npage_size = 0\n".into(), 10, "page_size"),
        ("[[domains]]\nname = 'x'\nclass = 'contact'\n[[domains]]\nname = 'y'\nfields.z = { refers_to = 'q' }\n".into(), 13, "\"q\""),
        (format!("{binding}{}", binding.replace("'a'", "'c'")), 13, "no connector"),
        ("[[users]]\nid = 'x'\naccounts = [{ connector = 'c', id = 'x' }]\n".into(), 10, "no such connector"),
        ("[store]\npostgres = 'x'\n".into(), 10, "either"),
        ("password = 'hunter2'\n".into(), 10, "secrets are not kept here"),
    ] {
        let more: String = more;
        desk.put("c.toml", format!("{FOLDERS}{more}"));
        desk.run("sync --config c.toml", 2).has(&format!("c.toml, line {line}: ")).has(cause).lacks("hunter2");
        assert!(!desk.path("s").exists());
    }
    desk.run("sync --config none.toml", 2).has("none.toml cannot be read");
    desk.put("c.toml", format!("x = {}", "[".repeat(100_000))).run("sync --config c.toml", 2).has("line 1");
}

#[test]
#[ignore = "needs a PostgreSQL server in HUBSYNC_POSTGRES"]
fn the_state_and_a_table_can_be_in_postgresql() {
    let (desk, address) = (Desk::new(), std::env::var("HUBSYNC_POSTGRES").unwrap());
    let (database, name) =
        (hubsync::sql::Postgres::new(&address).unwrap(), format!("command_{}", std::process::id()));
    database.execute(&format!("CREATE TABLE {name} (id text PRIMARY KEY, name text)")).unwrap();
    let more = format!(
        "[[connectors]]\nname = 'hr'\npostgres = {address:?}\n\
         tables.contacts = {{ name = '{name}', key = ['id'], new_keys = 'client', columns = [{{ name = 'name', field = 'full_name' }}] }}\n\
         [store]\npostgres = {address:?}\nschema = '{name}'\n"
    );
    desk.put("c.toml", FOLDERS.replace("state = \"s\"", "") + &more).put("a/1.vcf", card("Ada", ""));
    desk.sync("--config c.toml").has("contacts/hr: wrote 1 new");
    database.execute(&format!("UPDATE {name} SET name = 'Ada King'")).unwrap();
    desk.sync("--config c.toml");
    desk.file_with("b", "FN:Ada King");
}

#[test]
fn a_flag_that_a_configuration_would_ignore_is_refused_but_not_its_variable() {
    let desk = Desk::new();
    desk.put("c.toml", FOLDERS).run("sync --config c.toml --date-order day-first", 2).has("`date_order`");
    Said::by(desk.command("sync --config c.toml").env("HUBSYNC_DATE_ORDER", "day-first"), 0);
}

#[test]
fn a_sync_of_no_one_says_so() {
    let desk = Desk::new();
    desk.put("c.toml", format!("{FOLDERS}[[users]]\nid = 'ada'\nenabled = false"));
    desk.run("sync --config c.toml", 2).has("no one to sync");
}
