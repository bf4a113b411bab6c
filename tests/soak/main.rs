//! Many clients edit and query many projects, while clients, servers and the daemon are killed at
//! random. The default run is short; `scripts/soak` runs for twenty minutes.

mod checkout;
mod client;
mod resource_usage;

use checkout::{Checkout, Oracle};
use client::Statistics;
use fastrand::Rng;
use lspd_test_kit::{Project, model, process, wait_until};
use resource_usage::ResourceUsage;
use std::{
    env,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::{Duration, Instant},
};

const CLIENT_COUNT: usize = 32;
const PROJECT_COUNT: usize = 8;

#[test]
fn answers_stay_correct_under_random_edits_and_kills() {
    let read_env_number =
        |name, default| env::var(name).map_or(default, |value: String| value.parse().unwrap());
    let duration = Duration::from_secs(read_env_number("LSPD_SOAK_SECONDS", 30));
    let mut rng = Rng::with_seed(read_env_number("LSPD_TEST_SEED", 1));
    let languages =
        [(&model::PYTHON, "pyright"), (&model::TYPESCRIPT, "typescript"), (&model::GO, "gopls")];
    let oracles = thread::scope(|scope| {
        languages
            .map(|(language, server)| scope.spawn(move || Oracle::new(language, server)))
            .map(|it| it.join().unwrap())
    });
    let project = Project::with(&[]).trusted();
    project.write_config("servers.ruff.disabled = true");
    let mut checkouts = Vec::<Checkout>::new();
    for index in 0..PROJECT_COUNT {
        let (dir, language_index) = (format!("p{index}"), index % oracles.len());
        checkouts.push(match checkouts.get(language_index) {
            Some(main) => main.add_worktree(dir),
            None => Checkout::new(&project, dir, &oracles[language_index], &mut rng),
        });
    }
    let run = SoakRun {
        project: &project,
        checkouts,
        statistics: Statistics::default(),
        has_failed: AtomicBool::new(false),
    };

    ResourceUsage::measure_idle(&run);
    // Restarting the daemon would hide a leak, so it is not killed in the second half.
    run.run_phase(duration * 2 / 5, true, &mut rng);
    run.run_phase(duration / 10, false, &mut rng);
    let mut samples = vec![ResourceUsage::measure_idle(&run)];
    let interval_count = (duration.as_secs() as u32 / 240).max(1);
    for _ in 0..interval_count {
        run.run_phase(duration / 2 / interval_count, false, &mut rng);
        samples.push(ResourceUsage::measure_idle(&run));
    }
    eprintln!("{:#?}\nover the last half:", run.statistics);
    samples.iter().for_each(|sample| eprintln!("{sample:?}"));
    run.statistics.assert_minimum_coverage();
    samples[0].assert_no_growth(&samples[samples.len() - 1]);
    run.checkouts.iter().for_each(Checkout::assert_files_intact);
    project.lspctl("stop").assert_exit(0);
    assert_eq!(process::find_by_home_dir(&project.home_dir()), []);
}

struct SoakRun<'a> {
    project: &'a Project,
    checkouts: Vec<Checkout<'a>>,
    statistics: Statistics,
    has_failed: AtomicBool,
}

impl SoakRun<'_> {
    fn run_phase(&self, duration: Duration, kills_daemon: bool, rng: &mut Rng) {
        let start_time = Instant::now();
        thread::scope(|scope| {
            let client = |mut rng: Rng| {
                scope.spawn(move || {
                    while start_time.elapsed() < duration && !self.has_failed.load(Relaxed) {
                        client::run_random_action(self, &mut rng);
                    }
                })
            };
            let clients: Vec<_> = (0..CLIENT_COUNT).map(|_| client(rng.fork())).collect();
            for round in 0.. {
                thread::sleep(Duration::from_millis(rng.u64(2000..8000)).min(duration / 3));
                if clients.iter().any(|client| client.is_finished()) {
                    self.has_failed.store(start_time.elapsed() < duration, Relaxed);
                    break;
                }
                self.kill_random_process(kills_daemon && round % 10 == 1, rng);
            }
        });
    }

    fn kill_random_process(&self, is_daemon: bool, rng: &mut Rng) {
        let servers = resource_usage::find_server_pids(self.project);
        if is_daemon {
            process::send_signal(self.project.get_daemon_pid(), process::Signal::KILL);
            servers.into_iter().for_each(process::wait_for_exit);
            wait_until("a new daemon to start", || self.project.lspctl("reload").exit_code == 0);
            client::increment(&self.statistics.daemons_killed);
        } else if let Some(server) = rng.choice(servers) {
            // The server may already have exited.
            let pid = rustix::process::Pid::from_raw(server as i32).unwrap();
            _ = rustix::process::kill_process(pid, process::Signal::KILL);
            client::increment(&self.statistics.servers_killed);
        }
    }
}
