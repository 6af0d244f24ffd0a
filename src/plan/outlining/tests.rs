use super::*;

const TEXT: &str = "Make a shop.\n\nFirst add `cart.py`, and run `pytest -k cart`.\n\nThen take cards.\n\nLast, describe it.\n";

fn accepted(text: &str, toml: &str, earlier: &[EarlierTask]) -> Result<Outline, Vec<String>> {
    accept(
        Outline::parse(toml).unwrap(),
        &Source::new("plan.md", text),
        earlier,
    )
}

fn tasks(ranges: &[&str]) -> String {
    ranges
        .iter()
        .map(|lines| format!("[[task]]\nlines = '{lines}'\ntitle = 'A'\n"))
        .collect()
}

fn ids(outline: Outline) -> Vec<String> {
    outline
        .tasks
        .iter()
        .map(|task| task.id.to_string())
        .collect()
}

fn landed(id: &str, text: &str) -> EarlierTask {
    EarlierTask {
        id: id.into(),
        hash: Digest::of([text]),
        text: text.to_owned(),
        has_landed: true,
    }
}

#[test]
fn an_outline_is_refused_for_each_fault() {
    let with = |field: &str| format!("{}{field}", tasks(&["3"]));
    for (toml, fault) in [
        (tasks(&["5", "3"]), "not in the order"),
        (tasks(&["3-5", "5-7"]), "overlap"),
        (format!("shared = ['1-3']\n{}", tasks(&["3"])), "overlap"),
        (tasks(&["7-8"]), "past the last line"),
        (tasks(&["4"]), "blank"),
        (with("files = ['till.py']"), "not in the plan's text"),
        (
            with("checks = ['pytest -k cart; rm -r ~']"),
            "not in the plan's text",
        ),
        (with("after = [3]"), "no earlier task"),
        (tasks(&["3"]).replace("'A'", "' '"), "no title"),
    ] {
        let faults = accepted(TEXT, &toml, &[]).unwrap_err();
        assert!(
            faults.len() == 1 && faults[0].contains(fault),
            "{toml}: {faults:?}"
        );
    }
    let sound = with("files = ['cart.py']\nchecks = ['pytest -k cart']");
    assert_eq!(ids(accepted(TEXT, &sound, &[]).unwrap()), ["1"]);
}

#[test]
fn a_reply_cannot_choose_an_identity() {
    let toml = format!("{}id = '9'\nlanded_as = 'abc'", tasks(&["3"]));
    let task = accepted(TEXT, &toml, &[]).unwrap().tasks.remove(0);
    assert_eq!((task.id.as_str(), task.landed_as), ("1", None));
}

#[test]
fn a_landed_task_keeps_its_lines_its_id_and_its_hash() {
    let earlier = [landed("1", "Then take cards.")];
    let faults = accepted(TEXT, &tasks(&["3-5", "7"]), &earlier).unwrap_err();
    assert!(faults[0].contains("lines 5 has landed"), "{faults:?}");

    let outline = accepted(TEXT, &tasks(&["3", "4-6", "7"]), &earlier).unwrap();
    assert_eq!(outline.tasks[1].landed_as.as_ref(), Some(&earlier[0].hash));
    assert_eq!(ids(outline), ["2", "1", "3"]);
}

#[test]
fn tasks_take_the_plans_own_numbers() {
    let outline = accepted("A) Cart\nC) Cards\n", &tasks(&["1", "2"]), &[]);
    assert_eq!(ids(outline.unwrap()), ["A", "C"]);
}

#[test]
fn only_progress_leaves_the_hash_of_a_plan_as_it_is() {
    let hash = |text: &str| plan_hash(&Source::new("plan.md", text));
    let text = "## Cart\nStatus: pending\n- [ ] Add it\n";
    for same in ["## Cart ✅\r\nStatus: DONE\r\n- [x] Add it\r\n\r\n", text] {
        assert_eq!(hash(same), hash(text), "{same}");
    }
    for other in [text.replace("Add", "Drop"), format!("\n{text}")] {
        assert_ne!(hash(&other), hash(text), "{other}");
    }
}
