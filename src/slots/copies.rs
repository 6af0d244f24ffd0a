//! The files that the `copy` key names: untracked files of the user's checkout, which are copied
//! into every worktree.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::disk;
use crate::error::{Doing, Error, Result};
use crate::plan::scope;

#[derive(Default, Serialize, Deserialize)]
pub struct CopiedFiles(Vec<CopiedFile>);

#[derive(Serialize, Deserialize)]
struct CopiedFile {
    path: String,
    content: Vec<u8>,
    mode: u32,
}

impl CopiedFiles {
    /// Reads `paths` from the checkout at `top`. A missing file is skipped, because a shared
    /// configuration may name a file that not everyone has. A path that leads outside the checkout,
    /// or is not a regular file, is an error.
    pub fn read(top: &Path, paths: &[String]) -> Result<Self> {
        let mut copies = Vec::new();
        for path in paths {
            let refuse = |why: &str| {
                Error::usage(format!("`copy` names `{path}`, which {why}"))
                    .hint("list only files inside the checkout, by their paths from its top")
            };
            let reading = || format!("read `{path}`, which `copy` names");
            let named = disk::join_inside(top, Path::new(path))
                .map_err(|_| refuse("is outside the checkout"))?;
            let real = match named.canonicalize() {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                real => real.doing(reading)?,
            };
            // People often keep their own instructions elsewhere, and link to them.
            let is_inside = real
                .strip_prefix(top)
                .is_ok_and(|within| disk::join_inside(top, within).is_ok());
            if !is_inside && !scope::is_instruction_file(path) {
                return Err(refuse("is a link to a place outside the checkout"));
            }
            let found = real.metadata().doing(reading)?;
            if !found.is_file() {
                return Err(refuse("is not a regular file"));
            }
            let content = fs::read(&real).doing(reading)?;
            let mode = found.mode() & 0o777;
            copies.push(CopiedFile {
                path: path.clone(),
                content,
                mode,
            });
        }
        Ok(Self(copies))
    }

    /// Each file's path and content.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.0
            .iter()
            .map(|copy| (copy.path.as_str(), copy.content.as_slice()))
    }

    /// Writes the files into `dir`. A file that already has the right content is left alone,
    /// because a build may watch its modification time.
    pub fn write_to(&self, dir: &Path) -> Result<()> {
        for CopiedFile {
            path,
            content,
            mode,
        } in &self.0
        {
            let copying = || format!("copy `{path}` into {}", dir.display());
            let target = disk::join_inside(dir, Path::new(path)).doing(copying)?;
            let may_be_same = target
                .symlink_metadata()
                .is_ok_and(|it| it.is_file() && it.len() == content.len() as u64);
            if !(may_be_same && fs::read(&target).is_ok_and(|there| there == *content)) {
                disk::replace(&target, content, *mode).doing(copying)?;
            }
        }
        Ok(())
    }
}
