//! The guard, which keeps an accident in one context from spreading to the others.
//!
//! No single row shows an accident. So a row that has vanished, or whose change is [`suspect`], waits until
//! its context has been read to the end. Then all that wait are weighed together, as [`losses`], a [`shuffle`]
//! or a [`rollback`], and each is passed or held for a person.

pub mod columns;
pub mod losses;
pub mod past;
pub mod rollback;
pub mod ruling;
pub mod shuffle;
pub mod signs;
pub mod suspect;
