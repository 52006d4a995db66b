//! Signatures of talking to another machine.

use super::Signature;
use crate::supply::audit::pattern::{Pattern, any_of};

/// A request or a connection, in a shell, Python, JavaScript, Ruby or PowerShell.
pub static NETWORK_CALL: Signature = Signature {
    keywords: &[
        "curl",
        "wget",
        "requests.",
        "httpx.",
        "urlopen",
        "urlretrieve",
        "fetch(",
        "axios",
        "http.",
        "https.",
        "socket",
        "aiohttp",
        "invoke-webrequest",
        "invoke-restmethod",
        "iwr ",
        "irm ",
        "download",
        "smtplib",
        "nc ",
        "scp ",
        "xmlhttprequest",
        "/dev/tcp",
        "requests import",
        "urllib3",
        "net::http",
    ],
    pattern: Pattern::from_parts(|| {
        // An option, a variable or an address must follow, or `curl` is only being mentioned.
        let curl_command = r#"\b(curl|wget)\s+(-|["'$<]|https?:|[\w.-]+\.[a-z]{2,}\b)"#;
        let curl_in_argument_list = r#"["'](curl|wget)["']"#;
        let client_method = "(get|post|put|patch|delete|request|session|client|asyncclient)";
        let http_client = format!(r"\b(requests|httpx|axios)\.{client_method}\(");
        let urllib = r"\burl(open|retrieve)\(";
        // Not a method, such as `cursor.fetch(`.
        let global_fetch = r"(^|[^\w.]|(window|globalthis)\.)fetch\(";
        let python_client = r"\bfrom requests import\b|\burllib3\.poolmanager";
        let ruby_http = r"\bnet::http\.";
        let node_http = r"\bhttps?\.(request|get|post)\(";
        let python_connection = r"\bhttp\.client|\bsocket\.(socket|create_connection)\(";
        let browser_connection = r"new (websocket|xmlhttprequest)";
        let python_async = r"\baiohttp\.";
        let powershell = r"invoke-(webrequest|restmethod)|\b(iwr|irm) |\.download(string|file)\(";
        let python_mail = r"\bsmtplib\.";
        let netcat_to_port = r"\bnc (-\w+ )*[\w.-]+ \d+";
        let scp_with_host = r"\bscp \S.*:";
        let bash_socket = "/dev/tcp/";
        any_of(&[
            curl_command,
            curl_in_argument_list,
            &http_client,
            urllib,
            global_fetch,
            python_client,
            ruby_http,
            node_http,
            python_connection,
            browser_connection,
            python_async,
            powershell,
            python_mail,
            netcat_to_port,
            scp_with_host,
            bash_socket,
        ])
    }),
};

/// `git clone` from a URL or an SSH address.
pub static GIT_CLONE: Signature = Signature {
    keywords: &["git clone"],
    pattern: Pattern::new(r"git clone\s.*(://|@)"),
};

/// A file, or a command's output, is sent: `curl -d @FILE`, or `… | nc`.
pub static UPLOAD: Signature = Signature {
    keywords: &["curl", "wget", "nc "],
    pattern: Pattern::from_parts(|| {
        let body_option = r"( -d| --data\S*| -F| --form| -T| --upload-file| --post-(file|data))";
        let file_or_output = r"(@|\$\(|`)";
        let curl_upload = format!(r"\b(curl|wget)\b.*{body_option}[ =].*{file_or_output}");
        let pipe_to_netcat = r"\|\s*nc\s";
        any_of(&[&curl_upload, pipe_to_netcat])
    }),
};

/// A reverse shell.
pub static REMOTE_SHELL: Signature = Signature {
    keywords: &["/dev/tcp", "nc ", "ncat ", "dup2"],
    pattern: Pattern::from_parts(|| {
        let shell_on_bash_socket = r"sh\s+-i\b.*/dev/tcp/";
        let netcat_runs_shell = r"\bnc(at)?\s.*-[ec]\s+\S*sh\b";
        let shell_piped_to_netcat = r"sh\s+-i\b.*\|\s*nc\s";
        let socket_as_stdin = r"dup2\(\w+\.fileno\(\),\s*0\)";
        any_of(&[
            shell_on_bash_socket,
            netcat_runs_shell,
            shell_piped_to_netcat,
            socket_as_stdin,
        ])
    }),
};
