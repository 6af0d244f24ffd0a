//! A plan in which plain code finds no tasks is outlined by a model, and then runs as any other.

use crate::kit::*;

const PROSE: &str = "We want two files. the-goal\n\nFirst write t1.txt, and see that `test -s t1.txt` holds.\n\nThen write t2.txt.\n\nOne day we may want a third.\n";
const OUTLINE: &str = "why = 'Each paragraph is a task.'\nshared = ['1']\n[[task]]\nlines = '3'\ntitle = 'The first'\nfiles = ['t1.txt']\nchecks = ['test -s t1.txt']\n[[task]]\nlines = '5'\ntitle = 'The second'\nafter = [3]";

/// Makes the outliner give `replies` in turn.
fn outlines<'a>(repo: &'a Repo, replies: &[&str]) -> &'a Repo {
    let reply =
        |text: &&str| format!("cat <<'END'\n--- OUTLINE ---\n{text}\n--- END OUTLINE ---\nEND");
    let scripts: Vec<_> = replies.iter().map(reply).collect();
    repo.script(
        "outliner",
        &Vec::from_iter(scripts.iter().map(String::as_str)),
    )
}

fn of_lines(ranges: &[&str]) -> String {
    ranges
        .iter()
        .map(|lines| format!("[[task]]\nlines = '{lines}'\ntitle = 'Lines {lines}'\n"))
        .collect()
}

/// Each task of the dry run, as its id and its status.
fn statuses(repo: &Repo) -> Vec<String> {
    let plan = repo.sdd("run plan.md --dry-run --json").exits(0).json();
    let tasks = plan["tasks"].as_array().unwrap().iter();
    tasks
        .map(|task| format!("{} {}", task["id"], task["status"]).replace('"', ""))
        .collect()
}

#[test]
fn an_outline_is_shown_before_it_runs_and_is_paid_for_once() {
    let repo = Repo::new(PROSE);
    outlines(&repo, &[OUTLINE]);
    repo.sdd("run plan.md --dry-run")
        .exits(2)
        .says("asks a model");
    repo.sdd("run plan.md --dry-run --outline")
        .exits(2)
        .says("calls no model");
    assert!(repo.calls("outliner").is_empty() && !repo.dir.join(".git/sdd").exists());

    repo.run()
        .exits(3)
        .says("made this outline")
        .says("test -s t1.txt")
        .says("nobody    7 One day");
    assert!(repo.calls("implementer").is_empty());
    assert!(
        repo.calls("outliner")[0]
            .brief
            .contains("5| Then write t2.txt.")
    );

    repo.run().exits(0);
    let brief = &repo.calls("implementer")[0].brief;
    assert!(
        brief.contains("the-goal")
            && brief.contains("First write")
            && !brief.contains("Then write"),
        "{brief}"
    );
    repo.sdd("verify").exits(0);
    repo.sdd("merge --yes").exits(0);
    repo.sdd("clean").exits(0);
    assert_eq!(statuses(&repo), ["1 DONE", "2 DONE"]);
    assert_eq!(repo.calls("outliner").len(), 1);
}

#[test]
fn an_unsound_outline_is_sent_back_with_its_faults() {
    let invented = OUTLINE
        .replace("test -s t1.txt", "touch pwned")
        .replace("'t1.txt'", "'1.txt'");
    let repo = Repo::new(PROSE);
    outlines(&repo, &[&invented, "not toml", OUTLINE])
        .run()
        .exits(3);
    for part in ["touch pwned", "1.txt"] {
        let fault = format!("{part:?}, which is not in the plan's text");
        assert!(repo.calls("outliner")[1].brief.contains(&fault), "{fault}");
    }

    let repo = Repo::new(PROSE);
    outlines(&repo, &[&invented])
        .run()
        .exits(2)
        .says("no sound outline");
    assert_eq!(repo.calls("outliner").len(), 3);
    repo.sdd("status").exits(2);
}

#[test]
fn an_outlines_commands_are_sorted_like_any_others() {
    let repo = Repo::new("Write t1.txt, and then git push origin main to be sure.\n");
    outlines(
        &repo,
        &[&format!(
            "{}checks = ['git push origin main']",
            of_lines(&["1"])
        )],
    );
    repo.run().exits(3);
    let task = &repo.sdd("run plan.md --dry-run --json").json()["tasks"][0];
    assert!(
        task["checks"] == serde_json::json!([]) && task["withheld"][0]["reason"] == "push",
        "{task}"
    );
}

#[test]
fn a_landed_task_survives_an_edit_and_a_new_outline() {
    for cleans in [false, true] {
        let repo = Repo::new(PROSE);
        outlines(
            &repo,
            &[
                OUTLINE,
                &of_lines(&["3-5", "7"]),
                &of_lines(&["3", "5", "7"]),
            ],
        );
        repo.run().exits(3);
        repo.sdd("run plan.md --yes --task 1").exits(0);
        if cleans {
            repo.sdd("merge --yes").exits(0);
            repo.sdd("clean --force").exits(0);
        }
        repo.write(
            "plan.md",
            PROSE.replace("First", "Begin with a look around.\n\nFirst"),
        );
        repo.sdd("run plan.md --dry-run")
            .exits(2)
            .says("edited since");
        repo.run().exits(3);
        assert!(
            repo.calls("outliner")[1]
                .brief
                .contains("exactly these lines: 5.")
        );
        let found = statuses(&repo);
        assert!(
            found.len() == 3 && found[1] == "1 DONE" && found[0].ends_with("PENDING"),
            "{found:?}"
        );
    }
}

#[test]
fn an_outline_can_be_asked_for_and_put_aside() {
    let repo = Repo::new(&plan([task(1), task(2)]));
    outlines(&repo, &[&of_lines(&["5-14"])]);
    repo.sdd("run plan.md --yes '--outline=It is all one task.'")
        .exits(3);
    assert!(
        repo.calls("outliner")[0]
            .brief
            .contains("It is all one task.")
    );
    assert_eq!(statuses(&repo).len(), 1);

    repo.sdd("run plan.md --no-outline").exits(3);
    assert_eq!(statuses(&repo).len(), 2);
    repo.sdd("run plan.md --outline").exits(3);
    assert_eq!(
        (statuses(&repo).len(), repo.calls("outliner").len()),
        (1, 1)
    );
}

#[test]
fn a_text_that_is_no_plan_is_refused_and_asked_about_once() {
    let repo = Repo::new("Some thoughts.\n");
    outlines(&repo, &["why = 'It is an essay.'"]);
    for _ in 0..2 {
        repo.run().exits(2).says("It is an essay.");
    }
    assert_eq!(repo.calls("outliner").len(), 1);

    repo.write("plan.md", "Other thoughts.\n")
        .sh("rm .sdd.toml");
    repo.run().exits(2).says("not a plan").says("no agent");
}

#[test]
fn the_repositorys_own_agent_outlines_nothing_before_it_is_approved() {
    let repo = Repo::new(PROSE);
    outlines(&repo, &[OUTLINE]).sdd("run plan.md").exits(3);
    assert!(repo.calls("outliner").is_empty());
}

const PHASES: &str = "## Phase 1: Cart\n- [ ] model\n- [ ] view\n## Phase 2: Pay\n- [ ] api\n";

/// A run of [`PHASES`] with a task for each checkbox, of which the first has landed.
fn run_by_checkboxes() -> Repo {
    let repo = Repo::new(PHASES);
    outlines(&repo, &[&of_lines(&["2", "3", "5"])]);
    repo.sdd("run plan.md --yes --outline").exits(3);
    repo.sdd("run plan.md --yes --task 1").exits(0);
    repo
}

#[test]
fn plain_code_never_takes_over_from_an_outline_whose_work_it_would_repeat() {
    let repo = run_by_checkboxes();
    repo.sdd("run plan.md --yes --no-outline")
        .exits(2)
        .says("would run again in task 1");
    repo.write(
        "plan.md",
        PHASES.replace("view", "page").replace("api", "bank"),
    );
    repo.run().exits(3);
    assert_eq!(statuses(&repo), ["1 DONE", "2 PENDING", "3 PENDING"]);
}

#[test]
fn a_merge_marks_an_outlined_plan_that_has_been_edited_since() {
    let repo = run_by_checkboxes();
    let edited = format!("Thanks.\n\n{PHASES}");
    repo.write("plan.md", &edited)
        .sh("git add plan.md && git commit -q -m Edit");
    repo.sdd("merge --yes").exits(0);
    assert_eq!(
        repo.read("plan.md"),
        edited.replace("[ ] model", "[x] model")
    );
}
