//! Follows a live run: tells its news, keeps the board at the foot of the window, and asks its questions.

mod asking;
mod board;

use std::collections::HashMap;
use std::io;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::news::{News, Teller};
use super::terminal::{self, say};
use crate::controller::Observer;
use crate::id::StepId;
use crate::run::{Event, JournalEntry, RunState};
use crate::store::RunFiles;
use asking::Asker;
pub use asking::ask;
use board::Board;

/// Instant agents make thousands of events a second, and no eye follows that.
const FRAME: Duration = Duration::from_millis(80);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// An event a line, on stdout.
    Json,
    /// On stderr: a live view at a terminal, and plain lines elsewhere.
    Human,
}

pub fn watch(mode: Mode, records: RunFiles, ask_in_place: bool) -> Box<dyn Observer> {
    Box::new(Watch {
        mode,
        teller: Teller::default(),
        asker: ask_in_place.then(|| Asker::new(records)),
        untold: Vec::new(),
        activity: HashMap::new(),
        drawn: None,
    })
}

struct Watch {
    mode: Mode,
    teller: Teller,
    asker: Option<Asker>,
    /// News for people that waits for the next frame, or for the open prompt to close.
    untold: Vec<String>,
    /// The latest line of each running step.
    activity: HashMap<StepId, String>,
    drawn: Option<Instant>,
}

impl Watch {
    fn is_live(&self) -> bool {
        self.mode == Mode::Human && terminal::can_draw()
    }

    fn is_prompting(&self) -> bool {
        self.asker.as_ref().is_some_and(Asker::is_prompting)
    }

    fn tell(&mut self, state: &RunState, news: &News, at: Timestamp) {
        match (self.mode, news) {
            (Mode::Json, _) => say(&news.json(state, at)),
            (_, News::Asked(question)) if self.asker.as_ref().is_some_and(|asker| asker.will_ask(question)) => {}
            _ => {
                let text =
                    news.sheet(state, self.is_live()).render(terminal::window(io::stderr()).map(|it| it.columns));
                self.untold.extend(Some(text).filter(|text| !text.is_empty()));
            }
        }
    }

    /// Prints the news, and leaves no live lines.
    fn flush(&mut self) {
        terminal::draw(&std::mem::take(&mut self.untold), Vec::new());
    }

    fn show(&mut self, state: &RunState, resumes: Option<Timestamp>) {
        let window = terminal::window(io::stderr()).filter(|_| self.is_live());
        let Some(window) = window else {
            if !self.is_prompting() {
                self.flush();
            }
            return;
        };
        if self.drawn.is_some_and(|drawn| drawn.elapsed() < FRAME) {
            return;
        }
        self.drawn = Some(Instant::now());
        let board = Board { state, activity: &self.activity, resumes, now: Timestamp::now() };
        match self.asker.as_mut().filter(|asker| asker.is_prompting()) {
            Some(asker) => asker.meanwhile(board.headline().cut(window.columns - 1)),
            None => terminal::draw(&std::mem::take(&mut self.untold), board.lines(window)),
        }
    }
}

impl Observer for Watch {
    fn event(&mut self, state: &RunState, entry: &JournalEntry) {
        if let Event::Finished { step, .. } = &entry.event {
            self.activity.remove(step);
        }
        let has_stopped = matches!(entry.event, Event::Stopped { .. });
        if let Some(asker) = &mut self.asker {
            asker.drop_prompt_unless(|id| !has_stopped && state.questions.iter().any(|open| open.id == id));
        }
        for news in self.teller.event(state, &entry.event) {
            self.tell(state, &news, entry.at);
        }
        if has_stopped {
            self.flush();
        } else if state.begun {
            self.show(state, self.teller.pause());
        }
    }

    fn activity(&mut self, step: StepId, line: &str) {
        if !line.trim().is_empty() {
            self.activity.insert(step, line.to_owned());
        }
    }

    fn tick(&mut self, state: &RunState, resumes: Option<Timestamp>) {
        if let Some(news) = self.teller.tick(resumes) {
            self.tell(state, &news, Timestamp::now());
        }
        if self.asker.as_ref().is_some_and(|asker| asker.next(state).is_some() && !asker.is_prompting()) {
            self.flush();
        }
        self.asker.iter_mut().for_each(|asker| asker.attend(state));
        self.show(state, resumes);
    }

    fn is_attended(&self, state: &RunState) -> bool {
        self.asker.as_ref().is_some_and(|asker| asker.is_attended(state))
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.asker.iter_mut().for_each(|asker| asker.drop_prompt_unless(|_| false));
        self.flush();
    }
}
