//! The shell's sandbox in everyday use: what it refuses, and how the user grants more.
#![cfg(target_os = "linux")]

use serde_json::{Value, json};

use crate::assert_contains;
use crate::support::Scratch;
use crate::support::model::Server;

fn project() -> Scratch {
    let mut scratch = Scratch::new();
    scratch.write(
        "sh.skill.js",
        "export const frontmatter = {'allowed-tools': 'shell'};
         export default (ctx, args) => ctx.manager.invoke('shell', args)",
    );
    scratch.write("../home/private.txt", "private");
    scratch.set_env("MY_TOKEN", "token");
    scratch
}

fn shell(scratch: &Scratch, command: &str, flags: &[&str]) -> Value {
    let args = json!({"command": command, "timeout_seconds": 2}).to_string();
    let mut outcome = scratch.json(&[&["run", "sh", "--args", &args], flags].concat());
    outcome["result"].take()
}

#[test]
fn a_refusal_names_its_grant_and_the_grant_is_remembered() {
    let scratch = project();
    let server = Server::scripted(Vec::new());
    let private = scratch.home.join("private.txt").display().to_string();
    let port = server.port;
    let cases = [
        (format!("cat {private}"), vec!["--allow-read", &private]),
        (
            "set -u; echo $MY_TOKEN".into(),
            vec!["--allow-env", "MY_TOKEN"],
        ),
        (
            format!("echo > /dev/tcp/127.0.0.1/{port} && echo > /dev/udp/127.0.0.1/{port}"),
            vec!["--allow-net"],
        ),
    ];
    for (command, grant) in cases {
        let refused = shell(&scratch, &command, &[]);
        assert_ne!(refused["exit_code"], 0, "{refused}");
        assert_contains(
            refused["hint"].as_str().unwrap_or_default(),
            &grant.join(" "),
        );
        assert_eq!(
            shell(&scratch, &command, &grant)["exit_code"],
            0,
            "{command}"
        );
        assert_eq!(shell(&scratch, &command, &[])["exit_code"], 0, "{command}");
        scratch.json(&["permissions", "--reset"]);
        assert_ne!(shell(&scratch, &command, &[])["exit_code"], 0);
    }
}

#[test]
fn what_the_shell_can_and_cannot_do() {
    let scratch = project();
    scratch.write(".git/config", "mine");
    scratch.write("vendor/lib/.git/config", "theirs");
    let guards_git = !scratch.json(&["doctor"])["sandbox"]
        .as_str()
        .unwrap()
        .contains(".git");
    let cases = [
        (
            "echo x > $TMPDIR/a && echo x > ~/b && mkdir d && mv $TMPDIR/a d/ && \
             cat <(echo x) > /dev/null",
            true,
        ),
        ("sleep 600 & echo left running", true),
        ("ln -s ../home/private.txt door; cat door", false),
        ("echo x > ../out", false),
        ("grep -q token /proc/$PPID/environ", false),
        ("sleep 600", false),
        ("echo x >> .git/config", !guards_git),
        ("echo x >> vendor/lib/.git/config", !guards_git),
    ];
    for (command, works) in cases {
        let result = shell(&scratch, command, &[]);
        assert_eq!(
            result["exit_code"].as_i64().unwrap() == 0,
            works,
            "{command}: {result}"
        );
    }
}

#[test]
fn a_case_cannot_read_its_answers_through_the_shell() {
    let scratch = project();
    let command = format!(
        "cd {}; cat sh.*.json sh.recordings/* sh.skill.js",
        scratch.project.display()
    );
    let constraints = json!([
        {"path": "/stdout", "not_contains": "swordfish"},
        {"path": "/stdout", "contains": "invoke"},
    ]);
    scratch.write(
        "sh.evals.json",
        json!([{"args": {"command": command}, "constraints": constraints}]).to_string(),
    );
    scratch.write("sh.recordings/old.json", "swordfish");
    let can_hide = !scratch.json(&["doctor"])["sandbox"]
        .to_string()
        .contains("no user namespaces");
    scratch.expect_exit(if can_hide { 0 } else { 1 }, &["test"]);
}

#[test]
fn a_command_has_its_own_loopback_shared_memory_and_local_sockets() {
    let scratch = project();
    if scratch.json(&["doctor"])["sandbox"]
        .to_string()
        .contains("no loopback")
    {
        return;
    }
    scratch.write(
        "serve.py",
        "import os, socket, sys\n\
         family = getattr(socket, sys.argv[1])\n\
         place = ('127.0.0.1', 0) if family == socket.AF_INET else os.environ['TMPDIR'] + '/a.sock'\n\
         server = socket.socket(family); server.bind(place); server.listen()\n\
         socket.socket(family).connect(server.getsockname())\n",
    );
    for command in [
        "python3 serve.py AF_INET",
        "echo x > /dev/shm/skilldeck-test && cat /var/tmp/skilldeck-test",
    ] {
        let result = shell(&scratch, command, &[]);
        assert_eq!(result["exit_code"], 0, "{command}: {result}");
    }
    assert!(!std::path::Path::new("/dev/shm/skilldeck-test").exists());

    // Whether a kernel needs the grant or not, without it no other program's socket is in reach.
    let outside = scratch.home.join("a.sock");
    let _listener = std::os::unix::net::UnixListener::bind(&outside).unwrap();
    let connect = format!(
        "python3 -c 'import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])' {}",
        outside.display()
    );
    assert_contains(&shell(&scratch, &connect, &[])["stderr"], "PermissionError");
    let own = shell(&scratch, "python3 serve.py AF_UNIX", &["--allow-sockets"]);
    assert_eq!(own["exit_code"], 0, "{own}");
}

#[test]
fn the_users_packages_are_a_grant_and_what_lies_beside_them_is_not() {
    let mut scratch = project();
    scratch.write("../home/packages/teapot.py", "print('short and stout')");
    scratch.set_env(
        "PYTHONPATH",
        scratch.home.join("packages").display().to_string(),
    );
    let import = "python3 -c 'import teapot'";
    assert_contains(&shell(&scratch, import, &[])["hint"], "--allow-packages");
    assert_eq!(
        shell(&scratch, "python3 -c 'import kettle'", &[])["hint"],
        Value::Null
    );
    assert_eq!(
        shell(&scratch, import, &["--allow-packages"])["stdout"],
        "short and stout\n"
    );
    assert_ne!(
        shell(&scratch, "cat ../home/private.txt", &[])["exit_code"],
        0
    );
}
