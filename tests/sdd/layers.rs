//! The layout that `docs/design.md` describes, held against the source.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::visit::{self, Visit};
use syn::{Item, UseTree};

/// A module imports only from those before it.
const ORDER: [&str; 21] = [
    "distinct",
    "text",
    "error",
    "id",
    "results",
    "plan",
    "project",
    "agent",
    "config",
    "run",
    "atomic",
    "process",
    "runners",
    "git",
    "slots",
    "worker",
    "store",
    "controller",
    "ops",
    "view",
    "cli",
];
/// The modules up to this one have no effects.
const LAST_PURE: &str = "run";

/// A path from the crate's root, such as `["plan", "scope"]`.
type ModulePath = Vec<String>;

/// One source file, without its tests.
#[derive(Default)]
struct Module {
    /// Its lines that are not comments.
    code: String,
    /// Every path that it names in an import or in code, as written.
    paths: Vec<Vec<String>>,
    /// What each name that it imports stands for, as written.
    imports: BTreeMap<String, Vec<String>>,
    types: Vec<String>,
}

impl Module {
    fn parse(text: &str) -> Self {
        let product = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let code: Vec<_> = product
            .lines()
            .filter(|line| !line.trim_start().starts_with("//"))
            .collect();
        let mut module = Self {
            code: code.join("\n"),
            ..Self::default()
        };
        module.visit_file(&syn::parse_file(product).unwrap());
        module
    }

    /// A re-export is no dependency of this file: whoever uses the name depends on the file that
    /// defines it.
    fn import(&mut self, tree: &UseTree, mut path: Vec<String>, is_reexport: bool) {
        let (name, alias) = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.import(&step.tree, path, is_reexport);
            }
            UseTree::Group(group) => {
                return group
                    .items
                    .iter()
                    .for_each(|tree| self.import(tree, path.clone(), is_reexport));
            }
            UseTree::Glob(_) => return self.paths.push(path),
            UseTree::Name(it) => (&it.ident, None),
            UseTree::Rename(it) => (&it.ident, Some(it.rename.to_string())),
        };
        path.extend((name != "self").then(|| name.to_string()));
        self.imports.insert(
            alias.unwrap_or_else(|| path.last().unwrap().clone()),
            path.clone(),
        );
        self.paths.extend((!is_reexport).then_some(path));
    }
}

impl Visit<'_> for Module {
    fn visit_item(&mut self, item: &Item) {
        match item {
            Item::Use(it) => self.import(
                &it.tree,
                Vec::new(),
                !matches!(it.vis, syn::Visibility::Inherited),
            ),
            Item::Struct(it) => self.types.push(it.ident.to_string()),
            Item::Enum(it) => self.types.push(it.ident.to_string()),
            Item::Trait(it) => self.types.push(it.ident.to_string()),
            _ => {}
        }
        visit::visit_item(self, item);
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        let names: Vec<_> = path
            .segments
            .iter()
            .map(|segment| segment.ident.to_string())
            .collect();
        // A name that stands alone is a variable, unless it starts with a capital or is imported.
        if names.len() > 1 || names[0].starts_with(char::is_uppercase) {
            self.paths.push(names);
        }
        visit::visit_path(self, path);
    }
}

struct Source(BTreeMap<ModulePath, Module>);

impl Source {
    fn read() -> Self {
        let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
        let mut pending = vec![src.clone()];
        let mut files = Vec::new();
        while let Some(path) = pending.pop() {
            let name = path
                .strip_prefix(&src)
                .unwrap()
                .with_extension("")
                .display()
                .to_string();
            if name.ends_with("/tests") || name == "lib" || name == "main" {
                continue;
            }
            if path.is_dir() {
                pending.extend(
                    fs::read_dir(&path)
                        .unwrap()
                        .map(|entry| entry.unwrap().path()),
                );
            } else if path.extension().is_some_and(|extension| extension == "rs") {
                files.push((
                    name.trim_end_matches("/mod").to_owned(),
                    fs::read_to_string(&path).unwrap(),
                ));
            }
        }
        assert!(files.len() > 100);
        Self::of(
            files
                .iter()
                .map(|(name, text)| (name.as_str(), text.as_str())),
        )
    }

    fn of<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let parse = |(name, text): (&str, _)| {
            (
                name.split('/').map(str::to_owned).collect(),
                Module::parse(text),
            )
        };
        Self(files.into_iter().map(parse).collect())
    }

    /// The file that defines what `path` means in the file `from`. A path into another crate gives
    /// `from` itself.
    fn resolve(&self, from: &ModulePath, path: &[String]) -> ModulePath {
        let mut at = from.clone();
        for (index, name) in path.iter().enumerate() {
            let child = [&at[..], std::slice::from_ref(name)].concat();
            let imported = self.0.get(&at).and_then(|module| module.imports.get(name));
            match name.as_str() {
                "crate" => at.clear(),
                "self" => {}
                "super" => drop(at.pop()),
                _ if self.0.contains_key(&child) => at = child,
                _ => {
                    let Some(imported) = imported.filter(|imported| imported[0] != *name) else {
                        break;
                    };
                    return self.resolve(&at, &[imported, &path[index + 1..]].concat());
                }
            }
        }
        at
    }

    /// Each pair of a file and another file that it uses.
    fn dependencies(&self) -> BTreeSet<(ModulePath, ModulePath)> {
        let mut pairs = BTreeSet::new();
        for (from, module) in &self.0 {
            let used = module.paths.iter().map(|path| self.resolve(from, path));
            pairs.extend(used.filter(|to| to != from).map(|to| (from.clone(), to)));
        }
        pairs
    }

    /// The groups of files and folders that use each other. A folder counts as one among its
    /// siblings.
    fn cycles(&self) -> BTreeSet<BTreeSet<String>> {
        let mut reaches: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        for (from, to) in self.dependencies() {
            let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
            let node = |path: &ModulePath| match path.get(..=shared) {
                Some(sibling) => sibling.join("/"),
                None => format!("{}/mod", path.join("/")),
            };
            reaches.entry(node(&from)).or_default().insert(node(&to));
        }
        for (through, _) in reaches.clone() {
            let onward = reaches[&through].clone();
            reaches
                .values_mut()
                .filter(|set| set.contains(&through))
                .for_each(|set| set.extend(onward.clone()));
        }
        let cycle = |(node, reached): (&String, &BTreeSet<String>)| -> BTreeSet<String> {
            let leads_back =
                |other: &&String| reaches.get(*other).is_some_and(|back| back.contains(node));
            reached.iter().filter(leads_back).cloned().collect()
        };
        reaches
            .iter()
            .map(cycle)
            .filter(|cycle| !cycle.is_empty())
            .collect()
    }
}

fn rank(module: &str) -> usize {
    ORDER
        .iter()
        .position(|name| *name == module)
        .unwrap_or_else(|| panic!("`{module}` has no place in the order"))
}

#[test]
fn a_module_imports_only_from_those_before_it() {
    let mut wrong = Source::read().dependencies();
    assert!(wrong.len() > 500);
    wrong.retain(|(from, to)| rank(&to[0]) > rank(&from[0]));
    let wrong: Vec<_> = wrong
        .iter()
        .map(|(from, to)| format!("{} uses {}", from.join("/"), to.join("/")))
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn no_files_use_each_other_in_a_cycle() {
    let cycles: Vec<_> = Source::read()
        .cycles()
        .into_iter()
        .map(|it| Vec::from_iter(it).join(" "))
        .collect();
    assert!(cycles.is_empty(), "{}", cycles.join("\n"));
}

#[test]
fn a_cycle_is_found_through_reexports_and_paths_in_code() {
    let files = [
        ("plan", "pub use a::A;"),
        (
            "plan/a",
            "use super::{b::{self}}; pub struct A; fn f() { b::f() }",
        ),
        ("plan/b", "pub fn f() { crate::plan::c::f() }"),
        ("plan/c", "use super::A; pub fn f() {}"),
        ("plan/d", "use super::A;"),
    ];
    let cycle = ["plan/a", "plan/b", "plan/c"].map(str::to_owned).into();
    assert_eq!(Source::of(files).cycles(), BTreeSet::from([cycle]));
    assert!(
        Source::of(files.into_iter().filter(|(name, _)| *name != "plan/c"))
            .cycles()
            .is_empty()
    );
}

#[test]
fn no_two_types_share_a_name() {
    let mut homes: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (path, module) in Source::read().0 {
        module
            .types
            .into_iter()
            .for_each(|name| homes.entry(name).or_default().push(path.join("/")));
    }
    homes.retain(|_, files| files.len() > 1);
    let shared: Vec<_> = homes
        .iter()
        .map(|(name, files)| format!("{name}: {}", files.join(" ")))
        .collect();
    assert!(shared.is_empty(), "{}", shared.join("\n"));
}

#[test]
fn each_effect_stays_where_it_belongs() {
    let effects = [
        "std::fs",
        "std::env",
        "std::process",
        "std::thread",
        "tokio::",
        "::now()",
        "::system()",
    ];
    for (path, module) in Source::read().0 {
        let mut forbidden = vec!["println!", "dbg!"];
        forbidden.extend(effects.iter().filter(|_| rank(&path[0]) <= rank(LAST_PURE)));
        forbidden.extend((path[0] != "git").then_some("git2::"));
        for word in forbidden {
            assert!(
                !module.code.contains(word),
                "{} uses {word}",
                path.join("/")
            );
        }
    }
}
