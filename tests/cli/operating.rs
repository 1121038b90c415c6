//! Seeing and taking back what sync does, by following the command's own advice.

use crate::desk::{Desk, Files, Said, card};

impl Said {
    /// The arguments of the first command that is named after these words.
    #[track_caller]
    pub fn advice(&self, lead: &str) -> &str {
        let after = self.has(lead).0.split_once(lead).unwrap().1;
        after.split_once("`hubsync ").unwrap().1.split('`').next().unwrap()
    }
}

fn crowd() -> Desk {
    let desk = Desk::new();
    for number in 0..10 {
        desk.put(&format!("a/p{number}.vcf"), card(&format!("P{number}"), "NOTE:old\r\nX-PET:cat\r\n"));
    }
    desk.sync("--state s a b");
    desk
}

fn contents(desk: &Desk, folder: &str) -> Vec<Vec<String>> {
    let lines = |name: &String| {
        let mut lines = Vec::from_iter(desk.text(&format!("{folder}/{name}")).lines().map(str::to_owned));
        lines.retain(|line| ["UID", "FN", "NOTE", "X-PET"].iter().any(|name| line.starts_with(name)));
        lines.sort();
        lines
    };
    desk.names(folder).iter().map(lines).collect()
}

/// Returns what the sync said that held the deletes.
fn delete_most(desk: &Desk) -> Said {
    (0..8).for_each(|number| _ = desk.remove(&format!("a/p{number}.vcf")));
    desk.run("sync --state s", 1)
}

#[test]
fn most_of_a_folder_deleted_and_approved_by_mistake_comes_back() {
    let desk = crowd();
    let before = contents(&desk, "a");
    let approved = desk.run(delete_most(&desk).advice("everywhere"), 0);
    let synced = desk.run(approved.advice("to carry this out"), 0);
    assert_eq!(desk.names("b").len(), 2);
    desk.edit("a/p9.vcf", "old", "new").sync("--state s");

    let history = desk.run(synced.advice("to see what happened"), 0);
    history.has("- 8 deleted in contacts/a: P0; P1").has("held deletes approved");
    let story = desk.run("explain --state s p3.vcf", 0);
    story.has("Deleted: the delete came from a at").has("\"old\"");
    assert_eq!(story.advice("all that went with it"), history.advice("to get back the 8"));
    assert_eq!(synced.advice("a mistake"), history.advice("to get back the 8"));

    let preview = desk.run(&format!("{} --dry-run", history.advice("to get back the 8")), 0);
    let undone = desk.run(preview.has("Nothing was changed").advice("to do it"), 0);
    desk.run("status --state s", 1).has("8 records to bring up to date");
    desk.run(undone.has("+ P7 (restored)").advice("to carry this out"), 0);
    desk.edit("a/p9.vcf", "new", "old").sync("--state s");
    assert_eq!([contents(&desk, "a"), contents(&desk, "b")], [before.clone(), before]);
    desk.run("verify --state s", 0).has("no difference found");
}

#[test]
fn held_deletes_need_no_undo_and_an_approval_is_taken_back_before_it_spreads() {
    let desk = crowd();
    delete_most(&desk);
    desk.run("undo --state s", 2).has("hubsync reject --state s");
    let status = desk.run("status --state s", 1);
    let approved = desk.run(status.has("8 of 10").advice("everywhere"), 0);
    desk.run("reject --state s", 2).has("hubsync undo --state s");
    let undone = desk.run(approved.advice("a mistake"), 0);
    desk.run(status.advice("everywhere"), 2).has("no longer held");
    desk.run(desk.run(undone.advice("to put the 8 back"), 0).advice("to carry this out"), 0);
    assert_eq!([desk.names("a").len(), desk.names("b").len()], [10, 10]);
}

#[test]
fn a_dry_run_shows_the_writes_and_makes_no_file() {
    let desk = Desk::new();
    let said = desk.put("a/ada.vcf", card("Ada", "NOTE:old\r\n")).run("sync --state s a b --dry-run", 0);
    said.has("to contacts/b:\n  + Ada (new)");
    assert!(!desk.path("s").exists() && desk.names("b").is_empty());
    desk.run(said.advice("to do it"), 0);
    desk.edit("a/ada.vcf", "old", "new").run("sync --state s --dry-run", 0).has(r#"note: "old" -> "new""#);
    desk.file_with("b", "NOTE:old");
    desk.run("sync --state s --dry-run --watch", 2);
}

#[test]
fn a_value_that_lost_is_brought_back_and_one_record_is_undone_by_name() {
    let desk = crowd();
    let synced = desk.edit("a/p1.vcf", "old", "from a").edit("b/p1.vcf", "old", "from b").sync("--state s");
    let conflicts = desk.run(synced.advice("a value that lost"), 0);
    desk.run(conflicts.has(r#""from b" from b lost to "from a""#).advice("as in"), 0);
    desk.sync("--state s");
    desk.file_with("a", "NOTE:from b");
    desk.run("undo --state s --record P", 2).has("matches 10 records");
    desk.run("undo --state s --record P1", 0).has(r#"note: "from b" -> "from a""#);
    desk.run("resolve --state s 99999", 2).has("hubsync conflicts --state s");
    desk.run("resolve --state s P1", 2).has("--split");
}

#[test]
fn a_held_item_is_settled_and_a_wrong_join_is_split() {
    let (desk, jo) = (Desk::new(), |uid: &str| {
        card("Jo", &format!("TEL:555\r\nNOTE:{uid}\r\n")).replace(":jo", &format!(":{uid}"))
    });
    desk.put("a/1.vcf", jo("one")).put("a/2.vcf", jo("two")).put("b/3.vcf", jo("three"));
    let status = desk.run(desk.run("sync --state s a b", 1).advice("see the choices"), 1);
    desk.run(status.has("--different").has("--ignore").advice("the same as"), 0);
    desk.sync("--state s");
    assert_eq!(desk.names("a").len(), 2);
    desk.run(desk.run("explain --state s 3.vcf", 0).advice("not this record at all"), 0);
    desk.sync("--state s");
    assert_eq!([desk.names("a").len(), desk.names("b").len()], [3, 3]);
    assert!(desk.text("b/3.vcf").contains("NOTE:three"));
}

#[test]
fn the_copies_of_a_first_sync_are_removed_on_request() {
    let desk = crowd();
    desk.run(desk.run("undo --state s", 0).has("nothing to take back").advice("to remove the copies"), 0);
    desk.sync("--state s");
    assert_eq!([desk.names("a").len(), desk.names("b").len()], [10, 0]);
}

#[test]
fn verify_writes_only_when_asked_to_repair() {
    let desk = crowd();
    let found = desk.edit("b/p1.vcf", "old", "new").run("verify --state s", 1);
    assert!(desk.text("a/p1.vcf").contains("NOTE:old"));
    desk.run(found.has("drift: P1: note").advice("spread it"), 0).has("hubsync undo --state s");
    desk.file_with("a", "NOTE:new");
}

#[test]
fn every_subcommand_has_json_escapes_control_characters_and_needs_a_state() {
    let (desk, name) = (Desk::new(), "A\u{9b}2J\u{202e}da");
    desk.put("a/1.vcf", card(name, "NOTE:a\r\n"))
        .put("b/1.vcf", card(name, "NOTE:b\r\n"))
        .sync("--state s a b");
    desk.edit("a/1.vcf", "NOTE:a", "NOTE:c");
    let subcommands = [
        ("sync --dry-run", "contexts", 0),
        ("explain 1.vcf", "matches", 0),
        ("status", "contexts", 0),
        ("history", "sessions", 0),
        ("conflicts", "conflicts", 0),
        ("undo --dry-run", "kept", 0),
        ("verify", "contexts", 1),
    ];
    for (subcommand, list, status) in subcommands {
        let json = desk.run(&format!("{subcommand} --state s --json"), status);
        assert!(!json.json()[list].is_null() && json.json()["advice"].is_array(), "{}", json.0);
        for said in [json, desk.run(&format!("{subcommand} --state s"), status)] {
            said.lacks("\u{9b}").lacks("\u{202e}");
        }
        desk.run(&format!("{subcommand} --state none"), 2).has("hubsync sync --state none");
    }
    assert!(desk.run("approve --state s --json", 2).json()["error"].is_string());
    desk.run("explain --state s nobody", 1).has("No record");
}

#[test]
fn arguments_that_make_no_sense_are_refused_in_json_too() {
    for (arguments, cause) in [
        ("undo --json", "--state"),
        ("--json sink", "sink"),
        ("history --state s --limit 0 --json", "--limit"),
    ] {
        let said = Desk::new().run(arguments, 2);
        assert!(said.json()["error"].as_str().unwrap().contains(cause), "{}", said.0);
    }
}

#[test]
fn a_dry_run_warns_of_a_place_that_would_be_forgotten() {
    crowd().folder("c").run("sync --state s a c --dry-run", 0).has("was not named");
}
