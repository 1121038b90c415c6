//! Stand-ins for Google and Microsoft Graph, which keep state and listen on loopback.
//!
//! Each behaviour names its source. Where sources disagree or are silent, a stand-in has one behaviour for each [`Reading`].
//! Under `tests/run.sh`, every request and reply is also checked against the vendor's own description of its API.
#![allow(dead_code, reason = "each suite uses a part")]

#[cfg(feature = "testkit")]
pub mod conformance;
#[cfg(feature = "google")]
pub mod google;
#[cfg(feature = "microsoft")]
pub mod graph;
pub mod message;
pub mod stand_in;
pub mod stories;
pub mod world;

/// One of two ways to read the sources.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Reading {
    #[default]
    Kind,
    Harsh,
}

pub const ADA: &str = "ada@example.org";
/// A JPEG file, as far as its first bytes go.
pub const PHOTO: &[u8] = b"\xff\xd8\xff\xe0\0\x10JFIF\0\x01\0\xff\xd9";
