//! Showing that a suite bites.

/// Declares `Flaw`, and for each a test that its clause fails with it and holds without it. The caller
/// has `fixture(Flaw, clause)`.
macro_rules! flaws {
    ($suite:ident: $($flaw:ident breaks $clause:ident,)*) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        enum Flaw {
            Flawless,
            $($flaw,)*
        }
        use Flaw::*;

        $(#[test]
        fn $clause() {
            let clause = stringify!($clause);
            let check = |flaw| hubsync::testkit::Suite::$suite.check(clause, &fixture(flaw, clause));
            assert_eq!(check(Flawless), Ok(()));
            assert!(check($flaw).is_err(), "{} was not caught", stringify!($flaw));
        })*

        #[test]
        fn every_clause_has_a_flaw_to_catch() {
            let tried = [$(stringify!($clause)),*];
            let untried: Vec<_> =
                hubsync::testkit::Suite::$suite.clauses().filter(|clause| !tried.contains(clause)).collect();
            assert_eq!(untried, [""; 0]);
        }
    };
}

pub(crate) use flaws;
