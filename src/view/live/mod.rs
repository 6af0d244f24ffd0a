//! Shows a run while a controller works on it: prints updates, keeps the status area at the bottom
//! of the window, and asks the run's questions.

mod leave_key;
mod questions;
mod status_area;
mod updates;

use std::io;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use leave_key::LeaveKey;
pub use leave_key::Leaving;
use questions::QuestionPrompter;
pub use questions::ask_questions;
use status_area::StatusArea;
use updates::{RunUpdate, UpdateTracker};

use super::activity::Activities;
use super::terminal::{self, print_stdout};
use crate::agent::Activity;
use crate::controller::Observer;
use crate::id::StepId;
use crate::run::{Event, JournalEntry, RunState};
use crate::store::RunFiles;

/// The shortest time between two redraws. Agents that reply at once cause thousands of events a
/// second.
const REDRAW_INTERVAL: Duration = Duration::from_millis(80);

#[derive(Clone, Copy, PartialEq)]
pub enum OutputMode {
    /// One JSON object a line, on stdout.
    Json,
    /// Text on stderr, with a status area if stderr is a terminal.
    Human,
}

/// The observer that shows a run.
pub struct LiveView {
    mode: OutputMode,
    tracker: UpdateTracker,
    prompter: QuestionPrompter,
    /// Rendered updates that are printed with the next redraw, or when the open prompt closes.
    pending: Vec<String>,
    activities: Activities,
    last_drawn: Option<Instant>,
    /// `None` if no key leaves the view.
    leaving: Option<Leaving>,
    leave_key: LeaveKey,
    is_left: bool,
}

impl LiveView {
    /// With `ask_in_place`, the view also asks the run's questions at the terminal.
    pub fn new(
        mode: OutputMode,
        records: RunFiles,
        ask_in_place: bool,
        leaving: Option<Leaving>,
    ) -> Self {
        Self {
            mode,
            tracker: UpdateTracker::default(),
            prompter: QuestionPrompter::new(records, ask_in_place),
            pending: Vec::new(),
            activities: Activities::default(),
            last_drawn: None,
            leaving,
            leave_key: LeaveKey::default(),
            is_left: false,
        }
    }

    /// Tells a user who comes to a run in its middle what has landed, what is at work and what is asked.
    pub fn join(&mut self, state: &RunState) {
        for update in self.tracker.join(state) {
            self.report(state, &update, state.updated);
        }
    }

    /// Whether the user has pressed the key that leaves the view.
    pub fn is_left(&self) -> bool {
        self.is_left
    }

    fn has_status_area(&self) -> bool {
        self.mode == OutputMode::Human && terminal::can_draw()
    }

    fn report(&mut self, state: &RunState, update: &RunUpdate, at: Timestamp) {
        match (self.mode, update) {
            (OutputMode::Json, _) => print_stdout(&update.json(state, at)),
            (_, RunUpdate::Asked(question)) if self.prompter.will_ask(question) => {}
            _ => {
                let text = update
                    .layout(state, self.has_status_area())
                    .render(terminal::columns(io::stderr()));
                if !text.is_empty() {
                    self.pending.push(text);
                }
            }
        }
    }

    /// Prints the pending updates, and erases the status area.
    fn flush(&mut self) {
        terminal::draw(&std::mem::take(&mut self.pending), Vec::new());
    }

    fn redraw(&mut self, state: &RunState, resumes: Option<Timestamp>) {
        let window = terminal::window(io::stderr()).filter(|_| self.has_status_area());
        let Some(window) = window else {
            if !self.prompter.is_prompting() {
                self.flush();
            }
            return;
        };
        if self
            .last_drawn
            .is_some_and(|at| at.elapsed() < REDRAW_INTERVAL)
        {
            return;
        }
        self.last_drawn = Some(Instant::now());
        let status_area = StatusArea {
            state,
            activities: &self.activities,
            leaving: self.leaving,
            resumes,
            now: Timestamp::now(),
        };
        if self.prompter.is_prompting() {
            self.prompter
                .update_status_line(status_area.headline().cut(window.columns - 1));
        } else {
            terminal::draw(
                &std::mem::take(&mut self.pending),
                status_area.lines(window),
            );
        }
    }
}

impl Observer for LiveView {
    fn event(&mut self, state: &RunState, entry: &JournalEntry) {
        // `UpdateTracker::event` has the match over every event. These two also affect what is on
        // the screen.
        if let Event::Finished { step, .. } = &entry.event {
            self.activities.0.remove(step);
        }
        let has_stopped = matches!(entry.event, Event::Stopped { .. });
        self.prompter
            .drop_prompt_unless(if has_stopped { &[] } else { &state.questions });
        for update in self.tracker.event(state, &entry.event) {
            self.report(state, &update, entry.at);
        }
        if has_stopped {
            self.flush();
        } else if state.begun {
            self.redraw(state, self.tracker.pause);
        }
    }

    fn activity(&mut self, step: StepId, activity: Activity) {
        self.activities.0.insert(step, activity);
    }

    fn release_terminal(&mut self) {
        self.leave_key.stop_listening();
    }

    fn tick(&mut self, state: &RunState, resumes: Option<Timestamp>) {
        if let Some(update) = self.tracker.tick(resumes) {
            self.report(state, &update, Timestamp::now());
        }
        // A line that was on its way may arrive after its step has ended.
        self.activities
            .0
            .retain(|step, _| state.running.contains(step));
        if !self.prompter.is_prompting() {
            if self.prompter.next(state).is_some() {
                self.leave_key.stop_listening();
                self.flush();
            } else if self.leaving.is_some() {
                self.is_left |= self.leave_key.is_pressed();
            }
        }
        self.prompter.poll(state);
        self.redraw(state, resumes);
    }

    fn is_attended(&self, state: &RunState) -> bool {
        self.prompter.is_attended(state)
    }
}

impl Drop for LiveView {
    fn drop(&mut self) {
        self.prompter.drop_prompt_unless(&[]);
        self.flush();
    }
}
