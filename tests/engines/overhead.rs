//! Measures the time that each launcher adds to a step, for the figures in `docs/launchers.md`.

use std::io::{Write, stdout};
use std::time::{Duration, Instant};

use crate::kit::{Repo, plan, task};
use crate::{sandbox, slurm};

const TASKS: u32 = 20;
const ROUNDS: usize = 5;

/// The average time of a step in a whole run. Tasks run one at a time, and their agent and their
/// check do next to nothing.
fn time_a_step(engine: &str) -> Duration {
    let mut repo = Repo::new(&plan((1..=TASKS).map(task)));
    (0..1000).for_each(|number| {
        _ = repo.write(
            &format!("src/{}/{number}", number / 50),
            format!("{number}\n"),
        )
    });
    repo.commit();
    let launcher = match engine {
        "env" => "launcher = ['env']".to_owned(),
        "bwrap" => sandbox::install(&repo).to_owned(),
        "srun" => slurm::connect(&mut repo),
        _ => String::new(),
    };
    sandbox::configure(&repo, &launcher, "echo done >t$SDD_TASK.txt");
    let started = Instant::now();
    repo.run().exits(0);
    let took = started.elapsed();
    assert_eq!(repo.landed().len(), TASKS as usize);
    // The steps are an agent and a check for each task, and the check at the start.
    took / (2 * TASKS + 1)
}

#[test]
#[ignore = "needs Slurm and bubblewrap"]
fn the_time_that_a_launcher_adds_to_a_step() {
    let engines = ["none", "env", "bwrap", "srun"];
    // The launchers take turns, so that any other load on the machine affects them all alike.
    let rounds = [(); ROUNDS].map(|()| engines.map(time_a_step));
    for (index, engine) in engines.iter().enumerate() {
        let mut times = rounds.map(|round| round[index].as_millis());
        times.sort_unstable();
        writeln!(
            stdout(),
            "\n{engine}: {} ms a step, the median of {times:?}",
            times[ROUNDS / 2]
        )
        .unwrap();
    }
}
