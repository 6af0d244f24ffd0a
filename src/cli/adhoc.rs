//! `git sdd do`: tasks that are typed, with no plan.

use clap::{ArgMatches, FromArgMatches};

use super::flags::AgentFlags;
use super::launch::{Launch, Wanted};
use super::{Exit, merge, offer, refuse_agents};
use crate::controller::Session;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::plan::{TypedTask, path};
use crate::store::trust;
use crate::worker;

/// Do a task that has no plan, behind the same gates
///
/// With several tasks, each --own and --check belongs to the TEXT before it. Tasks that own different
/// files run side by side, and the others in order.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git sdd do \"Add a --quiet flag\" --own 'src/**' --check \"cargo test quiet\"")]
pub(super) struct Args {
    #[command(flatten)]
    words: Words,
    /// Approve the project's commands; it answers no other question
    #[arg(short, long)]
    yes: bool,
    /// Print one event a line
    #[arg(long)]
    json: bool,
    /// When it is done, bring it to the starting branch as `merge` does
    #[arg(long)]
    merge: bool,
    #[command(flatten)]
    agents: AgentFlags,
}

pub(super) fn execute(args: Args) -> Result<Exit> {
    refuse_agents()?;
    let repo = Repo::discover()?;
    let mut requests = args.words.requests(&repo)?;
    // A task's text becomes a commit's subject, and the shell may have expanded a variable in it.
    for request in &mut requests {
        request.text = worker::mask_all(repo.location(), &[], std::mem::take(&mut request.text))?;
    }
    let session = Session::of_requests(repo, &requests, args.agents.choices())?;
    let mut session = if args.yes { session } else { offer::agents(session)? };
    // The user has just typed the tasks and their checks, so only the project's commands can be news to them.
    let yes = args.yes || trust::unapproved(session.repo().location(), &session.state().spec.commands).is_empty();
    let launch = Launch { yes, json: args.json, wanted: Wanted::Tasks(Vec::new()) };
    launch.run(&mut session, args.merge.then(|| merge::Args::approving(args.yes)))
}

#[derive(clap::Args)]
struct Declared {
    /// What to do, in quotes
    #[arg(required = true)]
    text: Vec<String>,
    /// A path or a quoted glob that the task may change, from this directory; default: all
    #[arg(long, value_name = "GLOB")]
    own: Vec<String>,
    /// A command that has to pass, beside the project's check; it runs from the top
    #[arg(long, value_name = "CMD")]
    check: Vec<String>,
}

#[derive(Clone)]
enum Word {
    Text(String),
    Own(String),
    Check(String),
}

/// The values of [`Declared`] in the order in which they were typed, which a derived parser forgets.
struct Words(Vec<Word>);

impl Words {
    fn requests(mut self, repo: &Repo) -> Result<Vec<TypedTask>> {
        self.refuse_unquoted()?;
        self.0 = self.dealt_out()?;
        let top = &repo.location().top;
        let here = std::env::current_dir().unwrap_or_default();
        let within = here.strip_prefix(top).map(|within| within.display().to_string()).unwrap_or_default();
        let mut requests: Vec<TypedTask> = Vec::new();
        for word in self.0 {
            match (word, requests.last_mut()) {
                (Word::Text(text), _) => requests.push(TypedTask { text, ..TypedTask::default() }),
                (Word::Own(value) | Word::Check(value), _) if value.trim().is_empty() => {
                    return Err(
                        Error::usage("--own and --check cannot be empty").hint("Give a value, or leave it out.")
                    );
                }
                (Word::Own(glob), Some(request)) => request.own.push(
                    (glob.strip_prefix(&format!("{}/", top.display())))
                        .map_or_else(|| path::join(&within, &glob), str::to_owned),
                ),
                (Word::Check(command), Some(request)) => request.checks.push(command),
                (Word::Own(value) | Word::Check(value), None) => {
                    return Err(Error::usage(format!("`{value}` comes before the first of several tasks"))
                        .hint("Put each --own and --check after the task that it belongs to."));
                }
            }
        }
        Ok(requests)
    }

    /// The words with each flag behind its task. Flags that all follow the tasks are dealt
    /// out: one to each in turn, or a single one to all.
    fn dealt_out(&self) -> Result<Vec<Word>> {
        let texts: Vec<_> = self.0.iter().filter(|word| matches!(word, Word::Text(_))).collect();
        if texts.len() > 1 && !self.0[..texts.len()].iter().all(|word| matches!(word, Word::Text(_))) {
            return Ok(self.0.clone());
        }
        let mut tasks: Vec<_> = texts.iter().map(|text| vec![(*text).clone()]).collect();
        let owns = self.0.iter().filter(|word| matches!(word, Word::Own(_))).collect::<Vec<_>>();
        for flags in [owns, self.0.iter().filter(|word| matches!(word, Word::Check(_))).collect()] {
            for (place, task) in tasks.iter_mut().enumerate() {
                match flags.len() {
                    count if count <= 1 || texts.len() == 1 => task.extend(flags.iter().copied().cloned()),
                    count if count == texts.len() => task.push(flags[place].clone()),
                    _ => {
                        return Err(Error::usage("it is not clear which task each --own and --check is for")
                            .hint("Put each one right after the task that it belongs to."));
                    }
                }
            }
        }
        Ok(tasks.concat())
    }

    /// A shell splits what is not quoted, and each piece would be given to an agent as a task.
    fn refuse_unquoted(&self) -> Result<()> {
        let is_word = |text: &str| text.is_ascii() && !text.contains(' ');
        for pair in self.0.windows(2) {
            match pair {
                [Word::Own(_), Word::Text(text)] if std::path::Path::new(text).exists() => {
                    return Err(Error::usage(format!("`{text}` is a path, and not a task"))
                        .hint("Quote a glob, as in --own 'src/*.rs', and give each path an --own of its own."));
                }
                [Word::Text(first), Word::Text(second)] if is_word(first) && is_word(second) => {
                    return Err(Error::usage(format!("`{first}` and `{second}` would be two tasks"))
                        .hint("Put each task in quotes: git sdd do \"Add a --quiet flag\"."));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

impl FromArgMatches for Words {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let Declared { text, own, check } = Declared::from_arg_matches(matches)?;
        let placed = |id, values: Vec<String>, word: fn(String) -> Word| {
            matches.indices_of(id).into_iter().flatten().zip(values.into_iter().map(word))
        };
        let mut words: Vec<_> = (placed("text", text, Word::Text).chain(placed("own", own, Word::Own)))
            .chain(placed("check", check, Word::Check))
            .collect();
        words.sort_by_key(|(place, _)| *place);
        Ok(Self(words.into_iter().map(|(_, word)| word).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|words| *self = words)
    }
}

impl clap::Args for Words {
    fn augment_args(command: clap::Command) -> clap::Command {
        Declared::augment_args(command)
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Declared::augment_args_for_update(command)
    }
}
