//! Works out which directories a confined program may not write, and which paths inside them stay
//! writable.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use super::caches;
use super::mount::Mount;
use crate::agent::BuiltInCli;
use crate::error::Result;
use crate::git::{Repo, dir_entries};

/// Every program needs to write in these directories, even if a checkout contains them.
const SYSTEM_DIRS: [&str; 5] = ["/dev", "/proc", "/run", "/tmp", "/var/tmp"];

/// The variables that name a directory in which tools keep their own files. Any variable with
/// `CACHE` in its name counts too, as does the one for each agent CLI's home.
const TOOL_DIR_VARIABLES: [&str; 11] = [
    "CARGO_HOME",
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

/// The entries of a home directory that tools write, besides the agent CLIs' files and the
/// directories whose names start with a dot.
const TOOLS_IN_HOME: [&str; 2] = ["go", "snap"];

/// The files that belong to the main checkout, in the git directory that all worktrees share. The
/// user's git can still replace HEAD or the index, which ends the mount on that file. But git only
/// appends to the log, and refuses to move HEAD if it cannot write the log.
const CHECKOUT_STATE: [&str; 3] = ["HEAD", "index", "logs/HEAD"];

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Read,
    Write,
}

/// The access for each real path. The rule on a file's deepest listed ancestor applies to the file.
/// The map's order puts each path before the paths under it.
#[derive(Default)]
struct AccessRules(BTreeMap<PathBuf, Access>);

/// The mounts for a program that works in `dir`, a worktree of `repo`. `users` is the user's own
/// repository, which differs from `repo` behind a launcher.
pub fn mounts(users: &Repo, repo: &Repo, dir: &Path, own_caches: &Path) -> Result<Vec<Mount>> {
    let checkouts = users.users_checkouts();
    let home = env::home_dir().unwrap_or_default().canonicalize().ok();
    let temporary = env::temp_dir().canonicalize().ok();
    let mut rules = AccessRules::default();
    for checkout in &checkouts {
        let top = &checkout.location().top;
        rules.set(top, Access::Read);
        for tool_dir in tool_dirs().filter(|tool_dir| is_untracked_in(checkout, tool_dir)) {
            rules.set(&tool_dir, Access::Write);
        }
        if let Some(home) = home.as_ref().filter(|home| home.starts_with(top)) {
            rules.allow_tools_in_home(checkout, home)?;
        } else if temporary.as_ref() == Some(top) {
            rules.allow_tools_in_home(checkout, top)?;
        }
    }
    // Files are renamed between a slot and its sibling directories, which works only if they are
    // all on one mount.
    let slots = dir.parent().filter(|slots| own_caches.starts_with(slots));
    for needed in [
        slots.unwrap_or(dir),
        &users.location().common_dir,
        &repo.location().common_dir,
    ] {
        rules.set(needed, Access::Write);
    }
    for checkout in checkouts
        .iter()
        .map(Repo::location)
        .filter(|checkout| checkout.top != dir)
    {
        if checkout.git_dir == checkout.common_dir {
            for file in CHECKOUT_STATE {
                rules.set(&checkout.git_dir.join(file), Access::Read);
            }
        } else {
            rules.set(&checkout.git_dir, Access::Read);
        }
    }
    let mut mounts = rules.mounts();
    for checkout in checkouts
        .iter()
        .filter(|it| it.location().git_dir == it.location().common_dir)
    {
        for cache in caches::shared_in(checkout) {
            let path = checkout.location().top.join(&cache);
            let own = own_caches.join(&cache);
            if rules.access(&path) == Access::Read {
                mounts.push(
                    if path.exists() && !caches::is_private_to_one_tool(&cache) {
                        Mount::Layered { path, scratch: own }
                    } else {
                        Mount::Replaced { path, by: own }
                    },
                );
            }
        }
    }
    Ok(mounts)
}

impl AccessRules {
    /// Ignores a path that does not exist, since it cannot be mounted and holds nothing to protect.
    fn set(&mut self, path: &Path, access: Access) {
        self.0
            .extend(path.canonicalize().map(|real| (real, access)));
    }

    fn access(&self, path: &Path) -> Access {
        path.ancestors()
            .find_map(|above| self.0.get(above).copied())
            .unwrap_or(Access::Write)
    }

    /// Sets the rules for a checkout that contains the home directory, as a repository of dotfiles
    /// does. Tools have to create and fill their own directories there. So the home stays writable,
    /// and only the tracked files and the user's other entries are read-only.
    fn allow_tools_in_home(&mut self, checkout: &Repo, home: &Path) -> Result<()> {
        self.set(home, Access::Write);
        for entry in dir_entries(home) {
            let name = entry.file_name().to_string_lossy().into_owned();
            let is_users = entry
                .file_type()
                .is_ok_and(|kind| kind.is_file() || kind.is_dir() && !name.starts_with('.'));
            let mut of_tools = BuiltInCli::all()
                .flat_map(|cli| cli.settings.files_in_home)
                .chain(&TOOLS_IN_HOME);
            if is_users && !of_tools.any(|tool| *tool == name) {
                self.0.entry(entry.path()).or_insert(Access::Read);
            }
        }
        let Some(head) = checkout.head()? else {
            return Ok(());
        };
        for path in checkout.paths(&head)? {
            let file = checkout.location().top.join(path);
            if self.access(&file) == Access::Write && !file.is_symlink() {
                self.set(&file, Access::Read);
            }
        }
        Ok(())
    }

    /// A mount for each rule that differs from the access that its parent directory has.
    fn mounts(&self) -> Vec<Mount> {
        let needed = self.0.iter().filter(|(path, access)| {
            **access
                != path
                    .parent()
                    .map_or(Access::Write, |parent| self.access(parent))
        });
        let mount = |(path, access): (&PathBuf, &Access)| match access {
            Access::Read => Mount::ReadOnly(path.clone()),
            Access::Write => Mount::Writable(path.clone()),
        };
        needed.map(mount).collect()
    }
}

fn tool_dirs() -> impl Iterator<Item = PathBuf> {
    let names_tool_dir = |name: &str| {
        TOOL_DIR_VARIABLES.contains(&name)
            || BuiltInCli::all().any(|cli| cli.settings.home_variable == name)
            || name.to_ascii_uppercase().contains("CACHE")
    };
    let named = env::vars_os().filter(move |(name, _)| name.to_str().is_some_and(names_tool_dir));
    let dirs = named
        .map(|(_, value)| PathBuf::from(value))
        .chain(SYSTEM_DIRS.map(PathBuf::from));
    dirs.filter(|tool_dir| tool_dir.is_absolute() && tool_dir.is_dir())
        .filter_map(|tool_dir| tool_dir.canonicalize().ok())
}

fn is_untracked_in(checkout: &Repo, tool_dir: &Path) -> bool {
    tool_dir
        .strip_prefix(&checkout.location().top)
        .is_ok_and(|within| !checkout.tracks(&within.to_string_lossy()))
}
