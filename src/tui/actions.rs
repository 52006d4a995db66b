//! Everything that a key or the palette can do. The one table here feeds the keymap, the palette,
//! the help and `docs/keys.md`.

/// Where a key applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Context {
    /// Anywhere but in a file that is being edited.
    Normal,
    Editor,
}

impl Context {
    pub const ALL: [Self; 2] = [Self::Normal, Self::Editor];

    /// The name of its `[keys]` table in the user's config.
    pub fn name(self) -> &'static str {
        match self {
            Self::Normal => "normal",
            Self::Editor => "editor",
        }
    }
}

/// An action's row in the table.
pub struct Spec {
    pub action: Action,
    /// Its name in the palette and in the user's config.
    pub name: &'static str,
    pub about: &'static str,
    /// The default keys for each of [`Context::ALL`], separated by spaces.
    pub keys: [&'static str; 2],
}

/// The actions under one heading of the help.
pub struct Group {
    pub title: &'static str,
    pub specs: &'static [Spec],
}

/// An action to name in the bottom line, beside its key.
pub struct ActionHint {
    pub action: Action,
    pub label: &'static str,
}

/// Defines [`Action`] and [`GROUPS`]. A row has the variant, its name, its keys, its keys while
/// typing, and what it does.
macro_rules! actions {
    ($($title:literal {
        $($variant:ident $name:literal $normal:literal $editor:literal $about:literal;)+
    })+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Action { $($($variant,)+)+ }

        pub static GROUPS: &[Group] = &[$(Group {
            title: $title,
            specs: &[$(Spec {
                action: Action::$variant,
                name: $name,
                about: $about,
                keys: [$normal, $editor],
            }),+],
        }),+];
    };
}

actions! {
    "Workbench" {
        Palette "palette" ": ctrl-p" "ctrl-p" "Open the command palette";
        Help "help" "? f1" "f1" "Show the keys";
        Back "back" "esc" "esc" "Go back, or close a pop-up";
        Quit "quit" "q ctrl-q" "ctrl-q" "Quit";
        Interrupt "interrupt" "ctrl-c" "" "Stop what is running, or quit";
        Suspend "suspend" "ctrl-z" "ctrl-z" "Suspend to the shell";
        Zoom "zoom" "z" "" "Give the whole screen to this pane, or take it back";
        Results "results" "L" "" "List earlier comparisons, trigger evals and audits";
        ForgetUsage "forget-usage" "" "" "Remove the counts of real use, and stop reading the logs";
        ChooseTheme "theme" "" "" "Choose a theme";
        Rescan "rescan" "ctrl-l" "ctrl-l" "Read the project again and redraw";
    }
    "Layout" {
        Grow "grow" ">" "" "Make this pane larger";
        Shrink "shrink" "<" "" "Make this pane smaller";
        HidePane "hide-pane" "_" "" "Hide this pane unless it has the keys, or stop hiding it";
        MoveTranscript "move-transcript" "\\" "" "Put the transcript beside the editor, or under it";
        ResetLayout "reset-layout" "=" "" "Show every pane at its usual size";
    }
    "Skills" {
        Overview "overview" "0" "" "Go to the overview";
        Filter "filter" "/" "" "Find a skill by name, path or description";
        Regroup "group" "g" "" "Group the tree by folder, authority, tier or tag";
        FoldAll "fold-all" "-" "" "Fold or unfold every group";
        NewSkill "new" "n" "" "Create a skill from a template";
        Init "init" "i" "" "Create the example project";
        NextProblem "next-problem" "] f8" "f8" "Go to the next problem";
        JumpBack "jump-back" "ctrl-o backspace" "ctrl-o" "Return to where the last jump started";
        ShowCascade "cascade" "c" "" "Go to the cascade";
        ShowMiddleware "middleware" "m" "" "Go to the middleware list";
        ShowProblems "problems" "!" "" "Go to the problems";
        Ignore "ignore" "#" "" "Ignore this problem's rule or path, in skilldeck.toml";
        Portability "portability" "" "" "Show how each agent would take this skill";
        Catalogue "catalogue" "$" "" "Show what listing the skills costs, and which compete";
    }
    "Files" {
        FileMenu "files" "." "" "List what can be done with this skill or file";
        OpenFile "open-file" "b" "" "Open any file of the project";
        NewFile "new-file" "+" "" "Create a file or a folder";
        Rename "rename" "f2" "f2" "Rename this skill or file, and mend what refers to it";
        Move "move" "" "" "Move this skill or file, and mend what refers to it";
        Duplicate "duplicate" "" "" "Copy this skill or file under a new name";
        Remove "remove" "delete" "" "Remove this skill or file";
    }
    "Git" {
        OnlyChanged "only-changed" "V" "" "List only the changed skills, or all again";
        NextChange "next-change" "} f7" "f7" "Go to the next changed lines";
        RevertHunk "revert-hunk" "H" "f9" "Put the changed lines at the cursor back";
        ChooseRevision "revision" "@" "" "Compare with another revision than HEAD";
    }
    "Screens" {
        AuthorScreen "author" "1" "" "Go to the Author screen";
        TestsScreen "tests" "2" "" "Go to the Tests screen";
        DiscoverScreen "discover" "3" "" "Go to the Discover screen, to find a skill for a task";
        PlansScreen "plans" "4" "" "Go to the Plans screen";
        FactoryScreen "factory" "5" "" "Go to the Factory screen";
        UsageScreen "usage" "6" "" "Go to the Usage screen, to see which skills fire in your agents";
        ProblemsScreen "all-problems" "X" "" "List every problem, by cause, rule, folder or skill";
        SearchScreen "search-all" "s" "" "Search and replace in all files";
        ChangesScreen "changes" "w" "" "Show what has changed in git, and what that affects";
    }
    "Testing" {
        Test "test" "t" "" "Test this skill from its recordings, or on the overview all skills";
        Record "record" "T" "" "Run the stale cases with the model, and record them";
        RecordAfresh "record-afresh" "" "" "Record this skill, forgetting an interrupted run";
        LiveTests "live-tests" "J" "" "Run stale cases with the model on every save, up to a limit";
        Trust "trust" "W" "" "Let the watcher run this folder's test cases, or stop it";
        TestInHarness "test-in-harness" "" "" "Run this skill's cases in a real coding agent";
        Compare "compare" "C" "" "Measure this skill with and without";
        Triggers "triggers" "" "" "Measure whether this skill is chosen for the right requests";
        WouldTrigger "would-trigger" "" "" "Ask whether one request would trigger this skill";
        NewCase "new-case" "ctrl-n" "" "Add a test case to this skill";
        NewQuery "new-query" "" "" "Add a trigger query to this skill";
        DraftCases "draft-cases" "" "" "Have the model draft test cases for this skill";
        Baseline "baseline" "" "" "Pin what this skill does today as test cases";
        SaveCase "save-case" "S" "" "Save the conversation as a test case";
        Report "report" "" "" "Write the test results as an HTML page";
    }
    "Generating" {
        Compile "compile" "" "" "Turn this markdown skill into a module";
        Decompile "decompile" "" "" "Turn this code skill into a markdown skill";
        Revise "revise" "" "" "Have the model improve this skill's description and prose";
        Architect "architect" "N" "" "Plan new skills from a description";
        ArchitectAfresh "architect-afresh" "" "" "Plan new skills, forgetting an interrupted run";
        BuildLive "build-live" "" "" "Write the open plan's skills, and run their cases live";
        Compose "compose" "O" "" "Plan a task across several skills";
        Workflow "workflow" "" "" "Make the plan of a named workflow";
        RestartPlan "restart-plan" "" "" "Carry out the open plan, forgetting an interrupted run";
        Build "build" "B" "" "Build or improve a skill in the factory";
        TuneDescription "tune-description" "" ""
            "Improve this skill's description against its trigger queries";
        Autoresearch "autoresearch" "" "" "Run only the factory's experiments on this skill";
        Evaluate "evaluate" "" "" "Score this skill against its gold cases";
        Handoff "handoff" "" "" "Show where the open build stands";
        Premortem "premortem" "" "" "List how this skill could fail";
        Introspect "introspect" "K" "" "Look something up in the docs, the source and the project";
        Index "index" "" "" "Build the index for a search by meaning";
    }
    "Sharing" {
        Refresh "refresh" "F" "" "Clone and index the sources";
        Audit "audit" "" "" "Read this skill for danger";
        AuditReview "audit-review" "" "" "Audit this skill, and have the model read it too";
        Probe "probe" "" "" "Ask one of your agents what it lists";
        Export "export" "" "" "Flatten this skill into a plain folder";
        Install "install" "I" "" "Export this skill into an agent's folder";
        Dispatch "dispatch" "D" "" "Send a task to a coding harness, with the skills that fit it";
        Vault "vault" "" "" "List the vault, and verify each skill in it";
        VaultAdd "vault-add" "" "" "Audit a skill from a git URL or a folder, and keep it";
        VaultRemove "vault-remove" "" "" "Remove a skill from the vault";
        Installed "installed" "" "" "Show skills by agent, to update, switch off or uninstall one";
        Update "update" "" "" "Bring every installed copy up to date";
        Manifests "manifests" "" "" "Make or update the plugin and marketplace manifests";
    }
    "Reviewing" {
        Approve "approve" "A" "" "Approve what is under review";
        Drop "drop" "x" "" "Drop or reject what is under review";
        Review "review" "" "" "Review the change that is waiting";
        UndoChange "undo-change" "Z" "" "Take back the last change that was applied";
    }
    "Running" {
        Run "run" "r" "" "Run this skill, with its last request";
        RunWith "run-with" "R" "" "Run this skill with a new request";
        Reply "reply" "a" "" "Write a reply, or answer a question";
        Branch "branch" "," "" "Go back to a turn, and try it again under the skill as it is now";
        SideBySide "side-by-side" "|" "" "Compare with a branch, another model, or no skill";
        OtherSide "other-side" ";" "" "Go to the other of two conversations that are side by side";
        MadeFiles "made-files" "Y" "" "Open or keep the files that this run made";
        RunFolder "run-folder" "~" "" "Have new runs work in the project, or in a scratch folder";
        Jobs "jobs" "Q" "" "List the jobs, with their progress and their questions";
        ShowPrompt "prompt" "P" ""
            "Show the prompt and tools that the model would get, with no call made";
        OpenRun "runs" "o" "" "Open a saved run or conversation";
        ShowTranscript "transcript" "v" "" "Go to the transcript, or to a question that waits";
        ChooseModel "model" "M" "" "Choose the model";
        Doctor "doctor" "" "" "Show the sandbox, and the permissions that this project has";
        Permissions "permissions" "" "" "Widen the sandbox for this project, or take that back";
        ToggleElicit "elicit" "" "" "Switch skills' questions on or off";
    }
    "Editing" {
        Edit "edit" "e" "" "Edit the file";
        ExternalEditor "external-editor" "E" "" "Edit the file in $VISUAL or $EDITOR";
        Preview "preview" "p" "" "Switch between source and rendered Markdown";
        Save "save" "ctrl-s" "ctrl-s" "Save";
        Diff "diff" "d ctrl-d" "ctrl-d" "Show the unsaved edits, or else the changes in git";
        Unsaved "unsaved" "U" "" "List the files with unsaved edits";
        Fix "fix" "f" "ctrl-t" "Fix this file, or the problems under the cursor";
        Complete "complete" "" "ctrl-n ctrl-space" "Complete the key, skill, tool or argument";
        Definition "definition" "f12" "f12" "Go to the base, middleware or link under the cursor";
        Undo "undo" "u ctrl-u" "ctrl-u" "Undo";
        Redo "redo" "ctrl-r" "ctrl-r ctrl-y" "Redo";
        Search "search" "ctrl-f" "ctrl-f" "Search the text";
        SearchNext "search-next" "ctrl-g f3" "ctrl-g f3" "Go to the next match";
        Replace "replace" "% f4" "f4" "Search and replace in this file";
        Copy "copy" "y" "ctrl-c" "Copy to the clipboard";
        Cut "cut" "" "ctrl-x" "Cut the selection";
        Paste "paste" "" "ctrl-v" "Paste what was last cut or copied";
    }
    "On one screen" {
        TestAll "test-all" "" "" "Tests: test all skills from their recordings";
        RecordAll "record-all" "" "" "Tests: record the stale cases of all skills";
        MarkGood "mark-good" "" "" "Tests: mark this result as good, with a note";
        MarkBad "mark-bad" "" "" "Tests: mark this result as bad, with a note";
        Revert "revert" "" "" "Changes: put this skill or file back as git has it";
        NewTask "new-task" "" "" "Discover: search for another task";
        OpenPlan "open-plan" "" "" "Plans: open a saved plan";
        RunPlan "run-plan" "" "" "Plans: carry out the plan";
        PausePlan "pause-plan" "" "" "Plans: pause the running plan, or let it go on";
        CommentOnPlan "comment" "" "" "Plans: send the plan back with a comment";
        AddToPlan "add-to-plan" "" "" "Plans: add a step or a file to the plan";
        OpenBuild "open-build" "" "" "Factory: open an earlier build";
        ContinueBuild "continue-build" "" "" "Factory: go on with the open build";
        MomentToQuery "moment-to-query" "" "" "Usage: make this moment a trigger query";
        MomentToCase "moment-to-case" "" "" "Usage: make this moment a test case";
        Improve "improve" "" "" "Usage: test, tune or revise this skill";
        AllSkills "all-skills" "" "" "Usage: list every skill in the logs, or only this project's";
    }
    "Moving" {
        Open "open" "enter" "" "Open, or jump to the line";
        Up "up" "up k" "" "Up";
        Down "down" "down j" "" "Down";
        Left "left" "left h" "" "Fold, or go to the parent";
        Right "right" "right l" "" "Unfold a group, or a skill's files";
        PageUp "page-up" "pageup" "" "A page up";
        PageDown "page-down" "pagedown space" "" "A page down";
        First "first" "home" "" "To the start";
        Last "last" "end G" "" "To the end";
        NextPane "next-pane" "tab" "" "Next pane";
        PreviousPane "previous-pane" "shift-tab" "" "Previous pane";
    }
}

/// On `screen`, the keys of the action `from` do the action `to` instead. If `to` does not apply
/// at that moment, they keep their usual meaning.
pub struct BorrowedKeys {
    /// The action that opens the screen.
    pub screen: Action,
    pub from: Action,
    pub to: Action,
}

const fn borrow(screen: Action, from: Action, to: Action) -> BorrowedKeys {
    BorrowedKeys { screen, from, to }
}

static BORROWED_KEYS: &[BorrowedKeys] = &[
    borrow(Action::TestsScreen, Action::Test, Action::TestAll),
    borrow(Action::TestsScreen, Action::Record, Action::RecordAll),
    borrow(Action::TestsScreen, Action::NewSkill, Action::NewCase),
    borrow(Action::TestsScreen, Action::NewFile, Action::NewQuery),
    borrow(Action::TestsScreen, Action::Architect, Action::DraftCases),
    borrow(Action::TestsScreen, Action::Approve, Action::MarkGood),
    borrow(Action::TestsScreen, Action::Drop, Action::MarkBad),
    borrow(Action::ChangesScreen, Action::Drop, Action::Revert),
    borrow(Action::DiscoverScreen, Action::Filter, Action::NewTask),
    borrow(Action::PlansScreen, Action::OpenRun, Action::OpenPlan),
    borrow(Action::PlansScreen, Action::Run, Action::RunPlan),
    borrow(Action::PlansScreen, Action::Preview, Action::PausePlan),
    borrow(Action::PlansScreen, Action::Reply, Action::CommentOnPlan),
    borrow(Action::PlansScreen, Action::NewSkill, Action::AddToPlan),
    borrow(Action::FactoryScreen, Action::OpenRun, Action::OpenBuild),
    borrow(Action::FactoryScreen, Action::Run, Action::ContinueBuild),
    borrow(Action::FactoryScreen, Action::NewSkill, Action::Build),
    borrow(Action::UsageScreen, Action::NewFile, Action::MomentToQuery),
    borrow(Action::UsageScreen, Action::NewSkill, Action::MomentToCase),
    borrow(Action::UsageScreen, Action::FileMenu, Action::Improve),
    borrow(Action::UsageScreen, Action::Regroup, Action::AllSkills),
];

pub fn all() -> impl Iterator<Item = &'static Spec> {
    GROUPS.iter().flat_map(|group| group.specs)
}

impl Action {
    pub fn hint(self, label: &'static str) -> ActionHint {
        ActionHint {
            action: self,
            label,
        }
    }

    pub fn opens_screen(self) -> bool {
        self.is_in("Screens")
    }

    pub fn is_movement(self) -> bool {
        self.is_in("Moving")
    }

    /// Whether it works on the Author screen, and leads there from a screen with no use for it.
    pub fn belongs_to_author(self) -> bool {
        let groups = ["Layout", "Skills", "Files", "Git", "Editing"];
        (groups.iter().any(|group| self.is_in(group)) && self != Self::ChooseRevision)
            || matches!(self, Self::Run | Self::RunWith)
    }

    /// Whether it changes or copies the open file with no question, and so needs that file in view.
    pub fn acts_on_open_file_at_once(self) -> bool {
        matches!(
            self,
            Self::Undo
                | Self::Redo
                | Self::Fix
                | Self::RevertHunk
                | Self::Copy
                | Self::Cut
                | Self::Paste
        )
    }

    /// What this action's keys mean on the screen that `screen` opens.
    pub fn meaning_on(self, screen: Action) -> Action {
        BORROWED_KEYS
            .iter()
            .find(|keys| keys.screen == screen && keys.from == self)
            .map_or(self, |keys| keys.to)
    }

    /// For an action that only one screen has: that screen, and whose keys it takes there.
    pub fn borrowed_keys(self) -> Option<&'static BorrowedKeys> {
        if !self.is_in("On one screen") {
            return None;
        }
        BORROWED_KEYS.iter().find(|keys| keys.to == self)
    }

    fn is_in(self, group_title: &str) -> bool {
        GROUPS
            .iter()
            .filter(|group| group.title == group_title)
            .flat_map(|group| group.specs)
            .any(|spec| spec.action == self)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::base::testing::assert_page;

    const INTRODUCTION: &str = "# Keys\n\nThe action's name is what the palette lists and what \
        [key bindings](configuration.md#keys) use. This page is made from `src/tui/actions.rs`.\n";

    const ABOUT_BORROWING: &str = "\n## Keys that a screen borrows\n\nOn these screens, the keys \
        of one action do another, and so do the keys that you bind to it. With `f5 = \"preview\"`, \
        F5 also pauses a running plan. An action under [On one screen](#on-one-screen) can have \
        keys of its own too, which open its screen first.\n\n\
        | screen | the keys of | by default | do |\n|---|---|---|---|\n";

    fn spec_of(action: Action) -> &'static Spec {
        all().find(|spec| spec.action == action).unwrap()
    }

    fn as_code(keys: &str) -> String {
        let keys: Vec<_> = keys
            .split_whitespace()
            .map(|key| format!("`{key}`"))
            .collect();
        keys.join(" ")
    }

    #[test]
    fn the_reference_is_current() {
        let mut page = String::from(INTRODUCTION);
        for group in GROUPS {
            page += &format!("\n## {}\n\n", group.title);
            page += "| action | keys | while typing | what it does |\n|---|---|---|---|\n";
            for spec in group.specs {
                let [normal, editor] = spec.keys.map(as_code);
                page += &format!("| {} | {normal} | {editor} | {} |\n", spec.name, spec.about);
            }
        }
        page += ABOUT_BORROWING;
        for keys in BORROWED_KEYS {
            let screen = spec_of(keys.screen).name;
            let from = spec_of(keys.from);
            let [defaults, _] = from.keys.map(as_code);
            let to = spec_of(keys.to).name;
            page += &format!("| {screen} | {} | {defaults} | {to} |\n", from.name);
        }
        assert_page("keys.md", &page);
    }

    #[test]
    fn no_key_has_two_actions() {
        let mut seen = HashSet::new();
        for spec in all() {
            for (context, keys) in Context::ALL.into_iter().zip(spec.keys) {
                for key in keys.split_whitespace() {
                    assert!(seen.insert((context, key)), "{key}");
                }
            }
        }
    }

    #[test]
    fn every_action_of_one_screen_borrows_keys() {
        for spec in all().filter(|spec| spec.action.is_in("On one screen")) {
            assert!(spec.action.borrowed_keys().is_some(), "{}", spec.name);
        }
    }
}
