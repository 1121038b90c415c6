//! The contracts. On slapd the account is an ordinary one, and may see 20 entries at a time.

use hubsync::testkit::SystemFixture;
use hubsync::{Patch, Record, Value};

use crate::unit::Unit;

fn fixture(unit: Unit) -> SystemFixture {
    let (vanishing, expiring, is_slapd) = (unit.clone(), unit.clone(), unit.pick(true, false));
    SystemFixture::new(unit.connector().entries("contacts", unit.people()))
        .samples(|n| {
            Record::from([("full_name", format!("Sample {n}")), ("family_name", format!("No. {n}"))])
        })
        .changes(|n| {
            Patch::new()
                .set("note", format!("Note {n}"))
                .set("emails", Value::list([format!("{n}@example.org")]))
        })
        .many(45)
        .refuses([("stage", "has no attribute")])
        // slapd tells of a delete that overtook another test's write only after its next write.
        .settles_with(move || {
            is_slapd.then(Unit::slapd);
            Ok(())
        })
        .vanishes_with(move || {
            vanishing.tool("ldapdelete", &["-r", &vanishing.dn], "");
            Ok(())
        })
        .expires_with(move || {
            expiring.change("dn: ou=new,BASE; objectClass: organizationalUnit");
            Ok(())
        })
}

macro_rules! suites {
    (#[$attribute:meta] on $unit:expr) => {
        use super::*;

        hubsync::connector_conformance! {
            #[$attribute]
            mod connector [writes, versions, checked_versions, rejections, missing_source] = fixture($unit);
        }

        hubsync::delta_source_conformance! {
            #[$attribute]
            mod feed [deletes, expiry, missing_source] = fixture($unit);
        }
    };
}

mod slapd {
    suites!(#[ignore = "needs slapd: source tests/ldap.sh"] on Unit::slapd());
}

mod samba {
    suites!(#[ignore = "needs Samba: run tests/samba.sh"] on Unit::samba());
}
