//! Renders the status area at the bottom of the window: a headline for the run, and a line for each
//! task that is in progress or comes next.

use jiff::{SignedDuration, Timestamp};

use super::Leaving;
use crate::run::RunState;
use crate::view::activity::{Activities, clock};
use crate::view::terminal::Window;
use crate::view::text::{Text, accent, bold, dim, warn};
use crate::view::words::{self, count, local_time, sign, usage_parts};

/// How many of the tasks that have not begun are listed.
const UPCOMING: usize = 3;

pub struct StatusArea<'a> {
    pub state: &'a RunState,
    pub activities: &'a Activities,
    pub leaving: Option<Leaving>,
    pub resumes: Option<Timestamp>,
    pub now: Timestamp,
}

impl StatusArea<'_> {
    pub fn headline(&self) -> Text {
        let state = self.state;
        let mut facts = vec![words::progress(state)];
        let is_at_work = |task: usize| {
            state.tasks[task].is_active() && state.running_for(Some(task)).next().is_some()
        };
        let at_work = words::ids(state, is_at_work).len();
        facts.extend((at_work > 0).then(|| format!("{at_work} at work")));
        facts.extend(
            (!state.questions.is_empty()).then(|| count(state.questions.len(), "open question")),
        );
        facts.push(clock(
            state.elapsed + self.now.duration_since(state.updated),
        ));
        let mut usage = state.usage;
        usage += self.activities.spent();
        facts.extend(usage_parts(usage));
        bold(&state.name) + format!(": {}", facts.join(", "))
    }

    /// The lines of the status area. They fit into `window` with one row left for the cursor. No
    /// line reaches the last column, because terminals differ in whether they wrap there.
    pub fn lines(&self, window: Window) -> Vec<Text> {
        let state = self.state;
        let key = self.leaving.map_or("", |leaving| match leaving {
            Leaving::Detaches => "  (d detaches)",
            Leaving::StopsWatching => "  (d or Ctrl-C leaves it running)",
        });
        let mut lines = vec![Text::default(), self.headline() + dim(key)];
        if let Some(resumes) = self.resumes {
            let left = clock(resumes.duration_since(self.now) + SignedDuration::from_millis(999));
            lines.push(warn(format!(
                "… No capacity: trying again in {left}, at {}",
                local_time(resumes)
            )));
        }
        let run_steps: Vec<_> = state.running_for(None).collect();
        lines.extend(
            (!run_steps.is_empty())
                .then(|| accent("▸ ") + self.activities.describe(&run_steps, self.now)),
        );

        let mut open: Vec<_> = state.unsettled().collect();
        let is_begun =
            |task: &usize| state.tasks[*task].is_active() || state.question_for(*task).is_some();
        open.sort_by_key(|task| !is_begun(task));
        let room = window.rows.saturating_sub(lines.len() + 2);
        let (shown, hidden) = open.split_at(
            open.len()
                .min(room)
                .min(open.iter().filter(|it| is_begun(it)).count() + UPCOMING),
        );
        let width = state
            .task_specs()
            .iter()
            .map(|spec| words::id_and_title(spec).len())
            .max()
            .unwrap_or(0);
        let width = width.min(window.columns * 3 / 8);
        lines.extend(shown.iter().map(|task| {
            sign(state.task_status(*task, true))
                + " "
                + Text::from(words::id_and_title(state.task_spec(*task)))
                    .cut(width)
                    .padded(width + 2)
                + self.task(*task)
        }));
        lines.extend(
            (!hidden.is_empty())
                .then(|| dim(format!("  and {}", count(hidden.len(), "more task")))),
        );
        lines.truncate(window.rows - 1);
        lines
            .into_iter()
            .map(|line| line.cut(window.columns - 1))
            .collect()
    }

    fn task(&self, task: usize) -> Text {
        let state = self.state;
        let task_state = &state.tasks[task];
        let running: Vec<_> = state.running_for(Some(task)).collect();
        match state.question_for(task) {
            _ if !running.is_empty() => self.activities.describe(&running, self.now),
            Some(question) => warn(format!("waits for you: git sdd answer {}", question.id)),
            None if task_state.awaiting_capacity => warn("waits for capacity"),
            None if task_state.manual.is_some() => dim("is being done by hand"),
            None if task_state.is_active() => dim("waits for its turn"),
            None => Text::default(),
        }
    }
}
