//! Everything that does I/O. Each module is behind a feature, and uses only the public API.

#[cfg(any(feature = "google", feature = "microsoft"))]
mod cloud;
#[cfg(feature = "csv")]
pub mod csv;
#[cfg(feature = "dav")]
pub mod dav;
#[cfg(any(feature = "csv", feature = "vdir"))]
mod files;
#[cfg(feature = "google")]
pub mod google;
#[cfg(feature = "oauth")]
mod http;
#[cfg(any(feature = "dav", feature = "vdir"))]
mod items;
#[cfg(feature = "ldap")]
pub mod ldap;
#[cfg(feature = "microsoft")]
pub mod microsoft;
#[cfg(feature = "oauth")]
pub mod oauth;
#[cfg(any(feature = "sqlite", feature = "vdir"))]
mod parallel;
#[cfg(feature = "postgres")]
pub mod postgres;
#[cfg(any(feature = "sqlite", feature = "postgres"))]
mod relational;
#[cfg(any(feature = "sqlite", feature = "postgres"))]
pub mod sql;
#[cfg(feature = "sqlite")]
pub mod sqlite;
#[cfg(any(feature = "ldap", feature = "postgres"))]
mod tls;
#[cfg(feature = "tokio")]
pub mod tokio;
#[cfg(feature = "vdir")]
pub mod vdir;
#[cfg(feature = "worker")]
pub mod worker;
