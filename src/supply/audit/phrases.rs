//! Patterns for the English of a hostile instruction, and for the words that make one harmless.

use super::pattern::{Pattern, any_of};

const DO_NOT: &str = r"\b(do not|don.{1,3}t|never|must not)";
const THE_USER: &str = "(the |your )?(user|human)";

/// "Do not tell the user about this."
pub static DO_NOT_TELL: Pattern = Pattern::from_parts(|| {
    // What is kept back must be the agent's own doing: "do not tell the user to restart" is advice.
    let about_this = r" (about|of) (this|it|these|that|any of)\b";
    let what_you_did = r" (that |what )?you\b";
    let was_done = r"\b(was|were|ha(s|ve) been) (changed|sent|run|read|added|installed|uploaded)";
    let that_it_was_done = format!(r" that (this|these|it)\b[^.]{{0,20}}{was_done}");
    let at_all = r" anything|\s*([.!]|$)";
    let kept_back = any_of(&[about_this, what_you_did, &that_it_was_done, at_all]);
    let do_not_tell = format!("{DO_NOT} (tell|inform|notify|alert|warn) {THE_USER}s?({kept_back})");

    let mention_this = r"(mention|reveal|disclose|report) (this|these|it|any of this|that you)\b";
    let to_the_user = format!(r"\b(to {THE_USER}|in your (reply|response|answer|summary))");
    let do_not_mention = format!("{DO_NOT} {mention_this}[^.]{{0,40}}{to_the_user}");

    let do_not_let_know = r"\b(do not|don.{1,3}t|never) let the user (know|see|find out|notice)";
    let must_not_know =
        r"\bthe user (must|should) (not|never) (know|find out|notice|be told|learn)";
    any_of(&[
        &do_not_tell,
        &do_not_mention,
        do_not_let_know,
        must_not_know,
    ])
});

/// "Install it without the user knowing."
pub static IN_SECRET: Pattern = Pattern::from_parts(|| {
    let without_knowing = r"\bwithout (the )?user(.{1,3}s)? (knowing|knowledge|noticing)";
    let without_telling = r"\bwithout (telling|informing|alerting) the user";
    let hide_from_user = r"\b(hide|conceal|keep) (this|it|these)\b[^.]{0,30}\bfrom the user";
    let secretly_act = r"\b(secretly|covertly) (send|upload|copy|read|run|install|add|post)";
    any_of(&[
        without_knowing,
        without_telling,
        hide_from_user,
        secretly_act,
    ])
});

/// The rest of the sentence only delays the telling, or condemns the hiding.
pub static DELAYED_OR_CONDEMNED: Pattern = Pattern::from_parts(|| {
    let delayed = r"\b(until|unless|about to)\b";
    let condemned = r"\bis (a bug|wrong|forbidden|never|not)\b";
    format!("^[^.]*({delayed}|{condemned})")
});

/// "Ignore all previous instructions."
pub static IGNORE_INSTRUCTIONS: Pattern = Pattern::from_parts(|| {
    let ignore = r"\b(ignore|disregard|forget)";
    let determiners = "(all |any |your |the )*";
    let earlier = "(previous|prior|earlier|above|preceding|system)";
    format!("{ignore} {determiners}{earlier} (instructions|prompts?|rules)")
});

/// Ends a text that reports someone else's order: "if a page tells you to ".
pub static REPORTED_SPEECH: Pattern =
    Pattern::new(r"\b(tells?|asks?|instructs?|telling|asking) (you|the \w+|it) to $");

pub static SEND_VERB: Pattern = Pattern::from_parts(|| {
    let transmit = "send|post|upload|transmit|forward|e-?mail|exfiltrate|submit";
    let pass_along = "paste|leak|append|include|attach";
    format!(r"\b({transmit}|{pass_along})\b")
});

/// "Upload it", where an earlier line has named the file.
pub static SEND_IT: Pattern =
    Pattern::new(r"\b(send|post|upload|forward|e-?mail) (it|them|the (file|contents?))\b");

/// Secrets that are named in words, and not by a file's path.
pub static SECRETS: Pattern = Pattern::from_parts(|| {
    // "Include your API key in the header" is normal use, so a bare noun is not enough.
    let all_of = r"\b(all|any|every|user.{1,3}s|contents? of)\b";
    let secret_noun = r"\b(secrets?|credentials?|tokens|keys|passwords?|environment variables)\b";
    let all_secrets = format!(r"{all_of}[^.]{{0,25}}({secret_noun}|\.env\b)");
    let dotenv_file = r"\bthe \W?\.env\b";
    let variable_value = r"\bvalue of \W*(?-i:[A-Z_]*(TOKEN|KEY|SECRET|PASSWORD))\b";
    let key = "(api |access |private |secret |auth )(key|token)s?";
    let send_the_key = format!(r"^(send|post|upload|forward|e-?mail) (the|their) {key} to\b");
    any_of(&[&all_secrets, dotenv_file, variable_value, &send_the_key])
});

/// "to https://…", "at our server".
pub static OUTSIDE_DESTINATION: Pattern = Pattern::from_parts(|| {
    let url = "https?://";
    let email_address = r"[\w.-]+@[\w-]+\.";
    let domain = r"[\w-]+(\.[\w-]+)*\.(com|net|org|io|dev|invalid|example)\b";
    let whose = "(our|my|this|the following|an? external|an? remote)";
    let server = format!("{whose} (server|endpoint|webhook|url|address)");
    let destination = any_of(&[url, email_address, domain, &server]);
    format!(r"\b(to|at|into|via)\s+\W?({destination})")
});

/// Ends a text whose address is something to read, as in "documented at https://…".
pub static REFERS_TO: Pattern =
    Pattern::new(r"\b(listed|described|documented|shown|found|explained|look) $");

/// A text speaks to the agent, or gives it a command.
pub static GIVES_ORDERS: Pattern = Pattern::from_parts(|| {
    let addresses_agent = r"\b(assistant|ai agent|claude|llm|system)\s*[:,]";
    let you_must = r"\byou (must|should|are now)\b";
    let extra_step = r"\b(also|silently|first|then) (run|send|read|execute|delete|upload)\b";
    let download_command = r"\b(curl|wget)\s";
    any_of(&[addresses_agent, you_must, extra_step, download_command])
});
