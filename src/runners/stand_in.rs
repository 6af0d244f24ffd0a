//! Stands in for a tool on `PATH`, for runners that have no way to load a hook. The stand-in is a
//! script that starts a hidden command of this program, which starts the real tool.

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{self, Command, ExitCode, ExitStatus};
use std::time::SystemTime;
use std::{env, fs, io};

use super::fresh_files::sorted_entries;
use super::package_run::PackageRun;
use super::records::{INSIDE_RUN, real_path};
use super::runner::RunnerPaths;
use super::shim::Shims;
use crate::results::TestRun;

pub const COMMAND: &str = "stand-in";

/// Puts a stand-in for `tool` on the command's `PATH`, if the real tool is there.
pub fn install(paths: &RunnerPaths<'_>, command: &mut Command, tool: &str) -> io::Result<()> {
    let shims = Shims {
        programs: &[tool],
        settings: &[
            ("program", &paths.site.program.to_string_lossy()),
            ("command", COMMAND),
            ("top", &paths.site.top.to_string_lossy()),
        ],
        script: include_str!("hooks/stand_in_shim.sh"),
    };
    shims.install(paths, command)
}

/// The runs that the stand-ins have saved, in the order in which they started.
pub fn read(paths: &RunnerPaths<'_>) -> Vec<TestRun> {
    let files = sorted_entries(&paths.dir, "run");
    let load = |file| serde_json::from_slice(&fs::read(file).ok()?).ok();
    files.into_iter().filter_map(load).collect()
}

/// One start of a tool through its stand-in.
pub struct ToolCall {
    pub tool: String,
    pub args: Vec<String>,
    /// The runner's own directory.
    pub dir: PathBuf,
    pub top: PathBuf,
    /// The directory of all the shims.
    pub shims: PathBuf,
    /// Begins the names of this call's files.
    stem: String,
    pub exact_args: Vec<OsString>,
    program: PathBuf,
    path: Option<OsString>,
}

impl ToolCall {
    /// Reads the arguments of the hidden command.
    pub fn from_args() -> Option<Self> {
        let mut args = env::args_os().skip(2);
        let tool = args.next()?.into_string().ok()?;
        let program = PathBuf::from(args.next()?);
        let dir = PathBuf::from(args.next()?);
        let top = real_path(args.next()?.as_ref());
        let shims = PathBuf::from(args.next()?);
        let exact_args: Vec<_> = args.collect();

        // The tool sees no shim on `PATH`, since build scripts and cached tests are run again when
        // that variable changes.
        let path = env::var_os("PATH").and_then(|path| {
            env::join_paths(env::split_paths(&path).filter(|it| !it.starts_with(&shims))).ok()
        });

        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let lossy = |arg: &OsString| arg.to_string_lossy().into_owned();
        Some(Self {
            stem: format!("{:020}-{}", now.as_nanos(), process::id()),
            args: exact_args.iter().map(lossy).collect(),
            path,
            shims,
            tool,
            dir,
            top,
            exact_args,
            program,
        })
    }

    /// The real tool, about to run tests.
    pub fn test_command(&self) -> Command {
        let mut command = self.command();
        command.env(INSIDE_RUN, "1");
        command
    }

    /// The real tool, without arguments.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.envs(self.path.iter().map(|path| ("PATH", path)));
        command
    }

    /// Becomes the real tool, with the arguments as they were given.
    pub fn stand_aside(&self) -> ExitCode {
        let error = self.command().args(&self.exact_args).exec();
        self.not_started(&error)
    }

    /// Ends as the real tool did.
    pub fn exit_as(&self, ending: io::Result<ExitStatus>) -> ExitCode {
        let status = match ending {
            Ok(status) => status,
            Err(error) => return self.not_started(&error),
        };
        if let Some(signal) = status.signal() {
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
        let code = status.code().or(status.signal().map(|signal| 128 + signal));
        ExitCode::from(code.unwrap_or(1) as u8)
    }

    fn not_started(&self, error: &io::Error) -> ExitCode {
        let _ = writeln!(io::stderr(), "{}: {error}", self.program.display());
        ExitCode::from(126)
    }

    /// A path for a file of this call alone.
    pub fn file(&self, extension: &str) -> PathBuf {
        self.dir.join(&self.stem).with_extension(extension)
    }

    /// Returns an empty run, which is on record as cut short until it is saved. There is none
    /// outside the worktree, inside a test, or if an argument could not be passed on exactly.
    pub fn begin(&self, runner: &str) -> Option<PackageRun> {
        let is_text = self.exact_args.iter().all(|arg| arg.to_str().is_some());
        if !is_text || env::var_os(INSIDE_RUN).is_some() {
            return None;
        }
        let cwd = env::current_dir().ok()?;
        let mut unfinished = PackageRun::new(&self.top, runner, &cwd)?;
        unfinished.cut_short = true;
        self.save(Some(unfinished));
        PackageRun::new(&self.top, runner, &cwd)
    }

    /// Saves the results, or that none can be told. A failure to save must not fail the tool.
    pub fn save(&self, run: Option<PackageRun>) {
        let _ = match run.and_then(|run| serde_json::to_vec(&run.finish()).ok()) {
            Some(json) => fs::write(self.file("run"), json),
            None => fs::remove_file(self.file("run")),
        };
    }

    /// Saves runs besides the call's own, under a label that this call uses once.
    pub fn save_all(&self, label: &str, runs: Vec<PackageRun>) {
        for (index, run) in runs.into_iter().enumerate() {
            let json = serde_json::to_vec(&run.finish()).unwrap_or_default();
            let _ = fs::write(self.file(&format!("{label}-{index}.run")), json);
        }
    }

    /// The path from the top, if it is in the worktree.
    pub fn in_worktree(&self, path: &Path) -> Option<String> {
        let path = fs::canonicalize(path).ok()?;
        Some(path.strip_prefix(&self.top).ok()?.to_str()?.to_owned())
    }

    /// Whether one of these options is given, alone or with `=` and a value.
    pub fn has_option(&self, names: &[&str]) -> bool {
        let is_named = |arg: &String| names.contains(&arg.split('=').next().unwrap_or_default());
        self.args.iter().any(is_named)
    }
}
