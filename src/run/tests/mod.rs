//! Seeded properties of the pure core. The promises themselves are asserted by the [`World`], as it
//! acts.

mod world;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use world::World;

use super::*;
use crate::config::{Config, ConfigFile, FlagSettings, Team};
use crate::plan::{self, Parallel};

fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::with_cases(cases)
    }
}

/// A plan of up to seven tasks over few files, so that scopes overlap, with groups and stated
/// dependencies.
fn plans() -> impl Strategy<Value = String> {
    let task = (
        prop::collection::btree_set(0..8u8, 0..3),
        any::<bool>(),
        any::<bool>(),
        0..12usize,
    );
    prop::collection::vec(task, 1..8).prop_map(|tasks| {
        let mut text = String::new();
        for (number, (files, grouped, checked, on)) in tasks.into_iter().enumerate() {
            let group = if grouped { "[PARALLEL_GROUP: g]" } else { "" };
            text += &format!("### Task {number}: Part {group}\n\n");
            if !files.is_empty() {
                text += "**Files:**\n";
            }
            for file in files {
                text += &format!("- Modify: `./f{file}`\n");
            }
            if checked {
                text += &format!("\nVerify: `own {number}`\n");
            }
            if on < number {
                text += &format!("\nDepends on: Task {on}\n");
            }
            text += "\nDo it.\n\n";
        }
        text
    })
}

fn scenarios(trouble: impl Strategy<Value = u32>) -> impl Strategy<Value = Scenario> {
    (
        plans(),
        any::<[bool; 7]>(),
        1..4usize,
        0..3u32,
        any::<u64>(),
        trouble,
    )
        .prop_map(
            |(text, switches, jobs, revisions, seed, trouble)| Scenario {
                text,
                switches,
                jobs,
                revisions,
                seed,
                trouble,
            },
        )
}

#[derive(Debug)]
struct Scenario {
    text: String,
    switches: [bool; 7],
    jobs: usize,
    revisions: u32,
    seed: u64,
    trouble: u32,
}

impl Scenario {
    fn world(self) -> World {
        let Self {
            text,
            switches,
            jobs,
            revisions,
            seed,
            trouble,
        } = self;
        let [
            lookahead,
            infer,
            reviewed,
            hooks,
            final_review,
            two_suites,
            step,
        ] = switches;
        let choices = FlagSettings {
            parallel: infer.then_some(Parallel::Infer),
            ..FlagSettings::default()
        };
        let config = Config::new(ConfigFile::default(), ConfigFile::default(), &choices);
        let plan = plan::read("p", text.as_bytes()).unwrap();
        let reviewers = Reviewers::Agents(if reviewed {
            REVIEWERS.into()
        } else {
            Vec::new()
        });
        let usual = Rules::new(&config, &Team::default(), plan.format);
        let check_jobs = 1 + usize::from(two_suites);
        let step = step && jobs == 1 && !lookahead;
        // Each of these answers would make a run go on for ever if it were given more than once.
        let again = ["blocked", "revisions", "check", "review", "red"]
            .map(|kind| (kind.into(), "retry".into()));
        let advance_answers =
            AdvanceAnswers::parse(if seed % 2 == 0 { &again } else { &[] }).unwrap();
        let rules = Rules {
            advance_answers,
            jobs,
            check_jobs,
            revisions,
            concern_limit: 2,
            reviewers,
            explorer: true,
            simplifier: true,
            final_review,
            lookahead,
            has_hooks: hooks,
            step,
            ..usual
        };
        World::new(
            RunSpec::new(&plan, "p", &config, Vec::new()),
            rules,
            seed,
            trouble,
        )
    }
}

proptest! {
    #![proptest_config(config(600))]

    #[test]
    fn every_run_ends_and_keeps_the_promises(scenario in scenarios(5..35u32)) {
        let mut world = scenario.world();
        world.run_to_the_end();
        prop_assert!((0..world.state.tasks.len()).all(|task| world.state.is_settled(task)));
    }
}

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn with_no_trouble_each_task_is_implemented_once_and_checked_once(scenario in scenarios(Just(0))) {
        let mut world = scenario.world();
        world.run_to_the_end();
        for task in world.state.in_order() {
            let count = |wanted: fn(&Purpose) -> bool| world.state.steps_of(task).filter(|step| wanted(&step.purpose)).count();
            prop_assert_eq!(world.state.task_status(task, false), TaskStatus::Done);
            prop_assert_eq!(count(|purpose| matches!(purpose, Purpose::Implement { .. })), 1);
            prop_assert_eq!(count(|purpose| *purpose == Purpose::Check), 1);
        }
    }
}

proptest! {
    #![proptest_config(config(16))]

    #[test]
    fn every_prefix_of_a_journal_resumes_to_a_valid_end(scenario in scenarios(0..25u32)) {
        let mut world = scenario.world();
        world.run_to_the_end();
        for events in 2..world.journal.len() {
            let mut resumed = world.crashed_at(events);
            let landed = resumed.state.landings.clone();
            resumed.run_to_the_end();
            prop_assert!(landed.iter().all(|(task, landing)| resumed.state.landings.get(task) == Some(landing)));
        }
    }

    #[test]
    fn every_event_is_read_back_as_it_was_written(scenario in scenarios(20..35u32)) {
        let mut world = scenario.world();
        world.run_to_the_end();
        for entry in &world.journal {
            prop_assert_eq!(&serde_json::from_str::<JournalEntry>(&serde_json::to_string(entry).unwrap()).unwrap(), entry);
        }
    }
}
