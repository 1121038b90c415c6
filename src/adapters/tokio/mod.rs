//! Async connectors, and an async handle on the hub, for hosts that run on Tokio.
//!
//! Sessions run on the runtime's blocking threads. A [`Bridge`] lets them call an [`AsyncConnector`], and
//! an [`AsyncHub`] lets a task wait for them.
//!
//! ```
//! use hubsync::tokio::AsyncHub;
//! use hubsync::{Domain, Hub, MemoryConnector, MemoryStore, User};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), hubsync::Error> {
//! let hub = AsyncHub::open(|| {
//!     let builder = Hub::builder(MemoryStore::new()).domain(Domain::contacts());
//!     builder.connector("crm", MemoryConnector::new()).build()
//! })
//! .await?;
//! hub.with(|hub| hub.add_user(User::new("ada").account("crm", "ada"))).await?;
//! assert!(hub.sync("ada").await?.is_in_step());
//! # Ok(())
//! # }
//! ```

mod bridge;
mod hub;
mod traits;
mod wait;

pub use bridge::Bridge;
pub use hub::AsyncHub;
pub use traits::{AsyncConnector, AsyncDeltaSource};
