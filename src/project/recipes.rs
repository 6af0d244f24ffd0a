//! Reads the targets of a Makefile, a justfile or a Taskfile, well enough to tell what each runs.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use crate::plan::wording::{is_listed_in, up_to};

/// The text of each target and variable: the rest of its line, and the indented lines under it.
pub struct Recipes(BTreeMap<String, String>);

impl Recipes {
    pub fn read(text: &str) -> Self {
        static HEADER: LazyLock<Regex> = LazyLock::new(|| {
            let yaml = r#"^(?: {2}| {4})["']?([\w:-]+)["']?:(?:\s|$)"#;
            let plain = r#"^(?:export )?@?([\w./ -]*[\w-])(?: +[*+$]?\w+(?:=(?:"[^"]*"|'[^']*'))?)*? *[?+]?[:=]"#;
            Regex::new(&format!("{plain}|{yaml}")).expect("the pattern is valid")
        });
        let indent = |line: &str| line.len() - line.trim_start().len();
        let text = text.replace("\\\r\n", " ").replace("\\\n", " ");
        let is_yaml = text.lines().any(|line| line.trim_end() == "tasks:");
        let lines = text.lines().map(|line| up_to(line, &["#"]));
        let lines: Vec<_> = lines.filter(|line| !line.trim().is_empty()).collect();
        let mut recipes = BTreeMap::<_, String>::new();
        for (at, line) in lines.iter().enumerate() {
            let Some(header) = HEADER
                .captures(line)
                .filter(|_| is_yaml == (indent(line) > 0))
            else {
                continue;
            };
            let body = lines[at + 1..]
                .iter()
                .take_while(|it| indent(it) > indent(line));
            let body = body.fold(line[header[0].len()..].to_owned(), |text, it| {
                text + "\n" + it
            });
            let names = header.get(1).or(header.get(2)).map_or("", |it| it.as_str());
            for name in names.split_whitespace() {
                *recipes.entry(name.to_owned()).or_default() += &body;
            }
        }
        Self(recipes)
    }

    pub fn has(&self, target: &str) -> bool {
        self.0.contains_key(target)
    }

    /// The lines that `target` and the targets before it run, each followed by the values of its
    /// variables. Lines that do no work of their own are left out.
    pub fn commands(&self, target: &str) -> Vec<String> {
        static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?:\$[({]|\{\{ *\.?)(\w+)").expect("the pattern is valid")
        });
        const IDLE: &str = "echo printf mkdir rm export set if then else fi exit task just make \
                            MAKE desc summary deps cmds sources vars env dir";
        let lines = self
            .reached(target)
            .into_iter()
            .flat_map(|text| text.lines().skip(1));
        let is_work = |line: &&str| {
            let mut words = line
                .split(|c: char| !c.is_alphanumeric())
                .filter(|it| !it.is_empty());
            words.next().is_some_and(|it| !is_listed_in(it, IDLE)) || line.contains(" -C ")
        };
        let with_values = |line: &str| {
            let values = VARIABLE
                .captures_iter(line)
                .flat_map(|name| self.reached(&name[1]));
            values.fold(line.to_owned(), |text, value| text + " " + value)
        };
        lines.filter(is_work).map(with_values).collect()
    }

    /// The text of `name`, and of all the targets and variables that it leads to.
    fn reached(&self, name: &str) -> Vec<&str> {
        let mut reached = Vec::from_iter(self.0.get_key_value(name));
        let mut next = 0;
        while let Some((_, text)) = reached.get(next).copied() {
            let words = text.split(|c: char| !c.is_alphanumeric() && !"_-:./".contains(c));
            for found in words.filter_map(|word| self.0.get_key_value(word)) {
                if !reached.contains(&found) {
                    reached.push(found);
                }
            }
            next += 1;
        }
        reached.into_iter().map(|(_, text)| text.as_str()).collect()
    }
}
