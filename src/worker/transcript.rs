//! A step's transcript file. Of one that grows too long, the start and the end are kept.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use crate::error::{Doing, Result};
use crate::git::create_private_dir;

const HEAD_BYTES: usize = 4 << 20;
const TAIL_BYTES: usize = 256 << 10;

pub(super) struct Transcript {
    path: PathBuf,
    /// Created with the first text, since many steps print nothing.
    file: Option<File>,
    room: usize,
    tail: Tail,
}

impl Transcript {
    pub fn new(path: &Path) -> Self {
        Self { path: path.to_owned(), file: None, room: HEAD_BYTES, tail: Tail::new(TAIL_BYTES) }
    }

    pub fn add(&mut self, text: &str) -> Result<()> {
        let (head, rest) = text.split_at(boundary_before(text, self.room));
        self.room = if rest.is_empty() { self.room - head.len() } else { 0 };
        self.tail.push(rest);
        self.write(head)
    }

    pub fn close(mut self) -> Result<()> {
        let tail = std::mem::replace(&mut self.tail, Tail::new(0)).finish();
        self.write(&tail)
    }

    fn write(&mut self, text: &str) -> Result<()> {
        if text.is_empty() {
            return Ok(());
        }
        if self.file.is_none() {
            self.path.parent().map_or(Ok(()), create_private_dir)?;
        }
        let mut write = || {
            let file = match self.file.take() {
                Some(file) => file,
                None => File::options().create(true).append(true).mode(0o600).open(&self.path)?,
            };
            self.file.insert(file).write_all(text.as_bytes())
        };
        write().doing(|| format!("write {}", self.path.display()))
    }
}

/// The end of a text that comes in pieces.
pub(super) struct Tail {
    text: String,
    limit: usize,
    is_cut: bool,
}

impl Tail {
    pub fn new(limit: usize) -> Self {
        Self { text: String::new(), limit, is_cut: false }
    }

    pub fn push(&mut self, text: &str) {
        self.text.push_str(text);
        if self.text.len() > 2 * self.limit {
            self.cut();
        }
    }

    /// It says so if anything is missing.
    pub fn finish(mut self) -> String {
        self.cut();
        if self.is_cut { format!("[earlier output is left out]\n{}", self.text) } else { self.text }
    }

    fn cut(&mut self) {
        let start = boundary_before(&self.text, self.text.len().saturating_sub(self.limit));
        self.is_cut |= start > 0;
        self.text.drain(..start);
    }
}

/// The last place, at or before the byte `at`, where `text` can be cut.
pub(super) fn boundary_before(text: &str, at: usize) -> usize {
    (0..=at.min(text.len())).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_transcript_keeps_its_start_and_its_end() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("log");
        let mut transcript = Transcript::new(&path);
        for text in ["start\n", &"é".repeat(HEAD_BYTES), &"é".repeat(HEAD_BYTES), "\nend\n"] {
            transcript.add(text).unwrap();
        }
        transcript.close().unwrap();
        let text = std::fs::read_to_string(path).unwrap();
        assert!(text.starts_with("start\n") && text.contains("left out") && text.ends_with("\nend\n"));
        assert!(text.len() < HEAD_BYTES + TAIL_BYTES + 100);
    }
}
