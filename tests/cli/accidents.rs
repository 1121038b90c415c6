//! Accidents to real folders and sheets, and the commands that settle them.

use crate::desk::{Desk, Files, card};

fn person(number: usize) -> String {
    card(&format!("P{number}"), &format!("TITLE:Clerk\r\nEMAIL:p{number}@example.org\r\n"))
}

fn in_step(people: usize) -> Desk {
    let desk = Desk::new();
    (0..people).for_each(|n| _ = desk.put(&format!("a/p{n}.vcf"), person(n)));
    desk.sync("--state s a b");
    desk
}

fn replace_folder(desk: &Desk, from: &str, to: &str) {
    desk.folder(to).names(to).iter().for_each(|name| _ = desk.remove(&format!("{to}/{name}")));
    for name in desk.names(from) {
        std::fs::copy(desk.path(&format!("{from}/{name}")), desk.path(&format!("{to}/{name}"))).unwrap();
    }
}

#[test]
fn a_folder_restored_from_a_backup_is_held_and_a_rejection_mends_it() {
    let desk = in_step(20);
    replace_folder(&desk, "b", "backup");
    desk.edit("a/p0.vcf", "Clerk", "Director")
        .remove("a/p1.vcf")
        .put("a/new.vcf", person(99))
        .sync("--state s");
    replace_folder(&desk, "backup", "b");
    desk.run("sync --state s --dry-run", 1).has("b looks as it did on");
    let json = desk.run("sync --state s --json", 1).json();
    assert_eq!(json["contexts"][1]["holds"][0]["kind"], "rollback");
    desk.run("explain P0 --state s", 0).has("title: held").has("hubsync status");
    desk.run("undo --state s", 2).has("3 changes are held");
    let status = desk.run("status --state s", 1);
    desk.run(status.has("b looks as it did on").advice("to put the 3 back"), 0).has("Rejected 3 changes");
    desk.run("status --state s", 1).has("changes wait for the next sync");
    desk.sync("--state s");
    desk.file_with("b", "Director");
    desk.file_with("b", "P99");
    assert_eq!([desk.names("a").len(), desk.names("b").len()], [20, 20]);
    desk.run("status --state s", 0);
}

#[test]
fn a_restore_that_only_loses_new_cards_is_told_from_deleting_them() {
    let desk = in_step(20);
    replace_folder(&desk, "b", "backup");
    (20..23).for_each(|n| _ = desk.put(&format!("a/p{n}.vcf"), person(n)));
    desk.sync("--state s");
    replace_folder(&desk, "backup", "b");
    desk.run("sync --state s", 1).has("b looks as it did on");
    desk.run("reject --state s", 0);
    desk.sync("--state s");
    (20..23).for_each(|n| _ = desk.remove(&format!("b/p{n}.vcf")));
    desk.sync("--state s");
    assert_eq!(desk.names("a").len(), 20);
}

#[test]
fn nothing_is_written_to_the_folder_of_a_drive_that_is_not_mounted() {
    let desk = in_step(3);
    std::fs::rename(desk.path("a"), desk.path("drive")).unwrap();
    desk.folder("a").put("b/new.vcf", person(99)).run("sync --state s", 1).has("a looks emptied").has("P99");
    // This fails unless the folder is still empty.
    std::fs::remove_dir(desk.path("a")).unwrap();
    std::fs::rename(desk.path("drive"), desk.path("a")).unwrap();
    desk.sync("--state s");
    assert_eq!(desk.names("a").len(), 4);
}

#[test]
fn a_column_that_is_sorted_alone_is_held_until_it_is_approved() {
    let desk = Desk::new();
    let sheet = |address: fn(usize) -> usize| -> String {
        let rows = (0..8).map(|n| format!("Kim Lee{n},555 010{n},k{}@example.org\n", address(n)));
        "Name,Phone,Email\n".chars().chain(rows.collect::<String>().chars()).collect()
    };
    desk.put("x.csv", sheet(|n| n)).sync("--state s a x.csv");
    let first = desk.file_with("a", "k0@example.org");
    desk.put("x.csv", sheet(|n| 7 - n)).run("sync --state s", 1).has("x.csv looks shuffled");
    assert_eq!(desk.file_with("a", "k0@example.org"), first);
    assert_eq!(desk.run("approve --state s --json", 0).json()["records"], 8);
    desk.sync("--state s");
    assert_eq!(desk.file_with("a", "k7@example.org"), first);
}

#[test]
fn flags_set_the_limits_for_one_run() {
    let desk = in_step(40);
    (0..12).for_each(|n| _ = desk.remove(&format!("a/p{n}.vcf")));
    desk.run("sync --state s --dry-run", 1);
    desk.run("sync --state s --hold-bulk-over 101", 2).has("--hold-bulk-over");
    let rehearsed = desk.run("sync --state s --dry-run --hold-bulk-over 40 --hold-window 1h", 0);
    desk.run(rehearsed.advice("to do it"), 0);
    assert_eq!(desk.names("b").len(), 28);

    let connector = |name| format!("[[connectors]]\nname = '{name}'\nplace = '{name}'\n");
    desk.put("c.toml", format!("state = 't'\n{}{}", connector("a"), connector("b"))).sync("--config c.toml");
    desk.remove("a/p20.vcf").run("sync --config c.toml --hold-deletes-over 0", 1).has("1 of 28");
}
