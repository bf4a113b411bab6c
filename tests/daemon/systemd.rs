use crate::support::*;
use lspd_test_kit::{
    get_binary_path, get_repo_path,
    process::{self, Signal},
};
use std::{
    fs,
    os::unix::{
        fs::MetadataExt,
        net::{UnixDatagram, UnixListener, UnixStream},
    },
    process::Stdio,
    thread,
    time::Duration,
};

#[test]
fn units_pass_systemd_analyze() {
    let project = create_scripted_project("");
    project.write_script(project.home_dir().join(".cargo/bin/lspd"), "");
    let mut verify = project.command("systemd-analyze");
    verify.env("XDG_RUNTIME_DIR", project.home_dir()).args(["verify", "--user"]);
    let output = project
        .run(verify.args(["systemd/lspd.service", "systemd/lspd.socket"].map(get_repo_path)));
    assert_eq!(output.to_string(), "[exit 0]");
}

#[test]
fn first_client_activates_daemon() {
    let project = create_scripted_project("");
    fs::create_dir(project.socket_path().parent().unwrap()).unwrap();
    let mut activate = project.command("systemd-socket-activate");
    activate.arg("--listen").arg(project.socket_path()).arg(get_binary_path("lspd"));
    let mut daemon = spawn_daemon(&project, &mut activate);
    assert_check_works(&project);
    assert_eq!(project.get_daemon_pid(), daemon.id());
    assert!(
        !project.read(format!("/proc/{}/environ", project.get_server_pid())).contains("LISTEN_")
    );
    project.lspctl("stop").assert_exit(0);
    assert!(daemon.wait().unwrap().success());
    assert!(project.socket_path().exists(), "the daemon removed a socket file that systemd owns");
}

#[test]
fn request_during_restart_is_answered() {
    let project = create_scripted_project("ignore-shutdown");
    fs::create_dir(project.socket_path().parent().unwrap()).unwrap();
    // As systemd does, the test keeps the socket open between two daemons.
    let socket = UnixListener::bind(project.socket_path()).unwrap();
    let start_daemon = || {
        let mut shell = project.command("/bin/sh");
        shell
            .args(["-c", "LISTEN_PID=$$ LISTEN_FDS=1 exec \"$0\" 3<&0 </dev/null"])
            .arg(get_binary_path("lspd"));
        shell
            .stdin(std::os::fd::OwnedFd::from(socket.try_clone().unwrap()))
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    };
    let mut old = start_daemon();
    assert_check_works(&project);
    process::send_signal(old.id(), Signal::TERM);
    wait_until("the `shutdown` request", || count_received(&project, "shutdown") == 1);
    let mut new = thread::scope(|scope| {
        scope.spawn(|| assert_check_works(&project));
        assert!(old.wait().unwrap().success());
        start_daemon()
    });
    assert_eq!(project.get_daemon_pid(), new.id());
    project.lspctl("stop").assert_exit(0);
    assert!(new.wait().unwrap().success());
}

#[test]
fn daemon_sends_ready_watchdog_and_stopping_notifications() {
    let project = create_scripted_project("");
    let notify_socket = UnixDatagram::bind(project.path("../notify")).unwrap();
    notify_socket.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
    let receive_notification = || {
        let mut message = [0; 64];
        let length = notify_socket.recv(&mut message).unwrap();
        String::from_utf8_lossy(&message[..length]).trim().to_owned()
    };
    let mut shell = project.command("/bin/sh");
    shell.args(["-c", "WATCHDOG_PID=$$ exec \"$0\""]).arg(get_binary_path("lspd"));
    shell.env("NOTIFY_SOCKET", project.path("../notify")).env("WATCHDOG_USEC", "400000");
    let mut daemon = spawn_daemon(&project, &mut shell);
    assert_eq!(
        [receive_notification(), receive_notification(), receive_notification()],
        ["READY=1", "WATCHDOG=1", "WATCHDOG=1"]
    );
    process::send_signal(daemon.id(), Signal::TERM);
    while receive_notification() != "STOPPING=1" {}
    assert!(daemon.wait().unwrap().success());
}

#[test]
fn daemon_exits_when_systemd_replaces_its_socket() {
    let project = create_scripted_project("");
    assert_check_works(&project);
    let old = project.get_daemon_pid();
    let old_inode = fs::metadata(project.socket_path()).unwrap().ino();
    let mut activate = project.command("systemd-socket-activate");
    let activate = activate.arg("--listen").arg(project.socket_path()).arg(get_binary_path("lspd"));
    let mut daemon = activate.stderr(Stdio::null()).spawn().unwrap();
    wait_until("systemd to replace the socket file", || {
        fs::metadata(project.socket_path()).is_ok_and(|file| file.ino() != old_inode)
    });
    wait_until("the socket to accept connections", || {
        UnixStream::connect(project.socket_path()).is_ok()
    });

    assert_check_works(&project);
    process::wait_for_exit(old);
    assert_eq!(project.get_daemon_pid(), daemon.id());
    project.lspctl("stop").assert_exit(0);
    daemon.wait().unwrap();
}
