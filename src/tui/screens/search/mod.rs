//! The Search screen: finds a text in the project's files as it is typed, and replaces it through a
//! diff. A worker reads the files, and gives up as soon as there is a newer query.

mod view;

use std::collections::HashMap;
use std::mem;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers, MouseEvent, MouseEventKind};
use ratatui::layout::{Position, Rect};

use super::excerpt::Excerpts;
use super::{Place, ProjectChange, Response, Screen};
use crate::ops::search::{Case, Hit, Query, Search, Syntax};
use crate::tui::actions::{Action, ActionHint};
use crate::tui::app::{App, Outbox};
use crate::tui::layers::{Hint, Input};
use crate::tui::shared::Shared;
use crate::tui::widgets::{Canvas, Click, Field, List};
use crate::tui::worker::Worker;

/// The search stops here. A replacement still covers every match.
const MAX_HITS: usize = 2000;
/// The hits so far are shown this often.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(40);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Typing {
    Query,
    Replacement,
}

struct Request {
    number: u64,
    search: Search,
}

/// Some of a request's hits, which follow those that were sent before.
struct Reply {
    number: u64,
    hits: Vec<Hit>,
    is_last: bool,
}

pub struct SearchScreen {
    query: Field,
    replacement: Field,
    typing: Typing,
    syntax: Syntax,
    case: Case,
    /// The project, and then the skill and the file that were selected when the screen opened.
    places: Vec<PathBuf>,
    place_index: usize,
    unsaved: HashMap<Arc<Path>, Arc<str>>,

    /// What the hits are of, or why the query is not valid. `None` while it is empty.
    compiled: Option<Result<Query, String>>,
    hits: Vec<Hit>,
    /// The hits stay on screen until those of a newer request come, so nothing flickers.
    shown_number: u64,
    newest_number: u64,
    is_searching: bool,
    /// The project has changed since the last search.
    is_outdated: bool,
    list: List,
    excerpts: Excerpts,
    worker: Worker<Request>,
}

impl Screen for SearchScreen {
    fn draw(&mut self, canvas: &mut Canvas, area: Rect, shared: &Shared) {
        if mem::take(&mut self.is_outdated) {
            self.search(shared);
        }
        self.draw_search(canvas, area, shared);
    }

    fn hints(&self, _: &Shared) -> Vec<ActionHint> {
        Vec::new()
    }

    fn act(&mut self, _: Action, _: &Shared) -> Response {
        Response::Ignored
    }

    fn mouse(&mut self, mouse: MouseEvent, _: &Shared) -> Response {
        let at = Position::new(mouse.column, mouse.row);
        if let Some(wheel) = Input::Mouse(mouse).action() {
            self.list.navigate(wheel, self.hits.len());
        } else if matches!(mouse.kind, MouseEventKind::Down(_))
            && self.list.select_at(at) == Some(Click::SameItem)
        {
            return self.open_hit();
        }
        Response::Done
    }

    fn text_input(&mut self, input: Input, shared: &Shared) -> Response {
        match input {
            _ if shared.is_transcript_docked => Response::Ignored,
            Input::Key(key, action) => self.key(key, action, shared),
            Input::Paste(text) => {
                self.field().paste(text);
                self.typed(shared)
            }
            Input::Mouse(_) => Response::Ignored,
        }
    }

    fn text_input_hints(&self) -> Option<Vec<Hint>> {
        let (enter, tab) = match self.typing {
            Typing::Query => ("open", "replace"),
            Typing::Replacement => ("review", "find"),
        };
        Some(vec![
            Hint::new("enter", enter),
            Hint::new("tab", tab),
            Hint::new("ctrl-r", "regex"),
            Hint::new("ctrl-t", "case"),
            Hint::new("ctrl-s", "where"),
            Hint::new("esc", "back"),
        ])
    }

    fn open(&mut self) -> Response {
        Response::then(App::take_search_context)
    }

    fn project_changed(&mut self, change: &ProjectChange, _: &Shared) {
        for saved in change.update.changes.paths() {
            self.unsaved.remove(&*saved);
        }
        self.is_outdated = true;
    }
}

impl SearchScreen {
    pub fn new(outbox: &Outbox) -> Self {
        let outbox = outbox.clone();
        Self {
            query: Field::default(),
            replacement: Field::default(),
            typing: Typing::Query,
            syntax: Syntax::default(),
            case: Case::default(),
            places: vec![PathBuf::new()],
            place_index: 0,
            unsaved: HashMap::new(),
            compiled: None,
            hits: Vec::new(),
            shown_number: 0,
            newest_number: 0,
            is_searching: false,
            is_outdated: false,
            list: List::default(),
            excerpts: Excerpts::default(),
            worker: Worker::spawn(move |request, is_superseded| {
                find_hits(&request, is_superseded, &outbox);
            }),
        }
    }

    fn field(&mut self) -> &mut Field {
        match self.typing {
            Typing::Query => &mut self.query,
            Typing::Replacement => &mut self.replacement,
        }
    }

    fn key(&mut self, key: KeyEvent, action: Option<Action>, shared: &Shared) -> Response {
        if let Some(movement) = Input::Key(key, action).action_while_typing() {
            self.list.navigate(movement, self.hits.len());
            return Response::Done;
        }
        let is_control = key.modifiers.contains(KeyModifiers::CONTROL);
        match (key.code, self.typing) {
            (KeyCode::Esc | KeyCode::F(_), _) => return Response::Ignored,
            (KeyCode::Char('c'), _) if is_control => {
                return Response::then(|app| app.act(Action::Back));
            }
            (KeyCode::Enter, Typing::Query) => return self.open_hit(),
            (KeyCode::Enter, Typing::Replacement) => return self.replace(shared),
            (KeyCode::Tab | KeyCode::BackTab, Typing::Query) => self.typing = Typing::Replacement,
            (KeyCode::Tab | KeyCode::BackTab, Typing::Replacement) => self.typing = Typing::Query,
            (KeyCode::Char(letter @ ('r' | 't' | 's')), _) if is_control => {
                self.switch(letter);
                self.list.selected = 0;
                self.search(shared);
            }
            _ if self.field().key(key) => return self.typed(shared),
            _ => {}
        }
        Response::Done
    }

    fn switch(&mut self, letter: char) {
        match letter {
            'r' => self.syntax = self.syntax.other(),
            't' => self.case = self.case.other(),
            _ => self.place_index = (self.place_index + 1) % self.places.len(),
        }
    }

    fn typed(&mut self, shared: &Shared) -> Response {
        if self.typing == Typing::Query {
            self.list.selected = 0;
            self.search(shared);
        }
        Response::Done
    }

    fn current_search(&self, shared: &Shared) -> Option<Search> {
        Some(Search {
            snapshot: shared.snapshot().clone(),
            query: self.compiled.as_ref()?.clone().ok()?,
            place: self.places[self.place_index].clone(),
            unsaved: self.unsaved.clone(),
        })
    }

    fn search(&mut self, shared: &Shared) {
        let text = self.query.text();
        let compile = || Query::new(text, self.syntax, self.case).map_err(|why| why.message);
        self.compiled = (!text.is_empty()).then(compile);
        self.newest_number += 1;
        let number = self.newest_number;
        let search = self.current_search(shared);
        self.is_searching = search.is_some();
        match search {
            Some(search) => self.worker.request(Request { number, search }),
            None => self.hits.clear(),
        }
    }

    fn receive(&mut self, reply: Reply) {
        if reply.number != self.newest_number {
            return;
        }
        if mem::replace(&mut self.shown_number, reply.number) != reply.number {
            self.hits.clear();
        }
        self.hits.extend(reply.hits);
        self.is_searching = !reply.is_last;
    }

    fn open_hit(&self) -> Response {
        let Some(hit) = self.hits.get(self.list.selected) else {
            return Response::Done;
        };
        let place = Place::new(&hit.path, hit.at);
        let pattern = self
            .compiled
            .clone()
            .and_then(Result::ok)
            .map(|it| it.pattern);
        Response::then(move |app| {
            app.jump_to(place);
            if let Some(pattern) = pattern {
                app.mark_matches(&pattern);
            }
        })
    }

    fn replace(&self, shared: &Shared) -> Response {
        let Some(mut search) = self.current_search(shared) else {
            return Response::say("Type what to find first.");
        };
        let replacement = self.replacement.text().to_owned();
        if let Err(failure) = search.query.check_replacement(&replacement) {
            return Response::say(failure.message);
        }
        Response::then(|app| {
            app.propose(move |snapshot| {
                search.snapshot = snapshot.clone();
                Ok(search.replace(&replacement))
            });
        })
    }
}

fn find_hits(request: &Request, is_superseded: &dyn Fn() -> bool, outbox: &Outbox) {
    let send = |hits, is_last| {
        let number = request.number;
        let reply = Reply {
            number,
            hits,
            is_last,
        };
        outbox.call(|app| app.screens.get_mut::<SearchScreen>().receive(reply));
    };
    let mut unsent = Vec::new();
    let mut total = 0;
    let mut last_sent = Instant::now();
    request.search.run(MAX_HITS, |hits| {
        let wanted = hits.len().min(MAX_HITS - total);
        unsent.extend(hits.into_iter().take(wanted));
        total += wanted;
        if total == MAX_HITS || is_superseded() {
            return ControlFlow::Break(());
        }
        if !unsent.is_empty() && last_sent.elapsed() > PROGRESS_INTERVAL {
            send(mem::take(&mut unsent), false);
            last_sent = Instant::now();
        }
        ControlFlow::Continue(())
    });
    send(unsent, true);
}

impl App {
    /// Has the search take in the unsaved edits, and what is selected now.
    fn take_search_context(&mut self) {
        let mut places = vec![PathBuf::new()];
        let skill = self.selected_skill().filter(|skill| skill.form.owns_folder);
        places.extend(skill.map(|skill| skill.folder().to_owned()));
        places.extend(self.file_on_screen().map(|file| file.to_path_buf()));
        places.dedup();
        let unsaved = self.unsaved_texts();
        let screen = self.screens.get_mut::<SearchScreen>();
        screen.places = places;
        screen.place_index = 0;
        screen.unsaved = unsaved;
        screen.typing = Typing::Query;
        screen.is_outdated = true;
    }

    /// Goes to the Search screen for just the file on screen.
    pub fn replace_in_file(&mut self, query: &str, syntax: Syntax) {
        self.open_screen(Action::SearchScreen);
        let screen = self.screens.get_mut::<SearchScreen>();
        screen.place_index = screen.places.len() - 1;
        screen.query = Field::new(query);
        screen.syntax = syntax;
        if !query.is_empty() {
            screen.typing = Typing::Replacement;
        }
    }
}
