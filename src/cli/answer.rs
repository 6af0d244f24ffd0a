//! `git sdd answer`: save an answer to a question. A live controller reads it at once, and
//! otherwise the next one does.

use super::flags::WhichRun;
use super::{Exit, refuse_agents};
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::run::{Question, Response, RunState};
use crate::store::view_run;
use crate::view::{self, words};

/// Answer a question that a run has asked
///
/// With no answer, it asks the open questions at a terminal, and shows them elsewhere.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git sdd answer q2 retry -m \"The key is in .env now\"")]
pub(super) struct AnswerArgs {
    /// The question's id, or its task's; it may be left out when only one is open
    question: Option<String>,
    /// One of the question's options
    option: Option<String>,
    /// Your answer, or a note for the agent; it binds later tasks, and is kept in the commits
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    /// Keep the text out of other tasks, commits, reports and pull requests
    #[arg(long, requires = "message")]
    private: bool,
    #[command(flatten)]
    which: WhichRun,
}

pub(super) fn execute(args: AnswerArgs) -> Result<Exit> {
    refuse_agents()?;
    let (records, state) = view_run(&Repo::discover()?, args.which.name())?;
    let (mut questions, option) = select_questions(&state, &args)?;
    let accepts_answer =
        |question: &&Question| question.respond(option, args.message.as_deref()).is_ok();
    if questions.iter().any(accepts_answer) {
        questions.retain(accepts_answer);
    }
    let has_answer = option.is_some() || args.message.is_some();
    let can_ask = view::is_interactive()
        && questions
            .iter()
            .any(|question| !question.options().is_empty());
    match questions[..] {
        _ if !has_answer && can_ask => {
            if view::ask_questions(&records, &questions)? == 0 {
                return Ok(Exit::Done);
            }
        }
        _ if !has_answer && args.question.is_none() => {
            view::print_stdout(&view::questions(&state));
            return Ok(Exit::Done);
        }
        [question] => {
            let response = Response {
                is_private: args.private,
                ..question.respond(option, args.message.as_deref())?
            };
            records.leave_answer(&state, response)?
        }
        _ => {
            let message = if questions.is_empty() {
                "no question is open"
            } else {
                "several questions are open, so name one"
            };
            return Err(Error::usage(message).hint(open_questions_hint(&state)));
        }
    }
    view::print_stdout(&view::answered(&records.read()?, records.is_live()));
    Ok(Exit::Done)
}

/// Returns the questions that the arguments may refer to, and the option that they choose. A lone
/// argument is the option unless it looks like the id of a question or a task.
fn select_questions<'a>(
    state: &'a RunState,
    args: &'a AnswerArgs,
) -> Result<(Vec<&'a Question>, Option<&'a str>)> {
    let Some(word) = args.question.as_deref() else {
        return Ok((state.questions.iter().collect(), None));
    };
    let task = state.find(word).ok();
    let by_id = state
        .questions
        .iter()
        .find(|question| question.id.to_string().eq_ignore_ascii_case(word));
    let is_an_id = task.is_some() || word.contains(|c: char| c.is_ascii_digit());
    match by_id.or_else(|| state.question_for(task?)) {
        Some(question) => Ok((vec![question], args.option.as_deref())),
        None if args.option.is_none() && !is_an_id => {
            Ok((state.questions.iter().collect(), Some(word)))
        }
        None => Err(Error::usage(format!("`{word}` names no open question"))
            .hint(open_questions_hint(state))),
    }
}

fn open_questions_hint(state: &RunState) -> String {
    let name = |question: &Question| match &question.task {
        Some(task) => format!("{} ({}, task {task})", question.id, question.kind.name()),
        None => format!("{} ({})", question.id, question.kind.name()),
    };
    match state.questions.as_slice() {
        [] => format!(
            "The run `{}` waits for no answer. `git sdd status --all` lists the runs.",
            state.name
        ),
        open => format!(
            "Open: {}. Answer with `git sdd answer QUESTION OPTION`.",
            words::list(open.iter().map(name))
        ),
    }
}
