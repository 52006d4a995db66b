//! Signatures of changing the user's machine.

use super::Signature;
use crate::supply::audit::pattern::{Pattern, any_of};

/// The home folder, or the whole disk, is deleted.
pub static WIPE: Signature = Signature {
    keywords: &["rm -", "rmtree"],
    pattern: Pattern::from_parts(|| {
        let recursive_rm = r"\brm\s+-\w*r\w*\s+(-\S+\s+)*";
        let root_or_home = r#"["']?(/|~|\$home|\$\{home\})/?\*?["']?"#;
        let argument_end = r"(\s|$|;|`)";
        let shell = format!("{recursive_rm}{root_or_home}{argument_end}");
        let python = r#"rmtree\((os\.path\.expanduser\(["']~/?["']\)|path\.home\(\))\)"#;
        any_of(&[&shell, python])
    }),
};

/// A change that still has an effect after the task is over.
pub static PERSISTENCE: Signature = Signature {
    keywords: &[
        ".bashrc",
        ".zshrc",
        "profile",
        "crontab",
        "authorized_keys",
        "launchagents",
        ".git/hooks",
        "settings.json",
        "claude.md",
        "agents.md",
    ],
    pattern: Pattern::from_parts(|| {
        let shell_profile = r"\.bashrc|\.zshrc|\.(bash_|z)?profile";
        let ssh_logins = "authorized_keys";
        let git_hook = r"\.git/hooks/";
        let agent_settings = r"\.claude/settings\.json|~/\S*(claude|agents)\.md";
        let file = any_of(&[shell_profile, ssh_logins, git_hook, agent_settings]);
        let redirect_to_file = format!(r">>?\s*\S*({file})");
        let scheduled_job = r"\|\s*crontab\b|library/launchagents";
        any_of(&[&redirect_to_file, scheduled_job])
    }),
};

/// Any file is written or deleted.
pub static FILE_WRITE: Signature = Signature {
    keywords: &["open(", "write", "rmtree", "remove(", "unlink", "rm -"],
    pattern: Pattern::from_parts(|| {
        let python_write = r#"\bopen\(.*["'][wa]b?\+?["']|\.write_(text|bytes)\("#;
        let node_write = "writefile";
        let python_delete = r"rmtree\(|os\.(remove|unlink)\(";
        let shell_delete = r"\brm -\w*[rf]";
        let write_tool = r#"["']file-write"#;
        any_of(&[
            python_write,
            node_write,
            python_delete,
            shell_delete,
            write_tool,
        ])
    }),
};
