//! A generated repository, the contenders that run in it, and the check of what each of them
//! landed.

use std::fmt::Write;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

pub const BINARY: &str = env!("CARGO_BIN_EXE_git-sdd");
const RALPHY: &str = "ralphy-cli@4.7.2";

pub struct Arena {
    root: tempfile::TempDir,
    pub repo: PathBuf,
}

impl Arena {
    /// A repository of `files` small files, a hundred to a directory, with its objects packed.
    pub fn new(files: usize) -> Self {
        let arena = Self::empty();
        let mut stream = "commit refs/heads/main\ncommitter B <b@example.com> 1700000000 \
                          +0000\ndata 5\nStart\n"
            .to_owned();
        for file in 0..files {
            let text = format!("pub const VALUE_{file}: usize = {file};\n").repeat(12);
            write!(
                stream,
                "M 644 inline src/{}/{}/{file}.rs\ndata {}\n{text}",
                file / 2000,
                file / 100,
                text.len()
            )
            .unwrap();
        }
        fs::write(arena.root.path().join("stream"), stream).unwrap();
        arena
            .sh("git init -q -b main && git fast-import --quiet <../stream && git reset -q --hard");
        arena
    }

    pub fn empty() -> Self {
        let root = tempfile::tempdir().unwrap();
        let path = |name: &str| root.path().join(name);
        for dir in ["repo", "bin", "sleeps", ".config/git-sdd"] {
            fs::create_dir_all(path(dir)).unwrap();
        }
        fs::write(
            path(".gitconfig"),
            "[user]\nname = B\nemail = b@example.com\n[gc]\nauto = 0\n",
        )
        .unwrap();
        for (name, script) in [
            ("agent", include_str!("agent.sh")),
            ("claude", include_str!("agent.sh")),
            ("loop", include_str!("loop.sh")),
        ] {
            fs::write(path("bin").join(name), script).unwrap();
            fs::set_permissions(path("bin").join(name), fs::Permissions::from_mode(0o755)).unwrap();
        }
        symlink(BINARY, path("bin/git-sdd")).unwrap();
        for tool in ["git", "node"] {
            which::which(tool)
                .iter()
                .for_each(|found| symlink(found, path("bin").join(tool)).unwrap());
        }
        let arena = Self {
            repo: path("repo"),
            root,
        };
        arena.check_with("true");
        arena
    }

    /// Every gate is on: scope, this project check, and two reviews.
    pub fn check_with(&self, check: &str) {
        let config = format!(
            "agent = 'simulated'\ncheck = '{check}'\n[agents.simulated]\ncommand = ['agent']\n"
        );
        fs::write(self.root.path().join(".config/git-sdd/config.toml"), config).unwrap();
    }

    /// `who` is a task's number or a reviewer's role.
    pub fn slow(&self, who: impl ToString, seconds: f64) {
        fs::write(
            self.root.path().join("sleeps").join(who.to_string()),
            format!("{seconds}\n"),
        )
        .unwrap();
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        let root = self.root.path();
        command
            .current_dir(&self.repo)
            .stdin(Stdio::null())
            .env_clear()
            .env("GIT_CONFIG_NOSYSTEM", "1");
        command
            .env("PATH", format!("{}/bin:/usr/bin:/bin", root.display()))
            .env("HOME", root)
            .env("SLEEPS", root.join("sleeps"));
        command
    }

    pub fn sh(&self, script: &str) -> String {
        let output = self.command("sh").args(["-c", script]).output().unwrap();
        assert!(
            output.status.success(),
            "{script}: {}{}",
            String::from_utf8_lossy(&output.stdout),
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }

    /// The seconds that `script` takes, having made sure that `branch` then holds the work of every
    /// task.
    fn race(&self, script: &str, branch: &str, tasks: usize) -> f64 {
        let started = Instant::now();
        self.sh(script);
        let seconds = started.elapsed().as_secs_f64();
        let landed = self
            .sh(&format!("git ls-tree --name-only {branch}:out"))
            .lines()
            .count();
        assert_eq!(landed, tasks, "`{script}` did not land every task");
        seconds
    }

    /// A plan whose task `n` has the further text `more(n)` in its heading and below.
    pub fn write_plan(&self, name: &str, tasks: usize, more: impl Fn(usize) -> String) {
        let task = |n| {
            format!(
                "### Task {n}: part-{n} {}\n\n**Files:**\n- Create: `out/{n}.txt`\n\nWrite it.\n\n",
                more(n)
            )
        };
        fs::write(
            self.repo.join(format!("../{name}.md")),
            (1..=tasks).map(task).collect::<String>(),
        )
        .unwrap();
    }

    pub fn sdd(
        &self,
        name: &str,
        tasks: usize,
        flags: &str,
        more: impl Fn(usize) -> String,
    ) -> f64 {
        self.write_plan(name, tasks, more);
        let seconds = self.race(
            &format!("git-sdd run ../{name}.md --yes {flags}"),
            &format!("sdd/{name}/main"),
            tasks,
        );
        assert_eq!(
            self.sh(&format!("git rev-list --count main..sdd/{name}/main")),
            tasks.to_string()
        );
        seconds
    }

    pub fn shell_loop(&self, tasks: usize, jobs: usize) -> f64 {
        self.race(&format!("loop {tasks} {jobs}"), "main", tasks)
    }

    /// ralphy runs with no network, and with the simulated agent as its `claude`.
    pub fn ralphy(&self, tasks: usize, jobs: usize) -> f64 {
        let task = |n| {
            format!(
                "  - {{title: part-{n}, description: Write it., completed: false, parallel_group: \
                 1}}\n"
            )
        };
        fs::write(
            self.repo.join("tasks.yaml"),
            format!("tasks:\n{}", (1..=tasks).map(task).collect::<String>()),
        )
        .unwrap();
        self.sh("git add tasks.yaml && git commit -qm Tasks");
        let run = format!(
            "{} --yaml tasks.yaml --parallel --max-parallel {jobs} --no-browser",
            install_ralphy().display()
        );
        self.race(
            &format!("unshare --net --map-root-user {run}"),
            "main",
            tasks,
        )
    }
}

fn install_ralphy() -> PathBuf {
    let prefix = Path::new(env!("CARGO_TARGET_TMPDIR")).join(RALPHY);
    let program = prefix.join("node_modules/.bin/ralphy");
    if !program.exists() {
        let npm = Command::new("npm")
            .args([
                "install",
                "--silent",
                "--ignore-scripts",
                RALPHY,
                "--prefix",
            ])
            .arg(&prefix)
            .status();
        assert!(
            npm.is_ok_and(|status| status.success()),
            "npm could not install {RALPHY}"
        );
    }
    program
}
