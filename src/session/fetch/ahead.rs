//! Asking ahead, so that one wait covers another.
//!
//! The steps still run one after another, and a step that finds its question answered has only had a call that began
//! earlier. Any other call to the account drops what was fetched for it.

use super::calls::{self, Meanwhile, Ready};
use super::question::{Answer, Fetched, Question};
use crate::record::Timestamp;
use crate::session::client::ContextClient;
use crate::session::error::{Error, Stop};
use crate::session::state::Session;

/// Asks these at once, if there are several. Each is for another account.
pub fn ask(session: &mut Session<'_>, questions: Vec<(&ContextClient<'_>, Question)>) -> Result<(), Error> {
    if questions.len() > 1 { ask_all(session, questions, None) } else { Ok(()) }
}

/// Does `work`, which makes no call, and asks `question` meanwhile.
pub fn ask_during(
    session: &mut Session<'_>,
    client: &ContextClient<'_>,
    question: Option<Question>,
    work: impl FnOnce(&mut Session<'_>) -> Result<(), Error>,
) -> Result<(), Error> {
    match question {
        Some(question) => ask_all(session, vec![(client, question)], Some(Box::new(work))),
        None => work(session),
    }
}

fn ask_all(
    session: &mut Session<'_>,
    questions: Vec<(&ContextClient<'_>, Question)>,
    meanwhile: Option<Meanwhile<'_>>,
) -> Result<(), Error> {
    session.checkpoint()?;
    let began = session.now();
    let ready = Vec::from_iter(questions.iter().map(|(client, _)| Ready::new(session, client, None)));
    let answers = calls::together(
        session,
        &ready,
        |at, connector, call| questions[at].1.put_to(connector, call),
        meanwhile,
    )?;
    for ((client, question), answer) in questions.into_iter().zip(answers) {
        session.account_calls(client).ahead.push_back(Fetched {
            context: client.id,
            question,
            began,
            answer,
        });
    }
    Ok(())
}

/// The answer to a question, if it is the next that was fetched for the account.
pub fn take(
    session: &mut Session<'_>,
    client: &ContextClient<'_>,
    question: impl FnOnce() -> Question,
) -> Result<Option<Answer>, Stop> {
    let (now, timeout) = (session.now(), session.setup.settings.call_timeout);
    // After a long wait, a token in a first page may have expired. A later page, or an error, is not asked for twice.
    let is_old = |it: &Fetched| {
        now.distance_to(it.began) > timeout
            && it.answer.is_ok()
            && !matches!(it.question, Question::List(Some(_)))
    };
    let is_it = |it: &mut Fetched| it.context == client.id && !is_old(it) && it.question == question();
    match session.account_calls(client).ahead.pop_front_if(is_it) {
        Some(Fetched { answer: Ok(answer), .. }) => Ok(Some(answer)),
        Some(Fetched { answer: Err(error), .. })
            if !calls::blames_instance(&error) || client.instances().count() < 2 =>
        {
            Err(Stop::Context(error))
        }
        _ => Ok(None),
    }
}

/// The last answer that waits for a context.
pub fn last<'s>(session: &'s mut Session<'_>, client: &ContextClient<'_>) -> Option<&'s Answer> {
    session.account_calls(client).ahead.back().filter(|it| it.context == client.id)?.answer.as_ref().ok()
}

/// The earliest time at which a context's next call may have begun.
pub fn began(session: &mut Session<'_>, client: &ContextClient<'_>) -> Timestamp {
    let now = session.now();
    session.account_calls(client).ahead.front().map_or(now, |it| it.began.min(now))
}
