//! `git sdd ask`: a read-only answer from the repository.

use super::Exit;
use super::commit_checker::until_signal;
use super::read_only_agents::ReadOnlyAgentFlags;
use crate::agent::{Role, survey};
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::view::text::sanitize;
use crate::view::{self, words};

/// Ask about the code; a read-only agent answers, and cites files
///
/// One explorer answers. A sweep over many files or symbols is shared among several.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git sdd ask \"Where are sessions expired?\"")]
pub(super) struct AskArgs {
    /// What you want to know
    #[arg(required = true)]
    question: Vec<String>,
    /// Share the question among this many explorers
    #[arg(short = 'j', long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=16))]
    explorers: Option<u8>,
    /// Print the answer as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    agents: ReadOnlyAgentFlags,
}

pub(super) fn execute(args: AskArgs) -> Result<Exit> {
    let question = args.question.join(" ");
    if question.trim().is_empty() {
        return Err(Error::usage("the question is empty")
            .hint("Say what you want to know: git sdd ask \"What is this?\""));
    }
    let agents = args.agents.prepare(Repo::discover()?, Role::Explorer)?;
    let files = agents.context.repo.paths(&agents.head)?;
    let shares = survey::divide_question(
        question.trim(),
        &files,
        args.explorers.map(usize::from),
        agents.context.config.jobs,
    );
    view::print_stderr(&format!(
        "Asking {} ({})",
        words::count(shares.len(), "explorer"),
        sanitize(agents.label(Role::Explorer)?.as_str())
    ));
    until_signal(&agents.cancel, async {
        let answers = agents
            .explore(&Vec::from_iter(
                shares.iter().map(|share| share.question.clone()),
            ))
            .await?;
        if let [Err(why)] = &answers[..] {
            return Err(
                Error::failure(format!("the explorer gave no answer: {why}"))
                    .hint("Ask again, or try another --agent."),
            );
        }
        if args.json {
            view::print_stdout(&view::answers_json(&shares, &answers, agents.usage()));
        } else {
            view::print_stdout(&view::answers(&shares, &answers));
            view::print_stderr(&view::cost(agents.usage()));
        }
        Ok(Exit::failure_unless(answers.iter().all(Result::is_ok)))
    })
}
