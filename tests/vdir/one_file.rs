use crate::world::{Files, World, card};

fn book(cards: &[&str]) -> World {
    let world = World::with("a.vcf");
    world.put("a.vcf", cards.concat()).sync();
    world
}

#[test]
fn writes_change_only_their_own_cards() {
    let (ada, bo) = (card("ada", "Ada", "NOTE:one\r\n"), card("bo", "Bo", ""));
    let world = book(&["\u{feff}", &ada, "\r\n", &bo, &card("cy", "Cy", "")]);
    world.edit("b/ada.vcf", "one", "two").remove("b/cy.vcf").put("b/d.vcf", card("di", "Di", "")).sync();
    let rest = world.text("a.vcf").replace(&format!("\u{feff}{}\r\n{bo}", ada.replace("one", "two")), "");
    assert!(rest.starts_with("BEGIN") && rest.contains("FN:Di") && !rest.contains("Cy"), "{rest}");
}

#[test]
fn cards_without_uids_stay_themselves_through_edits_and_a_namesakes_delete() {
    let [one, two] = ["TEL:111\r\n", "TEL:222\r\n"].map(|phone| card("", "John Smith", phone));
    let world = book(&[&one, &two, &card("", "Bo", "NOTE:one\r\n")]);
    let (second, bo) = (world.copy_of("222"), world.copy_of("FN:Bo"));
    world.edit("a.vcf", &one, "").edit("a.vcf", "NOTE:one", "NOTE:two").edit(&second, "222", "333").sync();
    assert_eq!(
        (world.names("b").len(), world.copy_of("TEL:333"), world.copy_of("two")),
        (2, second, bo.clone())
    );
    world.edit(&bo, "FN:Bo", "FN:Boris").sync();
    assert_eq!(world.text("a.vcf"), two.replace("222", "333") + &card("", "Boris", "NOTE:two\r\n"));
}

#[test]
fn a_file_cut_to_half_or_to_nothing_is_reported_and_the_good_copies_stay() {
    let whole = ["ada", "bo", "cy"].map(|name| card(name, name, "")).concat();
    for (kept, cause) in [(whole.len() / 2, "cut short"), (20, "cut short"), (0, "cut to nothing")] {
        let world = book(&[&whole]);
        world.put("a.vcf", &whole[..kept]).put("b/di.vcf", card("di", "Di", "")).report();
        let report = world.report();
        assert!(!report.is_in_step() && report.to_string().contains(cause), "{report}");
        assert_eq!(world.names("b").len(), 4);
    }
}

#[test]
fn an_empty_file_is_filled_and_can_be_emptied_again() {
    let world = World::with("a.vcf");
    assert!(world.put("b/ada.vcf", card("ada", "Ada", "")).sync().text("a.vcf").contains("FN:Ada"));
    assert_eq!(world.remove("b/ada.vcf").sync().text("a.vcf").trim(), "");
}

#[test]
fn a_file_of_another_kind_is_never_written_to() {
    let world = World::with("a.vcf");
    let report = world.put("a.vcf", "Dear diary").put("b/ada.vcf", card("ada", "Ada", "")).report();
    assert!(report.to_string().contains("nothing in it that can be read"), "{report}");
    assert_eq!(world.text("a.vcf"), "Dear diary");
}

#[test]
fn an_older_copy_put_over_the_file_deletes_nothing() {
    let people =
        |numbers: std::ops::Range<u32>| numbers.map(|n| card(&format!("u{n}"), &format!("P{n}"), ""));
    let world = book(&[&String::from_iter(people(0..20))]);
    let older = world.text("a.vcf");
    for (n, person) in people(20..27).enumerate() {
        world.put(&format!("b/new{n}.vcf"), person);
    }
    let report = world.sync().put("a.vcf", older).report();
    let holds = Vec::from_iter(report.holds().map(|hold| (hold.kind, hold.records.count)));
    assert_eq!(holds, [(hubsync::report::HoldKind::Rollback, 7)], "{report}");
    assert_eq!(world.names("b").len(), 27);
}
