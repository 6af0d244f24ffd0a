//! Which directories a confined program may not write, and which places inside them it still may.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::{Mount, caches};
use crate::error::Result;
use crate::git::Repo;

/// Every program needs these, also where a checkout lies above them.
const SYSTEM_PLACES: [&str; 5] = ["/dev", "/proc", "/run", "/tmp", "/var/tmp"];

/// The variables that name a place where tools keep their own files, beside those with `CACHE` in their name.
const TOOL_PLACES: [&str; 14] = [
    "CARGO_HOME",
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "GEMINI_CLI_HOME",
    "GOPATH",
    "GRADLE_USER_HOME",
    "PNPM_HOME",
    "RUSTUP_HOME",
    "TEMP",
    "TMP",
    "TMPDIR",
    "XDG_DATA_HOME",
    "XDG_RUNTIME_DIR",
    "XDG_STATE_HOME",
];

/// What tools write in a home directory, beside the directories whose names start with a dot.
const TOOLS_IN_HOME: [&str; 3] = [".claude.json", "go", "snap"];

/// The main checkout's own files in the git directory that all worktrees share. The user's git can still replace one,
/// which ends the mount on it. But git only appends to the log, and does not move HEAD if it cannot.
const CHECKOUT_STATE: [&str; 3] = ["HEAD", "index", "logs/HEAD"];

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Read,
    Write,
}

/// By real path. A path sorts before those under it, and the deepest one above a file decides.
#[derive(Default)]
struct Rules(BTreeMap<PathBuf, Access>);

pub(super) fn mounts(users: &Repo, repo: &Repo, dir: &Path, own_caches: &Path) -> Result<Vec<Mount>> {
    let checkouts = users.users_checkouts();
    let homes = [env::home_dir().unwrap_or_default(), env::temp_dir()].map(|home| home.canonicalize().ok());
    let mut rules = Rules::default();
    for checkout in &checkouts {
        let top = &checkout.location().top;
        rules.set(top, Access::Read);
        for place in tool_places().filter(|place| is_untracked_in(checkout, place)) {
            rules.set(&place, Access::Write);
        }
        let [home, temporary] = &homes;
        if let Some(home) = home.as_ref().filter(|home| home.starts_with(top)) {
            rules.open_home(checkout, home)?;
        } else if temporary.as_ref() == Some(top) {
            rules.open_home(checkout, top)?;
        }
    }
    // Files are renamed between a slot and its neighbours, so all of them have to be on one mount.
    let slots = dir.parent().filter(|slots| own_caches.starts_with(slots));
    for needed in [slots.unwrap_or(dir), &users.location().common_dir, &repo.location().common_dir] {
        rules.set(needed, Access::Write);
    }
    for checkout in checkouts.iter().map(Repo::location).filter(|checkout| checkout.top != dir) {
        if checkout.git_dir == checkout.common_dir {
            CHECKOUT_STATE.iter().for_each(|file| rules.set(&checkout.git_dir.join(file), Access::Read));
        } else {
            rules.set(&checkout.git_dir, Access::Read);
        }
    }
    let mut mounts = rules.mounts();
    for checkout in checkouts.iter().filter(|it| it.location().git_dir == it.location().common_dir) {
        let shared = caches::shared_in(checkout).into_iter().map(|cache| (checkout.location().top.join(&cache), cache));
        let read_only = shared.filter(|(path, _)| rules.access(path) == Access::Read);
        mounts.extend(read_only.map(|(path, cache)| {
            let own = own_caches.join(&cache);
            if path.exists() && !caches::is_of_one_tool(&cache) {
                Mount::Layered { path, scratch: own }
            } else {
                Mount::Replaced { path, by: own }
            }
        }));
    }
    Ok(mounts)
}

impl Rules {
    /// A path that does not exist cannot be mounted, and holds nothing.
    fn set(&mut self, path: &Path, access: Access) {
        self.0.extend(path.canonicalize().map(|real| (real, access)));
    }

    fn access(&self, path: &Path) -> Access {
        path.ancestors().find_map(|above| self.0.get(above).copied()).unwrap_or(Access::Write)
    }

    /// For a checkout that holds the home directory, as one of dotfiles does. Tools have to make and fill their own
    /// directories there, so only the tracked files and the user's other entries are read-only.
    fn open_home(&mut self, checkout: &Repo, home: &Path) -> Result<()> {
        self.set(home, Access::Write);
        for entry in fs::read_dir(home).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let is_users =
                entry.file_type().is_ok_and(|kind| kind.is_file() || kind.is_dir() && !name.starts_with('.'));
            if is_users && !TOOLS_IN_HOME.iter().any(|tool| *tool == name) {
                self.0.entry(entry.path()).or_insert(Access::Read);
            }
        }
        let tracked = checkout.head()?.map(|head| checkout.paths(&head)).transpose()?.unwrap_or_default();
        for file in tracked.iter().map(|path| checkout.location().top.join(path)) {
            if self.access(&file) == Access::Write && !file.is_symlink() {
                self.set(&file, Access::Read);
            }
        }
        Ok(())
    }

    /// A mount for each rule that differs from what holds above it.
    fn mounts(&self) -> Vec<Mount> {
        let needed = self
            .0
            .iter()
            .filter(|(path, access)| **access != path.parent().map_or(Access::Write, |parent| self.access(parent)));
        let mount = |(path, access): (&PathBuf, &Access)| match access {
            Access::Read => Mount::ReadOnly(path.clone()),
            Access::Write => Mount::Writable(path.clone()),
        };
        needed.map(mount).collect()
    }
}

fn tool_places() -> impl Iterator<Item = PathBuf> {
    let is_tool_place = |name: &str| TOOL_PLACES.contains(&name) || name.to_ascii_uppercase().contains("CACHE");
    let named = env::vars_os().filter(move |(name, _)| name.to_str().is_some_and(is_tool_place));
    let places = named.map(|(_, value)| PathBuf::from(value)).chain(SYSTEM_PLACES.map(PathBuf::from));
    places.filter(|place| place.is_absolute() && place.is_dir()).filter_map(|place| place.canonicalize().ok())
}

fn is_untracked_in(checkout: &Repo, place: &Path) -> bool {
    place.strip_prefix(&checkout.location().top).is_ok_and(|within| !checkout.tracks(&within.to_string_lossy()))
}
