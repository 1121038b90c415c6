//! The conformance suites. Under the harsh reading, tokens run out, requests are throttled and feeds repeat themselves.

use hubsync::Domain;

use crate::cloud::Reading::{Harsh, Kind};
use crate::cloud::conformance::fixture;
use crate::cloud::graph::Graph;

hubsync::connector_conformance! {
    mod kind_contacts [writes, versions, rejections, missing_source] =
        fixture::<Graph>(Kind, Domain::contacts());
    mod kind_events [writes, versions, rejections, missing_source] =
        fixture::<Graph>(Kind, Domain::calendar());
    mod kind_tasks [writes, versions, rejections, missing_source] =
        fixture::<Graph>(Kind, Domain::tasks());
    mod harsh_contacts [writes, versions, rejections, missing_source] =
        fixture::<Graph>(Harsh, Domain::contacts());
    mod harsh_events [writes, versions, rejections, missing_source] =
        fixture::<Graph>(Harsh, Domain::calendar());
    mod harsh_tasks [writes, versions, rejections, missing_source] =
        fixture::<Graph>(Harsh, Domain::tasks());
}

hubsync::delta_source_conformance! {
    mod kind_contacts_feed [deletes, expiry, missing_source] = fixture::<Graph>(Kind, Domain::contacts());
    mod kind_tasks_feed [deletes, expiry, missing_source] = fixture::<Graph>(Kind, Domain::tasks());
    mod harsh_contacts_feed [deletes, expiry, missing_source] = fixture::<Graph>(Harsh, Domain::contacts());
    mod harsh_tasks_feed [deletes, expiry, missing_source] = fixture::<Graph>(Harsh, Domain::tasks());
}
