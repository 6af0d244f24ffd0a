//! What git-sdd does in the user's name: commits with the user's identity and signature, and
//! pushes.

use std::time::Duration;

use super::history::Authorship;
use super::{Git, Repo};
use crate::error::{Error, Result};
use crate::id::{ObjectId, Rev};
use crate::run::message::fold_trailers;

/// Time enough to type a passphrase or touch a key.
const SIGNING_TIME: Duration = Duration::from_secs(5 * 60);

/// The user's identity and signing preference. They are read from the user's checkout before any
/// agent runs, because agents do run `git config user.name`.
#[derive(Clone, Debug)]
pub struct Author {
    /// The `-c` settings that give the author's and the committer's name and email address.
    identity: Vec<String>,
    signs: bool,
}

impl Repo {
    /// Reads the user's identity. Fails with a hint if git has none to commit with.
    pub fn author(&self) -> Result<Author> {
        let mut identity = Vec::new();
        for (variable, role) in [
            ("GIT_AUTHOR_IDENT", "author"),
            ("GIT_COMMITTER_IDENT", "committer"),
        ] {
            let printed = self.git().args(["var", variable]).output()?.stdout;
            let ident = String::from_utf8_lossy(&printed);
            let Some((name, email)) = ident
                .split_once('>')
                .and_then(|(who, _)| who.split_once(" <"))
            else {
                return Err(Error::usage("git has no identity to commit with").hint(
                    "Set one: `git config --global user.name \"Your Name\"` and `git config \
                     --global user.email you@example.com`.",
                ));
            };
            identity.extend([
                format!("{role}.name={name}"),
                format!("{role}.email={email}"),
            ]);
        }
        Ok(Author {
            identity,
            signs: self.settings()?.is_on("commit.gpgsign"),
        })
    }

    /// Writes a commit as the user. It runs no hook, and moves no ref.
    pub fn commit(
        &self,
        author: &Author,
        tree: &ObjectId,
        parent: &ObjectId,
        message: &str,
    ) -> Result<Rev> {
        commit_tree(
            self.git(),
            author,
            tree,
            parent,
            &self.fit_message(tree, message)?,
        )
    }

    /// Like [`Self::commit`], but keeps the author `of` another commit. The user is only the
    /// committer.
    pub fn copy_commit(
        &self,
        by: &Author,
        of: &Authorship,
        tree: &ObjectId,
        parent: &ObjectId,
        message: &str,
    ) -> Result<Rev> {
        let git = self
            .git()
            .env("GIT_AUTHOR_NAME", &of.name)
            .env("GIT_AUTHOR_EMAIL", &of.email)
            .env("GIT_AUTHOR_DATE", format!("@{} {}", of.seconds, of.zone));
        commit_tree(git, by, tree, parent, &self.fit_message(tree, message)?)
    }

    /// Folds long trailers where messages are linted. Elsewhere each stays on one line, for scripts.
    fn fit_message(&self, tree: &ObjectId, message: &str) -> Result<String> {
        let folded = fold_trailers(message);
        let is_linted =
            folded != message && (self.has_commitlint(tree)? || self.has_hook(&["commit-msg"])?);
        Ok(if is_linted {
            folded
        } else {
            message.to_owned()
        })
    }

    /// The remote that `from`, the starting branch, would be pushed to.
    pub fn push_remote(&self, from: Option<&str>) -> Result<String> {
        let settings = self.settings()?;
        let of_branch = |key: &str| settings.get(&format!("branch.{}.{key}", from?));
        let configured = of_branch("pushremote")
            .or(settings.get("remote.pushdefault"))
            .or(of_branch("remote"));
        let listed = self.git().arg("remote").run()?;
        let remotes: Vec<_> = listed.lines().collect();
        match (configured.filter(|remote| *remote != "."), &remotes[..]) {
            (Some(remote), _) | (None, &[remote]) => Ok(remote.to_owned()),
            _ if remotes.contains(&"origin") => Ok("origin".to_owned()),
            _ => Err(Error::usage("there is no remote to push to").hint(
                "Add one with `git remote add origin URL`, or choose among several with `git \
                 config remote.pushDefault NAME`.",
            )),
        }
    }

    /// Pushes `branch` to the branch of the same name on `remote`. It never forces the push.
    pub fn push(&self, remote: &str, branch: &str) -> Result<()> {
        let refspec = format!("refs/heads/{branch}:refs/heads/{branch}");
        self.git()
            .args(["push", "--quiet", "--", remote, &refspec])
            .run()
            .map(drop)
    }
}

fn commit_tree(
    git: Git,
    author: &Author,
    tree: &ObjectId,
    parent: &ObjectId,
    message: &str,
) -> Result<Rev> {
    let mut git = author.identity.iter().fold(git, Git::setting).args([
        "commit-tree",
        tree.as_str(),
        "-p",
        parent.as_str(),
    ]);
    // `commit-tree` ignores `commit.gpgsign`.
    if author.signs {
        let hint = "See why git's signing program hangs. Then run again.";
        git = git.arg("-S").within(SIGNING_TIME, Duration::ZERO, hint);
    }
    Ok(Rev {
        commit: git.input(message).run()?.into(),
        tree: tree.clone(),
    })
}
