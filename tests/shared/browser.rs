//! As much of a browser as a sign-in needs.
#![allow(dead_code, reason = "each suite uses a part")]

use std::collections::BTreeMap;

pub fn agent() -> ureq::Agent {
    ureq::Agent::config_builder().proxy(None).max_redirects(0).http_status_as_error(false).build().new_agent()
}

pub fn server() -> String {
    std::env::var("HUBSYNC_OIDC").unwrap_or_else(|_| panic!("HUBSYNC_OIDC is not set; see tests/services.sh"))
}

/// Follows the authorization server's redirects, and returns the address that it sends the browser back to.
pub fn visit(page: &str) -> String {
    let (mut url, mut cookies) = (url::Url::parse(page).unwrap(), BTreeMap::new());
    while url.as_str().starts_with(&format!("{}/", server())) {
        let jar = Vec::from_iter(cookies.iter().map(|(name, value)| format!("{name}={value}"))).join("; ");
        let mut reply = agent().get(url.as_str()).header("cookie", jar).call().unwrap();
        let set = reply
            .headers()
            .get_all("set-cookie")
            .iter()
            .filter_map(|it| it.to_str().ok()?.split(';').next()?.split_once('='));
        cookies.extend(set.map(|(name, value)| (name.to_owned(), value.to_owned())));
        let next = reply.headers().get("location").map(|it| it.to_str().unwrap().to_owned());
        url = url
            .join(&next.unwrap_or_else(|| panic!("{}", reply.body_mut().read_to_string().unwrap())))
            .unwrap();
    }
    url.into()
}

/// Returns the status.
pub fn open(address: &str) -> u16 {
    agent().get(address).call().unwrap().status().as_u16()
}
