//! Looking at a run afterwards: `show`, `diff`, `log` and `report`.

use std::fs;

use crate::kit::*;

const MARKUP: &str = "<img src=x onerror=\"document.title='forged'\"></pre><script>1</script>";

/// Task 1 lands on its third attempt: the first strays, and the second fails its review.
fn revised() -> Repo {
    let repo = Repo::new(&plan([task_with(1, "", &["t1.txt"], MARKUP), task(2)]));
    let write = |colour: &str| {
        format!("echo 'the cart is {colour}' >t1.txt; echo painting {colour}; finish")
    };
    repo.script(
        "implementer-1",
        &[
            &format!("echo x >stray.txt; {}", write("red")),
            &write("green"),
            &write("blue"),
        ],
    );
    repo.script(
        "spec-reviewer-1",
        &[
            "review NEEDS_REVISION '[major] t1.txt:1: <b>not blue</b>'",
            "review PASS",
        ],
    );
    repo.run().exits(0);
    repo
}

#[test]
fn show_gives_the_evidence_of_every_attempt() {
    let shown = revised()
        .sdd("show 1")
        .exits(0)
        .says("changed   t1.txt (+1 -0)")
        .says("checks    ✓ true");
    let shown = shown
        .says("spec-reviewer PASS by scripted medium")
        .says("quality-reviewer PASS")
        .says("Attempt 3");
    shown
        .says("outside its scope: stray.txt")
        .says("[major] t1.txt:1: <b>not blue</b>")
        .says("The words of part-1.");
}

#[test]
fn diff_shows_the_checkpoint_any_attempt_and_the_change_between_two() {
    let repo = revised();
    assert_eq!(
        repo.sh("git sdd diff 2"),
        repo.sh("git diff sdd/plan/main~ sdd/plan/main")
    );
    repo.sdd("diff 1 --attempt 1")
        .exits(0)
        .says("+the cart is red")
        .says("b/stray.txt");
    repo.sdd("diff 1 --attempt 1 --stat")
        .says(" stray.txt | 1 +\n t1.txt    | 1 +\n 2 files changed, 2 insertions(+)");
    let between = repo.sh("git -c color.ui=always sdd diff 1 --attempt 2..3");
    assert!(
        between.contains("-the cart is \x1b[0m\x1b[7m\x1b[31mgreen") && !between.contains("stray"),
        "{between:?}"
    );
    repo.sdd("diff 1 --attempt 9")
        .exits(2)
        .says("It has 1, 2, 3.");
    repo.sdd("diff 7").exits(2).says("Its tasks: 1, 2");
}

#[test]
fn a_piped_diff_applies_whatever_its_bytes() {
    let repo = Repo::new(&plan([task_with(
        1,
        "",
        &["t1.txt", "README", "read-me.md"],
        "",
    )]));
    repo.script(
        "implementer",
        &[r"printf 'caf\351\r\n\033[1mno end' >t1.txt; mv README read-me.md; finish"],
    );
    repo.run().exits(0);
    repo.sdd("diff 1 --stat").says("README => read-me.md");
    assert_eq!(
        repo.sh("git sdd diff 1 | git apply --cached && git write-tree"),
        repo.sh("git rev-parse sdd/plan/main^{tree}")
    );
}

#[test]
fn a_clone_shows_what_git_alone_knows() {
    let mut repo = revised();
    repo.sh("git clone -q . ../clone");
    repo.dir = repo.root.join("clone");
    let shown = repo
        .sdd("show 1")
        .exits(0)
        .says("spec-reviewer PASS")
        .says("t1.txt (+1 -0)");
    assert!(
        !shown.stdout.contains("outside its scope"),
        "{}",
        shown.stdout
    );
    repo.sdd("diff 1").exits(0).says("+the cart is blue");
    repo.sdd("report -o -").exits(0).says("+the cart is blue");
    repo.sdd("status")
        .exits(0)
        .says("is done: 2 of 2 tasks done");
    repo.sdd("diff 1 --attempt 1")
        .exits(2)
        .says("the repository that ran them");
    repo.sdd("log 1")
        .exits(2)
        .says("the repository that ran the task");
}

#[test]
fn log_has_briefs_and_transcripts() {
    let repo = revised();
    repo.sdd("log 1")
        .exits(0)
        .says("> The words of part-1.")
        .says("painting red")
        .says("= needs revision");
    let one = repo
        .sdd("log 1 --attempt 2 --no-briefs")
        .exits(0)
        .says("painting green")
        .stdout;
    assert!(
        !one.contains("painting red") && !one.contains("The words"),
        "{one}"
    );
    repo.sdd("log").exits(0).says("project check");
}

#[test]
fn log_follows_a_task_until_it_lands() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    repo.script(
        "implementer-1",
        &["echo early words; mark begun; await go; echo late words; work; finish"],
    );
    repo.script("implementer-2", &["await end; work; finish"]);
    let mut run = repo.spawn("run plan.md --yes");
    until(|| repo.is_marked("begun"));
    let mut log = repo.spawn("log 1 -f");
    let printed = || fs::read_to_string(repo.root.join("spawned.log")).unwrap();
    until(|| printed().contains("early words"));
    repo.mark("go");
    assert_eq!(log.wait(), 0);
    let counts =
        ["early words", "late words", "= pass after"].map(|words| printed().matches(words).count());
    assert_eq!(counts, [1, 1, 2], "{}", printed());
    repo.mark("end");
    assert_eq!(run.wait(), 0);
}

#[test]
fn a_report_overwrites_only_an_earlier_report() {
    let repo = revised();
    repo.sh("git sdd report && git sdd report && ln -s nowhere link.html");
    let page = repo.read("sdd-plan.html");
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script") && !page.contains("<b>"));
    repo.sdd("report -o README").exits(2).says("--force");
    repo.sdd("report -o link.html").exits(2);
    assert_eq!(repo.read("README"), "A sample.\n");
    repo.sdd("report -o README --force").exits(0);
    assert_eq!(repo.read("README"), page);
}

#[test]
fn a_browser_makes_no_element_of_a_runs_text() {
    let browser = ["chromium", "chromium-browser", "google-chrome"]
        .iter()
        .find_map(|it| which::which(it).ok());
    let Some(browser) = needing("chromium", browser) else {
        return;
    };
    let repo = revised();
    repo.sdd("report").exits(0);
    let mut command = repo.command(browser);
    command.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-sync",
        "--dump-dom",
    ]);
    command.args([
        "--disable-background-networking",
        "--disable-component-update",
    ]);
    command.arg("--host-resolver-rules=MAP * ~NOTFOUND").args(
        rustix::process::geteuid()
            .is_root()
            .then_some("--no-sandbox"),
    );
    command.arg(format!("--user-data-dir={}/browser", repo.root.display()));
    let dom = Repo::output(command.arg(repo.dir.join("sdd-plan.html")))
        .exits(0)
        .stdout;
    let counts = [
        "<title>A plan<",
        "<section",
        "<rect",
        "<path",
        "<i class=\"write",
        "<img",
        "<script",
        "<b>",
    ];
    // The legend has a mark of its own for the implementers' steps.
    assert_eq!(
        counts.map(|element| dom.matches(element).count()),
        [1, 2, 2, 1, 5, 0, 0, 0],
        "{dom}"
    );
}
