//! `git sdd log`: show the briefs of a task's agents, and what the agents and the checks printed.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::time::Duration;

use super::Exit;
use super::flags::WhichRun;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::id::{StepId, TaskId};
use crate::run::RunState;
use crate::store::{RunFiles, view_run};
use crate::view::{self, steps};

const POLL: Duration = Duration::from_millis(200);

/// Show a task's briefs and transcripts
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git sdd log 3 -f")]
pub(super) struct LogArgs {
    /// The task's id; without one, the run's own steps, such as the first project check
    task: Option<String>,
    /// Keep printing while the task is at work
    #[arg(short, long)]
    follow: bool,
    /// Only this attempt
    #[arg(long, value_name = "N", requires = "task")]
    attempt: Option<u32>,
    /// Leave out the briefs
    #[arg(long)]
    no_briefs: bool,
    #[command(flatten)]
    which: WhichRun,
}

pub(super) fn execute(args: LogArgs) -> Result<Exit> {
    let repo = Repo::discover()?;
    let (records, state) = view_run(&repo, args.which.name())?;
    let task = match &args.task {
        Some(name) => Some(state.task_spec(state.find(name)?).id.clone()),
        None => None,
    };
    let mut reader = LogReader {
        records,
        args,
        task,
        next: StepId(1),
        shown: None,
    };
    let live = reader.records.is_live();
    if reader.args.follow && live {
        return reader.follow();
    }
    let text = reader.read_new(&state, live, false);
    if text.is_empty() {
        let whose = reader
            .task
            .map_or("the run itself".to_owned(), |task| format!("task {task}"));
        let which = reader
            .args
            .attempt
            .map(|attempt| format!("attempt {attempt} of "))
            .unwrap_or_default();
        return Err(
            Error::usage(format!("no step of {which}{whose} is on record")).hint(
                "Transcripts are kept in the repository that ran the task, until `git sdd clean`.",
            ),
        );
    }
    view::page(&repo, &text);
    Ok(Exit::Done)
}

/// Reads the steps' transcripts in order, and remembers how far it has come.
struct LogReader {
    records: RunFiles,
    args: LogArgs,
    task: Option<TaskId>,
    /// The first step that has not been shown to its end.
    next: StepId,
    /// How many bytes of that step's transcript have been shown. It is `None` until the step's
    /// heading has been shown.
    shown: Option<u64>,
}

impl LogReader {
    fn follow(&mut self) -> Result<Exit> {
        loop {
            // This is checked before the state is read. If the controller has left, the state then
            // has all that it wrote.
            let live = self.records.is_live();
            let state = self.records.read()?;
            let task = self.task.as_ref().and_then(|task| state.index_of(task));
            let is_over = task
                .is_some_and(|task| state.is_settled(task) || state.question_for(task).is_some());
            let goes_on = live && !is_over;
            if !view::try_print_stdout(&self.read_new(&state, live, goes_on)) || !goes_on {
                return Ok(Exit::Done);
            }
            std::thread::sleep(POLL);
        }
    }

    /// Renders what has not been shown yet. With `will_read_again`, it stops in the first step that
    /// is still running.
    fn read_new(&mut self, state: &RunState, live: bool, will_read_again: bool) -> String {
        let mut text = String::new();
        for step in &state.steps[state.steps.partition_point(|step| step.id < self.next)..] {
            let is_wanted = step.task == self.task
                && self
                    .args
                    .attempt
                    .is_none_or(|attempt| attempt == step.attempt);
            if is_wanted && !steps::had_nothing_to_check(step) {
                if self.shown.is_none() {
                    let brief = fs::read_to_string(self.records.brief(step.id))
                        .ok()
                        .filter(|_| !self.args.no_briefs);
                    text += &view::step_opening(step, brief.as_deref());
                }
                let waits = will_read_again && step.finished.is_none();
                text +=
                    &view::transcript(&String::from_utf8_lossy(&self.new_output(step.id, waits)));
                if waits {
                    break;
                }
                text += &view::step_closing(step, live);
            }
            self.next = StepId(step.id.0 + 1);
            self.shown = None;
        }
        text
    }

    /// Reads the part of the step's transcript that has not been shown. The file is missing until
    /// the step prints something.
    fn new_output(&mut self, step: StepId, whole_lines: bool) -> Vec<u8> {
        let shown = self.shown.get_or_insert(0);
        let mut more = Vec::new();
        if let Ok(mut file) = File::open(self.records.transcript(step)) {
            let _ = file
                .seek(SeekFrom::Start(*shown))
                .and_then(|_| file.read_to_end(&mut more));
        }
        if whole_lines {
            more.truncate(
                more.iter()
                    .rposition(|byte| *byte == b'\n')
                    .map_or(0, |end| end + 1),
            );
        }
        *shown += more.len() as u64;
        more
    }
}
