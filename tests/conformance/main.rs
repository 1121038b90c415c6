//! The conformance suites: the in-memory adapters pass them, and adapters broken on purpose do not.

mod memory;
