//! A contact sheet's column gets and gives only what it means, and what is left out is no one's edit.

use hubsync::{Patch, Record, Value};

use crate::contacts::{contact_in, date, synced};

fn address(street: &str, label: &str) -> Value {
    Record::from([("street", street), ("label", label)]).into()
}

fn plain(value: &str) -> Value {
    Record::from([("value", value)]).into()
}

#[test]
fn thunderbirds_birthday_goes_both_ways_with_and_without_its_year() {
    let text = |date: &str| format!("First Name,Birth Year,Birth Month,Birth Day\nAda,{date}\n");
    let sheet = synced(&text("1985,12,10"));
    assert_eq!(sheet.contact().get("birthday"), Some(&date(1985, 12, 10)));
    sheet.type_in(&text(",02,29"));
    assert_eq!(sheet.contact().text("birthday"), Some("--0229"));
    for (birthday, cells) in
        [(date(1990, 3, 4), "1990,3,4"), ("--0506".into(), ",5,6"), (date(1604, 7, 8), ",7,8")]
    {
        sheet.edit([("birthday", birthday)]);
        assert_eq!(sheet.text(), text(cells));
    }
    sheet.edit(Patch::new().clear("birthday"));
    assert_eq!(sheet.text(), text(",,"));
    assert_eq!(contact_in("Name,Birth Month,Birth Day\nAda,2,3\n").text("birthday"), Some("--0203"));
}

#[test]
fn a_year_alone_is_left_alone_and_an_impossible_day_clears_nothing() {
    let text = |row: &str| format!("First Name,Birth Year,Birth Month,Birth Day,Notes\n{row}\n");
    let sheet = synced(&text("Ada,1985,,,"));
    sheet.edit([("note", "Hi")]);
    assert_eq!((sheet.contact().get("birthday"), sheet.text()), (None, text("Ada,1985,,,Hi")));
    sheet.edit([("birthday", "--0506")]);
    assert_eq!(sheet.text(), text("Ada,1985,,,Hi"));
    sheet.type_in(&text("Ada,1985,2,3,Hi"));
    sheet.save(&text("Ada,1985,2,30,Hi"));
    assert!(sheet.hub.sync("ada").unwrap().to_string().contains("birthday"));
    assert_eq!(sheet.contact().get("birthday"), Some(&date(1985, 2, 3)));
}

#[test]
fn a_birthday_without_a_year_has_none_in_any_form() {
    for cell in ["1604-02-03", "03.02.1604", "--02-03", "3.2."] {
        assert_eq!(
            contact_in(format!("Name;Birthday\nAda;{cell}\n")).text("birthday"),
            Some("--0203"),
            "{cell}"
        );
    }
    assert_eq!(
        contact_in("Name,Birth Year,Birth Month,Birth Day\nAda,1604,2,3\n").text("birthday"),
        Some("--0203")
    );
    let sheet = synced("Name,Birthday,Anniversary\nAda,,\n");
    sheet.edit([("birthday", date(1604, 2, 3)), ("anniversary", date(1604, 2, 29))]);
    assert_eq!(sheet.text(), "Name,Birthday,Anniversary\nAda,'--02-03,'--02-29\n");
}

#[test]
fn outlook_is_given_no_birthday_without_a_year() {
    let text = |row: &str| format!("First Name,Birthday,E-mail Type,Notes\n{row}\n");
    let sheet = synced(&text("Ada,12/19/1985,,"));
    for birthday in ["--0203".into(), date(1604, 4, 5)] {
        sheet.edit([("birthday", birthday.clone())]);
        assert_eq!(sheet.text(), text("Ada,,,"));
        sheet.type_in(&text("Ada,0/0/00,,Hi"));
        assert_eq!(
            (sheet.contact().get("birthday"), sheet.contact().text("note")),
            (Some(&birthday), Some("Hi"))
        );
        sheet.type_in(&text("Ada,,,"));
    }
}

#[test]
fn googles_own_label_is_no_category_and_stays_in_its_cell() {
    let text = |labels: &str| format!("First Name,Labels\nAda,{labels}\n");
    let sheet = synced(&text("Choir ::: * myContacts ::: * starred"));
    assert_eq!(sheet.contact().elements("categories"), [Value::from("Choir")]);
    sheet.edit([("categories", Value::list(["Choir", "Kin"]))]);
    assert_eq!(sheet.text(), text("Choir ::: * myContacts ::: * starred ::: Kin"));
    sheet.edit(Patch::new().clear("categories"));
    assert_eq!(sheet.text(), text("* myContacts ::: * starred"));
    // Google's vCards have it as a category.
    sheet.edit([("categories", Value::list(["myContacts"]))]);
    assert_eq!(sheet.text(), text("* myContacts ::: * starred"));
    assert_eq!(sheet.contact().elements("categories"), [Value::from("myContacts")]);
}

#[test]
fn googles_anniversary_is_synced_and_its_other_events_are_left_alone() {
    let text = |events: &str| {
        format!("First Name,Event 1 - Label,Event 1 - Value,Event 2 - Label,Event 2 - Value\nAda,{events}\n")
    };
    let other = "Other,2001-01-01 ::: 2002-02-02";
    let sheet = synced(&text(&format!("{other},Anniversary,2010-06-05")));
    assert_eq!(sheet.contact().get("anniversary"), Some(&date(2010, 6, 5)));
    sheet.edit(Patch::new().clear("anniversary"));
    assert_eq!(sheet.text(), text(&format!("{other},,")));
    sheet.edit([("anniversary", "--0708")]);
    assert_eq!(sheet.text(), text(&format!("{other},Anniversary,'--07-08")));

    sheet.type_in(&text("Anniversary,2011-01-01 ::: 2012-02-02,,"));
    assert_eq!(sheet.contact().get("anniversary"), Some(&date(2011, 1, 1)));
    sheet.edit([("anniversary", date(2013, 3, 3))]);
    assert_eq!(sheet.text(), text("Anniversary,2013-03-03 ::: 2012-02-02,,"));

    let full = text(&format!("{other},Name day,in May"));
    sheet.type_in(&full);
    sheet.edit([("anniversary", date(2014, 4, 4))]);
    assert_eq!((sheet.text(), sheet.contact().get("anniversary")), (full, Some(&date(2014, 4, 4))));
}

#[test]
fn exchanges_name_for_a_mailbox_is_no_address_and_is_not_written_over() {
    let text = |second: &str| {
        format!(
            "First Name,E-mail Address,E-mail Type,E-mail 2 Address\nAda,/o=Acme/ou=Staff/cn=ada,EX,{second}\n"
        )
    };
    let sheet = synced(&text(""));
    assert_eq!(sheet.contact().get("emails"), None);
    sheet.edit([("emails", vec![plain("a@example.org"), plain("b@example.org")])]);
    assert_eq!(sheet.text(), text("a@example.org"));
    sheet.type_in(&text("c@example.org"));
    assert_eq!(sheet.contact().elements("emails"), [plain("b@example.org"), plain("c@example.org")]);
}

#[test]
fn a_second_home_address_stays_out_of_the_business_columns() {
    let text = |row: &str| format!("First Name,Business Street,Home Street,Other Street\nAda,{row}\n");
    let sheet = synced(&text(",,"));
    let homes = |streets: [&str; 3]| Value::list(streets.map(|street| address(street, "home")));
    sheet.edit([("addresses", homes(["Elm", "Oak", "Ash"]))]);
    assert_eq!(sheet.text(), text(",Elm,Oak"));
    sheet.type_in(&text(",Fir,Oak"));
    assert_eq!(sheet.contact().get("addresses"), Some(&homes(["Oak", "Ash", "Fir"])));
}

#[test]
fn a_number_goes_only_under_a_heading_that_is_true_of_it() {
    let text = |row: &str| format!("Name,Work Phone,Home Phone,Pager,Work Fax\nAda,{row}\n");
    let sheet = synced(&text(",,,"));
    let unfit = [Value::labelled("1", "cell"), Value::labelled("2", "home,fax")];
    sheet.edit([("phones", Value::list(unfit.clone()))]);
    assert_eq!(sheet.text(), text(",,,"));
    for (number, row) in [(plain("3"), ",3,,"), (Value::labelled("3", "work"), "3,,,")] {
        sheet.edit([("phones", Value::list(unfit.iter().chain([&number])))]);
        assert_eq!((sheet.text(), sheet.contact().elements("phones").len()), (text(row), 3));
    }
}
