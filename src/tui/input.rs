//! Routes a key, a paste or a click to whatever has the focus.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};

use super::actions::{Action, Context};
use super::app::{App, Effect};
use super::layers::{Input, Outcome};

impl App {
    pub fn context(&self) -> Context {
        if self.author.is_typing() {
            Context::Editor
        } else {
            Context::Normal
        }
    }

    pub fn input(&mut self, event: Event) {
        if let Some((typed, _)) = &mut self.waiting {
            match event
                .as_key_press_event()
                .and_then(|key| self.look.keymap.action(Context::Normal, key))
            {
                Some(action)
                    if action == Action::Interrupt
                        || (action == Action::Quit && typed.is_empty()) =>
                {
                    self.effect = Some(Effect::Quit)
                }
                _ => typed.push(event),
            }
            return;
        }
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => {
                self.notice = None;
                self.key(key);
            }
            Event::Paste(text) => {
                let text = text.replace("\r\n", "\n").replace('\r', "\n");
                if !self.offer(Input::Paste(&text)) && !self.discover_input(Input::Paste(&text)) {
                    self.author.paste(&text);
                }
            }
            Event::Mouse(mouse) if !self.offer(Input::Mouse(mouse)) => match self.screens.view() {
                Some(view) => view.split().mouse(mouse),
                None => self.author.mouse(mouse),
            },
            _ => {}
        }
    }

    fn key(&mut self, key: KeyEvent) {
        let bound = self.look.keymap.action(self.context(), key);
        // Esc and a quick next key reach us as Alt and that key.
        let is_word_motion = self.author.is_typing()
            && matches!(
                key.code,
                KeyCode::Char('b' | 'f' | 'd' | '<' | '>') | KeyCode::Backspace
            );
        if key.modifiers.contains(KeyModifiers::ALT)
            && matches!(key.code, KeyCode::Char(_))
            && !key.modifiers.contains(KeyModifiers::CONTROL)
            && bound.is_none()
            && !is_word_motion
        {
            self.key(KeyCode::Esc.into());
            return self.key(KeyEvent::new(key.code, key.modifiers - KeyModifiers::ALT));
        }
        let normal = self.look.keymap.action(Context::Normal, key);
        if normal == Some(Action::Suspend) && key.modifiers.contains(KeyModifiers::CONTROL) {
            return self.act(Action::Suspend);
        }
        if self.offer(Input::Key(key, normal))
            || self.discover_input(Input::Key(key, normal))
            || self.author.prompt_key(key, normal)
        {
            return;
        }
        match bound {
            Some(action) => self.act(action),
            None => self.author.type_key(key),
        }
    }

    /// Gives the input to the top pop-up, if there is one.
    fn offer(&mut self, input: Input) -> bool {
        let Some(layer) = self.layers.last_mut() else {
            return false;
        };
        let outcome = match input {
            Input::Key(key, action)
                if key.code == KeyCode::Esc || action == Some(Action::Interrupt) =>
            {
                layer.cancel()
            }
            input => layer.input(input),
        };
        match outcome {
            Outcome::Stay => {}
            Outcome::Close => _ = self.layers.pop(),
            Outcome::Then(next) => {
                self.layers.pop();
                next(self);
            }
        }
        true
    }
}
