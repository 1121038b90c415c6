//! The suites for connectors and their feeds.

mod feeds;
mod fixture;
mod reads;
mod steps;
mod writes;

pub use fixture::SystemFixture;

use self::feeds::*;
use self::reads::*;
use self::writes::*;
use super::suite::{Checked, Suite, chosen};
use crate::{Creates, Feed, Fidelity, Versions};

impl Suite<SystemFixture> {
    /// The contract of [`Connector`](crate::Connector).
    pub const CONNECTOR: Self = Self {
        groups: groups!(CONNECTOR: always versions unique_versions missing_source damaged_rows
            writes read_only checked_versions keyed_creates exact rejections),
        applicable: connector_groups,
    };

    /// The contract of [`DeltaSource`](crate::DeltaSource).
    pub const DELTA_SOURCE: Self = Self {
        groups: groups!(DELTA_SOURCE: always current deletes expiry missing_source),
        applicable: feed_groups,
    };
}

fn connector_groups(system: &SystemFixture) -> Checked<Vec<&'static str>> {
    let (declared, writes) = (system.capabilities()?, system.writable);
    let has_versions = match declared.versions {
        Versions::None => false,
        // The default, which does not say whether there are any.
        Versions::Unchecked => system.add(0)?.version.is_some(),
        _ => true,
    };
    Ok(chosen([
        ("writes", writes),
        ("read_only", !writes),
        ("versions", has_versions),
        ("checked_versions", writes && declared.versions.are_checked()),
        ("unique_versions", declared.versions == Versions::Unique),
        ("keyed_creates", writes && declared.creates == Creates::Keyed),
        ("exact", writes && declared.fidelity == Fidelity::Exact),
        ("rejections", writes && system.refused.is_some()),
        ("missing_source", system.vanish.is_some()),
        ("damaged_rows", system.damage.is_some()),
    ]))
}

fn feed_groups(system: &SystemFixture) -> Checked<Vec<&'static str>> {
    Ok(chosen([
        ("current", system.source()?.feed() == Feed::Current),
        ("deletes", system.feed_has_deletes),
        ("expiry", system.expire.is_some()),
        ("missing_source", system.vanish.is_some()),
    ]))
}
