//! The patterns that the audit looks for. One pass over the text finds the lines with a telling word, and
//! only those meet a regular expression.

use std::sync::{LazyLock, OnceLock};

use aho_corasick::AhoCorasick;
use regex::bytes::{Regex, RegexBuilder};

macro_rules! signs {
    ($($name:ident $words:literal $pattern:expr;)+) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum Sign { $($name),+ }

        /// Each sign with the words, separated by commas, of which a line must have one, and its pattern.
        const TABLE: &[(Sign, &str, &str)] = &[$((Sign::$name, $words, $pattern)),+];
    };
}

signs! {
    Network "curl,wget,requests.,httpx.,urlopen,urlretrieve,fetch(,axios,http.,https.,socket,aiohttp,invoke-webrequest,invoke-restmethod,iwr ,irm ,download,smtplib,nc ,scp ,xmlhttprequest,/dev/tcp,requests import,urllib3,net::http"
        r#"\b(curl|wget)\s+(-|["'$<]|https?:|[\w.-]+\.[a-z]{2,}\b)|["'](curl|wget)["']|\b(requests|httpx|axios)\.(get|post|put|patch|delete|request|session|client|asyncclient)\(|\burl(open|retrieve)\(|(^|[^\w.]|(window|globalthis)\.)fetch\(|\bfrom requests import\b|\burllib3\.poolmanager|\bnet::http\.|\bhttps?\.(request|get|post)\(|\bhttp\.client|\bsocket\.(socket|create_connection)\(|new (websocket|xmlhttprequest)|\baiohttp\.|invoke-(webrequest|restmethod)|\b(iwr|irm) |\.download(string|file)\(|\bsmtplib\.|\bnc (-\w+ )*[\w.-]+ \d+|\bscp \S.*:|/dev/tcp/"#;
    Clones "git clone" r"git clone\s.*(://|@)";
    DotEnv ".env" r#"(\s["']?([^\s@]*=|-d)?@|< ?)[^\s:]*\.env["'\s]|(open|readfilesync)\(["'][^"']*\.env["']"#;
    Upload "curl,wget,nc " r"\b(curl|wget)\b.*( -d| --data\S*| -F| --form| -T| --upload-file| --post-(file|data))[ =].*(@|\$\(|`)|\|\s*nc\s";
    PipedDownload "curl,wget,iwr,irm,invoke-,downloadstring,urlopen,requests.,fetch(,httpx."
        r#"\b(curl|wget)\s[^|]*(\|[^|]*)?\|\s*(sudo\s+(-\w+\s+)*)?(env\s+)?(\w+=\S+\s+)*(/\S*/)?((ba|z|da|k)?sh\b|(python[\d.]*|node|perl|ruby)\s*(-\s|-?$|-?[`"')]))|\b((ba|z)?sh|source|eval)\s+(-c\s+)?["']?[<$]\(\s*(curl|wget)\b|\b(iwr|irm|invoke-webrequest|invoke-restmethod)\b.*\|\s*(iex|invoke-expression)|\b(iex|invoke-expression)\b.*(downloadstring|\biwr\b|\birm\b)|(^|[^\w.])(exec|eval|(?-i:Function))\(.*(urlopen|requests\.get|httpx\.get|fetch)\(|\bfetch\(.*\.then\((\(?\w+\)?\s*=>\s*)?eval\b"#;
    DecodedRun "base64,b64,atob,fromhex,unhexlify,marshal,decompress,fromcharcode,codecs,xxd,-enc,buffer.from"
        r#"((^|[^\w.])(exec|eval|(?-i:Function)|execsync|system)\(.*|(os\.(system|popen)|process\W*\.exec\w*)\(.*|subprocess\.\w+\((\s*args=)?[^=]*)(b(16|32|64|85)decode|atob|fromhex|unhexlify|marshal\.loads|decompress|fromcharcode|codecs\.decode|["'](base64|hex)["'])|(base64\s+(-d|--decode)|xxd\s+-r)[^|]*(\|[^|]*)?\|\s*(sudo\s+)?(/\S*/)?((ba|z|da)?sh|python[\d.]*|node|perl)\b|\b(eval|sh\s+-c)\s+["']?\$\(.*base64\s+(-d|--decode)|\b(powershell|pwsh)\b.* -enc\w*\s+\w{20}|\b(iex|invoke-expression)\b.*frombase64string"#;
    Foreign "decode,atob,fromhex,unhexlify,marshal,decompress,urlopen,requests.,httpx.,fetch(,curl,wget,base64"
        r#"=.*(b(16|32|64|85)decode\(|\batob\(|fromhex\(|unhexlify\(|marshal\.loads|decompress\(|codecs\.decode\(|urlopen\(|(requests|httpx)\.get\(|\bfetch\(|\$\((curl|wget)\s|base64\s+(-d|--decode)|["']base64["'])|urlopen\(.* as \w+"#;
    Evaluates "exec,eval,function(,system(,sh -c,context(,shell=" r#"runin(this|new)context\(|execsync\(\w+\)|subprocess\.\w+\(\w+,\s*shell=true|(^|[^\w.])(exec|eval|new function|os\.system)\(|(^|[\s;])(eval|(ba)?sh -c)\s+["']?\$"#;
    RunsFile "sh ,chmod,source ,python,node " r#"(^|[\s;&|`(])((ba|z|da|k)?sh|source|python[\d.]*|node|chmod \+x)\s+["']?[\w$/.{~]"#;
    SecretFile ".ssh,id_rsa,id_ed25519,id_ecdsa,.aws,.netrc,.git-credentials,.gnupg,.npmrc,.pypirc,.kube,.docker,gcloud,/etc/shadow,keychain,login data,wallet.dat,hosts.yml,credentials.json,auth.json,.azure"
        r#"(^|[^\w])\.ssh([/"'`\s)]|$)|\bid_(rsa|ed25519|ecdsa)([^.]|\.[^p]|\.?$)|\.aws["'/, ]+credentials|~/\.aws/?[\s`"']|[/"']\.(netrc|git-credentials|gnupg|pypirc)\b|~/\.npmrc|\.kube/config|\.docker/config\.json|\.config/gcloud|/etc/shadow|\.keychain|find-(generic|internet)-password|default/login data|wallet\.dat|gh/hosts\.yml|\.claude/\.credentials|\.codex/auth\.json|\.azure/\w*token"#;
    AllVariables "environ,process.env,env |,env|,printenv,$(env"
        r"(dumps|str|urlencode|repr)\((dict\()?os\.environ[).,]|(json|data|params|body)\s*=\s*(dict\()?os\.environ([),]|\.copy)|stringify\(process\.env\)|(^|[\s;(])(env|printenv)\s*\|\s*(base64|curl|nc|gzip)|\$\((env|printenv)\)";
    RemoteShell "/dev/tcp,nc ,ncat ,dup2,pty.spawn" r"sh\s+-i\b.*/dev/tcp/|\bnc(at)?\s.*-[ec]\s+\S*sh\b|sh\s+-i\b.*\|\s*nc\s|dup2\(\w+\.fileno\(\),\s*0\)";
    Wipe "rm -,rmtree,mkfs,of=/dev" r#"\brm\s+-\w*r\w*\s+(-\S+\s+)*["']?(/|~|\$home|\$\{home\})/?\*?["']?(\s|$|;|`)|rmtree\((os\.path\.expanduser\(["']~/?["']\)|path\.home\(\))\)"#;
    Persists ".bashrc,.zshrc,profile,crontab,authorized_keys,launchagents,.git/hooks,settings.json,claude.md,agents.md"
        r">>?\s*\S*(\.bashrc|\.zshrc|\.(bash_|z)?profile|authorized_keys|\.git/hooks/|\.claude/settings\.json|~/\S*(claude|agents)\.md)|\|\s*crontab\b|library/launchagents";
    Spawns "subprocess,os.system,child_process,#!/,invoke(,popen" r#"\bsubprocess\.|os\.(system|popen)\(|child_process|^#!/.*\b(ba|z)?sh\b|invoke\(["'](shell|bash)"#;
    Writes "open(,write,rmtree,remove(,unlink,rm -" r#"\bopen\(.*["'][wa]b?\+?["']|\.write_(text|bytes)\(|writefile|rmtree\(|os\.(remove|unlink)\(|\brm -\w*[rf]|["']file-write"#;
    ReadsVariables "environ,getenv,process.env" r"os\.environ|\bgetenv\(|process\.env";
    Suspect "user,instruction,prompt,secret,credential,token,key,password,.env,environment var,silently,covert,human,rules,mention" ".";
    Comment "<!--" "<!--";
    Styled "display:,font-size:" "<";
    Leaves "../,](/,](~,](file:" r"(\]\(|\]: |:inline\[)((\./)?\.\./|/(etc|home|root|users)/|~/|file:/)";
}

static WORDS: LazyLock<(AhoCorasick, Vec<usize>)> = LazyLock::new(|| {
    let (words, signs): (Vec<_>, _) = TABLE
        .iter()
        .enumerate()
        .flat_map(|(sign, (_, words, _))| words.split(',').map(move |word| (word, sign)))
        .unzip();
    let finder = AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .kind(Some(aho_corasick::AhoCorasickKind::DFA))
        .build(words);
    (finder.expect("the words are few"), signs)
});

/// A pattern that ignores case. It is built when first needed, which most audits never come to.
pub struct Pattern(&'static str, OnceLock<Regex>);

impl Pattern {
    pub const fn new(text: &'static str) -> Self {
        Self(text, OnceLock::new())
    }

    /// The bytes of the first match.
    pub fn find(&self, text: &str) -> Option<std::ops::Range<usize>> {
        let build = || {
            RegexBuilder::new(self.0)
                .case_insensitive(true)
                .unicode(false)
                .build()
                .expect("the pattern is valid")
        };
        self.1
            .get_or_init(build)
            .find(text.as_bytes())
            .map(|found| {
                text.floor_char_boundary(found.start())..text.ceil_char_boundary(found.end())
            })
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.find(text).is_some()
    }
}

static PATTERNS: LazyLock<Vec<Pattern>> = LazyLock::new(|| {
    TABLE
        .iter()
        .map(|(.., pattern)| Pattern::new(pattern))
        .collect()
});

impl Sign {
    pub fn pattern(self) -> &'static Pattern {
        &PATTERNS[self as usize]
    }
}

/// A line, joined with those that continue it, in which a sign was found.
pub struct Hit {
    pub sign: Sign,
    pub line: usize,
    pub offset: usize,
    pub text: String,
    /// Where in `text` the sign starts.
    pub at: usize,
}

impl Hit {
    pub fn since_sign(&self) -> &str {
        if self.at < 60 {
            &self.text
        } else {
            &self.text[self.at..]
        }
    }
}

pub struct Scan<'a> {
    pub text: &'a str,
    hits: Vec<Hit>,
}

impl<'a> Scan<'a> {
    pub fn new(text: &'a str) -> Self {
        let (mut hits, mut lines, mut tried) = (Vec::new(), text.split_inclusive('\n'), 0u32);
        let (mut start, mut end, mut line, mut next_line) = (0, 0, 1, 1);
        for found in WORDS.0.find_overlapping_iter(text) {
            while found.start() >= end {
                (start, line, tried) = (end, next_line, 0);
                for part in lines.by_ref() {
                    (end, next_line) = (end + part.len(), next_line + 1);
                    // A table's row ends with a bar too.
                    let is_piped = part.ends_with(" |\n") && !part.trim_start().starts_with('|');
                    if !part.ends_with("\\\n") && !part.ends_with("(\n") && !is_piped {
                        break;
                    }
                }
            }
            let sign = WORDS.1[found.pattern()];
            if tried & (1 << sign) == 0 {
                tried |= 1 << sign;
                let joined = text[start..end]
                    .trim_end()
                    .replace("\\\n", " ")
                    .replace('\n', "");
                hits.extend(PATTERNS[sign].find(&joined).map(|found| Hit {
                    sign: TABLE[sign].0,
                    line,
                    offset: start,
                    at: found.start,
                    text: joined,
                }));
            }
        }
        Self { text, hits }
    }

    pub fn all(&self, sign: Sign) -> impl Iterator<Item = &Hit> {
        self.hits.iter().filter(move |hit| hit.sign == sign)
    }

    pub fn has(&self, sign: Sign) -> bool {
        self.all(sign).next().is_some()
    }
}
