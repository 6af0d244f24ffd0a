use proptest::prelude::*;

use super::*;

/// Applies a task in which `~` stands for a fence. Every file named `old.*` exists.
fn applied(files: &str, body: &str) -> Result<String, Refusal> {
    let files: Vec<_> = files.split_whitespace().map(String::from).collect();
    let listed: String = files.iter().map(|path| format!("- `{path}`\n")).collect();
    let text = format!(
        "### Task 1: Add a part\n\n**Files:**\n{listed}\n{}\n",
        body.replace('~', "```")
    );
    let read = |path: &str| match path {
        "old.bat" => Some(b"a\r\nb\r\n".to_vec()),
        _ => path.starts_with("old.").then(|| b"a\nb\na\nc\n".to_vec()),
    };
    let shown = |write: task::FileWrite| {
        let content = write.content.map_or("gone".to_owned(), |content| {
            String::from_utf8(content).unwrap()
        });
        format!(
            "{}{}={content}",
            write.path,
            if write.executable { "*" } else { "" }
        )
    };
    Ok(apply(&text, &files, &read)?
        .into_iter()
        .map(shown)
        .collect())
}

#[test]
fn a_change_that_is_spelled_out_is_applied() {
    for (files, body, expected) in [
        (
            "hi.sh",
            "Write it.\n\n~sh\necho hi\n~\n\nVerify: `sh hi.sh | grep -q hi`",
            "hi.sh=echo hi\n",
        ),
        (
            "hi.sh",
            "~sh\necho hi\n~\nRun:\n~sh\nchmod +x hi.sh\ngit commit -am 'Say hi'\n~",
            "hi.sh*=echo hi\n",
        ),
        (
            "a.txt b.txt",
            "`b.txt`:\n~\n2\n~\nCreate `a.txt`:\n~text\n1\n~",
            "a.txt=1\nb.txt=2\n",
        ),
        (
            "x/a.ts b.ts",
            "~ts\n// x/a.ts\n1\n~\n**b.ts**\n~ts\n2\n~",
            "b.ts=2\nx/a.ts=// x/a.ts\n1\n",
        ),
        (
            ".env.example",
            "Add the settings.\n\n**Step 1: Create .env.example**\n~\nA=1\n~",
            ".env.example=A=1\n",
        ),
        (
            "a.md",
            "- Create it:\n  ~markdown\n  # A\n  ~sh\n  ls\n  ~\n  ~",
            "a.md=# A\n```sh\nls\n```\n",
        ),
        (
            "a.py test_a.py",
            "**Step 1: Write the failing test**\n~python\n1\n~\nRun: `pytest 2>&1 | \
             tail`\nExpected:\n~\nFAIL\n~\n**Step 2: Write the implementation**\n~python\n2\n~",
            "a.py=2\ntest_a.py=1\n",
        ),
        (
            "old.txt",
            "Replace the entire contents of `old.txt` with:\n~\nnew\n~",
            "old.txt=new\n",
        ),
        (
            "old.txt",
            "Replace all of `old.txt`:\n~\nnew\n~",
            "old.txt=new\n",
        ),
        (
            "old.txt",
            "~diff\n--- a/old.txt\n+++ b/old.txt\n@@ -9,2 +9,2 @@\n a\n-c\n+d\n~",
            "old.txt=a\nb\na\nd\n",
        ),
        (
            "old.txt",
            "Update it:\n~diff\n@@ -3 +3 @@\n-a\n+x\n~",
            "old.txt=a\nb\nx\nc\n",
        ),
        (
            "old.txt",
            "~diff\n@@ -4 +4 @@\n-c\n+d\n\\ No newline at end of file\n~",
            "old.txt=a\nb\na\nd",
        ),
        (
            "old.bat",
            "~diff\n@@ -2 +2 @@\n-b\n+c\n~",
            "old.bat=a\r\nc\r\n",
        ),
        (
            "n old.bat",
            "~diff\ndiff --git a/n b/n\nnew file mode 100755\n--- /dev/null\n+++ b/n\n@@ -0,0 +1 \
             @@\n+1\ndiff --git a/old.bat b/old.bat\n--- a/old.bat\n+++ /dev/null\n@@ -1,2 +0,0 \
             @@\n-a\n-b\n~",
            "n*=1\nold.bat=gone",
        ),
    ] {
        assert_eq!(applied(files, body).as_deref(), Ok(expected), "{body}");
    }
}

#[test]
fn a_refusal_gives_its_reason() {
    for (files, body, refusal) in [
        ("", "~\n1\n~", "declares no files"),
        ("db/TIMESTAMP_a.rb", "~ruby\n1\n~", "is a pattern"),
        ("a.py", "", "no block gives"),
        ("a.py b.py", "`a.py`:\n~python\n1\n~", "content of b.py"),
        ("a.py b.py", "~python\n1\n~\n~python\n2\n~", "which file"),
        (
            "a.py b.py",
            "`a.py` and `b.py`:\n~python\n1\n~",
            "which file",
        ),
        ("a.py", "In `b.py`:\n~python\n1\n~", "which file"),
        ("a.py", "~python\n# b.py\n1\n~", "headed b.py"),
        (
            "a.py",
            "~python\n1\n~\n~python\n2\n~",
            "more than one block",
        ),
        ("a.py", "`a.py`:\n~json\n1\n~", "another language"),
        (
            "a.py",
            "~python\ndef f():\n    ...\n~",
            "leaves something out",
        ),
        (
            "a.js",
            "~js\nf(); // rest of the file\n~",
            "leaves something out",
        ),
        ("a.js", "~js\n  f();\n~", "starts indented"),
        ("a.js", "~js\nif (a) {\n~", "do not pair"),
        ("a.json", "~json\n\"a\": 1\n~", "not valid JSON"),
        ("a.js", "Something like:\n~js\n1\n~", "only a sample"),
        ("a.js", "Append this:\n~js\n1\n~", "asks for more"),
        (
            "a.js",
            "~js\n1\n~\nThen add error handling.",
            "asks for more",
        ),
        ("a.js", "~js\n1\n~\nIt should also round.", "asks for more"),
        (
            "a.js",
            "Create the file and register it:\n~js\n1\n~",
            "asks for more",
        ),
        ("a.js", "~js\n1\n~\n然后处理错误", "English"),
        (
            "a.js",
            "~js\n1\n~\n~bash\nnpm install left-pad\n~",
            "npm install",
        ),
        (
            "a.js",
            "~js\n1\n~\nRun: `npx eslint --fix .`",
            "may change files",
        ),
        (
            "a.js",
            "~js\n1\n~\nRun: `echo 2 >> a.js`",
            "may change files",
        ),
        (
            "a.sh",
            "~sh\ncat > a.sh <<EOF\n1\nEOF\n~",
            "may change files",
        ),
        ("a.sh", "~sh\n1\n~\nIt must be executable.", "chmod"),
        ("old.js", "~js\n1\n~", "exists"),
        (
            "old.js",
            "Replace all of `parse` with:\n~js\n1\n~",
            "exists",
        ),
        (
            "old.js",
            "Replace the whole file header with:\n~js\n1\n~",
            "exists",
        ),
        (
            "old.js",
            "Do not replace the whole file:\n~js\n1\n~",
            "exists",
        ),
        ("old.js", "~diff\n-a\n+b\n~", "not a unified one"),
        ("old.js", "~diff\n@@\n-a\n+b\n~", "exactly one place"),
        (
            "old.js",
            "~diff\n@@ -1 +1 @@\n-z\n+b\n~",
            "exactly one place",
        ),
        (
            "old.js",
            "~diff\n--- a/old.py\n+++ b/old.py\n@@\n-b\n~",
            "does not declare",
        ),
        ("a.js", "~diff\n@@ -1 +1 @@\n-a\n+b\n~", "does not exist"),
    ] {
        let found = applied(files, body);
        assert!(
            found.as_ref().is_err_and(|found| found.contains(refusal)),
            "{body}: {found:?}"
        );
    }
}

#[test]
fn a_file_to_modify_is_not_made_from_its_block() {
    let text = "### Task 1: A\n\n**Files:**\n- Modify: `a.js`\n\n```js\n1\n```\n";
    assert!(
        apply(text, &["a.js".into()], &|_| None)
            .unwrap_err()
            .contains("does not exist")
    );
}

proptest! {
    #![proptest_config(crate::plan::tests::seeded())]

    #[test]
    fn a_diff_that_applies_gives_the_text_that_it_was_made_from(old in "([abé-]?\n){1,12}", new in "([abé-]?\n){1,12}b?") {
        let diff = similar::TextDiff::from_lines(&old, &new).unified_diff().header("a/f.txt", "b/f.txt").to_string();
        prop_assume!(old != new);
        let text = format!("### Task 1: A\n\n```diff\n{diff}```\n");
        let writes = apply(&text, &["f.txt".into()], &|_| Some(old.clone().into_bytes()));
        prop_assert_eq!(writes.map(|mut writes| writes.remove(0).content), Ok(Some(new.into_bytes())));
    }
}
