//! Typed text on the Author screen: the tree's filter, the file's search, and pastes.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::{Author, Pane, Refusal};
use crate::analysis::project::Snapshot;
use crate::base::diagnostic::Pos;
use crate::ops::live::Analysis;
use crate::ops::search::{Case, Query, Syntax};
use crate::tui::actions::Action;
use crate::tui::input::cancels;
use crate::tui::layers::{Hint, Input};
use crate::tui::screens::Response;
use crate::tui::widgets::Field;

/// What typed characters go to.
pub enum Typing {
    Nothing,
    Filter,
    File,
    Search(Search),
}

/// A search of the file on screen.
pub struct Search {
    pub query: Field,
    pub syntax: Syntax,
    /// Where the cursor was, and returns to if the search is cancelled.
    from: Pos,
    /// Whether editing goes on afterwards.
    was_editing: bool,
}

impl Typing {
    pub fn hints(&self) -> Option<Vec<Hint>> {
        match self {
            Self::Filter => Some(vec![
                Hint::new("enter", "select"),
                Hint::new("↑↓", "move"),
                Hint::new("esc", "clear"),
            ]),
            Self::Search(_) => Some(vec![
                Hint::new("enter", "stay here"),
                Hint::new("↑↓", "previous, next"),
                Hint::new("tab", "replace"),
                Hint::new("ctrl-r", "regex"),
                Hint::new("esc", "go back"),
            ]),
            Self::Nothing | Self::File => None,
        }
    }
}

impl Author {
    /// Keys for the file are not taken here, because the keymap sees those first.
    pub(super) fn take_text(&mut self, input: Input, analysis: &Analysis) -> Response {
        match (&mut self.typing, input) {
            (Typing::Filter, Input::Key(key, action)) => self.filter_key(key, action, analysis),
            (Typing::Filter, Input::Paste(text)) => {
                self.tree.filter.get_or_insert_default().paste(text);
                self.filter_changed(analysis);
            }
            (Typing::Search(_), Input::Key(key, _)) if key.code == KeyCode::Tab => {
                return self.start_replacing().unwrap_or_else(Response::say);
            }
            (Typing::Search(_), Input::Key(key, action)) => self.search_key(key, action, analysis),
            (Typing::Search(search), Input::Paste(text)) => {
                search.query.paste(text);
                self.query_changed();
            }
            (Typing::File, Input::Paste(text)) => {
                self.edit(analysis, |buffer| buffer.edit(|area| area.insert_str(text)));
            }
            _ => return Response::Ignored,
        }
        Response::Done
    }

    pub(super) fn start_filter(&mut self, snapshot: &Snapshot) {
        self.focus(Pane::Tree);
        self.typing = Typing::Filter;
        self.tree.filter = Some(Field::default());
        self.tree.refilter(snapshot);
    }

    fn filter_key(&mut self, key: KeyEvent, action: Option<Action>, analysis: &Analysis) {
        if cancels(key, action) {
            self.back(analysis);
        } else if key.code == KeyCode::Enter {
            self.tree
                .filter
                .take_if(|field| field.text().trim().is_empty());
            self.typing = Typing::Nothing;
        } else if let Some(movement) = Input::Key(key, action).action_while_typing() {
            self.act_in_tree(movement, analysis);
        } else if self.tree.filter.get_or_insert_default().key(key) {
            self.filter_changed(analysis);
        }
    }

    pub(super) fn filter_changed(&mut self, analysis: &Analysis) {
        self.tree.refilter(&analysis.snapshot);
        self.follow_tree(analysis);
    }

    pub(super) fn start_search(&mut self) -> Result<(), Refusal> {
        self.typing = Typing::Search(Search {
            query: Field::default(),
            syntax: Syntax::Plain,
            from: self.file()?.cursor(),
            was_editing: self.is_editing(),
        });
        self.focus = Pane::Editor;
        self.preview_top = None;
        Ok(())
    }

    /// Goes to the Search screen for this file, with the query that is being typed.
    pub(super) fn start_replacing(&mut self) -> Result<Response, Refusal> {
        self.editable_file()?;
        let (query, syntax) = match &self.typing {
            Typing::Search(search) => (search.query.text().to_owned(), search.syntax),
            _ => (String::new(), Syntax::Plain),
        };
        self.clear_search();
        Ok(Response::then(move |app| {
            app.replace_in_file(&query, syntax)
        }))
    }

    fn search_key(&mut self, key: KeyEvent, action: Option<Action>, analysis: &Analysis) {
        let Typing::Search(search) = &mut self.typing else {
            return;
        };
        let after_search = if search.was_editing {
            Typing::File
        } else {
            Typing::Nothing
        };
        if cancels(key, action) {
            if let Some(buffer) = self.buffers.current_mut() {
                buffer.go_to(search.from);
            }
            self.clear_search();
            self.typing = after_search;
        } else if key.code == KeyCode::Enter {
            self.typing = after_search;
        } else if key.code == KeyCode::Down || action == Some(Action::SearchNext) {
            // The search line shows the count of matches, so none needs no remark.
            let _ = self.go_to_next_match();
        } else if key.code == KeyCode::Up {
            self.edit(analysis, |buffer| buffer.area.search_back(false));
        } else if key == KeyEvent::new(KeyCode::Char('r'), KeyModifiers::CONTROL) {
            search.syntax = search.syntax.other();
            self.query_changed();
        } else if search.query.key(key) {
            self.query_changed();
        }
    }

    /// Goes to the first match from where the search began. Case counts if the query has capitals.
    fn query_changed(&mut self) {
        let (Typing::Search(search), Some(buffer)) = (&self.typing, self.buffers.current_mut())
        else {
            return;
        };
        let text = search.query.text();
        // While a pattern is half typed, the last one that was valid stays.
        if let Ok(query) = Query::new(text, search.syntax, Case::Smart) {
            let pattern = if text.is_empty() {
                ""
            } else {
                query.pattern.as_str()
            };
            let _ = buffer.area.set_search_pattern(pattern);
        }
        buffer.go_to(search.from);
        buffer.view.follow_cursor();
        let may_match_at_cursor = true;
        buffer.area.search_forward(may_match_at_cursor);
    }

    pub(super) fn go_to_next_match(&mut self) -> Result<(), Refusal> {
        if let Some(buffer) = self.buffers.current_mut() {
            buffer.view.follow_cursor();
            if buffer.area.search_forward(false) {
                return Ok(());
            }
        }
        Err("No match.".into())
    }

    pub(super) fn clear_search(&mut self) {
        if let Some(buffer) = self.buffers.current_mut() {
            // The empty pattern cannot fail.
            let _ = buffer.area.set_search_pattern("");
        }
    }
}
