//! A model of everything outside the pure core: git as maps of paths, and agents, checks and a user
//! that act by chance. It holds the core to its promises at every action.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::convert::Infallible;

use jiff::Timestamp;
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::agent::{
    ExplorerAnswer, ExtraFile, Failure, Finding, Reply, ReplyBody, Report, ReportStatus, Review,
    Role, Severity, Verdict,
};
use crate::id::{Digest, ObjectId, Rev, StepId};
use crate::plan::Check;
use crate::results::TestSet;
use crate::run::job::{JobKind, Outcome, Work};
use crate::run::judge::{CheckRunner, FileSet, Observation, ProjectRole, Round, TaskFacts, judge};
use crate::run::{CheckEnd, CheckResult, *};

type Files = BTreeMap<String, u32>;

/// Far above what any run of the generated size needs.
const MAX_EVENTS: usize = 20_000;

#[derive(Clone)]
pub struct World {
    pub state: RunState,
    pub journal: Vec<JournalEntry>,
    rules: Rules,
    trees: HashMap<ObjectId, Files>,
    /// What each step that runs checks was told to run.
    check_jobs: HashMap<StepId, JobKind>,
    rng: TestRng,
    /// In percent: how often something goes wrong.
    trouble: u32,
    /// How many more answers the user gives that keep a task going.
    patience: u32,
}

impl World {
    pub fn new(spec: RunSpec, rules: Rules, seed: u64, trouble: u32) -> Self {
        let rng = TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4));
        let mut world = Self {
            state: RunState::default(),
            journal: Vec::new(),
            rules,
            trees: HashMap::new(),
            check_jobs: HashMap::new(),
            rng,
            trouble,
            patience: 6,
        };
        let head = world.rev(Files::new());
        world.record(Event::Opened {
            run: "r".into(),
            plan: "p".into(),
            plan_id: "".into(),
            source: "p".into(),
            head,
        });
        world.record(Event::Planned {
            spec: Box::new(spec),
        });
        world
    }

    /// The world after a controller that died when it had written `events` events.
    pub fn crashed_at(&self, events: usize) -> Self {
        let mut world = Self {
            state: RunState::default(),
            journal: Vec::new(),
            check_jobs: HashMap::new(),
            patience: 6,
            ..self.clone()
        };
        for entry in &self.journal[..events] {
            world.record(entry.event.clone());
        }
        for step in world.state.running.clone() {
            world.record(Event::Finished {
                step,
                outcome: Outcome::Interrupted,
            });
        }
        // The branch moves before the journal says so.
        if let Some(Event::Landed { commit }) = self.journal.get(events).map(|entry| &entry.event) {
            world.record(Event::Reconciled {
                tip: commit.rev.clone(),
                commits: vec![(**commit).clone()],
                complete: false,
            });
        }
        world.record(Event::Resumed);
        world
    }

    pub fn run_to_the_end(&mut self) {
        loop {
            assert!(
                self.journal.len() < MAX_EVENTS,
                "the run does not end: {:#?}",
                &self.journal[MAX_EVENTS - 12..]
            );
            let actions = decide(&self.state, &self.rules);
            let waits = actions
                .iter()
                .all(|action| matches!(action, Action::Start(..)));
            self.check_slots(&actions);
            for action in actions {
                match action {
                    Action::Decide(task, decision) => {
                        self.record(Event::Decided {
                            task: self.state.task_spec(task).id.clone(),
                            decision,
                        });
                    }
                    Action::Ask(question) => self.record(Event::Asked { question }),
                    Action::Answer(response) => self.record(Event::Answered(response)),
                    Action::Withdraw(question) => self.record(Event::Withdrawn { question }),
                    Action::TryLiteral(task, base) => {
                        let earlier = self
                            .rules
                            .spelled_out
                            .insert((task, base.tree), task % 2 == 0);
                        assert!(earlier.is_none(), "`literal` is tried twice on one tree");
                    }
                    Action::Begin => self.record(Event::Began {
                        base: self.state.tip.clone(),
                        from: None,
                    }),
                    Action::Start(task, purpose) => self.start(task, purpose),
                    Action::Land(task) => self.land(task),
                    Action::Push => self.record(Event::Pushed {
                        remote: "origin".into(),
                    }),
                    Action::Wait(_) => self.record(Event::Waited),
                    Action::End(RunEnd::Done) => return,
                    Action::End(_) if self.state.pushed.is_some() => self.record(Event::Resumed),
                    Action::End(ending) => {
                        assert!(
                            !self.state.questions.is_empty(),
                            "a dead end: {ending:?}\n{:#?}",
                            self.state.tasks
                        );
                        self.answer();
                    }
                }
            }
            if waits && !self.state.questions.is_empty() && self.chance(20) {
                self.answer();
            } else if waits && self.patience > 0 && self.chance(self.trouble / 5) {
                self.steer();
            } else if waits {
                let step = self.pick(&Vec::from_iter(self.state.running.iter().copied()));
                let outcome = self.outcome(step);
                self.record(Event::Finished { step, outcome });
            }
        }
    }

    fn check_slots(&self, actions: &[Action]) {
        let state = &self.state;
        for task in 0..state.tasks.len() {
            let is_running = state.running_for(Some(task)).next().is_some();
            let keeps_slot = state.keeps_slot(Some(task), actions);
            assert!(
                !is_running || (keeps_slot && !state.is_discarded(task)),
                "a running step loses its slot"
            );
            assert!(
                !keeps_slot
                    || !matches!(actions, [Action::End(_)])
                    || state.tasks[task].is_active()
            );
        }
        let to_warm = state.slots_to_warm(&self.rules);
        assert!(
            to_warm.is_none_or(
                |(task, count)| !state.tasks[task].is_active() && count <= self.rules.jobs
            )
        );
    }

    fn record(&mut self, event: Event) {
        let entry = JournalEntry {
            at: Timestamp::from_second(self.journal.len() as i64).unwrap(),
            event,
        };
        self.state.apply(&entry);
        self.journal.push(entry);
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.rng.random_range(0..100) < percent
    }

    fn goes_wrong(&mut self) -> bool {
        self.chance(self.trouble)
    }

    fn pick<T: Clone>(&mut self, from: &[T]) -> T {
        from[self.rng.random_range(0..from.len())].clone()
    }

    fn answer(&mut self) {
        let question = self.pick(&self.state.questions.clone());
        self.patience = self.patience.saturating_sub(1);
        let options = question.options();
        let choice = match question.kind {
            QuestionKind::Capacity => Some(self.pick(&options)),
            _ if self.patience == 0 => options.last().copied(),
            QuestionKind::Context { .. } => None,
            _ => Some(self.pick(&options)),
        };
        self.record(Event::Answered(Response {
            question: question.id,
            choice,
            text: choice.is_none().then(|| "so".into()),
            is_private: false,
            in_advance: false,
        }));
    }

    /// Sends a note to some task, or stops one, and ends the steps that this outdates.
    fn steer(&mut self) {
        self.patience -= 1;
        let task = self.pick(self.state.clone().task_specs()).id;
        let steering = self.pick(&[Steering::Stop, Steering::Tell(UserNote::default())]);
        let id = self.journal.len().to_string();
        self.record(Event::Steered {
            request: SteeringRequest { id, task, steering },
        });
        for step in Vec::from_iter(self.state.steps_to_end()) {
            // A step may finish by itself before the request reaches it.
            let outcome = match self.chance(70) {
                true => Outcome::Interrupted,
                false => self.outcome(step),
            };
            self.record(Event::Finished { step, outcome });
        }
    }

    fn start(&mut self, task: Option<usize>, purpose: Purpose) {
        let state = &self.state;
        assert!(state.is_approved() && state.begun, "a step before approval");
        let suites = state
            .running_steps()
            .filter(|step| step.purpose.runs_checks())
            .count();
        assert!(
            !purpose.runs_checks() || suites < self.rules.check_jobs,
            "too many suites at once"
        );
        let reads = |purpose: &Purpose| matches!(purpose, Purpose::Review { .. });
        assert!(
            state
                .running_for(task)
                .all(|step| reads(&step.purpose) && reads(&purpose)),
            "two steps in one slot"
        );
        if let (Some(task), Purpose::Implement { .. }) = (task, &purpose) {
            let others: BTreeSet<_> = state
                .running_steps()
                .filter_map(|step| state.task_index(&step.task))
                .collect();
            assert!(others.len() < self.rules.jobs, "too many tasks at once");
            let overlaps = others.iter().any(|other| {
                state
                    .task_spec(*other)
                    .scope
                    .overlaps(&state.task_spec(task).scope)
            });
            assert!(
                self.rules.lookahead || !overlaps,
                "overlapping scopes run together"
            );
            assert!(
                self.rules.lookahead || state.waits_for(task).is_empty(),
                "a task starts before its needs"
            );
        }
        let project_checks = vec![(Check::command("project"), ProjectRole::Tests)];
        let plan = match (
            &purpose,
            task.and_then(|task| Some((task, state.tasks[task].work()?))),
        ) {
            (Purpose::Baseline { on }, _) => Some(state.plan_baseline(on, project_checks)),
            (Purpose::Check, Some((task, work))) => {
                let facts = TaskFacts {
                    changed: work.paths.clone(),
                    is_accepted: state.tasks[task].is_accepted(),
                    ..TaskFacts::default()
                };
                Some(state.plan_checks(
                    task,
                    work,
                    CheckInputs {
                        project_checks,
                        facts,
                        ..CheckInputs::default()
                    },
                ))
            }
            _ => None,
        };
        let step = state.next_step();
        let task = task.map(|task| state.task_spec(task).id.clone());
        let (suite, job) = plan.map(|plan| (plan.suite, plan.job)).unwrap_or_default();
        self.check_jobs.extend(job.map(|job| (step, job)));
        self.record(Event::Started {
            step,
            task,
            purpose,
            agent: None,
            suite,
        });
    }

    fn land(&mut self, task: usize) {
        let state = &self.state;
        let spec = state.task_spec(task);
        let id = &spec.id;
        let facts = &state.tasks[task];
        let candidate = facts.candidate().unwrap();
        let work = candidate.work.clone();
        let checkpoint = state.draft_checkpoint(task).unwrap().checkpoint;
        assert!(!state.landings.contains_key(id), "task {id} lands twice");
        assert!(
            !facts.has_unread_note && !facts.is_stopped,
            "task {id} lands against the user's word"
        );
        assert!(
            state.waits_for(task).is_empty(),
            "task {id} lands without its predecessor"
        );
        assert_eq!(
            work.base.tree, state.tip.tree,
            "task {id} lands on another tree than it was checked on"
        );
        for check in spec.checks.iter().chain([&Check::command("project")]) {
            let announced = checkpoint.red.contains(check)
                || checkpoint
                    .waived
                    .iter()
                    .any(|gate| gate.contains(&check.to_string()));
            assert!(
                state.result(&work.rev.tree, check).is_some()
                    || facts.exceptions.waived_checks.contains(check),
                "`{check}` never ran"
            );
            assert!(
                self.passes(check, &work.rev) || announced,
                "task {id} lands with `{check}` failing"
            );
        }
        let newly_red =
            !checkpoint.red.is_empty() && self.passes(&Check::command("project"), &state.tip);
        assert!(
            !newly_red || facts.is_accepted(),
            "task {id} breaks the ratchet"
        );
        let owned = spec.scope.matcher();
        for path in work.paths.iter().filter(|path| !owned.owns(path)) {
            assert!(
                checkpoint
                    .concerns
                    .iter()
                    .any(|concern| concern.contains(path)),
                "{path} lands unannounced"
            );
        }
        let passed =
            |role: &Role| {
                candidate.reviews.verdicts.get(role).is_some_and(|(it, _)| {
                    it.findings.iter().all(|f| f.severity == Severity::Minor)
                })
            };
        let excused = !checkpoint.waived.is_empty() || checkpoint.is_self_reviewed();
        assert!(
            self.rules.reviewing().iter().all(passed) || excused,
            "task {id} lands unreviewed"
        );

        let commit = Commit {
            rev: work.rev,
            parent: state.tip.clone(),
            at: state.updated,
            subject: String::new(),
            origin: state.origin(),
            squash: None,
            trailers: Trailers::Task(checkpoint),
        };
        self.record(Event::Landed {
            commit: Box::new(commit),
        });
    }

    fn rev(&mut self, files: Files) -> Rev {
        let tree = ObjectId::from(Digest::of([format!("{files:?}")]).as_str());
        self.trees.insert(tree.clone(), files);
        Rev {
            commit: tree.clone(),
            tree,
        }
    }

    fn work(&mut self, base: &Rev, files: Files) -> Work {
        let before = &self.trees[&base.tree];
        let paths = files
            .keys()
            .filter(|path| before.get(*path) != files.get(*path))
            .cloned()
            .collect();
        Work {
            base: base.clone(),
            rev: self.rev(files),
            paths,
        }
    }

    /// By the tree alone, so that changes which pass apart can fail together.
    fn passes(&self, check: &Check, on: &Rev) -> bool {
        let luck = Digest::of([check.to_string(), on.tree.to_string()]);
        u32::from_str_radix(&luck.as_str()[..4], 16).unwrap() % 100 >= self.trouble
    }

    /// Has the real judge compare `on` with its parent, as a worker does.
    fn checked(&self, step: StepId, on: &Rev) -> Outcome {
        let mut results = Vec::new();
        if let Some(JobKind::Check(job)) = self.check_jobs.get(&step) {
            let expected = job.expected.as_ref().unwrap();
            let mut runner = LuckRunner {
                world: self,
                candidate: on,
                parent: expected.parent.as_ref().map(|it| &it.rev),
            };
            let Ok(first) = runner.run(FileSet::Candidate, &job.own);
            let Ok(judged) = judge(&mut runner, expected, &job.own, &job.project, first);
            results = judged;
        }
        Outcome::Checked {
            results,
            work: None,
            restored: Vec::new(),
        }
    }

    fn outcome(&mut self, step: StepId) -> Outcome {
        let step = self.state.step(step).clone();
        let task = self.state.task_index(&step.task);
        let work = task.and_then(|task| self.state.tasks[task].work().cloned());
        if self.goes_wrong() && self.chance(10) {
            return Outcome::Lost("gone".into());
        }
        match (&step.purpose, work) {
            (Purpose::TryMessages, _) => Outcome::Tried(Vec::new()),
            (Purpose::Baseline { on }, _) => self.checked(step.id, on),
            (Purpose::Implement { base, .. }, work) => self.implemented(
                task.unwrap(),
                base,
                work.as_ref().map_or(base, |work| &work.rev),
            ),
            (Purpose::Simplify, Some(work)) => {
                self.implemented(task.unwrap(), &work.base, &work.rev)
            }
            (Purpose::Explore { .. }, _) => {
                Outcome::Consulted(Reply::without_usage(ReplyBody::Answer(ExplorerAnswer {
                    found: self.chance(50),
                    text: "so".into(),
                })))
            }
            (Purpose::Review { .. } | Purpose::FinalReview, _) => {
                Outcome::Consulted(Reply::without_usage(self.review()))
            }
            (Purpose::Check, Some(work)) => self.checked(step.id, &work.rev),

            (Purpose::Hooks, _) => Outcome::Hooked {
                refusal: self.goes_wrong().then(|| "no".into()),
                is_blameless: self.chance(30),
                message: "m".into(),
                work: None,
            },
            (Purpose::Restore { paths }, Some(work)) => {
                let mut files = self.trees[&work.base.tree].clone();
                files.extend(
                    work.paths
                        .iter()
                        .filter(|path| !paths.contains(path))
                        .map(|path| (path.clone(), self.trees[&work.rev.tree][path])),
                );
                Outcome::Rebased(self.work(&work.base, files))
            }
            (Purpose::Rebase { onto }, Some(work)) => {
                let base = &self.trees[&work.base.tree];
                let ours = &self.trees[&work.rev.tree];
                let mut files = self.trees[&onto.tree].clone();
                let conflicts: Vec<_> = work
                    .paths
                    .iter()
                    .filter(|path| base.get(*path) != files.get(*path))
                    .cloned()
                    .collect();
                files.extend(work.paths.iter().map(|path| (path.clone(), ours[path])));
                if conflicts.is_empty() {
                    Outcome::Rebased(self.work(onto, files))
                } else {
                    Outcome::Conflict(conflicts)
                }
            }
            (purpose, work) => panic!("{purpose:?} on {work:?}"),
        }
    }

    fn implemented(&mut self, task: usize, base: &Rev, at: &Rev) -> Outcome {
        let mut files = self.trees[&at.tree].clone();
        let mut report = Report {
            simplification_requested: self.goes_wrong(),
            ..Report::default()
        };
        for path in self.state.task_spec(task).files.clone() {
            files.insert(path, self.rng.random());
        }
        if self.goes_wrong() {
            let stray = format!("f{}", self.rng.random_range(0..8));
            report
                .extra_files
                .extend(self.chance(50).then(|| ExtraFile {
                    pattern: stray.clone(),
                    reason: "needed".into(),
                }));
            files.insert(stray, self.rng.random());
        }
        if self.goes_wrong() {
            report.status = self.pick(&[
                ReportStatus::DoneWithConcerns,
                ReportStatus::NeedsContext,
                ReportStatus::Blocked,
                ReportStatus::Failed,
            ]);
            report.wrong_check = self.chance(50).then(|| "wrong".into());
        }
        let body = self
            .failure()
            .unwrap_or(ReplyBody::Report(Box::new(report)));
        Outcome::Edited {
            reply: Reply::without_usage(body),
            work: Some(self.work(base, files)),
            flaws: Vec::new(),
        }
    }

    fn review(&mut self) -> ReplyBody {
        let (severity, plan) = self.pick(&[
            (Severity::Minor, false),
            (Severity::Major, false),
            (Severity::Critical, true),
        ]);
        let findings = Vec::from_iter(self.goes_wrong().then(|| Finding {
            severity,
            dictated_by_plan: plan,
            text: "wrong".into(),
        }));
        self.failure().unwrap_or(ReplyBody::Review(Review {
            verdict: Verdict::Pass,
            findings,
            for_later: Vec::new(),
        }))
    }

    fn failure(&mut self) -> Option<ReplyBody> {
        let failures = [
            Failure::NoCapacity {
                detail: String::new(),
                resets_at: None,
            },
            Failure::TimedOut { seconds: 1 },
        ];
        (self.goes_wrong() && self.chance(50)).then(|| ReplyBody::Failed(self.pick(&failures)))
    }
}

/// Runs checks whose outcome the world draws from the tree and the command.
struct LuckRunner<'a> {
    world: &'a World,
    candidate: &'a Rev,
    parent: Option<&'a Rev>,
}

impl CheckRunner for LuckRunner<'_> {
    type Error = Infallible;

    fn run(&mut self, files: FileSet, checks: &[Check]) -> Result<Round, Infallible> {
        let on = if files == FileSet::Parent {
            self.parent.unwrap()
        } else {
            self.candidate
        };
        let observe = |check: &Check| {
            let end = if self.world.passes(check, on) {
                CheckEnd::Passed
            } else {
                CheckEnd::Failed(Some(1))
            };
            Observation {
                result: CheckResult::new(check.clone(), end),
                tests: TestSet::default(),
                output: String::new(),
            }
        };
        Ok(Round {
            failed_setups: Vec::new(),
            observations: checks.iter().map(observe).collect(),
        })
    }

    fn store(&self, _: &Check, _: &TestSet) {}

    fn recall(&self, _: &ObjectId, _: &Check) -> Option<TestSet> {
        None
    }
}
