//! Writes a step's transcript to its file. If the transcript grows too long, only its start and its
//! end are kept.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use crate::error::{Doing, Result};
use crate::git::create_private_dir;
use crate::worker::tail::Tail;

const HEAD_BYTES: usize = 4 << 20;
const TAIL_BYTES: usize = 256 << 10;

pub struct Transcript {
    path: PathBuf,
    /// The file is created when the first text arrives, since many steps print nothing.
    file: Option<File>,
    head_bytes_left: usize,
    tail: Tail,
}

impl Transcript {
    pub fn new(path: &Path) -> Self {
        Self {
            path: path.to_owned(),
            file: None,
            head_bytes_left: HEAD_BYTES,
            tail: Tail::new(TAIL_BYTES),
        }
    }

    pub fn add(&mut self, text: &str) -> Result<()> {
        let (head, rest) = text.split_at(text.floor_char_boundary(self.head_bytes_left));
        self.head_bytes_left = if rest.is_empty() {
            self.head_bytes_left - head.len()
        } else {
            0
        };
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

        let file = match self.file.take() {
            Some(file) => file,
            None => {
                self.path.parent().map_or(Ok(()), create_private_dir)?;
                File::options()
                    .create(true)
                    .append(true)
                    .mode(0o600)
                    .open(&self.path)
                    .doing_to("write", &self.path)?
            }
        };
        self.file
            .insert(file)
            .write_all(text.as_bytes())
            .doing_to("write", &self.path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_transcript_keeps_its_start_and_its_end() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("log");
        let mut transcript = Transcript::new(&path);
        for text in [
            "start\n",
            &"é".repeat(HEAD_BYTES),
            &"é".repeat(HEAD_BYTES),
            "\nend\n",
        ] {
            transcript.add(text).unwrap();
        }
        transcript.close().unwrap();
        let text = std::fs::read_to_string(path).unwrap();
        assert!(
            text.starts_with("start\n") && text.contains("left out") && text.ends_with("\nend\n")
        );
        assert!(text.len() < HEAD_BYTES + TAIL_BYTES + 100);
    }
}
