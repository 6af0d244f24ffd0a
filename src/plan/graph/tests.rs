use proptest::prelude::*;

use super::*;
use crate::plan::Task;
use crate::plan::wording::Strings;

/// Tasks numbered from 1. Each is words, then perhaps `|` and its text: a word is a file, `@group`,
/// `>dependency` or `~mention`.
fn plan(tasks: &[impl AsRef<str>]) -> Plan {
    let task = |(index, sketch): (usize, &str)| {
        let (words, text) = sketch.split_once('|').unwrap_or((sketch, ""));
        let mut task = Task {
            id: (index + 1).to_string().into(),
            text: text.into(),
            ..Task::default()
        };
        for word in words.split_whitespace() {
            match word.split_at(1) {
                ("@", group) => task.group = Some(group.into()),
                (">", id) => task.depends_on.push(id.into()),
                ("~", path) => task.mentions.push(path.into()),
                _ => task.files.push(word.into()),
            }
        }
        task
    };
    Plan {
        tasks: tasks
            .iter()
            .map(AsRef::as_ref)
            .enumerate()
            .map(task)
            .collect(),
        ..Plan::default()
    }
}

fn scopes(plan: &Plan) -> Vec<Scope> {
    plan.tasks
        .iter()
        .map(|task| Scope::new(&task.files, &[], "plan.md"))
        .collect()
}

fn ordered(plan: &Plan, parallel: Parallel) -> TaskOrder {
    order(plan, &scopes(plan), parallel)
}

/// Each task's needs as digits, or `-`.
fn needs(order: &TaskOrder) -> String {
    let digits = |edges: &Vec<Edge>| {
        edges
            .iter()
            .map(|edge| (edge.on + 1).to_string())
            .collect::<String>()
    };
    order
        .dependencies
        .iter()
        .map(|edges| format!("{:-<1}", digits(edges)))
        .joined(" ")
}

#[test]
fn declared_order() {
    for (tasks, expected, notices) in [
        (&["a", "b", "c"][..], "- 1 2", 0),
        (&["a", "b @x", "c @x", "d"], "- 1 1 23", 0),
        (&["a @x", "b @x", "c @y", "d @y"], "- - 12 12", 0),
        (&["a @x", "b", "c @x"], "- 1 2", 0),
        (
            &["lib/*.txt @x", "b @x", "lib/a.txt @x", "d"],
            "- - 1 23",
            1,
        ),
        (&["a @x", "b @x", "@x ~z", "d @x", "e @x"], "- - 12 3 3", 1),
        (&["a @x ~z", "b @x ~z"], "- -", 0),
        (&["a @x", "a @x >1"], "- 1", 0),
        (&["a", "b", "c >1"], "- 1 12", 0),
        (&["a >3", "b", "c", "d"], "3 - 2 1", 0),
    ] {
        let order = ordered(&plan(tasks), Parallel::Declared);
        assert_eq!(
            (needs(&order).as_str(), order.notices.len()),
            (expected, notices),
            "{tasks:?}"
        );
    }
}

#[test]
fn off_is_one_at_a_time() {
    assert_eq!(
        needs(&ordered(&plan(&["a @x", "b @x", "c @x"]), Parallel::Off)),
        "- 1 2"
    );
}

#[test]
fn spec_kit_tasks_run_together_unless_their_mentions_overlap() {
    let plan = Plan {
        format: Format::SpecKit,
        ..plan(&["", "@p ~a.py", "@p ~b.py", "@p ~a.py", ""])
    };
    for parallel in [Parallel::Declared, Parallel::Infer] {
        assert_eq!(needs(&ordered(&plan, parallel)), "- 1 1 2 34");
    }
}

#[test]
fn inferred_order() {
    for (tasks, expected) in [
        (&["a", "b", "c"][..], "- - -"),
        (&["a", "b", "a", "a"], "- - 1 3"),
        (&["a", "b", "", "d", "e"], "- - 12 3 3"),
        (&["a", "b", "c", "d|After Tasks 1-3."], "- - - 123"),
        (&["a", "b", "c|See task 1 and 2, not step 3"], "- - 12"),
        (
            &["a|Task 2 does the rest", "b|Step 1 of the task\n\n1. Go"],
            "- -",
        ),
        (
            &["src/cart.py @x", "b @x|import cart", "c|import cart"],
            "- - 1",
        ),
        (&["a/util.py", "b|See `b/util.py`, a util."], "- -"),
        (
            &[
                "a|def total(x):",
                "b|the total is due",
                "c|def total():\ntotal()",
            ],
            "- - -",
        ),
        (
            &[
                "cart.py|- Modify: `cart.py`",
                "b|See cart.py",
                "c|import cart",
            ],
            "- - 1",
        ),
        (
            &["a/api.ts", "b/api.ts", "c|import x from './api'"],
            "- - 12",
        ),
        (
            &["web/package.json", "web/a.ts", "api/a.ts", "web/README.md"],
            "- 1 - -",
        ),
    ] {
        assert_eq!(
            needs(&ordered(&plan(tasks), Parallel::Infer)),
            expected,
            "{tasks:?}"
        );
    }
}

#[test]
fn an_inferred_edge_gives_its_reason() {
    for (first, second, why) in [
        (
            "src/cart.py",
            "b|Read `src/cart.py:12`.",
            "it uses src/cart.py",
        ),
        ("src/cart.py", "b|Like cart.py.", "it uses cart.py"),
        (
            "src/cart/index.ts",
            "b|import { x } from '../cart';",
            "it uses cart",
        ),
        (
            "src/cart.rs",
            "b|let x = crate::cart::new();",
            "it uses cart",
        ),
        (
            "a|export async function addItem(x) {",
            "b|Call addItem first.",
            "it uses addItem",
        ),
        (
            "a|func (c *Cart) Total() int {",
            "b|c.Total()",
            "it uses Total",
        ),
        ("a|pub struct Cart {", "b|fn f(cart: &Cart)", "it uses Cart"),
        (
            "a|- Produces: `load_all(path)`",
            "b|x = load_all(p)",
            "it uses load_all",
        ),
        ("a/", "a/b", "both may change a/"),
        ("a", "b|任务1之后", "it names that task"),
    ] {
        let order = ordered(&plan(&[first, second]), Parallel::Infer);
        assert_eq!(
            order.dependencies[1]
                .iter()
                .map(|edge| edge.reason.to_string())
                .collect::<Vec<_>>(),
            [why]
        );
    }
}

#[test]
fn a_large_group_has_few_edges() {
    let tasks: Vec<_> = (0..2000)
        .map(|n| format!("src/{}.rs @x", n % 1000))
        .collect();
    let order = ordered(&plan(&tasks), Parallel::Declared);
    assert!(
        order
            .dependencies
            .iter()
            .flatten()
            .map(|edge| edge.on)
            .eq(0..1000)
    );
}

fn waits_for(order: &TaskOrder, task: usize, other: usize) -> bool {
    order.dependencies[task]
        .iter()
        .any(|edge| edge.on == other || waits_for(order, edge.on, other))
}

proptest! {
    #![proptest_config(crate::plan::tests::seeded())]

    #[test]
    fn tasks_that_overlap_never_run_together(
        mut tasks in prop::collection::vec(r"(a |a/b |a/\* |c |d ){0,2}(@x |@y )?", 2..9),
        (from, to) in (0..9_usize, 0..9_usize),
        parallel in prop::sample::select(vec![Parallel::Declared, Parallel::Infer, Parallel::Off]),
    ) {
        let from = from % tasks.len();
        let to = to % tasks.len();
        if from != to {
            tasks[from] += &format!(">{}", to + 1);
        }
        let plan = plan(&tasks);
        let order = ordered(&plan, parallel);
        let scopes = scopes(&plan);
        let stated = Edge { on: to, reason: EdgeReason::Stated };
        prop_assert!(from == to || order.dependencies[from].contains(&stated));
        for a in 0..tasks.len() {
            prop_assert!(order.dependencies[a].iter().all(|edge| order.rank[edge.on] < order.rank[a]));
            for b in (0..a).filter(|&b| scopes[a].overlaps(&scopes[b])) {
                prop_assert!(waits_for(&order, a, b) || waits_for(&order, b, a));
            }
        }
    }
}
