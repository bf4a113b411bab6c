//! lspd's overhead when idle or on trivial requests.

use super::LONG_IDLE_PERIOD;
use crate::{
    Filter,
    clients::{MCP, SOCKET},
    machine::{self, Sandbox},
    query::Query,
    report::{Report, Threshold::AtMost},
    timings::{Timings, measure_ms},
};
use lspd_test_kit::{Project, get_binary_path, process::find_by_home_dir, published::RICH};
use serde_json::json;
use std::{fs::File, time::Duration};

const ROUNDS: usize = 200;

pub fn run(report: &mut Report, _: &Filter) {
    let sandbox = Sandbox::new(&RICH);
    measure_idle(report, &sandbox);
    measure_name_lookup(report, &sandbox);
    measure_hook(report, &sandbox);
    measure_routing(report);
}

fn measure_idle(report: &mut Report, sandbox: &Sandbox) {
    sandbox.lspctl("reload");
    sandbox.wait_until_idle(LONG_IDLE_PERIOD);
    let before = sandbox.get_cpu_time();
    std::thread::sleep(Duration::from_secs(6));
    report.add_target(
        "Idle daemon, CPU in 6 s",
        AtMost(0.0, " ms"),
        (sandbox.get_cpu_time() - before).as_secs_f64() * 1000.0,
    );
    report.add_target(
        "Idle daemon with its reaper",
        AtMost(15.0, " MiB"),
        sandbox.get_memory_mib(|_| true),
    );
}

fn measure_name_lookup(report: &mut Report, sandbox: &Sandbox) {
    let queries = Query::sample(&RICH, sandbox, ROUNDS);
    let (mut socket, mut mcp) =
        ((SOCKET.connect)(sandbox, RICH.server), (MCP.connect)(sandbox, RICH.server));
    let mut measure_median = |command| {
        let times = queries.iter().map(|query| measure_ms(|| socket.send_query(command, query)).0);
        times.collect::<Timings>().median()
    };
    let [.., by_position, by_name] = ["definition", "definition by name"]
        .repeat(2)
        .into_iter()
        .map(&mut measure_median)
        .collect::<Vec<_>>()[..]
    else {
        unreachable!()
    };
    report.add_target(
        "Warm definition by name",
        AtMost(2.0, " ms over the same by position"),
        by_name - by_position,
    );

    queries.iter().for_each(|query| _ = mcp.send_query("references", query));
    let (pid, _) = find_by_home_dir(&sandbox.home_dir())
        .into_iter()
        .find(|(_, command)| command.ends_with(" mcp "))
        .unwrap();
    report.add_target(
        "`lspctl mcp`",
        AtMost(5.0, " MiB of its own"),
        machine::get_memory_mib(pid, "Anonymous:"),
    );
}

fn measure_hook(report: &mut Report, sandbox: &Sandbox) {
    let run = |program, event: &str| {
        sandbox.write("../event.json", json!({ "session_id": "benchmark", "cwd": sandbox.root, "hook_event_name": event, "tool_name": "Bash", "tool_input": {} }).to_string());
        let input = File::open(sandbox.path("../event.json")).unwrap();
        measure_ms(|| {
            sandbox.command(program).args(["hook", "claude"]).stdin(input).output().unwrap()
        })
    };
    run(get_binary_path("lspctl"), "SessionStart");
    sandbox.lspctl("check --new");
    sandbox.wait_until_idle(LONG_IDLE_PERIOD);
    let (mut hooks, mut true_timings) = (Timings::default(), Timings::default());
    for _ in 0..ROUNDS {
        let (time, output) = run(get_binary_path("lspctl"), "PostToolUse");
        hooks.add(
            time,
            output.status.success()
                && !String::from_utf8_lossy(&output.stdout).contains("additionalContext"),
        );
        true_timings.add(run("/bin/true".into(), "PostToolUse").0, true);
    }
    let (origin, old, new) = RICH.inferred_type_edit;
    sandbox.replace(origin, old, new);
    let (time, output) = run(get_binary_path("lspctl"), "PostToolUse");
    hooks.add(time, String::from_utf8_lossy(&output.stdout).contains("chain_c.py"));
    report.record_answers(&hooks);
    report.add_target(
        "Hook with nothing changed",
        AtMost(3.0, "x `/bin/true`"),
        hooks.median() / true_timings.median(),
    );
}

/// The time of a `which` request, minus that of a request that does no routing.
fn measure_routing(report: &mut Report) {
    let file =
        |root: usize, number: usize| format!("packages/p{root}/src/m{}/f{number}.py", number / 50);
    let sandbox = Sandbox(Project::with(&[(".git/HEAD", "")]));
    for root in 0..200 {
        sandbox.write(format!("packages/p{root}/pyproject.toml"), "");
        (0..500).for_each(|number| sandbox.write(file(root, number), ""));
    }
    let mut client = sandbox.connect();
    let (mut routing, mut baseline) = (Timings::default(), Timings::default());
    for (round, root) in (0..4).flat_map(|round| (0..200).map(move |root| (round, root))) {
        for (method, params, timings) in [
            ("which", json!({ "file": file(root, round) }), &mut routing),
            ("logs", json!({}), &mut baseline),
        ] {
            let line = client.build_request(method, params);
            let (time, response) = measure_ms(|| {
                client.send_line(&line);
                client.receive_line()
            });
            if round > 0 {
                timings.add(
                    time,
                    method == "logs" || response.contains(&format!("/packages/p{root}\"")),
                );
            }
        }
    }
    sandbox.lspctl(&format!("check {}", file(7, 7))).assert_clean();
    sandbox.get_single_server();
    report.record_answers(&routing);
    report.add_target(
        "Routing among 100,000 files and 200 roots",
        AtMost(0.1, " ms"),
        routing.median() - baseline.median(),
    );
}
