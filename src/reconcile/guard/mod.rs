//! The guard, which keeps an accident in one context from spreading to the others.
//!
//! No single row shows an accident. So a row that has vanished, or whose change is [`suspect`], waits until
//! its context has been read to the end. Then a [`survey`] weighs all that wait together, as [`losses`], a
//! [`shuffle`] or a [`rollback`]. By its [`ruling`], each change and each of the [`deletes`] passes, or is held
//! in one of the [`batches`] for a person's [`decision`].

pub mod batches;
pub mod columns;
pub mod decision;
pub mod deletes;
pub mod losses;
pub mod past;
pub mod review;
pub mod rollback;
pub mod ruling;
pub mod shuffle;
pub mod signs;
pub mod survey;
pub mod suspect;
