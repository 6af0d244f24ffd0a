//! `git sdd watch`: the live view of a run that another process controls.

use std::process::Command;
use std::time::Duration;

use super::flags::WhichRun;
use super::{Exit, block_on, refuse_agents, status};
use crate::controller::{Observer, Signals};
use crate::error::{Doing, ErrorKind, Result};
use crate::git::Repo;
use crate::process::{die_on_signals, wait_until};
use crate::run::{RunEnd, RunState};
use crate::store::{JournalTail, RunFiles, view_live_run};
use crate::view::{self, Leaving, LiveView, OutputMode};

const POLL: Duration = Duration::from_millis(100);
/// How long a detached process may take to print its last words, once it has let go of the run.
const LAST_WORDS: Duration = Duration::from_secs(15);

/// Follow a run, and answer its questions
///
/// It exits with the run's code. Ctrl-C leaves the run going. Any number of terminals may watch.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git sdd watch --run auth")]
pub(super) struct WatchArgs {
    #[command(flatten)]
    which: WhichRun,
    /// Print one event a line
    #[arg(long)]
    json: bool,
}

pub(super) fn execute(args: WatchArgs) -> Result<Exit> {
    refuse_agents()?;
    let repo = Repo::discover()?;
    let (files, state) = view_live_run(&repo, args.which.name())?;
    let may_ask = !args.json && view::is_interactive();
    let is_live = files.is_live() || may_ask && answer_and_resume(&files, &state)?;
    if is_live {
        let left = block_on(follow(&files, args.json, may_ask))?;
        die_on_signals()?;
        if let Some(exit) = left {
            view::print_stderr(&view::detached(&state));
            return Ok(exit);
        }
    }
    wait_until(LAST_WORDS, POLL / 10, || !files.is_detached());
    let state = status::read(&repo, Some(files.name.as_str()))?.state;
    let show = if args.json {
        view::print_stderr
    } else {
        view::print_stdout
    };
    show(&view::summary(&state));
    let detached = files.detached_end();
    if let Some(end) = &detached {
        show(&view::text::sanitize(&end.output));
    }
    match (detached.and_then(|end| end.code), state.ending) {
        (Some(code), _) => Ok(Exit::AsChild(code)),
        (None, None | Some(RunEnd::Interrupted { signal: 0 })) => {
            Ok(Exit::With(ErrorKind::Failure))
        }
        (None, Some(ending)) => Exit::of(ending),
    }
}

/// Asks the questions that a run has ended with, and offers to go on. Gives true if the run was resumed.
fn answer_and_resume(files: &RunFiles, state: &RunState) -> Result<bool> {
    let answered = view::ask_questions(files, &Vec::from_iter(&state.questions))?;
    if answered == 0 || !view::confirm("Go on with the run?") {
        return Ok(false);
    }
    let resumed = std::env::current_exe().and_then(|program| {
        let args = ["run", "--detach", "--run", files.name.as_str()];
        Command::new(program).args(args).status()
    });
    Ok(resumed.doing(|| "resume the run")?.success())
}

/// Shows the run until its controller has gone, or gives how to exit if the user leaves before.
async fn follow(files: &RunFiles, json: bool, may_ask: bool) -> Result<Option<Exit>> {
    let mut signals = Signals::listen()?;
    let mut attending = may_ask.then(|| files.attend()).transpose()?;
    let mut tail = JournalTail::open(files)?;
    let mode = if json {
        OutputMode::Json
    } else {
        OutputMode::Human
    };
    let leaving = may_ask.then_some(Leaving::StopsWatching);
    let mut view = LiveView::new(mode, files.clone(), may_ask, leaving);
    view.join(&tail.state);
    loop {
        // This is checked before the journal is read, which then has all that the controller wrote.
        let is_live = files.is_live();
        while let Some(entry) = tail.advance()? {
            view.event(&tail.state, &entry);
        }
        if !is_live {
            return Ok(None);
        }
        let state = &tail.state;
        for &step in &state.running {
            view.activity(step, files.activity(step));
        }
        view.tick(state, None);
        if view.is_left() {
            return Ok(Some(Exit::Done));
        }
        // The controller would end before a question was seen here, so it is held from the start, and
        // let go only while every open question has been left for later.
        if !may_ask || !state.questions.is_empty() && !view.is_attended(state) {
            attending = None;
        } else if attending.is_none() {
            attending = Some(files.attend()?);
        }
        tokio::select! {
            signal = signals.next() => return Ok(Some(Exit::Interrupted(signal))),
            () = tokio::time::sleep(POLL) => {}
        }
    }
}
