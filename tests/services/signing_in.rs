//! Sign-in and refresh, against oidc-provider.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use hubsync::oauth::{Client, OAuth, Renewal, SignIn, SignedIn, TokenFolder, TokenStore};
use hubsync::{AccountId, AdapterError, ErrorKind};
use serde_json::Value as Json;

use crate::browser::{self, agent, server};
use crate::cloud::ADA;

fn client(id: &str) -> Client {
    Client::new(id, format!("{}/authorize", server()), format!("{}/token", server()))
        .scopes(["openid", "email"])
}

fn sign_in(client: &Client) -> Result<SignedIn, AdapterError> {
    let sign_in = SignIn::start(client).unwrap();
    sign_in.finish(&browser::visit(sign_in.url()))
}

/// A folder in which Ada has signed in.
fn signed_in() -> (tempfile::TempDir, TokenFolder) {
    let directory = tempfile::tempdir().unwrap();
    let store = TokenFolder::new(directory.path().join("tokens"));
    store.put(&ADA.into(), &sign_in(&client("public")).unwrap().tokens).unwrap();
    (directory, store)
}

fn ask(endpoint: &str, client: &str, token: &str) -> Json {
    let secret = (client != "public").then_some(("client_secret", "client-secret"));
    let form = [("client_id", client), ("token", token)].into_iter().chain(secret);
    let mut reply = agent().post(format!("{}/token/{endpoint}", server())).send_form(form).unwrap();
    serde_json::from_slice(&reply.body_mut().read_to_vec().unwrap()).unwrap_or_default()
}

fn is_good(token: &str) -> bool {
    ask("introspection", "company", token)["active"] == true
}

fn refresh_token(store: &TokenFolder) -> String {
    store.kept::<Json>(&ADA.into(), "tokens").unwrap().unwrap()["refresh_token"].as_str().unwrap().into()
}

#[test]
#[ignore = "needs the server of tests/services.sh"]
fn the_browser_comes_back_to_loopback_and_no_other_caller_ends_the_sign_in() {
    let sign_in = SignIn::start(&client("desktop").secret("client-secret").redirects_to_localhost()).unwrap();
    assert!(sign_in.wait(Duration::from_millis(30)).unwrap().is_none());
    let back = browser::visit(sign_in.url());
    let forged = back.replace("state=", "state=x");
    assert_eq!(sign_in.finish(&forged).unwrap_err().kind(), ErrorKind::Rejected);
    let browser = thread::spawn(move || [browser::open(&forged), browser::open(&back)]);
    let signed_in = sign_in.wait(Duration::from_mins(1)).unwrap().unwrap();
    assert_eq!(
        (browser.join().unwrap(), signed_in.address.as_deref()),
        ([404, 200], Some("Ada@example.org"))
    );
    assert_eq!(format!("{:?}", signed_in.tokens), "Tokens { .. }");
}

#[test]
#[ignore = "needs the server of tests/services.sh"]
fn a_refusal_and_a_wrong_secret_are_each_named() {
    let refused = sign_in(&client("public").parameter("login_hint", "nobody@example.org")).unwrap_err();
    assert_eq!(
        (refused.kind(), refused.to_string()),
        (ErrorKind::SignIn, "the sign-in was refused: she said no".into())
    );
    let wrong = sign_in(&client("desktop").secret("a guess")).unwrap_err();
    assert!(
        wrong.kind() == ErrorKind::Misconfigured && wrong.to_string().contains("invalid_client"),
        "{wrong}"
    );
}

#[test]
#[ignore = "needs the server of tests/services.sh"]
fn workers_that_share_a_store_never_spend_a_refresh_token_twice() {
    let (_directory, store) = signed_in();
    let (first, ada) = (refresh_token(&store), AccountId::from(ADA));
    let work = || {
        let oauth = OAuth::person(client("public"), store.clone()).unwrap();
        (0..10)
            .fold(None, |refused: Option<String>, _| {
                Some(oauth.access_token(&ada, refused.as_deref()).unwrap())
            })
            .unwrap()
    };
    let last =
        thread::scope(|scope| [(); 4].map(|()| scope.spawn(work)).map(|worker| worker.join().unwrap()));
    assert!(last.iter().all(|token| is_good(token)) && is_good(&refresh_token(&store)) && !is_good(&first));
}

/// It fails to store what it is given while the disk is full.
struct OnFullDisk(TokenFolder, AtomicBool);

impl TokenStore for OnFullDisk {
    fn update(&self, account: &AccountId, renew: &mut Renewal<'_>) -> Result<(), AdapterError> {
        self.0.update(account, &mut |old| {
            let new = renew(old)?;
            if self.1.load(Ordering::SeqCst) { Err(AdapterError::retry("the disk is full")) } else { Ok(new) }
        })
    }
}

#[test]
#[ignore = "needs the server of tests/services.sh"]
fn a_rotated_token_that_cannot_be_stored_is_neither_used_nor_lost() {
    let (_directory, folder) = signed_in();
    let (store, ada) = (Arc::new(OnFullDisk(folder.clone(), false.into())), AccountId::from(ADA));
    let oauth = OAuth::person(client("public"), store.clone()).unwrap();
    let first = oauth.access_token(&ada, None).unwrap();
    store.1.store(true, Ordering::SeqCst);
    for _ in 0..2 {
        assert_eq!(oauth.access_token(&ada, Some(&first)).unwrap_err().to_string(), "the disk is full");
    }
    store.1.store(false, Ordering::SeqCst);
    let second = oauth.access_token(&ada, Some(&first)).unwrap();
    assert!(second != first && is_good(&second) && is_good(&refresh_token(&folder)));
}

#[test]
#[ignore = "needs the server of tests/services.sh"]
fn a_revoked_sign_in_asks_for_another_and_shows_no_token() {
    let (_directory, store) = signed_in();
    let (oauth, token) = (OAuth::person(client("public"), store.clone()).unwrap(), refresh_token(&store));
    let access = oauth.access_token(&ADA.into(), None).unwrap();
    ask("revocation", "public", &token);
    let error = oauth.access_token(&ADA.into(), Some(&access)).unwrap_err();
    assert!(error.kind() == ErrorKind::SignIn && !format!("{error:?} {oauth:?}").contains(&token), "{error}");
}

#[test]
#[ignore = "needs the server of tests/services.sh"]
fn a_company_has_one_token_for_all_its_accounts() {
    let oauth = OAuth::client_credentials(client("company").secret("client-secret")).unwrap();
    let [ada, bob] =
        [ADA, "bob@example.org"].map(|account| oauth.access_token(&account.into(), None).unwrap());
    assert!(ada == bob && is_good(&ada));
    assert_ne!(oauth.access_token(&ADA.into(), Some(&ada)).unwrap(), ada);
}
