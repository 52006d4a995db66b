//! Everything that a key or the palette can do. This one table feeds the keys, the palette, the help
//! and `docs/keys.md`.

/// Where a key applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Context {
    /// Anywhere but in text being typed.
    Normal,
    Editor,
}

impl Context {
    pub const ALL: [Self; 2] = [Self::Normal, Self::Editor];

    pub fn name(self) -> &'static str {
        match self {
            Self::Normal => "normal",
            Self::Editor => "editor",
        }
    }
}

pub struct Spec {
    pub action: Action,
    /// Its name in the user's config.
    pub name: &'static str,
    pub about: &'static str,
    /// The default keys for each [`Context`], separated by spaces.
    pub keys: [&'static str; 2],
}

macro_rules! actions {
    ($($group:literal { $($id:ident $name:literal $normal:literal $editor:literal $about:literal;)+ })+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Action { $($($id,)+)+ }
        pub static GROUPS: &[(&str, &[Spec])] =
            &[$(($group, &[$(Spec { action: Action::$id, name: $name, about: $about, keys: [$normal, $editor] }),+])),+];
    };
}

/// The group that the palette leaves out.
pub const MOVING: &str = "Moving";

pub fn all() -> impl Iterator<Item = &'static Spec> {
    GROUPS.iter().flat_map(|(_, specs)| *specs)
}

impl Action {
    fn is_in(self, groups: &[&str]) -> bool {
        GROUPS.iter().any(|(group, specs)| {
            groups.contains(group) && specs.iter().any(|spec| spec.action == self)
        })
    }

    pub fn is_screen(self) -> bool {
        use Action::*;
        matches!(
            self,
            AuthorScreen | TestsScreen | DiscoverScreen | PlansScreen | FactoryScreen
        )
    }

    pub fn is_movement(self) -> bool {
        self.is_in(&[MOVING])
    }

    pub fn belongs_to_author(self) -> bool {
        self.is_in(&["Skills", "Editing"]) || matches!(self, Self::Run | Self::RunWith)
    }
}

actions! {
    "Workbench" {
        Palette "palette" ": ctrl-p" "ctrl-p" "Open the command palette";
        Help "help" "? f1" "f1" "Show the keys";
        Back "back" "esc" "esc" "Go back, or cancel";
        Quit "quit" "q ctrl-q" "ctrl-q" "Quit";
        Interrupt "interrupt" "ctrl-c" "" "Stop what is running, or quit";
        Suspend "suspend" "ctrl-z" "ctrl-z" "Suspend to the shell";
        Zoom "zoom" "z" "" "Give the whole screen to this pane, or take it back";
        ChooseTheme "theme" "" "" "Choose a theme";
        Rescan "rescan" "ctrl-l" "ctrl-l" "Read the project again and redraw";
    }
    "Skills" {
        Filter "filter" "/" "" "Find a skill by name, path or description";
        Regroup "group" "g" "" "Group the tree by folder, authority, tier or tag";
        FoldAll "fold-all" "-" "" "Fold or unfold every group";
        NewSkill "new" "n" "" "Create a skill from a template";
        Init "init" "i" "" "Create the starter project";
        NextProblem "next-problem" "] f8" "f8" "Go to the next problem";
        JumpBack "jump-back" "ctrl-o backspace" "ctrl-o" "Return to where the last jump started";
        ShowCascade "cascade" "c" "" "Go to the cascade";
        ShowMiddleware "middleware" "m" "" "Go to the middleware list";
        ShowProblems "problems" "!" "" "Go to the problems";
        Portability "portability" "" "" "Show how each agent would take this skill";
        Catalogue "catalogue" "$" "" "Show what listing the skills costs, and which compete";

    }
    "Screens" {
        AuthorScreen "author" "1" "" "Go to the Author screen";
        TestsScreen "tests" "2" "" "Go to the Tests screen";
        DiscoverScreen "discover" "3" "" "Go to the Discover screen, to find a skill for a task";
        PlansScreen "plans" "4" "" "Go to the Plans screen";
        FactoryScreen "factory" "5" "" "Go to the Factory screen";
    }
    "Testing" {
        Test "test" "t" "" "Test this skill from its recordings; on the Tests screen, all skills";
        Record "record" "T" "" "Run the stale cases with the model, and record them";
        Trust "trust" "W" "" "Let the watcher run this folder's test cases, or stop it";
        Compare "compare" "C" "" "Measure this skill with and without";
        Triggers "triggers" "" "" "Measure whether this skill is chosen for the right requests";
        Baseline "baseline" "" "" "Pin what this skill does today as test cases";
        SaveCase "save-case" "S" "" "Save the finished run as a test case";
        Report "report" "" "" "Write the test results as an HTML page";
    }
    "Generating" {
        Compile "compile" "" "" "Turn this markdown skill into a module";
        Decompile "decompile" "" "" "Turn this code skill into a markdown skill";
        Revise "revise" "" "" "Infer this skill's missing metadata and rewrite its prose";
        Architect "architect" "N" "" "Plan new skills from a description";
        Compose "compose" "O" "" "Plan a task across several skills";
        Workflow "workflow" "" "" "Make the plan of a named workflow";
        Build "build" "B" "" "Build or improve a skill in the factory";
        TuneDescription "tune-description" "" "" "Improve this skill's description against its trigger queries";
        Autoresearch "autoresearch" "" "" "Run only the factory's experiments on this skill";
        Evaluate "evaluate" "" "" "Score this skill against its gold cases";
        Handoff "handoff" "" "" "Show where the open build stands";
        Premortem "premortem" "" "" "List how this skill could fail";
        Introspect "introspect" "K" "" "Look something up in the docs, the source and the project";
    }
    "Sharing" {
        Refresh "refresh" "F" "" "Clone and index the sources";
        Audit "audit" "" "" "Read this skill for danger";
        Install "install" "I" "" "Export this skill into an agent's folder";
        Dispatch "dispatch" "D" "" "Send a task to a coding harness, with the skills that fit it";
        Vault "vault" "" "" "List the vault, and verify each skill in it";
        Installed "installed" "" "" "Show each skill by agent as same, different or missing";
    }
    "Reviewing" {
        Approve "approve" "A" "" "Approve what is under review";
        Drop "drop" "x" "" "Drop or reject what is under review";
        Review "review" "" "" "Review the change that is waiting";
        UndoChange "undo-change" "" "" "Take back the last change that was applied";
    }
    "Running" {
        Run "run" "r" "" "Run this skill";
        RunWith "run-with" "R" "" "Run this skill, asking for a request and arguments first";
        Reply "reply" "a" "" "Reply to the skill's answer, or comment on the plan";
        ShowPrompt "prompt" "P" "" "Show the prompt and tools that the model would get, with no call made";
        OpenRun "runs" "o" "" "Open a saved run; on their screens, a plan or a build";
        ShowTranscript "transcript" "v" "" "Go to the transcript";
        ChooseModel "model" "M" "" "Choose the model";
        Doctor "doctor" "" "" "Show the sandbox, and the permissions that this project has";
        ToggleElicit "elicit" "" "" "Switch skills' questions on or off";
    }
    "Editing" {
        Edit "edit" "e" "" "Edit the file";
        ExternalEditor "external-editor" "E" "" "Edit the file in $VISUAL or $EDITOR";
        Preview "preview" "p" "" "Switch between source and rendered Markdown; pause a running plan";
        Save "save" "ctrl-s" "ctrl-s" "Save";
        Diff "diff" "d ctrl-d" "ctrl-d" "Compare unsaved edits with the file on disk";
        Unsaved "unsaved" "U" "" "List the files with unsaved edits";
        Fix "fix" "f" "ctrl-t" "Make the safe fixes in this file";
        Complete "complete" "" "ctrl-n ctrl-space" "Complete the key, skill, tool or argument";
        Definition "definition" "f12" "f12" "Go to the base, middleware or link under the cursor";
        Undo "undo" "u ctrl-u" "ctrl-u" "Undo";
        Redo "redo" "ctrl-r" "ctrl-r ctrl-y" "Redo";
        Search "search" "ctrl-f" "ctrl-f" "Search the text";
        SearchNext "search-next" "ctrl-g f3" "ctrl-g f3" "Go to the next match";
        Copy "copy" "y" "ctrl-c" "Copy to the clipboard";
        Cut "cut" "" "ctrl-x" "Cut the selection";
        Paste "paste" "" "ctrl-v" "Paste what was last cut or copied";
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

#[test]
fn the_reference_is_current() {
    let mut page = String::from(
        "# Keys\n\nThe action's name is what the palette lists and what [key bindings](configuration.md#keys) use. This page is made \
         from `src/tui/actions.rs`.\n",
    );
    for (group, specs) in GROUPS {
        page += &format!(
            "\n## {group}\n\n| action | keys | while typing | what it does |\n|---|---|---|---|\n"
        );
        for spec in *specs {
            let [normal, editor] = spec.keys.map(|keys| {
                keys.split_whitespace()
                    .map(|key| format!("`{key}`"))
                    .collect::<Vec<_>>()
                    .join(" ")
            });
            page += &format!("| {} | {normal} | {editor} | {} |\n", spec.name, spec.about);
        }
    }
    crate::base::testing::assert_page("keys.md", &page);
}

#[test]
fn no_key_has_two_actions() {
    let mut seen = std::collections::HashSet::new();
    for (context, key) in all()
        .flat_map(|spec| spec.keys.into_iter().enumerate())
        .flat_map(|(n, keys)| keys.split_whitespace().map(move |key| (n, key)))
    {
        assert!(seen.insert((context, key)), "{key}");
    }
}
