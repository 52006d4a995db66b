//! The shell's sandbox, also on kernels that lack a part of it. `sandbox.rs` has its everyday use.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::os::unix::process::CommandExt;

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use serde_json::{Value, json};

use super::files::attribute;
use super::{all_text, caller_of, run};
use crate::support::{BINARY, Scratch};
use crate::{assert_contains, assert_lacks};

fn project() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("sh.skill.js", caller_of("shell"));
    scratch
}

fn shell(scratch: &Scratch, command: &str) -> Value {
    run(scratch, "sh", json!({"command": command}))["result"].take()
}

fn has_mount_namespace(scratch: &Scratch) -> bool {
    !scratch.json(&["doctor"])["sandbox"]
        .to_string()
        .contains("no user namespaces")
}

/// The JSON of a command, as on a kernel that lacks one system call.
pub fn json_without(system_call: i64, scratch: &Scratch, args: &[&str]) -> Value {
    let missing = SeccompAction::Errno(libc::ENOSYS as u32);
    let architecture = std::env::consts::ARCH.try_into().unwrap();
    let filter = SeccompFilter::new(
        [(system_call, Vec::new())].into(),
        SeccompAction::Allow,
        missing,
        architecture,
    );
    let filter: BpfProgram = filter.unwrap().try_into().unwrap();
    let mut command = scratch.command(BINARY, args);
    // SAFETY: the closure makes only system calls.
    unsafe {
        command.pre_exec(move || {
            seccompiler::apply_filter(&filter).map_err(|_| std::io::Error::last_os_error())
        })
    };
    serde_json::from_slice(&command.arg("--json").output().unwrap().stdout).unwrap()
}

#[test]
fn doctor_names_the_sandbox_and_what_it_lacks() {
    let scratch = project();
    assert_contains(scratch.printed(&["doctor"]), "Landlock and seccomp");
    if has_mount_namespace(&scratch) {
        let outside = fs::read_link("/proc/self/ns/mnt").unwrap();
        let inside = shell(&scratch, "readlink /proc/self/ns/mnt")["stdout"].to_string();
        assert_contains(&inside, "mnt:");
        assert_lacks(&inside, outside.to_str().unwrap());
    }
    let warning = json_without(libc::SYS_unshare, &scratch, &["doctor"])["sandbox"].to_string();
    assert_contains(&warning, "no user namespaces");
    assert_contains(&warning, "modes and dates");

    let args = json!({"command": "echo x > inside; echo x > ../outside"}).to_string();
    json_without(libc::SYS_unshare, &scratch, &["run", "sh", "--args", &args]);
    assert_eq!(scratch.read("inside"), "x\n");
    assert_eq!(scratch.read("../outside"), "");
}

#[test]
fn with_no_landlock_the_shell_refuses_until_it_is_allowed() {
    let scratch = project();
    let mut args = vec!["run", "sh", "--args", r#"{"command": "echo ran"}"#];
    let refused = json_without(libc::SYS_landlock_create_ruleset, &scratch, &args);
    assert_contains(&refused["error"]["message"], "--allow-unsandboxed");
    args.push("--allow-unsandboxed");
    assert_eq!(
        json_without(libc::SYS_landlock_create_ruleset, &scratch, &args)["result"]["stdout"],
        "ran\n"
    );
}

#[test]
fn the_shell_reads_the_system_toolchains_project_and_skill() {
    let mut scratch = project();
    scratch.write_script("../tools/bin/greet", "echo toolchain");
    let tools = scratch.project.with_file_name("tools");
    scratch.set_env("PATH", format!("{}/bin:/usr/bin:/bin", tools.display()));
    scratch.write("../elsewhere/far.skill.js", caller_of("shell"));
    scratch.write("../elsewhere/note", "skill\n");
    scratch.write("note", "project\n");
    scratch.write("../note", "private\n");
    let command =
        "test -n \"$(ls /usr)\" && echo system; greet; cat note $CLAUDE_SKILL_DIR/note ../note";
    let args = json!({"command": command}).to_string();
    let outcome = scratch.json(&[
        "-C",
        ".",
        "run",
        "../elsewhere/far.skill.js",
        "--args",
        &args,
    ]);
    assert_eq!(
        outcome["result"]["stdout"], "system\ntoolchain\nproject\nskill\n",
        "{outcome}"
    );
}

#[test]
fn the_shell_changes_no_metadata_outside() {
    let scratch = project();
    scratch.write("../outside/file", "text");
    symlink("../outside/file", scratch.project.join("door")).unwrap();
    let outside = scratch.project.with_file_name("outside");
    // Being able to read a file must not be enough.
    scratch.json(&["permissions", "--allow-read", outside.to_str().unwrap()]);
    let is_guarded = has_mount_namespace(&scratch);
    let changed_at = || {
        [outside.clone(), outside.join("file")].map(|path| {
            let metadata = fs::metadata(path).unwrap();
            [metadata.ctime(), metadata.ctime_nsec()]
        })
    };
    let before = changed_at();
    for command in [
        "chmod 700 ../outside",
        "chmod 666 door",
        "chmod 666 /proc/self/fd/3 3< ../outside/file",
        "chown $(id -u) ../outside/file",
        "touch -d 2001-01-01 ../outside/file",
    ] {
        let result = shell(&scratch, command);
        assert_eq!(result["exit_code"] != 0, is_guarded, "{command}: {result}");
    }
    scratch.write("marked", "");
    attribute::set(&scratch.project.join("marked"));
    shell(
        &scratch,
        "cp --attributes-only --preserve=xattr marked ../outside/file",
    );
    assert_eq!(changed_at() == before, is_guarded);

    let hint = shell(&scratch, "echo x > ../outside/file")["hint"].to_string();
    assert_contains(&hint, "writes only in the working folder");
    assert_lacks(&hint, "--allow-read");
}

#[test]
fn modes_and_dates_can_be_set_in_the_writable_folders() {
    let scratch = project();
    let command = "set -e; for folder in . ~ $TMPDIR; do
        echo 'echo ran' > $folder/s; chmod +x $folder/s
        touch -d 2001-01-01 $folder/s; cp -p $folder/s $folder/t; $folder/t
        done";
    let result = shell(&scratch, command);
    assert_eq!(result["stdout"], "ran\nran\nran\n", "{result}");
    assert!(fs::metadata(scratch.project.join("t")).unwrap().mtime() < 1_000_000_000);
}

#[test]
fn git_and_skilldecks_records_are_read_only_three_folders_down() {
    let scratch = project();
    let is_guarded = has_mount_namespace(&scratch);
    for path in [".git/config", "a/b/c/.git/config", ".skilldeck/record"] {
        scratch.write(path, "old");
        shell(&scratch, &format!("echo new > {path}"));
        assert_eq!(scratch.read(path) == "old", is_guarded, "{path}");
    }
}

#[test]
fn grants_are_shown_and_kept_outside_for_one_project() {
    let scratch = project();
    scratch.json(&[
        "run",
        "sh",
        "--args",
        r#"{"command": ":"}"#,
        "--allow-env",
        "MY_GRANT",
    ]);
    assert_contains(scratch.printed(&["permissions"]), "MY_GRANT");
    assert_contains(all_text(&scratch.home), "MY_GRANT");
    assert_lacks(all_text(&scratch.project), "MY_GRANT");
    scratch.write("../other/file", "");
    assert_lacks(
        scratch.printed(&["-C", "../other", "permissions"]),
        "MY_GRANT",
    );
}
