//! npm, pnpm, Yarn and Bun: which of them a package uses, and what each is told.

use serde_json::Value;

use crate::project::project_dir::ProjectDir;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PackageManager {
    Npm,
    Pnpm,
    YarnClassic,
    Yarn,
    Bun,
}

impl PackageManager {
    pub fn of(location: &ProjectDir, manifest: &Value) -> Self {
        let has = |name| location.has(name);
        match manifest["packageManager"]
            .as_str()
            .and_then(|named| named.split_once('@'))
        {
            Some(("npm", _)) => Self::Npm,
            Some(("pnpm", _)) => Self::Pnpm,
            Some(("bun", _)) => Self::Bun,
            Some(("yarn", version)) if version.starts_with("1.") => Self::YarnClassic,
            Some(("yarn", _)) => Self::Yarn,
            _ if has("pnpm-lock.yaml") || has("pnpm-workspace.yaml") => Self::Pnpm,
            // If there are several lockfiles, npm's is preferred to those below, because npm is
            // surely installed.
            _ if has("package-lock.json") => Self::Npm,
            _ if has(".yarnrc.yml") => Self::Yarn,
            _ if has("yarn.lock") => Self::YarnClassic,
            _ if has("bun.lock") || has("bun.lockb") || has("bunfig.toml") => Self::Bun,
            _ => Self::Npm,
        }
    }

    pub fn program(self) -> &'static str {
        match self {
            Self::Npm => "npm",
            Self::Pnpm => "pnpm",
            Self::YarnClassic | Self::Yarn => "yarn",
            Self::Bun => "bun",
        }
    }

    pub fn run(self, script: &str) -> String {
        match script {
            // `bun test` is Bun's own runner, not the script.
            "test" if self != Self::Bun => format!("{} test", self.program()),
            _ => format!("{} run {script}", self.program()),
        }
    }

    /// The same, with `flag` passed on to the script.
    pub fn run_with(self, script: &str, flag: &str) -> String {
        format!(
            "{}{} {flag}",
            self.run(script),
            if self == Self::Npm { " --" } else { "" }
        )
    }

    /// Installs what the manifest asks for, even if the lockfile lags.
    pub fn install(self, location: &ProjectDir) -> &'static str {
        match self {
            Self::Npm => "npm install --no-save --no-audit --no-fund",
            Self::Pnpm if location.has("pnpm-lock.yaml") => "pnpm install --no-frozen-lockfile",
            Self::Pnpm => "pnpm install --no-lockfile",
            Self::YarnClassic => "yarn install --pure-lockfile",
            Self::Yarn => "yarn install --no-immutable",
            Self::Bun => "bun install --no-save",
        }
    }

    /// Brings the lockfile up to date, if one is committed.
    pub fn lock(self, location: &ProjectDir) -> Option<&'static str> {
        let (lockfiles, command): (&[_], _) = match self {
            Self::Npm => (
                &["package-lock.json"],
                "npm install --package-lock-only --ignore-scripts --no-audit --no-fund",
            ),
            Self::Pnpm => (
                &["pnpm-lock.yaml"],
                "pnpm install --lockfile-only --no-frozen-lockfile --ignore-scripts",
            ),
            Self::YarnClassic => (&["yarn.lock"], "yarn install"),
            Self::Yarn => (&["yarn.lock"], "yarn install --mode=update-lockfile"),
            Self::Bun => (&["bun.lock", "bun.lockb"], "bun install --lockfile-only"),
        };
        location.first_of(lockfiles).map(|_| command)
    }
}
