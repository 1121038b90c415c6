//! `hubsync import`.

use crate::desk::{Desk, Files, card, entry};

#[test]
fn an_export_is_taken_in_once_and_never_written_to_and_what_it_lacks_stays() {
    let (desk, export) = (Desk::new(), card("Ada", "TITLE:Poet\r\n") + &card("Cy", ""));
    desk.put("a/ada.vcf", card("Ada", "NOTE:mine\r\n"))
        .put("a/bob.vcf", card("Bob", ""))
        .sync("--state s a b");
    desk.put("export.vcf", &export)
        .run("import --state s export.vcf --dry-run", 0)
        .has("would get 1 new, 1 changed");
    assert_eq!(desk.names("b").len(), 2);
    desk.run("import --state s export.vcf", 0);
    assert!(desk.text("export.vcf") == export && desk.text("b/ada.vcf").contains("Poet"));
    desk.put("export.vcf", card("Cy", "")).run("import --state s export.vcf", 0).lacks("wrote");
    std::fs::remove_file(desk.path("export.vcf")).unwrap();
    desk.run("sync --state s", 0).has("nothing to do");
    assert_eq!(desk.names("b"), ["ada.vcf", "bob.vcf", "cy.vcf"]);
}

#[test]
fn among_several_calendars_it_asks_which() {
    let (desk, event) = (Desk::new(), |uid| entry("VEVENT", uid, "DTSTART:20300107T090000Z\r\n"));
    desk.folder("a/home").folder("a/work").put("a/home/x.ics", event("lunch")).sync("--state s a b");
    desk.put("export.ics", event("review")).run("import --state s export.ics", 2).has("--into").has("work");
    desk.run("import --state s export.ics --into work", 0);
    assert_eq!([desk.names("a/work"), desk.names("b/work")], [["review.ics"]; 2]);
}
