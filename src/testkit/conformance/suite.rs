//! Running clauses, and what comes of it.

use std::collections::BTreeSet;
use std::error::Error;
use std::fmt;

use crate::AdapterError;
use crate::store::StoreError;

/// Why one of a fixture's functions failed.
pub type HookError = Box<dyn Error + Send + Sync>;

pub(super) type Checked<T = ()> = Result<T, Violation>;
type Clause<F> = (&'static str, fn(&F) -> Checked);

/// The group that applies to every adapter.
pub(super) const ALWAYS: &str = "always";

/// The clauses of one trait's contract, for fixtures of type `F`.
///
/// ```
/// use hubsync::MemoryConnector;
/// use hubsync::testkit::{Suite, SystemFixture, Verdict};
///
/// for (clause, verdict) in Suite::CONNECTOR.run(|| SystemFixture::new(MemoryConnector::new())) {
///     assert!(!matches!(verdict, Verdict::Broken(_)), "{clause}: {verdict:?}");
/// }
/// ```
pub struct Suite<F: 'static> {
    pub(super) groups: &'static [(&'static str, &'static [Clause<F>])],
    /// Which groups apply besides [`ALWAYS`]. It may use the fixture up.
    pub(super) applicable: fn(&F) -> Checked<Vec<&'static str>>,
}

/// What came of one clause.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// It was checked, and holds.
    Holds,
    /// It was not checked, because of what the adapter declares or the fixture lacks.
    DoesNotApply,
    /// It does not hold, or an error kept it from being checked.
    Broken(Violation),
}

/// How an adapter broke a clause.
#[derive(Clone, PartialEq, Eq)]
pub struct Violation(String);

impl<F> Suite<F> {
    /// The names of all its clauses.
    pub fn clauses(&self) -> impl Iterator<Item = &'static str> {
        self.groups.iter().flat_map(|(_, clauses)| clauses.iter().map(|(name, _)| *name))
    }

    /// The verdict on every clause. Each one that applies gets a new fixture.
    pub fn run(&self, fixture: impl Fn() -> F) -> Vec<(&'static str, Verdict)> {
        let applicable = (self.applicable)(&fixture());
        let verdict = |group: &str, check: fn(&F) -> Checked| match &applicable {
            Err(violation) if group != ALWAYS => Verdict::Broken(violation.clone()),
            Ok(groups) if group != ALWAYS && !groups.contains(&group) => Verdict::DoesNotApply,
            _ => check(&fixture()).map_or_else(Verdict::Broken, |()| Verdict::Holds),
        };
        let clauses = self.groups.iter().flat_map(|(group, clauses)| clauses.iter().map(move |c| (group, c)));
        clauses.map(|(group, (name, check))| (*name, verdict(group, *check))).collect()
    }

    /// Checks one clause on a new fixture, without asking whether it applies.
    pub fn check(&self, clause: &str, fixture: &F) -> Result<(), Violation> {
        match self.groups.iter().flat_map(|(_, clauses)| *clauses).find(|(name, _)| *name == clause) {
            Some((_, check)) => check(fixture),
            None => Err(Violation::new(format!("the suite has no clause {clause:?}"))),
        }
    }

    /// Checks that these are just the optional groups of clauses that apply to a new fixture.
    pub fn check_groups(&self, listed: &[&str], fixture: &F) -> Result<(), Violation> {
        let applicable = (self.applicable)(fixture)?;
        ensure!(
            BTreeSet::from_iter(listed) == BTreeSet::from_iter(&applicable),
            "[{}] are listed, but the adapter and its fixture call for [{}]",
            listed.join(", "),
            applicable.join(", ")
        );
        Ok(())
    }
}

impl<F> fmt::Debug for Suite<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.clauses()).finish()
    }
}

/// The names whose condition holds.
pub(super) fn chosen<const N: usize>(groups: [(&'static str, bool); N]) -> Vec<&'static str> {
    groups.into_iter().filter_map(|(name, applies)| applies.then_some(name)).collect()
}

/// Fails unless `what` is as expected.
pub(super) fn same<A, B>(what: &str, found: A, expected: B) -> Checked
where
    A: PartialEq<B> + fmt::Debug,
    B: fmt::Debug,
{
    let short = |value: &dyn fmt::Debug| {
        let text = format!("{value:?}");
        match text.char_indices().nth(1500).and_then(|(end, _)| text.get(..end)) {
            Some(start) => format!("{start}..."),
            None => text,
        }
    };
    ensure!(found == expected, "{what}: expected {}, found {}", short(&expected), short(&found));
    Ok(())
}

impl Violation {
    pub(super) fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// As `Display`, since this is what a failed test prints.
impl fmt::Debug for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Error for Violation {}

impl From<StoreError> for Violation {
    fn from(error: StoreError) -> Self {
        Self(format!("the store failed ({:?}): {error}", error.kind()))
    }
}

impl From<AdapterError> for Violation {
    fn from(error: AdapterError) -> Self {
        Self(format!("the adapter failed ({:?}): {error}", error.kind()))
    }
}

impl From<HookError> for Violation {
    fn from(error: HookError) -> Self {
        Self(format!("the fixture failed: {error}"))
    }
}
