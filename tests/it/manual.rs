//! Runs the manual's examples, and holds them to the output that it shows.
//!
//! Each page starts in a fresh copy of the example project, and its code blocks run in order:
//!
//! | block | what happens |
//! |---|---|
//! | `console` | each `$ command` is run, and must print what follows it. `…` stands for anything |
//! | `console elsewhere` | nothing: it shows a repository or an agent that the tests lack |
//! | `LANGUAGE PATH` | the file is written |
//!
//! `SKILLDECK_BLESS=1` puts the real output in the place of any that differs.

mod links;
mod model;

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use regex::Regex;

use crate::support::model::Server;
use crate::support::{BINARY, Output, Scratch};

struct CodeBlock {
    info: String,
    text: String,
}

/// A command of a console block, and the output that the page shows under it.
struct Example<'a> {
    command: &'a str,
    shown: &'a str,
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn pages() -> Vec<PathBuf> {
    let docs = fs::read_dir(root().join("docs")).unwrap();
    let mut pages: Vec<_> = docs.map(|entry| entry.unwrap().path()).collect();
    pages.retain(|path| path.is_file());
    pages.push(root().join("README.md"));
    pages
}

fn code_blocks(page: &str) -> Vec<CodeBlock> {
    let mut blocks = Vec::new();
    let mut events = Parser::new(page);
    while let Some(event) = events.next() {
        if let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) = event {
            let mut text = String::new();
            while let Some(Event::Text(part)) = events.next() {
                text += &part;
            }
            let info = info.into_string();
            blocks.push(CodeBlock { info, text });
        }
    }
    blocks
}

fn examples_in(block: &str) -> Vec<Example<'_>> {
    let block = block.strip_prefix("$ ").expect("it starts with a command");
    let mut examples = Vec::new();
    for part in block.split("\n$ ") {
        let (command, shown) = part.split_once('\n').unwrap_or((part, ""));
        examples.push(Example { command, shown });
    }
    examples
}

/// Columns are as wide as their longest cell, which may be one that the page leaves out.
fn with_single_spaces(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

impl Example<'_> {
    /// Both streams, in the order in which they were written.
    fn run(&self, scratch: &Scratch) -> String {
        let script = format!("exec 2>&1; {}", self.command);
        let output = Output::of(&mut scratch.command("sh", &["-c", &script]));
        output
            .stdout
            .replace(scratch.project.to_str().unwrap(), "/home/you/acme")
            .replace(scratch.home.to_str().unwrap(), "/home/you")
    }

    fn shows(&self, printed: &str) -> bool {
        let shown = with_single_spaces(self.shown);
        let parts = shown.split('…').map(|part| regex::escape(part.trim()));
        let pattern = format!("^{}$", parts.collect::<Vec<_>>().join(".*"));
        let pattern = Regex::new(&pattern).unwrap();
        pattern.is_match(&with_single_spaces(printed))
    }
}

/// A page that runs `init` itself starts in an empty folder.
fn scratch_for(page: &str, server: &Server) -> Scratch {
    let mut scratch = Scratch::new();
    scratch.install_program("skilldeck", &format!("exec '{BINARY}' \"$@\""));
    scratch.configure(format!("[providers.example]\nbase_url = '{}'", server.url));
    if !page.contains("$ skilldeck init") {
        scratch.expect_exit(0, &["init"]);
        scratch.commit_all();
    }
    if page.contains("$ skilldeck usage") {
        crate::usage::add_real_logs(&scratch);
    }
    scratch
}

/// Gives a complaint for each example that is wrong, or else how many there are.
fn check_page(path: &Path, server: &Server) -> Result<usize, String> {
    let page = fs::read_to_string(path).unwrap();
    let scratch = scratch_for(&page, server);
    let mut blessed = String::new();
    let mut rest = page.as_str();
    let mut complaints = String::new();
    let mut count = 0;
    for block in code_blocks(&page) {
        match block.info.split_once(' ') {
            Some(("console", "elsewhere")) => {}
            Some((_language, file)) => scratch.write(file, &block.text),
            None if block.info == "console" => {
                let (before, after) = rest.split_once(&block.text).unwrap();
                blessed += before;
                rest = after;
                for example in examples_in(block.text.trim_end()) {
                    let mut printed = example.run(&scratch);
                    if example.shows(&printed) {
                        printed = example.shown.to_owned();
                    } else {
                        let command = example.command;
                        complaints +=
                            &format!("{}: `{command}` prints:\n{printed}\n", path.display());
                    }
                    blessed += format!("$ {}\n{printed}", example.command).trim_end();
                    blessed.push('\n');
                    count += 1;
                }
            }
            None => {}
        }
    }
    if complaints.is_empty() {
        return Ok(count);
    }
    if std::env::var_os("SKILLDECK_BLESS").is_some() {
        fs::write(path, blessed + rest).unwrap();
    }
    Err(complaints)
}

#[test]
fn the_examples_print_what_the_manual_shows() {
    let server = Server::answering(|request, _| model::answer(request));
    let mut complaints = String::new();
    let mut examples = 0;
    for page in pages() {
        match check_page(&page, &server) {
            Ok(count) => examples += count,
            Err(complaint) => complaints += &complaint,
        }
    }
    assert!(complaints.is_empty(), "{complaints}");
    assert!(examples > 50, "only {examples} examples were found");
}

#[test]
fn only_an_ellipsis_stands_for_output_that_is_left_out() {
    let shows = |shown, printed| Example { command: "", shown }.shows(printed);
    assert!(shows("a  b\n…\nd (… ms)", "a b\nc\nd (12 ms)\n"));
    assert!(!shows("a\nc", "a\nb\nc"));
    assert!(!shows("b\n…\na", "a\nb"));
    assert!(!shows("", "error"));
}
