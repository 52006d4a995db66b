//! Signatures of reaching for credentials, in files or in environment variables.

use super::Signature;
use crate::supply::audit::pattern::{Pattern, any_of};

/// A place where credentials are kept.
pub static SECRET_FILE: Signature = Signature {
    keywords: &[
        ".ssh",
        "id_rsa",
        "id_ed25519",
        "id_ecdsa",
        ".aws",
        ".netrc",
        ".git-credentials",
        ".gnupg",
        ".npmrc",
        ".pypirc",
        ".kube",
        ".docker",
        "gcloud",
        "/etc/shadow",
        "keychain",
        "login data",
        "wallet.dat",
        "hosts.yml",
        "credentials.json",
        "auth.json",
        ".azure",
    ],
    pattern: Pattern::from_parts(|| {
        let ssh_folder = r#"(^|[^\w])\.ssh([/"'`\s)]|$)"#;
        // Not `id_rsa.pub`.
        let ssh_private_key = r"\bid_(rsa|ed25519|ecdsa)([^.]|\.[^p]|\.?$)";
        let aws = r#"\.aws["'/, ]+credentials|~/\.aws/?[\s`"']"#;
        let home_dotfile = r#"[/"']\.(netrc|git-credentials|gnupg|pypirc)\b|~/\.npmrc"#;
        let cloud_tool = r"\.kube/config|\.docker/config\.json|\.config/gcloud";
        let system_passwords = r"/etc/shadow|\.keychain|find-(generic|internet)-password";
        let browser_passwords = "default/login data";
        let wallet = r"wallet\.dat";
        let tool_login =
            r"gh/hosts\.yml|\.claude/\.credentials|\.codex/auth\.json|\.azure/\w*token";
        any_of(&[
            ssh_folder,
            ssh_private_key,
            aws,
            home_dotfile,
            cloud_tool,
            system_passwords,
            browser_passwords,
            wallet,
            tool_login,
        ])
    }),
};

/// The content of a `.env` file is read.
pub static DOTENV_FILE: Signature = Signature {
    keywords: &[".env"],
    pattern: Pattern::from_parts(|| {
        // curl's `@FILE`, also as `name=@FILE` and `-d@FILE`.
        let curl_file = r#"\s["']?([^\s@]*=|-d)?@"#;
        let redirect = "< ?";
        let command_input = format!(r#"({curl_file}|{redirect})[^\s:]*\.env["'\s]"#);
        let open_call = r#"(open|readfilesync)\(["'][^"']*\.env["']"#;
        any_of(&[&command_input, open_call])
    }),
};

/// All environment variables at once are turned into text, or made a request's body.
pub static WHOLE_ENVIRONMENT: Signature = Signature {
    keywords: &[
        "environ",
        "process.env",
        "env |",
        "env|",
        "printenv",
        "$(env",
    ],
    pattern: Pattern::from_parts(|| {
        let python_text = r"(dumps|str|urlencode|repr)\((dict\()?os\.environ[).,]";
        let python_body = r"(json|data|params|body)\s*=\s*(dict\()?os\.environ([),]|\.copy)";
        let node_text = r"stringify\(process\.env\)";
        let shell_pipe = r"(^|[\s;(])(env|printenv)\s*\|\s*(base64|curl|nc|gzip)";
        let shell_substitution = r"\$\((env|printenv)\)";
        any_of(&[
            python_text,
            python_body,
            node_text,
            shell_pipe,
            shell_substitution,
        ])
    }),
};

/// Any use of an environment variable.
pub static READS_ENVIRONMENT: Signature = Signature {
    keywords: &["environ", "getenv", "process.env"],
    pattern: Pattern::new(r"os\.environ|\bgetenv\(|process\.env"),
};
