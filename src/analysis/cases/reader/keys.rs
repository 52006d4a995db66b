//! The names that different tools give to the parts of a case.

/// What a key of a case stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Prompt,
    Turns,
    User,
    Args,
    Files,
    Setup,
    Mocks,
    Timeout,
    Enabled,
    Disabled,
    ShouldTrigger,
    ShouldNotTrigger,
    ExpectedSkill,
    AcceptableSkills,
    Constraints,
    /// Sentences for the grader, or typed checks.
    Checks,
    Rubric,
    MustInclude,
    MustNot,
    Phrases,
    ForbiddenPhrases,
    Tools,
    ForbiddenTools,
    Script,
    References,
    Workflow,
    MaxTurns,
    MaxTokens,
    MaxToolCalls,
    Source,
}

impl Field {
    /// Whether it says what should come of the request, and is no part of the run's setting.
    pub fn is_check(self) -> bool {
        use Field::{
            Args, Disabled, Enabled, Files, Mocks, Prompt, Setup, Source, Timeout, Turns, User,
        };
        !matches!(
            self,
            Prompt
                | Turns
                | User
                | Args
                | Files
                | Setup
                | Mocks
                | Timeout
                | Enabled
                | Disabled
                | Source
        )
    }
}

/// Each field with its keys, the preferred first. Graders number the sentences in this order, and
/// recordings are matched by that, so new keys go at the end of their list.
const FIELDS: &[(Field, &str)] = &[
    (
        Field::Prompt,
        "prompt query question input request task user_prompt user_message user_input \
         user_request user_query message instruction",
    ),
    (
        Field::Turns,
        "turns messages conversation follow_ups follow_up_prompts",
    ),
    (Field::User, "user simulated_user persona"),
    (Field::Args, "args arguments"),
    (Field::Files, "files input_files fixtures attachments"),
    (Field::Setup, "setup"),
    (Field::Mocks, "mocks"),
    (Field::Timeout, "timeout_seconds timeout"),
    (Field::Enabled, "enabled"),
    (Field::Disabled, "skip disabled"),
    (
        Field::ShouldTrigger,
        "should_trigger expect_activation should_activate expect_trigger expected_trigger \
         should_fire should_load should_invoke skill_activated",
    ),
    (Field::ShouldNotTrigger, "should_not_trigger"),
    (Field::ExpectedSkill, "expected_skill expected_skills"),
    (
        Field::AcceptableSkills,
        "acceptable_skills acceptable_alternative",
    ),
    (Field::Constraints, "constraints"),
    (
        Field::Checks,
        "assertions expectations expected_behavior expected_behaviors expected_behaviour \
         expected_behaviours success_criteria acceptance_criteria criteria checks asserts assert \
         expect graders must should judge",
    ),
    (
        Field::Rubric,
        "expected_output rubric ground_truth expected expected_answer expected_response \
         expected_result expected_outcome reference_answer ideal_answer golden_answer answer",
    ),
    (Field::MustInclude, "must_include should_include"),
    (
        Field::MustNot,
        "must_not should_not must_not_include forbidden_behavior forbidden_behaviors anti_patterns",
    ),
    (
        Field::Phrases,
        "must_contain should_contain output_contains expected_contains expected_keywords",
    ),
    (
        Field::ForbiddenPhrases,
        "must_not_contain should_not_contain output_not_contains forbidden_keywords",
    ),
    (Field::Tools, "expect_tools expected_tools required_tools"),
    (Field::ForbiddenTools, "reject_tools forbidden_tools"),
    (Field::Script, "expected_script expected_scripts"),
    (Field::References, "expected_references"),
    (Field::Workflow, "expected_workflow"),
    (Field::MaxTurns, "max_turns max_iterations"),
    (Field::MaxTokens, "max_tokens"),
    (Field::MaxToolCalls, "max_tool_calls"),
    (Field::Source, "source"),
];

/// Keys that name, file or explain something, and cannot change what it means.
const LABELS: &str = "id name title label slug description desc summary about note notes comment \
    comments reason rationale why purpose tag tags labels category categories group suite kind \
    type scenario_type difficulty priority severity confidence level author owner created updated \
    date version schema_version skill skills skill_name skill_path eval_name eval_id case_id \
    test_name test_id scope scope_note issue url link metadata license area topic trap reasoning \
    trigger_keywords";

/// Every key that is read, in the order in which to read them.
pub fn all() -> impl Iterator<Item = (Field, &'static str)> {
    let fields = FIELDS.iter();
    fields.flat_map(|(field, keys)| keys.split_whitespace().map(|key| (*field, key)))
}

pub fn of(field: Field) -> impl Iterator<Item = &'static str> {
    all().filter(move |it| it.0 == field).map(|it| it.1)
}

/// The field of a key as it is written.
pub fn field_of(key: &str) -> Option<Field> {
    let key = normalised(key);
    all().find(|it| it.1 == key).map(|it| it.0)
}

pub fn is_label(key: &str) -> bool {
    let is_private = key.starts_with(['_', '$', '/', '#']) || key.starts_with("x-");
    let key = normalised(key);
    is_private || LABELS.split_whitespace().any(|label| label == key)
}

/// `expectedOutput` and `expected-output` are `expected_output`.
pub fn normalised(key: &str) -> String {
    let mut snake = String::new();
    let mut follows_lower_case = false;
    for c in key.chars() {
        if c.is_uppercase() && follows_lower_case {
            snake.push('_');
        }
        follows_lower_case = c.is_lowercase();
        match c {
            '-' | ' ' => snake.push('_'),
            _ => snake.extend(c.to_lowercase()),
        }
    }
    snake
}
