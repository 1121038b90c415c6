//! A card is sent only what cards have, unless the host asks for more, and what it cannot be sent is reported.

use std::fs;
use std::path::PathBuf;

use hubsync::config::{FieldMap, Mapping};
use hubsync::*;
use tempfile::TempDir;

use crate::team::*;

struct Cards(Team, TempDir);

impl Cards {
    fn new() -> Self {
        let team = Team::apart();
        team.crm().put("7", person("Charles Babbage").with("stage", "won").with("worth", 9000));
        Self(team, tempfile::tempdir().unwrap())
    }

    /// Returns the card's file, and its text.
    fn sync(&self, asked_for: &[&str]) -> (PathBuf, String) {
        let binding =
            Binding::new("phone", "contacts").mapping(Mapping::new().keep(asked_for.iter().copied()));
        let folder = vdir::VdirConnector::new().folder("contacts", self.1.path());
        let hub = self
            .0
            .builder()
            .connector("crm", self.0.crm.clone())
            .connector("phone", folder)
            .binding(binding)
            .build()
            .unwrap();
        assert!(hub.sync("ada").unwrap().is_in_step() && hub.verify("ada").unwrap().is_in_step());
        let mut files = fs::read_dir(self.1.path()).unwrap().map(|file| file.unwrap().path());
        let file = files.find(|file| file.extension().is_some_and(|it| it == "vcf")).unwrap();
        let text = fs::read_to_string(&file).unwrap();
        (file, text)
    }
}

#[test]
fn a_crms_own_fields_reach_a_card_only_once_they_are_asked_for() {
    let cards = Cards::new();
    let (_, card) = cards.sync(&[]);
    assert!(card.contains("Babbage") && !card.contains("X-HUBSYNC"), "{card}");
    let (_, card) = cards.sync(&["stage"]);
    assert!(card.contains("won") && !card.contains("worth"), "{card}");
}

#[test]
fn a_card_that_is_saved_without_its_extensions_clears_nothing() {
    let cards = Cards::new();
    let (file, card) = cards.sync(&["stage"]);
    let lines = card
        .lines()
        .filter(|line| !line.starts_with("X-"))
        .map(|line| line.replace("END:", "NOTE:met\r\nEND:"));
    fs::write(file, Vec::from_iter(lines).join("\r\n")).unwrap();
    cards.sync(&["stage"]);
    assert_eq!(
        cards.0.crm().get("7").unwrap(),
        person("Charles Babbage").with("stage", "won").with("worth", 9000).with("note", "met")
    );
    cards.0.crm().edit("7", [("stage", "lost")]);
    assert!(cards.sync(&["stage"]).1.contains("lost"));
}

#[test]
fn an_email_whose_label_has_no_slot_is_reported() {
    let mapping = Mapping::new().field(FieldMap::new("emails").slot("HomeMail", "home"));
    let team = Team::of(Domain::contacts(), |binding| binding.mapping(mapping));
    let altered =
        || Vec::from_iter(team.sync("ada").contexts[0].altered.samples.iter().map(|it| it.fields.clone()));
    let row = team.phone("ada").add(person("Charles Babbage"));
    assert_eq!(altered(), [["emails"]]);
    team.phone("ada").edit(&row, [("note", "met")]);
    assert!(altered().is_empty());
    team.phone("ada")
        .edit(&row, Patch::new().set("emails", Value::list([Value::labelled("cb@example.org", "club")])));
    assert_eq!(altered(), [["emails"]]);
}
