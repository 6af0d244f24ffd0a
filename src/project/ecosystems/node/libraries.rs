//! The members of a workspace that others can import only once they have been built.

use super::manager::PackageManager;
use super::package::NodePackage;
use crate::project::Setup;

/// The builds that the tests of the `met` members, or of the workspace itself, need first. A library
/// comes after those that it imports.
pub fn builds<'a>(
    root: &NodePackage,
    met: impl Iterator<Item = &'a NodePackage<'a>>,
    manager: PackageManager,
) -> Vec<Setup> {
    let builds_itself = ["pretest", "test"]
        .iter()
        .filter_map(|name| root.words(name))
        .any(|words| words.contains(&"build"));
    if builds_itself || root.location.first_of(&["turbo.json", "nx.json"]).is_some() {
        return Vec::new();
    }
    let dirs = root.member_dirs();
    let members: Vec<_> = dirs.iter().filter_map(NodePackage::read).collect();
    let mut order = ImportOrder {
        members: &members,
        seen: Vec::new(),
        order: Vec::new(),
    };
    if root.tests(manager).is_some() {
        order.add_imports_of(root);
        members
            .iter()
            .for_each(|member| order.add_imports_of(member));
    } else {
        met.for_each(|member| order.add_imports_of(member));
    }
    let libraries = order
        .order
        .into_iter()
        .map(|at| &members[at])
        .filter(|it| needs_build(it));
    libraries
        .map(|it| it.location.setup_for_each_tree(&manager.run("build")))
        .collect()
}

/// Whether the file by which `package` is imported is missing until its build has run.
fn needs_build(package: &NodePackage) -> bool {
    let exported = &package.json["exports"]["."];
    let entries = [
        &package.json["main"],
        &package.json["exports"],
        exported,
        &exported["import"],
        &exported["default"],
    ];
    let entry = entries.into_iter().find_map(|it| it.as_str());
    package.script("build").is_some()
        && entry.is_some_and(|it| {
            it.contains('.') && !package.location.has(it.trim_start_matches("./"))
        })
}

/// Places in `members`.
struct ImportOrder<'a> {
    members: &'a [NodePackage<'a>],
    seen: Vec<usize>,
    order: Vec<usize>,
}

impl ImportOrder<'_> {
    fn add_imports_of(&mut self, package: &NodePackage) {
        for (at, member) in self.members.iter().enumerate() {
            let is_imported = package.imports().any(|name| member.json["name"] == **name);
            if is_imported && !self.seen.contains(&at) {
                self.seen.push(at);
                self.add_imports_of(member);
                self.order.push(at);
            }
        }
    }
}
