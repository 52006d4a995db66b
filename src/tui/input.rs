//! Routes a key, a paste or a click to whatever has the focus.
//!
//! A key is offered to the top pop-up, to a field that the screen is typing in, and to a job's
//! composer, in that order. If none takes it, it is looked up in the keymap.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseEvent};

use super::actions::{Action, Context};
use super::app::{App, Effect};
use super::layers::{Input, Outcome};

/// Whether the key is Esc or Ctrl-C, which leave a pop-up or a field.
pub fn cancels(key: KeyEvent, action: Option<Action>) -> bool {
    key.code == KeyCode::Esc || action == Some(Action::Interrupt)
}

/// Windows reports AltGr as Ctrl and Alt, along with the character that it typed, such as `@` or
/// `ł`. No layout types a plain letter, a digit or a space that way, so those stay shortcuts.
fn is_typed_with_altgr(key: KeyEvent) -> bool {
    let KeyCode::Char(character) = key.code else {
        return false;
    };
    key.modifiers
        .contains(KeyModifiers::CONTROL | KeyModifiers::ALT)
        && !character.is_ascii_alphanumeric()
        && character != ' '
}

impl App {
    pub fn input(&mut self, mut event: Event) {
        if let Event::Key(key) = &mut event
            && is_typed_with_altgr(*key)
        {
            key.modifiers = KeyModifiers::NONE;
        }
        if self.startup.is_some() {
            return self.type_ahead(event);
        }
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => {
                self.notice = None;
                self.key(key);
            }
            Event::Paste(text) => self.paste(&text),
            Event::Mouse(mouse) => self.mouse(mouse),
            Event::FocusGained => self.is_terminal_in_front = true,
            Event::FocusLost => self.is_terminal_in_front = false,
            _ => {}
        }
    }

    /// Keeps the event until the project has been read, unless it asks to quit.
    fn type_ahead(&mut self, event: Event) {
        let Some(startup) = &mut self.startup else {
            return;
        };
        let key = event.as_key_press_event();
        let action = key.and_then(|key| self.look.keymap.action(Context::Normal, key));
        // After other keys, a `q` may be a letter of some text.
        let is_first = startup.typed_ahead.is_empty();
        if action == Some(Action::Interrupt) || (action == Some(Action::Quit) && is_first) {
            self.effect = Some(Effect::Quit);
        } else {
            startup.typed_ahead.push(event);
        }
    }

    fn key(&mut self, key: KeyEvent) {
        let bound = self.look.keymap.action(self.key_context(), key);
        if bound.is_none() && self.is_esc_then_character(key) {
            self.key(KeyCode::Esc.into());
            self.key(KeyEvent::new(key.code, key.modifiers - KeyModifiers::ALT));
            return;
        }
        let outside_text = self.look.keymap.action(Context::Normal, key);
        if outside_text == Some(Action::Suspend) && key.modifiers.contains(KeyModifiers::CONTROL) {
            return self.act(Action::Suspend);
        }
        let input = Input::Key(key, outside_text);
        if self.offer_to_layer(input) {
            return;
        }
        // These work in every field, by those of their keys that type nothing.
        let types_nothing =
            key.modifiers.contains(KeyModifiers::CONTROL) || matches!(key.code, KeyCode::F(_));
        if let Some(action @ (Action::Palette | Action::Help | Action::Quit)) = outside_text
            && types_nothing
            && !self.is_editing()
        {
            return self.act(action);
        }
        if self.offer_text_to_screen(input) {
            return;
        }
        if self.is_composing() && self.type_in_composer(key, outside_text) {
            return;
        }
        match bound {
            Some(action) => self.act(action),
            None => self.type_in_file(key),
        }
    }

    /// Esc and a quick next character reach the program as Alt and that character.
    fn is_esc_then_character(&self, key: KeyEvent) -> bool {
        let KeyCode::Char(character) = key.code else {
            return false;
        };
        let is_editor_motion = self.is_editing() && "d<>".contains(character);
        // A Mac's terminal sends Option with Left and Right as these.
        let is_word_motion =
            "bf".contains(character) && (self.is_typing() || !self.layers.is_empty());
        key.modifiers.contains(KeyModifiers::ALT)
            && !key.modifiers.contains(KeyModifiers::CONTROL)
            && !is_editor_motion
            && !is_word_motion
    }

    fn paste(&mut self, text: &str) {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let input = Input::Paste(&text);
        if self.offer_to_layer(input) || self.offer_text_to_screen(input) {
            return;
        }
        if self.transcript_has_focus() && self.shared.jobs.foreground().takes_messages() {
            let composer = self.composer_mut();
            composer.is_left = false;
            composer.text.paste(&text);
        }
    }

    fn mouse(&mut self, mouse: MouseEvent) {
        if !self.offer_to_layer(Input::Mouse(mouse)) {
            let response = self.screens.current_mut().mouse(mouse, &self.shared);
            self.carry_out(response);
        }
    }

    /// Returns whether the current screen took the input as typed text.
    fn offer_text_to_screen(&mut self, input: Input) -> bool {
        let response = self.screens.current_mut().text_input(input, &self.shared);
        self.carry_out(response)
    }

    /// Gives the input to the top pop-up. Returns whether there was one.
    fn offer_to_layer(&mut self, input: Input) -> bool {
        let Some(layer) = self.layers.last_mut() else {
            return false;
        };
        let outcome = match input {
            Input::Key(key, action) if cancels(key, action) => layer.cancel(),
            input => layer.input(input),
        };
        match outcome {
            Outcome::Stay => {}
            Outcome::Close => {
                self.layers.pop();
            }
            Outcome::Then(next) => {
                self.layers.pop();
                next(self);
            }
        }
        true
    }
}
