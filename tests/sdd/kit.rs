//! A scratch repository with a scripted agent (`fixtures/agent.sh`), and ways to look at what
//! happened in it.
#![allow(dead_code, reason = "not every platform's tests use all of it")]

use std::fs;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal};
use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_git-sdd");
pub const BRANCH: &str = "sdd/plan/main";
pub const GROUP: &str = "[PARALLEL_GROUP: g]";

/// A task that owns `t<id>.txt`, which is what the scripted agent writes by default.
pub fn task(id: u32) -> String {
    task_with(id, "", &[&format!("t{id}.txt")], "")
}

/// The same, in the group that all such tasks share.
pub fn grouped(id: u32) -> String {
    task_with(id, GROUP, &[&format!("t{id}.txt")], "")
}

pub fn task_with(id: u32, mark: &str, files: &[&str], body: &str) -> String {
    let list: String = files
        .iter()
        .map(|file| format!("- Modify: `{file}`\n"))
        .collect();
    let files = if files.is_empty() {
        String::new()
    } else {
        format!("**Files:**\n{list}\n")
    };
    format!("### Task {id}: Part {id} {mark}\n\n{files}The words of part-{id}.\n\n{body}\n\n")
}

pub fn plan(tasks: impl IntoIterator<Item = String>) -> String {
    format!(
        "# A plan\n\n**Goal:** the-goal\n\n{}",
        tasks.into_iter().collect::<String>()
    )
}

/// Polls until `condition` holds.
#[track_caller]
pub fn until(mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(
            started.elapsed() < Duration::from_secs(60),
            "the condition never held"
        );
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// For a test that needs a tool which `cargo test` does not promise. Under `CI` a missing tool is a
/// failure, and else a skip.
#[track_caller]
pub fn needing<T>(what: &str, found: Option<T>) -> Option<T> {
    if found.is_none() {
        assert!(
            std::env::var_os("CI").is_none(),
            "this test needs {what}, which is missing"
        );
        eprintln!("skipped: this test needs {what}");
    }
    found
}

/// Whether the shell command `probe` finds its tool, as for [`needing`].
#[track_caller]
pub fn has(probe: &str) -> bool {
    needing(
        &format!("`{probe}`"),
        (Repo::bare_directory().try_sh(probe).code == 0).then_some(()),
    )
    .is_some()
}

pub fn is_alive(pid: u32) -> bool {
    let state = Command::new("ps")
        .args(["-o", "stat=", "-p", &pid.to_string()])
        .output()
        .unwrap()
        .stdout;
    state
        .trim_ascii()
        .first()
        .is_some_and(|state| *state != b'Z')
}

pub struct Repo {
    _scratch: tempfile::TempDir,
    /// Holds the checkout, HOME, and the agent's script and records.
    pub root: PathBuf,
    pub dir: PathBuf,
    pub env: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(
            self.code, code,
            "\n--- stdout\n{}\n--- stderr\n{}",
            self.stdout, self.stderr
        );
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

/// One call of the scripted agent.
#[derive(Debug)]
pub struct Call {
    pub role: String,
    pub task: String,
    pub brief: String,
    pub pid: u32,
    pub model: String,
    pub cwd: PathBuf,
    pub attempt: String,
}

impl Repo {
    /// A repository with one commit, the scripted agent and a project check that passes. `plan.md`
    /// is untracked.
    pub fn new(plan: &str) -> Self {
        let repo = Self::bare_directory();
        repo.sh("git init -q");
        repo.start(plan)
    }

    /// An empty directory that is no repository yet, with a HOME that has an identity.
    pub fn bare_directory() -> Self {
        let scratch = tempfile::Builder::new().prefix("sdd-").tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        for dir in ["repo", "home", "script", "calls", "bin"] {
            fs::create_dir(root.join(dir)).unwrap();
        }
        let identity =
            "[user]\nname = Tester\nemail = tester@example.com\n[init]\ndefaultBranch = main\n";
        fs::write(root.join("home/.gitconfig"), identity).unwrap();
        // Only these two are linked in, so that no real agent beside them is ever found.
        std::os::unix::fs::symlink(BINARY, root.join("bin/git-sdd")).unwrap();
        std::os::unix::fs::symlink(which::which("git").unwrap(), root.join("bin/git")).unwrap();
        let env = [
            ("PATH", format!("{}/bin:/usr/bin:/bin", root.display())),
            ("HOME", format!("{}/home", root.display())),
            ("TMPDIR", root.display().to_string()),
            ("LANG", "C.UTF-8".into()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("ROOT", root.display().to_string()),
        ];
        Self {
            _scratch: scratch,
            dir: root.join("repo"),
            root,
            env: env.map(|(name, value)| (name.to_owned(), value)).into(),
        }
    }

    /// Makes the first commit, of all that is in the directory, and writes the plan.
    pub fn start(self, plan: &str) -> Self {
        self.write("README", "A sample.\n");
        self.configure("");
        self.commit();
        self.write("plan.md", plan);
        self
    }

    /// Writes `.sdd.toml` with these top-level `settings`. Checks can use `$ROOT`.
    pub fn configure(&self, settings: &str) -> &Self {
        let is_set = |key: &str| {
            settings
                .lines()
                .any(|line| line.starts_with(&format!("{key} =")))
        };
        let defaults = [
            ("agent", "agent = 'scripted'\n"),
            ("check", "check = 'true'\n"),
        ];
        let defaults: String = defaults
            .iter()
            .filter(|(key, _)| !is_set(key))
            .map(|(_, line)| *line)
            .collect();
        let agent = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/agent.sh");
        let table = format!(
            "[agents.scripted]\ncommand = ['sh', '{agent}', '{}', '{{model}}']\nmodels = {{ \
             mechanical = 'small', integration = 'medium', architecture = 'large' }}\n",
            self.root.display()
        );
        self.write(".sdd.toml", format!("{defaults}{settings}\n{table}"))
    }

    /// Takes the project check out of `.sdd.toml`, which leaves it to be detected.
    pub fn detect_check(&self) -> &Self {
        self.write(
            ".sdd.toml",
            self.read(".sdd.toml").replace("check = 'true'\n", ""),
        )
    }

    /// Writes an executable shell script, such as a hook.
    pub fn executable(&self, path: &str, script: &str) -> &Self {
        self.write(path, format!("#!/bin/sh\n{script}\n"))
            .sh(&format!("chmod +x {path}"));
        self
    }

    /// What the agent does as `who`, a role or `role-task`: a shell script for each call, the last
    /// repeating.
    pub fn script(&self, who: &str, calls: &[&str]) -> &Self {
        for (number, script) in calls.iter().enumerate() {
            fs::write(
                self.root.join(format!("script/{who}.{}", number + 1)),
                script,
            )
            .unwrap();
            fs::write(self.root.join(format!("script/{who}.last")), script).unwrap();
        }
        self
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.dir.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.dir.join(path)).unwrap()
    }

    /// Commits everything but the plan.
    pub fn commit(&self) -> &Self {
        self.sh("git add -A -- . ':!plan.md' && git commit -q --allow-empty -m Change");
        self
    }

    /// Lets a script's `await NAME` go on.
    pub fn mark(&self, name: &str) {
        fs::write(self.root.join(name), "").unwrap();
    }

    pub fn is_marked(&self, name: &str) -> bool {
        self.root.join(name).exists()
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command
            .current_dir(&self.dir)
            .env_clear()
            .envs(self.env.iter().cloned())
            .stdin(Stdio::null());
        command
    }

    pub fn output(command: &mut Command) -> Output {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Output {
            code: code_of(output.status),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    pub fn try_sh(&self, script: &str) -> Output {
        Self::output(self.command("/bin/sh").args(["-c", script]))
    }

    /// Its stdout, trimmed. It must succeed.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.try_sh(script).exits(0).stdout.trim().to_owned()
    }

    /// `git sdd` with `args`, split as a shell would.
    pub fn sdd(&self, args: &str) -> Output {
        Self::output(self.command(BINARY).args(shlex::split(args).unwrap()))
    }

    pub fn run(&self) -> Output {
        self.sdd("run plan.md --yes")
    }

    /// The same as [`Self::sdd`], in the background.
    pub fn spawn(&self, args: &str) -> Running {
        let log = fs::File::options()
            .create(true)
            .append(true)
            .open(self.root.join("spawned.log"))
            .unwrap();
        let mut command = self.command(BINARY);
        command
            .args(shlex::split(args).unwrap())
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .process_group(0);
        Running(command.spawn().unwrap())
    }

    #[track_caller]
    pub fn status(&self) -> Value {
        self.sdd("status --json").exits(0).json()
    }

    pub fn statuses(&self) -> Vec<String> {
        self.status()["tasks"]
            .as_array()
            .unwrap()
            .iter()
            .map(|task| task["status"].as_str().unwrap().to_owned())
            .collect()
    }

    /// The kinds of the open questions.
    pub fn questions(&self) -> Vec<String> {
        self.status()["questions"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["kind"].as_str().unwrap().to_owned())
            .collect()
    }

    /// The tasks on the run branch, oldest first.
    #[track_caller]
    pub fn landed(&self) -> Vec<String> {
        self.landed_on(BRANCH)
    }

    /// As [`Self::landed`], for a run that may not have made its branch yet.
    pub fn landed_so_far(&self) -> Vec<String> {
        if self.sh(&format!("git branch --list {BRANCH}")).is_empty() {
            Vec::new()
        } else {
            self.landed()
        }
    }

    #[track_caller]
    pub fn landed_on(&self, branch: &str) -> Vec<String> {
        let log = self.sh(&format!(
            "git log --reverse --format='%(trailers:key=Sdd-Task,valueonly)' {branch} --"
        ));
        log.split_whitespace().map(str::to_owned).collect()
    }

    /// The values of one trailer of the run branch's last commit.
    pub fn trailers(&self, key: &str) -> Vec<String> {
        self.sh(&format!(
            "git log -1 --format='%(trailers:key={key},valueonly)' {BRANCH}"
        ))
        .lines()
        .map(str::to_owned)
        .collect()
    }

    /// A file on the run branch, if it is there. The branch has to exist.
    #[track_caller]
    pub fn file(&self, path: &str) -> Option<String> {
        let git = |args: &[&str]| {
            Self::output(self.command("git").arg("--literal-pathspecs").args(args))
                .exits(0)
                .stdout
        };
        let is_there = !git(&["ls-tree", "--full-tree", BRANCH, "--", path]).is_empty();
        is_there.then(|| git(&["show", &format!("{BRANCH}:{path}")]))
    }

    /// The agent's calls as `who`, a role or `role-task`, or all for "", in the order in which they
    /// began.
    pub fn calls(&self, who: &str) -> Vec<Call> {
        let log = fs::read_to_string(self.root.join("calls.log")).unwrap_or_default();
        let calls = log.lines().map(|name| {
            let read = |file: &str| {
                fs::read_to_string(self.root.join("calls").join(name).join(file)).unwrap()
            };
            let (role, task) = name.rsplit_once('.').unwrap().0.rsplit_once('-').unwrap();
            let facts: Vec<_> = read("facts").lines().map(str::to_owned).collect();
            let [pid, model, cwd, attempt] = <[String; 4]>::try_from(facts).unwrap();
            Call {
                role: role.into(),
                task: task.into(),
                brief: read("brief"),
                pid: pid.parse().unwrap(),
                model,
                cwd: cwd.into(),
                attempt,
            }
        });
        calls
            .filter(|call| {
                who.is_empty() || call.role == who || format!("{}-{}", call.role, call.task) == who
            })
            .collect()
    }

    /// Everything of the user's that a run must leave alone.
    pub fn checkout(&self) -> String {
        self.sh(
            "git rev-parse HEAD; git branch --show-current; git ls-files -s; git stash list; find \
             . -name .git -prune -o -type f -exec cksum {} + | sort",
        )
    }
}

impl Drop for Repo {
    fn drop(&mut self) {
        if let Ok(awaited) = fs::read_to_string(self.root.join("gave-up"))
            && !std::thread::panicking()
        {
            panic!("the scripted agent gave up waiting for {awaited}");
        }
    }
}

fn code_of(status: std::process::ExitStatus) -> i32 {
    status
        .code()
        .or(status.signal().map(|signal| -signal))
        .unwrap()
}

/// A process that the test started. It does not outlive the test.
pub struct Running(pub Child);

impl Running {
    pub fn signal(&self, signal: Signal) {
        rustix::process::kill_process(Pid::from_child(&self.0), signal).unwrap();
    }

    /// Its exit code, or the signal that ended it, negated.
    #[track_caller]
    pub fn wait(&mut self) -> i32 {
        until(|| self.0.try_wait().unwrap().is_some());
        code_of(self.0.wait().unwrap())
    }

    pub fn kill(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.kill();
    }
}
