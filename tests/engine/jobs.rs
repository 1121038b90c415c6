//! Everyday jobs, which must be short to configure.

use hubsync::config::{FieldMap, Mapping};
use hubsync::*;

use crate::world::*;

#[test]
fn hr_owns_who_exists_and_only_the_email_flows_back() {
    let world = World::ideal(2);
    let (hr, directory) = ("a", "b");
    let mapping = |level| ["full_name", "title"].map(|field| FieldMap::new(field).level(level));
    let fields = mapping(Level::OutboundOnly).into_iter().fold(Mapping::new(), Mapping::field);
    world.bind(hr, |binding| binding.owns_existence().mapping(fields.keep(["emails"]).only_listed()));

    world.create(hr, "Ada; title=Analyst; salary=#100").create(directory, "Printer").sync();
    world.assert_holds(directory, ["Ada; title=Analyst", "Printer"]).assert_count(hr, 1);
    world.edit(directory, "Ada", "emails=[ada@corp]; title=Queen; note=poet").sync();
    world.assert_holds(hr, ["Ada; title=Analyst; salary=#100; emails=[ada@corp]"]).assert_quiet();
    world.delete(hr, "Ada").edit(directory, "Ada", "emails=[late@corp]").sync();
    world.assert_holds("a hub", []).assert_holds(directory, ["Printer"]).assert_quiet();
}

#[test]
fn one_account_syncs_a_work_and_a_home_calendar() {
    let world = World::of(Domain::calendar(), [ideal(), ideal()]);
    let calendar = |name: &str| Context::new("calendar").collection(name).target(format!("/{name}"));
    let both = |system| Account::new(system, USER).context(calendar("work")).context(calendar("home"));
    world.accounts([both("a"), both("b")]);
    let folder = |system, target: &str| world.system(system).folder_at(USER, "calendar", target);
    let titles = |system, target| {
        Vec::from_iter(
            folder(system, target).rows().iter().map(|(_, row)| row.text("title").unwrap().to_owned()),
        )
    };

    folder("a", "/work").put("1", [("title", "Review"), ("uid", "same")]);
    folder("b", "/home").put("1", [("title", "Dentist"), ("uid", "same")]);
    world.sync();
    assert_eq!([titles("a", "/work"), titles("b", "/work")], [["Review"]; 2]);
    assert_eq!([titles("a", "/home"), titles("b", "/home")], [["Dentist"]; 2]);
    folder("a", "/work").remove("1");
    world.sync().assert_quiet();
    assert_eq!((folder("b", "/work").len(), folder("b", "/home").len()), (0, 1));
    assert_eq!(world.hub().records_in(USER, "calendar", "home").count(), 1);
    assert_eq!(world.hub().folders(USER, "a", "calendar").unwrap().len(), 2);
}

#[test]
fn one_user_has_a_filter_of_their_own() {
    let world = World::ideal(2);
    let people = ["Ada; categories=[work]", "Bob; categories=[golf]"];
    world.filter("b", Filter::equals("categories", "work"));
    world.context("b", |context| context.filter(Filter::equals("categories", "golf")));
    world.hub().add_user(User::new("you").account("a", "you").account("b", "you")).unwrap();
    for person in people {
        world.create("a", person);
        world.system("a").folder("you", "contacts").add(crate::notation::record("full_name", person));
    }

    world.sync().assert_holds("b", [people[1]]).assert_quiet();
    world.hub().sync("you").unwrap();
    let yours = world.system("b").folder("you", "contacts");
    assert!(yours.len() == 1 && yours.find("full_name", "Ada").is_some(), "{yours:?}");
}
