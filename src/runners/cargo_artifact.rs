//! What cargo's JSON messages and a package's manifest say about a target that was built.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::Deserialize;

#[derive(Deserialize)]
#[serde(tag = "reason", rename_all = "kebab-case")]
pub enum CargoMessage {
    CompilerArtifact(CargoArtifact),
    BuildFinished,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub struct CargoArtifact {
    manifest_path: PathBuf,
    pub target: CargoTarget,
    pub executable: Option<PathBuf>,
}

#[derive(Deserialize)]
pub struct CargoTarget {
    kind: Vec<String>,
    pub name: String,
    pub src_path: PathBuf,
}

impl CargoArtifact {
    pub fn dir(&self) -> &Path {
        self.manifest_path.parent().unwrap_or(&self.manifest_path)
    }

    fn manifest(&self) -> Option<toml::Table> {
        fs::read_to_string(&self.manifest_path).ok()?.parse().ok()
    }

    pub fn package(&self) -> Option<String> {
        Some(
            self.manifest()?
                .get("package")?
                .get("name")?
                .as_str()?
                .to_owned(),
        )
    }

    /// The kind, unless this is a library.
    pub fn kind(&self) -> Option<&str> {
        let kind = self.target.kind.first()?.as_str();
        ["bin", "test", "bench", "example"]
            .contains(&kind)
            .then_some(kind)
    }

    pub fn label(&self) -> String {
        let name = &self.target.name;
        self.kind()
            .map_or("lib".into(), |kind| format!("{kind}/{name}"))
    }

    pub fn has_own_harness(&self) -> bool {
        let manifest = self.manifest().unwrap_or_default();
        let table = match manifest.get(self.kind().unwrap_or("lib")) {
            Some(toml::Value::Array(tables)) => tables.iter().find(|table| {
                table.get("name").and_then(toml::Value::as_str) == Some(&self.target.name)
            }),
            table => table,
        };
        table.and_then(|table| table.get("harness")?.as_bool()) == Some(false)
    }

    /// Follows a test's modules from the target's root for as long as each has a file of its own.
    pub fn file_of(&self, test: &str) -> PathBuf {
        let mut file = self.target.src_path.clone();
        let mut dir = file.parent().unwrap_or(&file).to_owned();
        let (modules, _) = test.rsplit_once("::").unwrap_or_default();
        for module in modules.split_terminator("::") {
            dir.push(module);
            let candidates = [dir.with_extension("rs"), dir.join("mod.rs")];
            match candidates.into_iter().find(|it| it.is_file()) {
                Some(found) => file = found,
                None => break,
            }
        }
        file
    }

    /// Asks the harness for the names of its tests.
    pub fn list(&self) -> Option<String> {
        let mut command = Command::new(self.executable.as_ref()?);
        command
            .arg("--list")
            .current_dir(self.dir())
            .stdin(Stdio::null());
        let output = command.output().ok().filter(|it| it.status.success())?;
        String::from_utf8(output.stdout).ok()
    }
}
