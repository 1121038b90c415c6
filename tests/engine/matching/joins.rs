//! Which rows join, with no setting, and what stops them.

use hubsync::config::{JoinKey, Meaning};
use hubsync::*;

use crate::world::*;

/// Each pair makes this many records, whichever system has which row.
#[track_caller]
fn assert_records(domain: &Domain, count: usize, pairs: &[[&str; 2]]) {
    for [here, there] in pairs.iter().flat_map(|&[one, other]| [[one, other], [other, one]]) {
        let world = World::of(domain.clone(), [ideal(), ideal()]);
        world.create_as("a", "here", here).create_as("b", "there", there).sync();
        assert_eq!(world.records("hub").len(), count, "of {here} and {there}");
        world.assert_count("a b", count).assert_in_step().sync().assert_quiet();
    }
}

#[test]
fn a_name_is_the_same_whatever_its_case_accents_order_and_titles() {
    let pairs = [
        ["José García", "JOSE GARCIA"],
        ["Jose\u{301} Garci\u{301}a", "José García"],
        ["Jürgen Müller", "Jurgen Muller"],
        ["Jürgen Müller", "Juergen Mueller"],
        ["Łukasz Groß", "Lukasz Gross"],
        ["Grace Hopper", "Hopper, Grace"],
        ["Dr. Grace Hopper, Ph.D.", "given_name=Grace; family_name=Hopper"],
        ["Seán O’Neill-Roy", "Sean O'Neill Roy"],
        ["山田 太郎", "山田太郎"],
    ];
    for pair in pairs.map(|pair| pair.map(|name| format!("{name}; emails=[x@example.org]"))) {
        assert_records(&Domain::contacts(), 1, &[[&pair[0], &pair[1]]]);
    }
}

#[test]
fn one_name_joins_with_a_shared_number_or_a_birthday_and_an_address() {
    let pairs = [
        ["Ada Moss; phones=[+44 7700 900123]", "Ada Moss; phones=[07700 900123]"],
        ["Ada Moss; phones=[+44 (0)7700 900123]", "Ada Moss; phones=[0044 7700-900123]"],
        ["Ada Moss; phones=[+1 202 555 0147]", "Ada Moss; phones=[(202) 555-0147]"],
        ["Ada Moss; phones=[+447700900123]", "Ada Moss; phones=[447700900123]"],
        [
            "Ada Moss; birthday=1985-12-10; addresses=[{street:4 High Street|city:Leeds|country:GB}]",
            "Ada Moss; birthday=--1210; addresses=[{street:4 High St.|country:United Kingdom}]",
        ],
    ];
    assert_records(&Domain::contacts(), 1, &pairs);
}

#[test]
fn companies_and_cards_with_no_name_or_nothing_else_join() {
    let pairs = [
        ["organization=Hill Taxis Ltd.; note=a", "Hill Taxis; organization=Hill Taxis Limited"],
        ["phones=[+44 113 496 0000]", "0113 496 0000; phones=[0113 496 0000]"],
        ["emails=[x@example.org]; note=a", "x@example.org; emails=[X@example.org]"],
        ["Lucy Ward; note=alto", "lucy ward; categories=[Choir]"],
    ];
    assert_records(&Domain::contacts(), 1, &pairs);
}

#[test]
fn evidence_against_a_join_stops_it() {
    let pairs = [
        ["John Smith; birthday=1950-01-01", "John Smith; birthday=1985-05-05"],
        ["John Smith Sr.", "John Smith Jr."],
        ["John Smith", "John Smith; name_suffix=Jr."],
        ["Mr Sam Smith", "Mrs Sam Smith"],
        ["John Smith; middle_name=Paul", "John Smith; middle_name=Adam"],
        ["J Smith; given_name=John", "J Smith; given_name=Jane"],
        ["Dr Patel", "Mrs Patel"],
        ["Nguyễn Thị Thúy", "Nguyễn Thị Thủy"],
        ["Anna @ Work", "Bob @ Work"],
        ["John Smith; organization=John Smith Ltd", "John Smith Jr.; organization=John Smith"],
        ["organization=Hill; emails=[ann@hill.example]", "organization=Hill; emails=[bob@hill.example]"],
        ["organization=Hill Taxis", "organization=Hill Coaches"],
        ["organization=Hill; department=Sales", "organization=Hill; department=Repairs"],
        ["organization=Hill", "Ann Roy; organization=Hill"],
    ];
    for pair in pairs.map(|pair| pair.map(|row| format!("{row}; phones=[0113 496 0000]"))) {
        assert_records(&Domain::contacts(), 2, &[[&pair[0], &pair[1]]]);
    }
}

#[test]
fn namesakes_and_numbers_that_only_end_alike_stay_two() {
    let pairs = [
        ["Ann Roy; emails=[ann@one.example]", "Ann Roy; emails=[ann@two.example]"],
        ["Ann Roy; emails=[ann@one.example]", "Ann Roy"],
        ["Ann Roy; organization=Hill", "Ann Roy; organization=Dale"],
        ["Ann Roy; phones=[+44 7700 900123]", "Ann Roy; phones=[+49 7700 900123]"],
        ["Ann Roy; phones=[+44 7700 900123]", "Ann Roy; phones=[07800 900123]"],
        ["Ann Roy; phones=[+44 113 496 0000 x12]", "Ann Roy; phones=[0113 496 0000 x13]"],
        [
            "Ann Roy; phones=[0113 496 0000, 07700 900001/cell]",
            "Ann Roy; phones=[0113 496 0000, 07700 900002/cell]",
        ],
        [
            "Boots; organization=Boots; phones=[0113 496 0000]",
            "Boots; organization=Boots; phones=[0161 496 0000]",
        ],
        ["Dave; note=plumber", "Dave; note=from school"],
        ["Choir; kind=group", "Choir"],
    ];
    assert_records(&Domain::contacts(), 2, &pairs);
}

#[test]
fn one_uid_joins_whatever_speaks_against_it() {
    let pair = ["John Smith; uid=1; birthday=1950-01-01", "Jane Smith; uid=1; birthday=1985-05-05"];
    assert_records(&Domain::contacts(), 1, &[pair]);
}

#[test]
fn a_row_that_could_be_the_fathers_or_the_sons_joins_neither() {
    let (world, line) = (World::ideal(2), "John Smith; phones=[0113 496 0000]");
    let (father, son) = (format!("{line}; birthday=1950-01-01"), format!("{line}; birthday=1985-05-05"));
    world.create_as("a", "father", &father).create_as("a", "son", &son);
    world.create_as("b", "who", &format!("{line}; note=owes me")).sync();
    for (id, row) in [("father", father), ("son", son)] {
        assert_eq!(world.folder("a").get(id), Some(crate::notation::record("full_name", &row)));
    }
}

#[test]
fn a_father_and_his_son_in_both_systems_each_find_their_own() {
    let (world, line) = (World::ideal(2), "John Smith; phones=[0113 496 0000]");
    let [father, son] = ["1950-01-01", "1985-05-05"].map(|day| format!("{line}; birthday={day}"));
    world.create_as("a", "1", &format!("{father}; note=old")).create_as("a", "2", &son);
    world.create_as("b", "1", &format!("{son}; note=young")).create_as("b", "2", &father).sync();
    world.assert_all([&format!("{father}; note=old"), &format!("{son}; note=young")]).assert_in_step();
}

#[test]
fn events_join_by_title_and_instant_unless_their_places_or_recurrences_differ() {
    let noon = "Lunch; start=2030-03-01T12:00:00Z";
    let with = |more: &str| format!("{noon}; {more}");
    assert_records(
        &Domain::calendar(),
        1,
        &[[&with("location=Bath"), "lunch; start=2030-03-01T13:00:00+01:00"]],
    );
    let pairs: [[&str; 2]; 3] = [
        [&with("location=Berlin"), &with("location=Paris")],
        [noon, &with("recurrence=FREQ=WEEKLY")],
        [noon, "Lunch; start=2030-03-01T12:00:00+01:00"],
    ];
    assert_records(&Domain::calendar(), 2, &pairs);
}

#[test]
fn a_custom_domain_has_the_same_meanings_and_vetoes_in_code_and_in_a_file() {
    let in_code = Domain::new("patients")
        .meaning("name", Meaning::Name)
        .meaning("phone", Meaning::Phone)
        .key(JoinKey::new(["name", "phone"]).unless_different(["born"]));
    let in_a_file = serde_json::json!({
        "name": "patients",
        "meanings": { "name": "name", "phone": "phone" },
        "keys": [{ "parts": ["name", "phone"], "unless_different": ["born"] }],
    });
    let ole = "Ole Brändt; phone=+49 171 5550123; born=1950-01-01";
    for domain in [in_code, serde_json::from_value(in_a_file).unwrap()] {
        assert_records(&domain, 1, &[[ole, "Brandt, Ole; phone=0171 5550123"]]);
        assert_records(&domain, 2, &[[ole, "Ole Brändt; phone=0171 5550123; born=1985-05-05"]]);
    }
}

#[test]
fn linked_rows_stay_linked_when_they_come_to_differ() {
    let world = World::ideal(2);
    world.create("a", "Ann Roy; phones=[0113 496 0000]; birthday=1950-01-01").settle();
    world.edit("b", "Ann Roy", "Bea Roy; birthday=1985-05-05").scan();
    world.assert_all(["Bea Roy; phones=[0113 496 0000]; birthday=1985-05-05"]).assert_quiet();
}
