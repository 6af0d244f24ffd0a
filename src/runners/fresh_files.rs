//! Finds the reports that a command wrote in the worktree, among those of earlier commands.
//!
//! A file is the command's if it is no older than a mark that was set before the command. The mark
//! is a file too, because a file system's clock may differ from ours. So nothing has to be searched
//! beforehand.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};
use std::{fs, io, thread};

const MARK: &str = "began";

/// Linux advances a file system's clock at least this often.
const LONGEST_TICK: Duration = Duration::from_millis(10);

/// The directories that hold no report, and that may be large.
const NEVER_ENTERED: [&str; 5] = [".git", "node_modules", ".venv", ".tox", "__pycache__"];

/// Sets the mark in `dir`, and returns its time.
pub fn set_mark(dir: &Path) -> io::Result<SystemTime> {
    fs::write(dir.join(MARK), "\n")?;
    modified(&dir.join(MARK))
}

/// Sets the mark once the clock has left `time`, so that what was written until then is older.
pub fn set_mark_after(dir: &Path, time: SystemTime) -> io::Result<()> {
    let started = Instant::now();
    while set_mark(dir)? == time && started.elapsed() < 2 * LONGEST_TICK {
        thread::sleep(LONGEST_TICK / 20);
    }
    Ok(())
}

/// Whether `file` was written since the mark in `dir` was set.
pub fn is_fresh(dir: &Path, file: &Path) -> bool {
    let times = modified(file).ok().zip(modified(&dir.join(MARK)).ok());
    times.is_some_and(|(written, mark)| written >= mark)
}

fn modified(file: &Path) -> io::Result<SystemTime> {
    fs::metadata(file)?.modified()
}

/// Each file's inode, size and time of writing.
type Versions = BTreeMap<PathBuf, (u64, u64, i64, i64)>;

/// Notes in `list` how the files are now, and returns those that are not as it last had them.
pub fn since_last_call(list: &Path, files: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    let earlier = fs::read(list).unwrap_or_default();
    let earlier: Versions = serde_json::from_slice(&earlier).unwrap_or_default();
    let version = |file: PathBuf| {
        let it = fs::metadata(file.to_str()?).ok()?;
        Some((file, (it.ino(), it.size(), it.mtime(), it.mtime_nsec())))
    };
    let mut now: Versions = files.filter_map(version).collect();
    let _ = fs::write(list, serde_json::to_vec(&now).unwrap_or_default());
    now.retain(|file, version| earlier.get(file) != Some(version));
    now.into_keys().collect()
}

/// The directories of the worktree in which a build tool may have left its reports. The projects
/// under a module's sources or under `target` are fixtures that its tests build.
pub fn search(top: &Path) -> Vec<PathBuf> {
    let closed = ["target", "CMakeFiles", "src/main", "src/test", "src/it"];
    directories(top, |dir| !is_named(dir, &closed))
}

/// `top`, and the directories in it and in those that `enters` accepts. Links are not followed.
pub fn directories(top: &Path, enters: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
    let mut found = vec![top.to_owned()];
    let mut next = 0;
    while let Some(dir) = found.get(next) {
        if next == 0 || enters(dir) {
            let entries = fs::read_dir(dir).into_iter().flatten().flatten();
            let dirs = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
            let dirs = dirs.map(|entry| entry.path());
            found.extend(dirs.filter(|dir| !is_named(dir, &NEVER_ENTERED)));
        }
        next += 1;
    }
    found
}

pub fn entries(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
}

/// The entries that have this extension, in the order of their names. It is empty for none.
pub fn sorted_entries(dir: &Path, extension: &str) -> Vec<PathBuf> {
    let is_wanted = |path: &PathBuf| path.extension().unwrap_or_default() == extension;
    let mut paths: Vec<_> = entries(dir).filter(is_wanted).collect();
    paths.sort();
    paths
}

/// Compares bytes, since `Path::ends_with` would take longer than the search itself.
pub fn is_named(path: &Path, names: &[&str]) -> bool {
    let path = path.as_os_str().as_encoded_bytes();
    let parent = |name: &&str| path.strip_suffix(name.as_bytes());
    names.iter().filter_map(parent).any(|it| it.ends_with(b"/"))
}
