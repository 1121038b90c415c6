//! What stands before either service: its tokens, its limits and its accidents.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hubsync::oauth::{Client, OAuth, Renewal, TokenStore, Tokens};
use hubsync::{AccountId, AdapterError, Connector};

use super::message::{Answer, Answered, Asked, Json, json};
use super::{ADA, Reading};
use crate::http::{Delivery, Mock, Reply, Request};

pub trait Service: Send + Sized + 'static {
    type Connector: Connector + Clone + 'static;
    /// The line that makes a task recur, if it can hold one.
    const REPEATS: &str;
    const REMOVES_PHOTOS: bool;
    const KINDS_THAT_MOVE: u64;

    fn new(reading: Reading) -> Self;
    fn connector(oauth: OAuth, url: &str, sends_invitations: bool) -> Self::Connector;
    fn only_for(connector: Self::Connector, address: &str) -> Self::Connector;
    fn answer(&mut self, asked: &Asked) -> Answer;
    /// The answer to a batch, if it is one. `each` answers a request in it.
    fn batch(request: &Request, each: &mut dyn FnMut(&Asked) -> Answered) -> Option<Reply>;
    /// The service's form of an error with this status.
    fn refusal(&self, status: u16) -> Answered;
    /// What the vendor's description has against a request and its answer. `None` if that is not at hand.
    fn check(asked: &Asked, answered: &Answered) -> Option<Vec<String>>;
    /// The addresses that it has mailed.
    fn mailed(&mut self) -> &mut Vec<String>;
    /// The path of the occurrence at this time, of the only series in the usual calendar, and the name of its title.
    fn occurrence(cloud: &StandIn<Self>, at: &str) -> (String, &'static str);
    fn expire_positions(&mut self);
    fn set_page_size(&mut self, size: usize);
    /// The path of the collection that the connector has this target for.
    fn path_of(target: &str) -> String;
}

/// What can befall a request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Accident {
    /// It is turned away, for so many seconds.
    Throttled(u64),
    /// It fails before it is carried out.
    Fails,
    /// It is carried out, and its reply is lost.
    ReplyLost,
    /// It is carried out, its reply is lost, and nothing more arrives: the client has died.
    LastWords,
}

pub struct State<S> {
    pub service: S,
    /// Every request, those in batches too.
    pub log: Vec<Asked>,
    /// Each befalls the write of its number, counted from now.
    pub accidents: Vec<(usize, Accident)>,
    /// What a user does just after the next write.
    pub meanwhile: Option<Asked>,
    /// The service fails at every request whose path ends in this.
    pub damaged: Option<String>,
    /// Every third request is throttled, and a token lasts for four.
    pub is_stormy: bool,
    pub is_down: bool,
    pub is_revoked: bool,
    pub violations: Vec<String>,
    tokens: BTreeSet<String>,
    count: usize,
    is_reply_lost: bool,
}

pub struct StandIn<S: Service> {
    pub mock: Mock,
    state: Arc<Mutex<State<S>>>,
}

#[derive(Default)]
pub struct TokensInMemory(pub Mutex<Option<Tokens>>);

impl TokenStore for TokensInMemory {
    fn update(&self, _: &AccountId, renew: &mut Renewal<'_>) -> Result<(), AdapterError> {
        let mut tokens = self.0.lock().unwrap();
        renew(tokens.clone()).map(|new| *tokens = Some(new))
    }
}

impl<S: Service> State<S> {
    fn serve(&mut self, request: &Request) -> Reply {
        if self.is_down {
            return Reply::new(503, "").delivered(Delivery::Dropped);
        }
        if request.path.starts_with("/token") {
            return self.grant();
        }
        let token =
            request.header("authorization").and_then(|it| it.strip_prefix("Bearer ")).unwrap_or_default();
        let reply = S::batch(request, &mut |asked| self.one(asked, token));
        let reply = reply.unwrap_or_else(|| self.one(&Asked::of(request), token).reply());
        reply.delivered(if std::mem::take(&mut self.is_reply_lost) {
            Delivery::Dropped
        } else {
            Delivery::Whole
        })
    }

    fn grant(&mut self) -> Reply {
        if self.is_revoked {
            return Reply::new(400, json!({"error": "invalid_grant"}).to_string());
        }
        let token = format!("access-{}", uuid::Uuid::new_v4());
        self.tokens.insert(token.clone());
        Reply::new(
            200,
            json!({"access_token": token, "expires_in": 3600, "refresh_token": "refresh-secret"}).to_string(),
        )
    }

    fn one(&mut self, asked: &Asked, token: &str) -> Answered {
        self.log.push(asked.clone());
        if self.is_revoked || !self.tokens.contains(token) && asked.path[0] != "photos" {
            return self.service.refusal(401);
        }
        self.count += 1;
        if self.is_stormy && self.count.is_multiple_of(4) {
            self.tokens.clear();
        }
        let accident = self.accidents.extract_if(.., |(left, _)| {
            asked.is_write() && left.checked_sub(1).map(|less| *left = less).is_none()
        });
        let accident = accident.last().map(|(_, accident)| accident);
        match accident.or((self.is_stormy && self.count.is_multiple_of(3)).then_some(Accident::Throttled(0)))
        {
            _ if self.is_down || asked.path.last() == self.damaged.as_ref() => {
                return self.service.refusal(500);
            }
            Some(Accident::Throttled(wait)) => {
                return Answered { retry_after: Some(wait), ..self.service.refusal(429) };
            }
            Some(Accident::Fails) => return self.service.refusal(500),
            Some(accident) => (self.is_reply_lost, self.is_down) = (true, accident == Accident::LastWords),
            None => {}
        }
        let (Ok(answered) | Err(answered)) = self.service.answer(asked);
        if let Some(users) = self.meanwhile.take_if(|_| asked.is_write()) {
            self.service.answer(&users).unwrap();
        }
        let violations = S::check(asked, &answered).into_iter().flatten();
        self.violations.extend(violations.map(|it| format!("{} {}: {it}", asked.method, asked.target)));
        answered
    }
}

impl<S: Service> StandIn<S> {
    pub fn new(reading: Reading) -> Self {
        let state = Arc::new(Mutex::new(State {
            service: S::new(reading),
            log: Vec::new(),
            accidents: Vec::new(),
            meanwhile: None,
            damaged: None,
            is_stormy: false,
            is_down: false,
            is_revoked: false,
            violations: Vec::new(),
            tokens: BTreeSet::new(),
            count: 0,
            is_reply_lost: false,
        }));
        let shared = state.clone();
        Self { mock: Mock::new(move |request| shared.lock().unwrap().serve(request)), state }
    }

    pub fn state(&self) -> MutexGuard<'_, State<S>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn client(&self) -> Client {
        Client::new("hubsync", format!("{}/authorize", self.mock.url), format!("{}/token", self.mock.url))
    }

    pub fn oauth(&self) -> OAuth {
        let store = TokensInMemory::default();
        store.put(&ADA.into(), &Tokens::new("refresh-secret")).unwrap();
        OAuth::person(self.client(), store).unwrap()
    }

    pub fn connector(&self) -> S::Connector {
        S::connector(self.oauth(), &self.mock.url, false)
    }

    /// Does what a user does in the service's own app, which mails no one whom the tests count.
    #[track_caller]
    pub fn user(&self, method: &str, target: &str, body: Json) -> Json {
        let headers = [
            ("prefer".into(), "outlook.body-content-type=\"text\"".into()),
            ("host".into(), self.mock.url[7..].into()),
        ];
        let (mut state, asked) =
            (self.state(), Asked::new(method, target, headers.into(), body.to_string().as_bytes()));
        let mailed = state.service.mailed().len();
        let answered =
            state.service.answer(&asked).unwrap_or_else(|error| panic!("{method} {target}: {error:?}"));
        state.service.mailed().truncate(mailed);
        answered.body
    }

    #[track_caller]
    pub fn get(&self, target: &str) -> Json {
        self.user("GET", target, Json::Null)
    }

    pub fn take_mail(&self) -> Vec<String> {
        std::mem::take(self.state().service.mailed())
    }

    /// The writes since this was last called.
    pub fn take_writes(&self) -> Vec<Asked> {
        std::mem::take(&mut self.state().log).into_iter().filter(Asked::is_write).collect()
    }

    /// How many requests it has had since this was last called, with a batch as one and none for tokens.
    pub fn take_count(&self) -> usize {
        self.mock.take().iter().filter(|request| request.path != "/token").count()
    }
}

impl<S: Service> Drop for StandIn<S> {
    fn drop(&mut self) {
        let violations = std::mem::take(&mut self.state().violations);
        assert!(
            violations.is_empty() || std::thread::panicking(),
            "against the vendor's description: {violations:#?}"
        );
    }
}
