//! The contracts of the three traits, as clauses that can be run.

/// Leaves the clause with a [`Violation`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::testkit::Violation::new(format!($($message)+)));
        }
    };
}

/// The table of a suite's groups, from the same lists as its tests.
macro_rules! groups {
    ($suite:ident: $($group:ident)*) => {
        &[$((stringify!($group), crate::__conformance_clauses!($suite $group => [clauses])),)*]
    };
}

macro_rules! clauses {
    ($($clause:ident)*) => { &[$((stringify!($clause), $clause),)*] };
}

mod macros;
mod store;
mod suite;
mod system;

pub use store::StoreFixture;
pub use suite::{HookError, Suite, Verdict, Violation};
pub use system::SystemFixture;
