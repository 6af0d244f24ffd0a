//! The repository of a worker on another machine. It has the commits that the worker was sent,
//! without their history, and the checkout configuration of the repository that they came from.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::UNIX_EPOCH;

use super::repo::{object_id, rev};
use super::{CheckoutConfig, Git, Location, Repo, create_private_dir};
use crate::atomic;
use crate::error::{Doing, Error, Result};
use crate::id::{Digest, Rev};

/// The prefix of the refs that mark commits as complete, meaning that all their files are here.
/// Each ref's name starts with the time when its commit was last used.
const COMPLETE_REFS: &str = "refs/sdd/held/";

/// This is enough for the tasks in flight. The controller reads the tree of each such commit
/// whenever it builds a pack.
const MAX_COMPLETE_REFS: usize = 32;

/// The mirror's copy of the user's global attributes file, relative to the git directory.
const ATTRIBUTES: &str = "info/users-attributes";

pub struct Mirror(pub Repo);

impl Location {
    /// A digest that distinguishes this repository from others, even from one at the same path on
    /// another machine.
    pub fn identity(&self) -> Result<Digest> {
        let found = self
            .common_dir
            .metadata()
            .doing_to("read", &self.common_dir)?;
        Ok(Digest::of([format!(
            "{:?}",
            (&self.common_dir, found.ino(), found.created().ok())
        )]))
    }
}

impl Mirror {
    /// Opens or creates the mirror of the repository `key` under `root`. Each checkout
    /// configuration gets a separate mirror, unless only the ignore rules differ.
    pub fn open(root: &Path, key: &Digest, checkout_config: &CheckoutConfig) -> Result<Self> {
        let CheckoutConfig {
            object_format,
            settings,
            abilities,
            attributes,
            overrides,
            excludes: _,
        } = checkout_config;
        let fixed = format!(
            "{:?}",
            (
                key,
                object_format,
                settings,
                abilities,
                attributes,
                overrides
            )
        );
        create_private_dir(root)
            .map_err(|error| error.hint("Give the worker a HOME that it can write."))?;
        let top = root
            .canonicalize()
            .doing_to("read", root)?
            .join(Digest::of([fixed]).as_str());
        let git_dir = top.join(".git");
        if !git_dir.exists() {
            create(&top, checkout_config)?;
        }
        let mirror = Self(Repo::open(&Location {
            top,
            common_dir: git_dir.clone(),
            git_dir,
        })?);
        mirror.apply_config(checkout_config).map(|()| mirror)
    }

    /// Writes the checkout configuration into the mirror. This runs for every job, because an agent
    /// may have changed it and nothing else guards the mirror.
    fn apply_config(&self, checkout_config: &CheckoutConfig) -> Result<()> {
        let git_dir = &self.0.location.git_dir;
        let _lock = self.lock()?;
        create_private_dir(&git_dir.join("info"))?;
        write_if_changed(&git_dir.join("info/exclude"), &checkout_config.excludes)?;
        write_if_changed(&git_dir.join("info/attributes"), &checkout_config.overrides)?;
        write_if_changed(&git_dir.join(ATTRIBUTES), &checkout_config.attributes)?;
        let attributes = git_dir.join(ATTRIBUTES).display().to_string();
        let own = [
            ("core.attributesfile", &*attributes),
            ("core.excludesfile", "/dev/null"),
            ("gc.auto", "0"),
        ];
        let carried = checkout_config
            .settings
            .iter()
            .map(|(key, value)| (key.as_str(), value.as_str()));
        let abilities = checkout_config
            .abilities
            .iter()
            .map(|key| (key.as_str(), "true"));
        let set = || {
            let mut config = git2::Config::open(&git_dir.join("config"))?;
            let found = config.snapshot()?;
            carried
                .chain(abilities)
                .chain(own)
                .filter(|(key, value)| found.get_str(key) != Ok(value))
                .try_for_each(|(key, value)| config.set_str(key, value))
        };
        set().doing_to("configure", git_dir)
    }

    /// Keeps other workers out until the file is dropped.
    pub fn lock(&self) -> Result<File> {
        let lock = File::create(self.0.location.git_dir.join("sdd-mirror-lock"));
        lock.and_then(|lock| lock.lock().map(|()| lock))
            .doing(|| "lock the worker's repository")
    }

    /// The most recently used commits that the mirror has with all their files.
    pub fn complete_commits(&self) -> Result<Vec<Rev>> {
        let refs = self.0.refs(COMPLETE_REFS)?;
        Ok(refs
            .iter()
            .filter_map(|(_, commit)| Some(rev(&self.0.find_commit(commit).ok()?)))
            .collect())
    }

    /// Records that `commits` are here with all their files. A commit with a parent that is not
    /// among them becomes a shallow boundary.
    pub fn record_complete(&self, commits: &[&Rev]) -> Result<()> {
        let repo = &self.0;
        let _lock = self.lock()?;
        let shallow = repo.location.git_dir.join("shallow");
        let listed = fs::read_to_string(&shallow).unwrap_or_default();
        let mut boundary: BTreeSet<_> = listed.lines().collect();
        for rev in commits {
            let is_here = |parent| commits.iter().any(|rev| rev.commit == object_id(parent));
            if !repo.find_commit(&rev.commit)?.parent_ids().all(is_here) {
                boundary.insert(rev.commit.as_str());
            }
        }
        write_if_changed(
            &shallow,
            boundary
                .iter()
                .flat_map(|commit| [commit, "\n"])
                .collect::<String>()
                .as_bytes(),
        )?;
        let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
        let (same, others): (Vec<_>, Vec<_>) = repo
            .refs(COMPLETE_REFS)?
            .into_iter()
            .partition(|(_, held)| commits.iter().any(|rev| rev.commit == *held));
        let oldest = &others[..(others.len() + commits.len()).saturating_sub(MAX_COMPLETE_REFS)];
        for (name, _) in same.iter().chain(oldest) {
            repo.delete_ref(name)?;
        }
        commits.iter().try_for_each(|rev| {
            repo.set_ref(&format!("{COMPLETE_REFS}{now}-{}", rev.commit), &rev.commit)
        })
    }

    /// Fails if this machine's own configuration would filter the files of `at`.
    pub fn refuse_filters(&self, checkout_config: &CheckoutConfig, at: &Rev) -> Result<()> {
        let Some(name) = self
            .0
            .filter_in_use(&self.0.settings()?, checkout_config, at)?
        else {
            return Ok(());
        };
        Err(Error::usage(format!(
            "its git has the filter `{name}`, which yours has not, and would change files"
        ))
        .hint(format!(
            "Remove `filter.{name}` from git's configuration there."
        )))
    }
}

/// Creates the mirror in a temporary directory and renames that to `top`, because several workers
/// may start at once.
fn create(top: &Path, checkout_config: &CheckoutConfig) -> Result<()> {
    let doing = || format!("create {}", top.display());
    let draft =
        tempfile::TempDir::with_prefix_in("new-", top.parent().unwrap_or(top)).doing(doing)?;
    let format = format!("--object-format={}", checkout_config.object_format);
    Git::at(draft.path())
        .args(["init", "--quiet", "--template=", &format])
        .run()?;
    let config = git2::Config::open(&draft.path().join(".git/config")).doing(doing)?;
    if let Some(key) = checkout_config
        .abilities
        .iter()
        .find(|key| config.get_bool(key).is_ok_and(|is_on| !is_on))
    {
        return Err(Error::usage(format!(
            "the file system of {} cannot do what `{key}` asks",
            top.display()
        ))
        .hint("Set XDG_CACHE_HOME there to a directory on another."));
    }
    match fs::rename(&draft, top) {
        Err(_) if top.join(".git").exists() => Ok(()),
        renamed => renamed.doing(doing),
    }
}

/// Replaces the file atomically, since a git may be reading it.
fn write_if_changed(path: &Path, content: &[u8]) -> Result<()> {
    if fs::read(path).unwrap_or_default() == content {
        return Ok(());
    }
    atomic::write(path, content, atomic::PRIVATE).doing_to("write", path)
}
