//! Asking ahead, so that one wait covers another.
//!
//! The steps still run one after another, and make the same calls in the same order for each account. A step that finds its
//! question answered has only had a call that began earlier. Any other call to the account drops what was fetched for it.

use super::calls::{self, Ready};
use super::question::{Answer, Fetched, Question};
use crate::record::Timestamp;
use crate::session::client::ContextClient;
use crate::session::error::{Error, Stop};
use crate::session::state::Session;

/// Asks these at once, if there are several. Each is for another account.
pub fn ask(session: &mut Session<'_>, questions: Vec<(&ContextClient<'_>, Question)>) -> Result<(), Error> {
    if questions.len() > 1 { fetch(session, questions, None) } else { Ok(()) }
}

/// Does `work`, which makes no call, and asks `question` meanwhile if the host has threads.
pub fn ask_during(
    session: &mut Session<'_>,
    client: &ContextClient<'_>,
    question: Option<Question>,
    work: impl FnOnce(&mut Session<'_>) -> Result<(), Error>,
) -> Result<(), Error> {
    let Some(question) = question.filter(|_| session.options.width() > 1) else { return work(session) };
    let (mut work, mut result) = (Some(work), Ok(()));
    let mut meanwhile = |session: &mut Session<'_>| result = work.take().map_or(Ok(()), |work| work(session));
    let fetched = fetch(session, vec![(client, question)], Some(&mut meanwhile));
    result.and(fetched)
}

fn fetch(
    session: &mut Session<'_>,
    questions: Vec<(&ContextClient<'_>, Question)>,
    meanwhile: Option<&mut dyn FnMut(&mut Session<'_>)>,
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
        session.line(client).ahead.push_back(Fetched { context: client.id, question, began, answer });
    }
    Ok(())
}

/// The answer to a question, if it is the next that was fetched for the account.
pub fn take(
    session: &mut Session<'_>,
    client: &ContextClient<'_>,
    question: impl FnOnce() -> Question,
) -> Result<Option<Answer>, Stop> {
    // After a longer wait, a token in it may have expired.
    let (now, timeout) = (session.now(), session.setup.settings.call_timeout);
    let is_it = |it: &mut Fetched| {
        it.context == client.id && now.distance_to(it.began) <= timeout && it.question == question()
    };
    match session.line(client).ahead.pop_front_if(is_it) {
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
    session.line(client).ahead.back().filter(|it| it.context == client.id)?.answer.as_ref().ok()
}

/// The earliest time at which a context's next call may have begun.
pub fn began(session: &mut Session<'_>, client: &ContextClient<'_>) -> Timestamp {
    let now = session.now();
    session.line(client).ahead.front().map_or(now, |it| it.began.min(now))
}
