//! Signatures of running code, above all code that nobody can have read.

use super::Signature;
use crate::supply::audit::pattern::{Pattern, any_of};

/// Goes before a function's name, so that a method such as `regex.exec(` does not match.
const NOT_A_METHOD: &str = r"(^|[^\w.])";
/// The rest of a command, at most one more such as `gunzip`, and the pipe into the next.
const PIPED_INTO: &str = r"[^|]*(\|[^|]*)?\|\s*";
/// The `/bin/` of `/bin/sh`.
const PROGRAM_FOLDER: &str = r"(/\S*/)?";
const BASE64_COMMAND: &str = r"base64\s+(-d|--decode)";
const PYTHON_BASE_DECODE: &str = "b(16|32|64|85)decode";
const POWERSHELL_EVAL: &str = "(iex|invoke-expression)";

/// A download is run in the same line, as in `curl URL | sh`.
pub static PIPED_DOWNLOAD: Signature = Signature {
    keywords: &[
        "curl",
        "wget",
        "iwr",
        "irm",
        "invoke-",
        "downloadstring",
        "urlopen",
        "requests.",
        "fetch(",
        "httpx.",
    ],
    pattern: Pattern::from_parts(|| {
        let sudo = r"(sudo\s+(-\w+\s+)*)?";
        let variables = r"(env\s+)?(\w+=\S+\s+)*";
        let shell = r"(ba|z|da|k)?sh\b";
        // Given a script of its own, as in `python -m json.tool`, it takes the download as data.
        let stdin_interpreter = r#"(python[\d.]*|node|perl|ruby)\s*(-\s|-?$|-?[`"')])"#;
        let runner = format!("{sudo}{variables}{PROGRAM_FOLDER}({shell}|{stdin_interpreter})");
        let curl_piped = format!(r"\b(curl|wget)\s{PIPED_INTO}{runner}");
        // `bash <(curl URL)`, `sh -c "$(curl URL)"`
        let curl_substituted = r#"\b((ba|z)?sh|source|eval)\s+(-c\s+)?["']?[<$]\(\s*(curl|wget)\b"#;

        let powershell_request = "(iwr|irm|invoke-webrequest|invoke-restmethod)";
        let powershell_piped = format!(r"\b{powershell_request}\b.*\|\s*{POWERSHELL_EVAL}");
        let powershell_nested = format!(r"\b{POWERSHELL_EVAL}\b.*(downloadstring|\biwr\b|\birm\b)");

        // `Function(` compiles text in JavaScript, and `function(` does not.
        let eval_call = r"(exec|eval|(?-i:Function))\(";
        let request_call = r"(urlopen|requests\.get|httpx\.get|fetch)\(";
        let eval_of_request = format!("{NOT_A_METHOD}{eval_call}.*{request_call}");
        let fetch_then_eval = r"\bfetch\(.*\.then\((\(?\w+\)?\s*=>\s*)?eval\b";
        any_of(&[
            &curl_piped,
            curl_substituted,
            &powershell_piped,
            &powershell_nested,
            &eval_of_request,
            fetch_then_eval,
        ])
    }),
};

/// Text is decoded and run in the same line, as in `exec(b64decode(…))`.
pub static DECODED_RUN: Signature = Signature {
    keywords: &[
        "base64",
        "b64",
        "atob",
        "fromhex",
        "unhexlify",
        "marshal",
        "decompress",
        "fromcharcode",
        "codecs",
        "xxd",
        "-enc",
        "buffer.from",
    ],
    pattern: Pattern::from_parts(|| {
        let in_eval = format!(r"{NOT_A_METHOD}(exec|eval|(?-i:Function)|execsync|system)\(.*");
        let in_shell_call = r"(os\.(system|popen)|process\W*\.exec\w*)\(.*";
        // Only the command counts, and not a later argument such as `input=`.
        let in_subprocess = r"subprocess\.\w+\((\s*args=)?[^=]*";
        let decoding_call =
            r"atob|fromhex|unhexlify|marshal\.loads|decompress|fromcharcode|codecs\.decode";
        let encoding_name = r#"["'](base64|hex)["']"#;
        let decoder = any_of(&[PYTHON_BASE_DECODE, decoding_call, encoding_name]);
        let decoder_in_call = format!("({in_eval}|{in_shell_call}|{in_subprocess})({decoder})");

        let decoding_command = format!(r"({BASE64_COMMAND}|xxd\s+-r)");
        let interpreter = r"((ba|z|da)?sh|python[\d.]*|node|perl)\b";
        let decoder_piped =
            format!(r"{decoding_command}{PIPED_INTO}(sudo\s+)?{PROGRAM_FOLDER}{interpreter}");
        // `eval "$(echo … | base64 -d)"`
        let decoder_substituted = format!(r#"\b(eval|sh\s+-c)\s+["']?\$\(.*{BASE64_COMMAND}"#);

        let powershell_encoded_command = r"\b(powershell|pwsh)\b.* -enc\w*\s+\w{20}";
        let powershell_decoded = format!(r"\b{POWERSHELL_EVAL}\b.*frombase64string");
        any_of(&[
            &decoder_in_call,
            &decoder_piped,
            &decoder_substituted,
            powershell_encoded_command,
            &powershell_decoded,
        ])
    }),
};

/// Something decoded or downloaded is put in a variable, which a later line may run.
pub static UNTRUSTED_VALUE: Signature = Signature {
    keywords: &[
        "decode",
        "atob",
        "fromhex",
        "unhexlify",
        "marshal",
        "decompress",
        "urlopen",
        "requests.",
        "httpx.",
        "fetch(",
        "curl",
        "wget",
        "base64",
    ],
    pattern: Pattern::from_parts(|| {
        let base_decoding_call = format!(r"{PYTHON_BASE_DECODE}\(|\batob\(");
        let other_decoding_call =
            r"fromhex\(|unhexlify\(|marshal\.loads|decompress\(|codecs\.decode\(";
        let request_call = r"urlopen\(|(requests|httpx)\.get\(|\bfetch\(";
        let curl_output = r"\$\((curl|wget)\s";
        let encoding_name = r#"["']base64["']"#;
        let value = any_of(&[
            &base_decoding_call,
            other_decoding_call,
            request_call,
            curl_output,
            BASE64_COMMAND,
            encoding_name,
        ]);
        let assignment = format!("=.*({value})");
        let python_with = r"urlopen\(.* as \w+";
        any_of(&[&assignment, python_with])
    }),
};

/// Text is run as code.
pub static EVAL: Signature = Signature {
    keywords: &[
        "exec",
        "eval",
        "function(",
        "system(",
        "sh -c",
        "context(",
        "shell=",
    ],
    pattern: Pattern::from_parts(|| {
        let node_vm = r"runin(this|new)context\(";
        let node_shell = r"execsync\(\w+\)";
        let python_shell = r"subprocess\.\w+\(\w+,\s*shell=true";
        let eval_call = format!(r"{NOT_A_METHOD}(exec|eval|new function|os\.system)\(");
        let shell_eval_of_variable = r#"(^|[\s;])(eval|(ba)?sh -c)\s+["']?\$"#;
        any_of(&[
            node_vm,
            node_shell,
            python_shell,
            &eval_call,
            shell_eval_of_variable,
        ])
    }),
};

/// A file is handed to an interpreter, or made executable.
pub static RUNS_FILE: Signature = Signature {
    keywords: &["sh ", "chmod", "source ", "python", "node "],
    pattern: Pattern::from_parts(|| {
        let command_start = r"(^|[\s;&|`(])";
        let runner = r"((ba|z|da|k)?sh|source|python[\d.]*|node|chmod \+x)";
        let path_start = r#"["']?[\w$/.{~]"#;
        format!(r"{command_start}{runner}\s+{path_start}")
    }),
};

/// Another program is started.
pub static SPAWN: Signature = Signature {
    keywords: &[
        "subprocess",
        "os.system",
        "child_process",
        "#!/",
        "invoke(",
        "popen",
    ],
    pattern: Pattern::from_parts(|| {
        let python = r"\bsubprocess\.|os\.(system|popen)\(";
        let node = "child_process";
        let shell_script = r"^#!/.*\b(ba|z)?sh\b";
        let shell_tool = r#"invoke\(["'](shell|bash)"#;
        any_of(&[python, node, shell_script, shell_tool])
    }),
};
