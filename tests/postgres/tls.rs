//! Verifying a real server, with certificates that are made here.

use std::fs;

use hubsync::ErrorKind;
use hubsync::postgres::PostgresStore;
use hubsync::sql::{Driver, Postgres};
use hubsync::store::StoreErrorKind;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use crate::cluster::Cluster;
use crate::schema::rows;

fn named(name: &str) -> CertificateParams {
    let mut params = CertificateParams::new([name.to_owned()]).unwrap();
    params.distinguished_name.push(DnType::CommonName, name);
    params
}

fn authority(name: &str) -> CertifiedIssuer<'static, KeyPair> {
    let mut params = named(name);
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

/// Both the store and the connector must refuse it, for this reason.
#[track_caller]
fn refused(address: &str, words: &str) {
    let error = PostgresStore::open(address).unwrap_err();
    assert!(error.kind() == StoreErrorKind::Refused && error.to_string().contains(words), "{error}");
    let error = Postgres::new(address).unwrap().execute("SELECT 1").unwrap_err();
    assert!(error.kind() == ErrorKind::Misconfigured && error.to_string().contains(words), "{error}");
}

#[track_caller]
fn encrypted(address: &str) {
    let (_store, connector) = (PostgresStore::open(address).unwrap(), Postgres::new(address).unwrap());
    let sql =
        "SELECT bool_and(ssl)::text, (count(*) >= 2)::text FROM pg_stat_ssl JOIN pg_stat_activity USING (pid)
        WHERE application_name = 'hubsync'";
    assert_eq!(rows(&connector, sql), ["true|true"]);
}

#[test]
#[ignore = "needs PostgreSQL, and starts a cluster of its own"]
fn only_a_server_with_the_right_authority_and_name_is_trusted() {
    let (directory, mut cluster) = (tempfile::tempdir().unwrap(), Cluster::start());
    let (folder, right) = (directory.path().to_str().unwrap(), authority("right"));
    let write = |name: &str, text: String| fs::write(directory.path().join(name), text).unwrap();
    write("right.pem", right.pem());
    write("wrong.pem", authority("wrong").pem());
    write("empty.pem", String::new());
    let mut expired = named("localhost");
    expired.not_after = rcgen::date_time_ymd(2001, 1, 1);
    for (file, params) in [("server", named("localhost")), ("expired", expired), ("client", named("hubsync"))]
    {
        let key = KeyPair::generate().unwrap();
        write(&format!("{file}.crt"), params.signed_by(&key, &right).unwrap().pem());
        write(&format!("{file}.key"), key.serialize_pem());
    }
    let (by_address, by_name) = (cluster.url.clone(), cluster.url.replace("127.0.0.1", "localhost"));
    // The name is only checked: the connection goes to the cluster's own socket.
    let at = |url: &str, mode, roots| {
        format!("{url}?hostaddr=127.0.0.1&sslmode={mode}&sslrootcert={folder}/{roots}.pem")
    };
    let good = at(&by_name, "verify-full", "right");
    refused(&good, "does not support TLS");

    cluster.run(&format!(
        r#"install -m 600 -o "$(stat -c %u "$postgres_dir")" '{folder}'/* "$postgres_dir/data""#
    ));
    cluster.restart("-c ssl=on");
    encrypted(&good);
    encrypted(&at(&by_name, "require", "right"));
    encrypted(&at(&by_address, "verify-ca", "right"));
    for mode in ["verify-full", "verify-ca", "require"] {
        refused(&at(&by_name, mode, "wrong"), "not from a trusted authority");
    }
    refused(&format!("{by_address}?sslmode=verify-full"), "not from a trusted authority");
    refused(&at(&by_address, "verify-full", "right"), "not valid for name");
    refused(&at(&by_name, "verify-full", "empty"), "no PEM certificate");
    refused(&at(&by_name, "verify-full", "missing"), "missing.pem");
    refused(&format!("{by_address}?sslmode=verify-ca"), "needs sslrootcert");

    cluster.run(r#"echo 'hostssl all all 127.0.0.1/32 cert' >"$postgres_dir/data/pg_hba.conf""#);
    cluster.restart("-c ssl=on -c ssl_ca_file=right.pem");
    refused(&good, "client certificate");
    encrypted(&format!("{good}&sslcert={folder}/client.crt&sslkey={folder}/client.key"));

    cluster.restart(
        "-c ssl=on -c ssl_cert_file=expired.crt -c ssl_key_file=expired.key -c ssl_ca_file=right.pem",
    );
    refused(&good, "expired");
}
