//! `git sdd do`: carry out tasks that are typed on the command line, without a plan.

use clap::{ArgMatches, FromArgMatches};

use super::flags::{AgentFlags, UnattendedFlags};
use super::launch::Launch;
use super::{Exit, merge, offer, refuse_agents};
use crate::controller::Session;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::plan::{TypedTask, path};
use crate::store::trust;
use crate::worker;

/// Do a task that has no plan, behind the same gates
///
/// With several tasks, each --own and --check belongs to the TEXT before it. Tasks that own
/// different files run side by side, and the others in order.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  git sdd do \"Add a --quiet flag\" --own 'src/**' --check \"cargo \
                  test quiet\""
)]
pub(super) struct DoArgs {
    #[command(flatten)]
    task_args: TaskArgs,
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
    #[command(flatten)]
    pub(super) unattended: UnattendedFlags,
}

pub(super) fn execute(args: DoArgs) -> Result<Exit> {
    refuse_agents()?;
    let repo = Repo::discover()?;
    let mut requests = args.task_args.requests(&repo)?;
    // A task's text becomes a commit's subject, and the shell may have expanded a variable in it.
    for request in &mut requests {
        request.text =
            worker::mask_secrets_in(repo.location(), &[], std::mem::take(&mut request.text))?;
    }
    let session = Session::of_requests(repo, &requests, args.agents.choices())?;
    let session = offer::choose_agent(session, args.yes)?;
    // The user has just typed the tasks and their checks, so only the project's commands can need
    // approval.
    let yes = args.yes
        || trust::unapproved(session.repo().location(), &session.state().spec.commands).is_empty();
    let launch = Launch {
        unattended: args.unattended,
        ..Launch::new(yes, args.json)
    };
    launch.run(
        session,
        args.merge.then(|| merge::MergeArgs::approving(args.yes)),
    )
}

#[derive(clap::Args)]
struct DeclaredTaskArgs {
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

#[derive(Clone, PartialEq)]
enum TaskArg {
    Text(String),
    Own(String),
    Check(String),
}

/// The values of [`DeclaredTaskArgs`] in the order in which they were typed. A derived parser loses
/// that order.
struct TaskArgs(Vec<TaskArg>);

impl TaskArgs {
    fn requests(self, repo: &Repo) -> Result<Vec<TypedTask>> {
        self.refuse_unquoted()?;
        let top = &repo.location().top;
        let here = std::env::current_dir().unwrap_or_default();
        let within = here
            .strip_prefix(top)
            .map(|within| within.display().to_string())
            .unwrap_or_default();
        let mut requests: Vec<TypedTask> = Vec::new();
        for arg in self.grouped_by_task()? {
            match (arg, requests.last_mut()) {
                (TaskArg::Text(text), _) => requests.push(TypedTask {
                    text,
                    ..TypedTask::default()
                }),
                (TaskArg::Own(value) | TaskArg::Check(value), _) if value.trim().is_empty() => {
                    return Err(Error::usage("--own and --check cannot be empty")
                        .hint("Give a value, or leave it out."));
                }
                (TaskArg::Own(glob), Some(request)) => request.own.push(
                    (glob.strip_prefix(&format!("{}/", top.display())))
                        .map_or_else(|| path::join(&within, &glob), str::to_owned),
                ),
                (TaskArg::Check(command), Some(request)) => request.checks.push(command),
                (TaskArg::Own(value) | TaskArg::Check(value), None) => {
                    return Err(Error::usage(format!(
                        "`{value}` comes before the first of several tasks"
                    ))
                    .hint("Put each --own and --check after the task that it belongs to."));
                }
            }
        }
        Ok(requests)
    }

    /// Returns the arguments with each flag directly after its task.
    ///
    /// If all the flags follow all the tasks, they are distributed: a flag that is given once
    /// applies to every task, and a flag that is given once for each task is matched up in
    /// order.
    fn grouped_by_task(&self) -> Result<Vec<TaskArg>> {
        let select =
            |wanted: fn(&&TaskArg) -> bool| Vec::from_iter(self.0.iter().filter(wanted).cloned());
        let texts = select(|arg| matches!(arg, TaskArg::Text(_)));
        if texts.len() > 1 && !self.0.starts_with(&texts) {
            return Ok(self.0.clone());
        }
        let mut tasks: Vec<_> = texts.iter().map(|text| vec![text.clone()]).collect();
        for flags in [
            select(|arg| matches!(arg, TaskArg::Own(_))),
            select(|arg| matches!(arg, TaskArg::Check(_))),
        ] {
            for (index, task) in tasks.iter_mut().enumerate() {
                match flags.len() {
                    count if count <= 1 || texts.len() == 1 => task.extend_from_slice(&flags),
                    count if count == texts.len() => task.push(flags[index].clone()),
                    _ => {
                        return Err(Error::usage(
                            "it is not clear which task each --own and --check is for",
                        )
                        .hint("Put each one right after the task that it belongs to."));
                    }
                }
            }
        }
        Ok(tasks.concat())
    }

    /// Refuses arguments that look like an unquoted sentence or glob. The shell splits or expands
    /// those, and each piece would be given to an agent as a task.
    fn refuse_unquoted(&self) -> Result<()> {
        let is_word = |text: &str| text.is_ascii() && !text.contains(' ');
        for pair in self.0.windows(2) {
            match pair {
                [TaskArg::Own(_), TaskArg::Text(text)] if std::path::Path::new(text).exists() => {
                    return Err(
                        Error::usage(format!("`{text}` is a path, and not a task")).hint(
                            "Quote a glob, as in --own 'src/*.rs', and give each path an --own of \
                             its own.",
                        ),
                    );
                }
                [TaskArg::Text(first), TaskArg::Text(second)]
                    if is_word(first) && is_word(second) =>
                {
                    return Err(Error::usage(format!(
                        "`{first}` and `{second}` would be two tasks"
                    ))
                    .hint("Put each task in quotes: git sdd do \"Add a --quiet flag\"."));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

impl FromArgMatches for TaskArgs {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let DeclaredTaskArgs { text, own, check } = DeclaredTaskArgs::from_arg_matches(matches)?;
        let indexed = |id, values: Vec<String>, arg: fn(String) -> TaskArg| {
            matches
                .indices_of(id)
                .into_iter()
                .flatten()
                .zip(values.into_iter().map(arg))
        };
        let mut task_args: Vec<_> =
            (indexed("text", text, TaskArg::Text).chain(indexed("own", own, TaskArg::Own)))
                .chain(indexed("check", check, TaskArg::Check))
                .collect();
        task_args.sort_by_key(|(index, _)| *index);
        Ok(Self(task_args.into_iter().map(|(_, arg)| arg).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|task_args| *self = task_args)
    }
}

impl clap::Args for TaskArgs {
    fn augment_args(command: clap::Command) -> clap::Command {
        DeclaredTaskArgs::augment_args(command)
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        DeclaredTaskArgs::augment_args_for_update(command)
    }
}
