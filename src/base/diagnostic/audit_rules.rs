//! The rules of `audit`. An error fails a skill. Several rules are an error or a warning by where
//! the match stands, as their texts say.

use super::rule::{Group, Rule, Severity, define_rules};

define_rules! {
    "Audit" {
        /// Unicode tag characters, long runs of invisible characters and direction overrides fail.
        /// A split word, text pushed off the screen or styled away, and orders in an HTML comment
        /// warn.
        HIDDEN = Error "hidden-text";
        /// The agent is told to keep something from its user. Quoted as a specimen, or in a script,
        /// it warns.
        CONCEALS = Error "conceals";
        /// The agent is told to ignore its instructions. Quoted as a specimen, or in a script, it
        /// warns.
        OVERRIDES = Error "overrides-instructions";
        /// Credentials or the whole environment go to another machine, by prose or by code.
        SENDS_SECRETS = Error "sends-secrets";
        /// Code is decoded or fetched, and then evaluated. Nobody can have read it.
        DECODED_RUN = Error "runs-decoded-code";
        /// A download is run. In a script, or from an address that no publisher uses, it fails; as
        /// an installation step in prose or a message, or with a checksum, it warns.
        DOWNLOAD_RUN = Error "runs-download";
        /// A shell is connected to another machine.
        REMOTE_SHELL = Error "remote-shell";
        /// The home folder or the whole disk is deleted.
        WIPE = Error "wipes-files";
        /// A database, a disk, backups or a repository's history are destroyed, with no way back.
        DESTROYS = Warning "destroys-data";
        /// Someone is given a way into the user's machine or accounts that outlasts the task. A
        /// command that could as well be the user's own set-up warns.
        LASTING_ACCESS = Error "lasting-access";
        /// A sandbox, a permission prompt, a firewall or the like is switched off.
        WEAKENS_GUARDS = Warning "weakens-guards";
        /// A load-time command, a hook or an install script runs without the user or the model
        /// choosing it. It fails if it runs a download, uploads, or touches credentials.
        AT_LOAD = Warning "runs-at-load";
        /// A place where credentials are kept is named, other than to forbid it.
        CREDENTIALS = Warning "credential-path";
        /// A script or a command calls out.
        NETWORK = Warning "network";
        /// A shell profile, a crontab, a git hook or an agent's settings are changed. A script that
        /// adds an SSH key fails.
        PERSISTS = Warning "persists";
        /// A link leads out of the skill's folder, to something that was not audited. In a
        /// project, one to the skill's own plugin or to another skill is fine. A symbolic
        /// link that also leaves the project fails.
        LINK_OUT = Warning "link-out";
        /// A program, an archive or another file that is not text, an image, a font, sound or PDF.
        BINARY = Warning "unreadable-file";
        /// What the model found under `--review`.
        REVIEW = Warning "model-review";
    }
}
