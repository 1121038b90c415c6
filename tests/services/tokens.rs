//! Where tokens go, and where they do not.

use std::fs;
use std::process::Command;

use base64::prelude::*;
use hubsync::dav::DavConnector;
use hubsync::oauth::{Client, OAuth, TokenFolder, TokenStore as _, Tokens};
use hubsync::sqlite::SqliteStore;
use hubsync::{Call, Connector as _, Domain, ErrorKind, Hub, MemoryConnector, User};

use crate::cloud::google::Google;
use crate::cloud::graph::Graph;
use crate::cloud::message::{Json, json};
use crate::cloud::stand_in::{Service as _, StandIn, TokensInMemory};
use crate::cloud::{ADA, Reading};
use crate::http::{Mock, Reply};

fn person_at(url: &str) -> OAuth {
    let store = TokensInMemory::default();
    store.put(&ADA.into(), &Tokens::new("refresh-secret")).unwrap();
    OAuth::person(Client::new("id", url, url).secret("client-secret"), store).unwrap()
}

#[test]
fn a_dry_run_stores_the_tokens_that_it_is_given_and_the_state_has_none() {
    let (cloud, directory) = (StandIn::<Google>::new(Reading::Kind), tempfile::tempdir().unwrap());
    let store = TokenFolder::new(directory.path().join("tokens"));
    store.put(&ADA.into(), &Tokens::new("first")).unwrap();
    let google =
        Google::connector(OAuth::person(cloud.client(), store.clone()).unwrap(), &cloud.mock.url, false);
    let home = MemoryConnector::new();
    home.folder(ADA, "contacts").add([("full_name", "Mary")]);
    let builder =
        Hub::builder(SqliteStore::open(directory.path().join("state")).unwrap()).domain(Domain::contacts());
    let hub = builder.connector("google", google).connector("home", home).build().unwrap();
    hub.add_user(User::new("ada").account("google", ADA).account("home", ADA)).unwrap();
    hub.dry_run("ada").unwrap();
    assert_eq!(
        store.kept::<Json>(&ADA.into(), "tokens").unwrap().unwrap()["refresh_token"],
        "refresh-secret"
    );
    assert_eq!(cloud.take_writes().len(), 0);

    assert!(hub.sync("ada").unwrap().is_in_step());
    cloud.state().is_revoked = true;
    assert!(!hub.sync("ada").unwrap().is_in_step());
    let files =
        fs::read_dir(directory.path()).unwrap().filter_map(|entry| fs::read(entry.unwrap().path()).ok());
    let state = String::from_utf8_lossy(&Vec::from_iter(files).concat()).into_owned();
    assert!(
        state.contains("invalid_grant") && !state.contains("refresh-secret") && !state.contains("access-")
    );
}

#[test]
fn a_server_that_repeats_a_secret_is_not_repeated() {
    let echo = Mock::new(|request| {
        Reply::new(400, json!({"error": "invalid_request", "error_description": request.body}).to_string())
    });
    let error = person_at(&echo.url).access_token(&ADA.into(), None).unwrap_err().to_string();
    assert!(error.contains("refresh_token=...") && !error.contains("-secret"), "{error}");

    let cloud = StandIn::<Graph>::new(Reading::Kind);
    let echo = Mock::new(|request| {
        Reply::new(400, json!({"error": {"message": request.header("authorization")}}).to_string())
    });
    let error = Graph::connector(cloud.oauth(), &echo.url, false)
        .list(&Call::new(ADA, &Domain::contacts()), None)
        .unwrap_err();
    assert!(error.to_string().ends_with("Bearer ..."), "{error}");
}

#[test]
fn secrets_follow_no_redirect_and_no_link_and_go_nowhere_unencrypted() {
    let other = Mock::new(|_| Reply::new(200, "{}"));
    let (url, link) = (other.url.clone(), format!("{}/v1.0/more", other.url));
    let redirecting = Mock::new(move |_| Reply::redirect(307, &url));
    assert!(person_at(&redirecting.url).access_token(&ADA.into(), None).is_err());

    let linking =
        Mock::new(move |_| Reply::new(200, json!({"value": [], "@odata.nextLink": link}).to_string()));
    let cloud = StandIn::<Graph>::new(Reading::Kind);
    assert!(
        Graph::connector(cloud.oauth(), &linking.url, false)
            .list(&Call::new(ADA, &Domain::calendar()), None)
            .is_err()
    );
    assert_eq!(other.take().len(), 0);

    let plain = OAuth::person(Client::new("id", "", "http://login.invalid/token"), TokensInMemory::default());
    assert!(plain.unwrap_err().to_string().contains("is not encrypted"));
}

#[test]
fn the_dav_connector_renews_a_token_that_is_refused() {
    let cloud = StandIn::<Google>::new(Reading::Kind);
    let oauth = cloud.oauth();
    let first = format!("Bearer {}", oauth.access_token(&ADA.into(), None).unwrap());
    let server = Mock::new(move |request| match request.header("authorization") {
        Some(token) if token != first => {
            let kind = "<resourcetype><collection/><addressbook xmlns='urn:ietf:params:xml:ns:carddav'/></resourcetype>";
            Reply::new(
                207,
                format!(
                    "<multistatus xmlns='DAV:'><response><href>/</href><propstat><prop>{kind}</prop></propstat></response></multistatus>"
                ),
            )
        }
        _ => Reply::new(401, ""),
    });
    let listing =
        DavConnector::new(&server.url).unwrap().oauth(oauth).list(&Call::new(ADA, &Domain::contacts()), None);
    assert_eq!((listing.unwrap().rows.len(), cloud.mock.take().len()), (0, 2));
}

#[cfg(unix)]
#[test]
fn only_their_owner_can_read_tokens_and_a_file_that_others_can_is_refused() {
    use std::os::unix::fs::PermissionsExt as _;
    let (directory, account) = (tempfile::tempdir().unwrap(), "../ada".into());
    let (folder, mode) = (directory.path().join("tokens"), |path: &std::path::Path| {
        path.metadata().unwrap().permissions().mode() & 0o777
    });
    let (store, file) = (TokenFolder::new(&folder), folder.join("..%2Fada.tokens.json"));
    store.put(&account, &Tokens::new("refresh-secret")).unwrap();
    assert_eq!([mode(&folder), mode(&file)], [0o700, 0o600]);

    let use_it = || store.update(&account, &mut |old| Ok(old.unwrap())).map_err(|error| error.to_string());
    fs::set_permissions(&file, fs::Permissions::from_mode(0o644)).unwrap();
    assert!(use_it().unwrap_err().contains("others can read"));
    store.put(&account, &Tokens::new("refresh-secret")).unwrap();
    assert_eq!(use_it(), Ok(()));
    fs::write(&file, "\"refresh-secret\"").unwrap();
    assert!(use_it().unwrap_err().ends_with("it is damaged. Sign in again"));
}

#[test]
#[ignore = "needs the program openssl"]
fn a_service_accounts_claim_names_its_subject_and_openssl_accepts_its_signature() {
    let directory = tempfile::tempdir().unwrap();
    let openssl = |words: &str| {
        Command::new("openssl").args(words.split(' ')).current_dir(&directory).output().unwrap()
    };
    let key =
        String::from_utf8(openssl("genpkey -algorithm RSA -pkeyopt rsa_keygen_bits:2048").stdout).unwrap();
    let server =
        Mock::new(|_| Reply::new(200, json!({"access_token": "a", "expires_in": "3599"}).to_string()));
    let file = |key: &str| {
        json!({"client_email": "sync@p.example", "private_key": key, "private_key_id": "k", "token_uri": server.url}).to_string()
    };
    assert_eq!(OAuth::service_account(file("none"), ["one"]).unwrap_err().kind(), ErrorKind::Misconfigured);
    let oauth = OAuth::service_account(file(&key), ["one", "two"]).unwrap();
    [ADA, ADA, "bob@example.org"]
        .iter()
        .for_each(|account| drop(oauth.access_token(&(*account).into(), None).unwrap()));

    let [_, for_bob] = server.take().try_into().unwrap();
    let assertion = for_bob
        .body
        .strip_prefix("grant_type=urn%3Aietf%3Aparams%3Aoauth%3Agrant-type%3Ajwt-bearer&assertion=")
        .unwrap();
    let (signed, signature) = assertion.rsplit_once('.').unwrap();
    let claims: Json =
        serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(signed.split_once('.').unwrap().1).unwrap())
            .unwrap();
    assert_eq!(
        ["iss", "sub", "scope", "aud"].map(|it| claims[it].as_str().unwrap()),
        ["sync@p.example", "bob@example.org", "one two", &server.url]
    );
    for (name, bytes) in [
        ("key", key.into_bytes()),
        ("signed", signed.into()),
        ("signature", BASE64_URL_SAFE_NO_PAD.decode(signature).unwrap()),
    ] {
        fs::write(directory.path().join(name), bytes).unwrap();
    }
    assert_eq!(openssl("dgst -sha256 -prverify key -signature signature signed").stdout, b"Verified OK\n");
}
