//! The `copy` files: untracked files of the user's checkout that every worktree is given.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::disk;
use crate::error::{Doing, Error, Result};

#[derive(Default, Serialize, Deserialize)]
pub struct Copies(Vec<Copy>);

#[derive(Serialize, Deserialize)]
struct Copy {
    path: String,
    content: Vec<u8>,
    mode: u32,
}

impl Copies {
    /// Reads `paths` from the checkout at `top`. One that is missing is left out, since a shared
    /// configuration may name a file that not everyone has. One that is no file of the checkout is an error.
    pub fn read(top: &Path, paths: &[String]) -> Result<Self> {
        let mut copies = Vec::new();
        for path in paths {
            let refuse = |why: &str| {
                Error::usage(format!("`copy` names `{path}`, which {why}"))
                    .hint("list only files inside the checkout, by their paths from its top")
            };
            let reading = || format!("read `{path}`, which `copy` names");
            let named = disk::inside(top, Path::new(path)).map_err(|_| refuse("is outside the checkout"))?;
            let real = match named.canonicalize() {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                real => real.doing(reading)?,
            };
            if !real.strip_prefix(top).is_ok_and(|within| disk::inside(top, within).is_ok()) {
                return Err(refuse("is a link to a place outside the checkout"));
            }
            let found = real.metadata().doing(reading)?;
            if !found.is_file() {
                return Err(refuse("is not a regular file"));
            }
            let content = fs::read(&real).doing(reading)?;
            let mode = found.permissions().mode() & 0o777;
            copies.push(Copy { path: path.clone(), content, mode });
        }
        Ok(Self(copies))
    }

    /// Each file's path and content.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.0.iter().map(|copy| (copy.path.as_str(), copy.content.as_slice()))
    }

    /// Puts the files in `dir`. One that is there already keeps its time, which builds may watch.
    pub fn write_to(&self, dir: &Path) -> Result<()> {
        for Copy { path, content, mode } in &self.0 {
            let write = || {
                let target = disk::inside(dir, Path::new(path))?;
                let may_be_same =
                    target.symlink_metadata().is_ok_and(|it| it.is_file() && it.len() == content.len() as u64);
                if may_be_same && fs::read(&target).is_ok_and(|there| there == *content) {
                    return Ok(());
                }
                disk::replace(&target, content, *mode)
            };
            write().doing(|| format!("copy `{path}` into {}", dir.display()))?;
        }
        Ok(())
    }
}
