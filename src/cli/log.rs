//! `git sdd log`: what a task's agents were told, and what they and its checks printed.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::time::Duration;

use super::Exit;
use super::flags::WhichRun;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::id::{StepId, TaskId};
use crate::run::RunState;
use crate::store::RunFiles;
use crate::store::view_run;
use crate::view::{self, history};

const POLL: Duration = Duration::from_millis(200);

/// Show a task's briefs and transcripts
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git sdd log 3 -f")]
pub(super) struct Args {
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

pub(super) fn execute(args: Args) -> Result<Exit> {
    let repo = Repo::discover()?;
    let (records, state) = view_run(&repo, args.which.name())?;
    let task =
        args.task.as_ref().map(|task| state.find(task)).transpose()?.map(|task| state.task_spec(task).id.clone());
    let mut log = Log { records, args, task, next: StepId(1), shown: None };
    let live = log.records.is_live();
    if log.args.follow && live {
        return log.follow();
    }
    let text = log.read_on(&state, live, false);
    if text.is_empty() {
        let whose = log.task.map_or("the run itself".to_owned(), |task| format!("task {task}"));
        let which = log.args.attempt.map(|attempt| format!("attempt {attempt} of ")).unwrap_or_default();
        return Err(Error::usage(format!("no step of {which}{whose} is on record"))
            .hint("Transcripts are kept in the repository that ran the task, until `git sdd clean`."));
    }
    view::page(&repo, &text);
    Ok(Exit::Done)
}

/// A reader's place in the steps.
struct Log {
    records: RunFiles,
    args: Args,
    task: Option<TaskId>,
    /// The first step that has not been shown to its end.
    next: StepId,
    /// How many bytes of its transcript have been shown, once its opening has.
    shown: Option<u64>,
}

impl Log {
    fn follow(&mut self) -> Result<Exit> {
        loop {
            // Asked first, so that all that a controller wrote before it left is in the state.
            let live = self.records.is_live();
            let state = self.records.read()?;
            let task = self.task.as_ref().and_then(|task| state.index_of(task));
            let is_over = task.is_some_and(|task| state.is_settled(task) || state.question_for(task).is_some());
            let goes_on = live && !is_over;
            if !view::stream(&self.read_on(&state, live, goes_on)) || !goes_on {
                return Ok(Exit::Done);
            }
            std::thread::sleep(POLL);
        }
    }

    /// What has not been shown yet. If `patient`, it stops in the first step that is still running.
    fn read_on(&mut self, state: &RunState, live: bool, patient: bool) -> String {
        let mut text = String::new();
        for step in &state.steps[state.steps.partition_point(|step| step.id < self.next)..] {
            let is_wanted = step.task == self.task && self.args.attempt.is_none_or(|attempt| attempt == step.attempt);
            if is_wanted && !history::is_idle(step) {
                if self.shown.is_none() {
                    let brief = fs::read_to_string(self.records.brief(step.id)).ok().filter(|_| !self.args.no_briefs);
                    text += &view::step_opening(step, brief.as_deref());
                }
                let waits = patient && step.finished.is_none();
                text += &view::transcript(&String::from_utf8_lossy(&self.more_of(step.id, waits)));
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

    /// A step that has printed nothing has no transcript.
    fn more_of(&mut self, step: StepId, whole_lines: bool) -> Vec<u8> {
        let shown = self.shown.get_or_insert(0);
        let mut more = Vec::new();
        if let Ok(mut file) = File::open(self.records.transcript(step)) {
            let _ = file.seek(SeekFrom::Start(*shown)).and_then(|_| file.read_to_end(&mut more));
        }
        if whole_lines {
            more.truncate(more.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1));
        }
        *shown += more.len() as u64;
        more
    }
}
