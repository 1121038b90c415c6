//! A clause that does not apply is never taken for one that holds.

use hubsync::testkit::{Suite, SystemFixture, Verdict};
use hubsync::{MemoryConnector, Versions};

fn plain() -> SystemFixture {
    SystemFixture::new(MemoryConnector::new().versions(Versions::None).assigns_ids().without_feed())
}

#[test]
fn from_code_a_clause_that_does_not_apply_says_so() {
    let verdicts = Suite::CONNECTOR.run(plain);
    let verdict = |name| &verdicts.iter().find(|(clause, _)| *clause == name).unwrap().1;
    assert_eq!(verdict("an_update_clears_fields"), &Verdict::Holds);
    assert_eq!(verdict("a_repeated_create_does_not_undo_an_edit"), &Verdict::DoesNotApply);
    assert_eq!(verdicts.len(), Suite::CONNECTOR.clauses().count());
}

#[test]
fn a_wrong_list_of_groups_is_told_the_right_one() {
    for listed in [&["writes"][..], &["writes", "exact", "keyed_creates"]] {
        let violation = Suite::CONNECTOR.check_groups(listed, &plain()).unwrap_err();
        assert!(violation.to_string().ends_with("call for [writes, exact]"), "{violation}");
    }
}

#[test]
fn a_connector_without_a_feed_passes_no_clause_about_feeds() {
    for (clause, verdict) in Suite::DELTA_SOURCE.run(plain) {
        assert!(matches!(verdict, Verdict::Broken(_)), "{clause}");
    }
}

#[test]
fn a_read_only_fixture_is_told_what_it_lacks() {
    let violation = Suite::CONNECTOR.check("a_listing_has_every_row_once", &plain().read_only()).unwrap_err();
    assert_eq!(violation.to_string(), "the fixture needs `adds_with`");
}
