//! An export that is taken in once must never be written to, or make anything seem deleted.

use hubsync::*;

use crate::world::{USER, World};

/// `c` is the export.
fn world() -> World {
    let world = World::ideal(3);
    world
        .accounts(["a", "b"].map(|it| Account::new(it, USER)))
        .create("a", "Ann; uid=1")
        .create("a", "Bob; uid=2")
        .settle();
    world
}

fn import(world: &World) {
    world.try_sync(&SyncOptions::new().import(Account::new("c", USER))).unwrap();
    world.assert_in_step().assert_wrote("c", 0);
}

#[test]
fn an_import_adds_and_joins_and_what_it_lacks_stays() {
    let world = world();
    import(world.create("c", "Ann; uid=1; note=old friend").create("c", "Cy; uid=3"));
    let all = ["Ann; uid=1; note=old friend", "Bob; uid=2", "Cy; uid=3"];
    world.assert_holds("a b", all);
    import(world.delete("c", "Cy"));
    world.assert_wrote("a b", 0).delete("c", "Ann").sync().assert_holds("a b", all).assert_quiet();
}

#[test]
fn an_import_loses_to_the_value_that_is_there() {
    let world = world();
    world.edit("b", "Ann", "note=new").settle();
    import(world.create("c", "Ann; uid=1; note=old"));
    world.assert_holds("a b", ["Ann; uid=1; note=new", "Bob; uid=2"]);
}
