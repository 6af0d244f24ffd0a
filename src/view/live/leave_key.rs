//! Listens for the key that leaves a live view. A terminal passes on single keys only in a mode of its
//! own, which is on only while no prompt is open.

use std::io;
use std::time::{Duration, Instant};

use rustix::termios::{
    LocalModes, OptionalActions, SpecialCodeIndex, Termios, tcgetattr, tcsetattr,
};

use crate::view::prompt::{self, UserInput};

const KEY: &str = "d";
/// A key that follows another sooner than this is a part of something that the user types ahead.
const PAUSE: Duration = Duration::from_secs(1);

/// What the key that leaves a live view does.
#[derive(Clone, Copy)]
pub enum Leaving {
    Detaches,
    StopsWatching,
}

#[derive(Default)]
pub struct LeaveKey {
    /// The terminal's modes as they were, while they are changed.
    usual: Option<Termios>,
    last_key: Option<Instant>,
}

impl LeaveKey {
    /// Whether the key has been pressed since the last call.
    pub fn is_pressed(&mut self) -> bool {
        if !prompt::is_interactive() {
            return false;
        }
        self.listen();
        let Some(UserInput::Line(typed)) = prompt::poll_input() else {
            return false;
        };
        let earlier = self.last_key.replace(Instant::now());
        typed == KEY && earlier.is_none_or(|at| at.elapsed() > PAUSE)
    }

    /// The mode is set whenever it is found off, since a shell resets it when the job is suspended.
    fn listen(&mut self) {
        let found = tcgetattr(io::stdin()).ok();
        if let Some(mut modes) = found.filter(|it| it.local_modes.contains(LocalModes::ICANON)) {
            self.usual.get_or_insert_with(|| modes.clone());
            modes.local_modes -= LocalModes::ICANON;
            modes.special_codes[SpecialCodeIndex::VMIN] = 1;
            modes.special_codes[SpecialCodeIndex::VTIME] = 0;
            let _ = tcsetattr(io::stdin(), OptionalActions::Now, &modes);
        }
    }

    /// Puts the terminal's modes back, until the next call of [`Self::is_pressed`].
    pub fn stop_listening(&mut self) {
        // A job in the background would be suspended for changing them, and its shell has done it.
        if let Some(usual) = self.usual.take().filter(|_| prompt::is_interactive()) {
            let _ = tcsetattr(io::stdin(), OptionalActions::Now, &usual);
        }
    }
}

impl Drop for LeaveKey {
    fn drop(&mut self) {
        self.stop_listening();
    }
}
