//! Puts this process in a mount namespace of its own, and makes the mounts there. The process must
//! have only one thread.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{CString, OsString};
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::{env, io};

use bstr::ByteSlice;
use rustix::fs::{Mode, OFlags, StatVfsMountFlags, statvfs};
use rustix::io::Errno;
use rustix::mount::{self, MountFlags, MountPropagationFlags};
use rustix::process::{getegid, geteuid};
use rustix::thread::UnshareFlags;

use super::mount::Mount;
use super::ssh;
use crate::slots::disk;

/// A directory with more entries than this is not rebuilt to hold a missing cache, since each entry
/// would cost a mount.
const MAX_ENTRIES: usize = 1000;

pub fn enter(mounts: &[Mount]) -> io::Result<()> {
    let dir = env::current_dir()?;
    let failed = |doing, error| io::Error::other(format!("could not {doing}: {error}"));
    unshare().map_err(|error| failed("make a mount namespace", error))?;
    arrange(mounts).map_err(|error| failed("make the checkout read-only", error))?;
    // The working directory still refers to the old mount, so it has to be entered again.
    env::set_current_dir(dir)
}

#[expect(
    deprecated,
    reason = "it is unsound only with the flag that unshares file descriptors"
)]
fn unshare() -> io::Result<()> {
    // Root needs no user namespace, and inside one would lose its rights over other users' files.
    let needs_user_namespace = rustix::thread::unshare(UnshareFlags::NEWNS).is_err();
    if needs_user_namespace {
        let user = geteuid().as_raw();
        let group = getegid().as_raw();
        rustix::thread::unshare(UnshareFlags::NEWUSER | UnshareFlags::NEWNS)?;
        fs::write("/proc/self/setgroups", "deny")?;
        fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
        fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
    }
    // Mounts that the machine makes later still appear in this namespace, but ours do not appear
    // outside it.
    mount::mount_change(
        "/",
        MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC,
    )?;
    if needs_user_namespace {
        cover_ssh_includes()
    } else {
        Ok(())
    }
}

fn cover_ssh_includes() -> io::Result<()> {
    let dir = Path::new(ssh::INCLUDED_DIR);
    let copies = ssh::copies(dir);
    if !copies.is_empty() {
        mount_tmpfs(dir)?;
    }
    for (path, content) in copies {
        disk::replace(&path, content.as_bytes(), 0o644)?;
    }
    Ok(())
}

/// Covers `dir` with an empty directory in memory.
fn mount_tmpfs(dir: &Path) -> Result<(), Errno> {
    mount::mount("git-sdd", dir, "tmpfs", MountFlags::empty(), c"mode=755")
}

fn arrange(mounts: &[Mount]) -> io::Result<()> {
    let mut is_read_only = BTreeMap::new();
    let mut replaced = Vec::new();
    for mount in mounts {
        match mount {
            Mount::ReadOnly(path) => drop(is_read_only.insert(path.as_path(), true)),
            Mount::Writable(path) => drop(is_read_only.insert(path.as_path(), false)),
            Mount::Replaced { path, by } => replaced.push((path.as_path(), by.as_path())),
            Mount::Layered { path, scratch } => {
                is_read_only.insert(path.as_path(), layer(path, scratch).is_err());
            }
        }
    }
    for (_, by) in &replaced {
        fs::create_dir_all(by)?;
    }
    create_mount_points(replaced.iter().map(|(path, _)| *path))?;
    for path in is_read_only.keys() {
        unless_gone(mount::mount_bind_recursive(*path, *path))?;
    }
    for (path, by) in replaced {
        unless_gone(mount::mount_bind(by, path))?;
        is_read_only.insert(path, false);
    }
    // The read-only flag applies to one mount only, so every mount under a checkout needs its own.
    for point in mount_points()? {
        if point.ancestors().find_map(|above| is_read_only.get(above)) == Some(&true) {
            unless_gone(make_read_only(&point))?;
        }
    }
    Ok(())
}

/// Covers `dir` with an overlay that keeps its changes in memory.
fn layer(dir: &Path, scratch: &Path) -> io::Result<()> {
    fs::create_dir_all(scratch)?;
    mount_tmpfs(scratch)?;
    let upper = scratch.join("upper");
    let work = scratch.join("work");
    fs::create_dir(&upper)?;
    fs::create_dir(&work)?;
    // The directories are named by file descriptor, because a path may hold the commas and colons
    // that separate the options.
    let opened = [File::open(dir)?, File::open(upper)?, File::open(work)?];
    let [lower, upper, work] = opened
        .each_ref()
        .map(|dir| format!("/proc/self/fd/{}", dir.as_raw_fd()));
    let options = CString::new(format!(
        "userxattr,lowerdir={lower},upperdir={upper},workdir={work}"
    ))?;
    Ok(mount::mount(
        "git-sdd",
        dir,
        "overlay",
        MountFlags::empty(),
        options.as_c_str(),
    )?)
}

/// Ignores the failure to mount a path that is gone or unreachable. The user may delete a path at
/// any time, and the program cannot write to a path that we cannot reach.
fn unless_gone(mounted: Result<(), Errno>) -> io::Result<()> {
    match mounted {
        Err(Errno::NOENT | Errno::ACCESS | Errno::NOTCONN | Errno::STALE) => Ok(()),
        mounted => Ok(mounted?),
    }
}

/// Makes each of `paths` a directory in this namespace, without creating one among the user's
/// files.
fn create_mount_points<'a>(paths: impl Iterator<Item = &'a Path>) -> io::Result<()> {
    let mut missing: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for path in paths.filter(|path| !path.exists()) {
        if let Some(existing) = path.ancestors().find(|above| above.exists()) {
            missing.entry(existing).or_default().push(path);
        }
    }
    for (dir, paths) in missing {
        let entries: Vec<_> = fs::read_dir(dir)?
            .take(MAX_ENTRIES + 1)
            .collect::<io::Result<_>>()?;
        if entries.len() <= MAX_ENTRIES {
            rebuild_in_memory(dir, &entries)?;
            paths.into_iter().try_for_each(fs::create_dir_all)?;
        }
    }
    Ok(())
}

/// Covers `dir` with a directory in memory, in which each of its `entries` is mounted.
fn rebuild_in_memory(dir: &Path, entries: &[fs::DirEntry]) -> io::Result<()> {
    let covered = rustix::fs::open(dir, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
    let real = PathBuf::from(format!("/proc/self/fd/{}", covered.as_raw_fd()));
    mount_tmpfs(dir)?;
    for entry in entries {
        let source = real.join(entry.file_name());
        let target = entry.path();
        match source.symlink_metadata() {
            Err(_) => continue,
            Ok(found) if found.is_symlink() => {
                std::os::unix::fs::symlink(source.read_link()?, target)?;
                continue;
            }
            Ok(found) if found.is_dir() => fs::create_dir(&target)?,
            Ok(_) => drop(File::create(&target)?),
        }
        unless_gone(mount::mount_bind_recursive(source, target))?;
    }
    Ok(())
}

fn make_read_only(point: &Path) -> Result<(), Errno> {
    // In a user namespace, the kernel refuses a remount that would drop one of these.
    let locked = [
        (StatVfsMountFlags::NOSUID, MountFlags::NOSUID),
        (StatVfsMountFlags::NODEV, MountFlags::NODEV),
        (StatVfsMountFlags::NOEXEC, MountFlags::NOEXEC),
    ];
    let has = statvfs(point)?.f_flag;
    let kept: MountFlags = locked
        .into_iter()
        .filter(|(flag, _)| has.contains(*flag))
        .map(|(_, flag)| flag)
        .collect();
    match mount::mount_remount(point, MountFlags::BIND | MountFlags::RDONLY | kept, "") {
        // A later mount hides this one, so the path is a plain directory of that mount.
        Err(Errno::INVAL) => Ok(()),
        remounted => remounted,
    }
}

fn mount_points() -> io::Result<BTreeSet<PathBuf>> {
    let unescape = |field: &[u8]| {
        let escapes = [
            (r"\040", " "),
            (r"\011", "\t"),
            (r"\012", "\n"),
            (r"\134", r"\"),
        ];
        let path = escapes
            .into_iter()
            .fold(field.to_vec(), |path, (escape, plain)| {
                path.replace(escape, plain)
            });
        PathBuf::from(OsString::from_vec(path))
    };
    let listed = fs::read("/proc/self/mountinfo")?;
    Ok(listed
        .lines()
        .filter_map(|line| line.split_str(" ").nth(4))
        .map(unescape)
        .collect())
}
