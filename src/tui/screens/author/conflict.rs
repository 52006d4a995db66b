//! Showing unsaved edits as a diff, and settling them against a change on disk.

use ratatui::text::Line;
use similar::TextMerge;

use crate::base::config::abbreviate;
use crate::base::doc::Doc;
use crate::base::encoding::Decoded;
use crate::base::failure::Result;
use crate::base::text;
use crate::tui::app::App;
use crate::tui::editor::Buffers;
use crate::tui::editor::buffer::{Buffer, ExternalChange};
use crate::tui::layers::Pager;
use crate::tui::theme::Theme;

/// What to do with a file that has changed both here and on disk.
#[derive(Clone, Copy)]
enum Resolution {
    Merge,
    KeepMine,
    TakeDisk,
}

struct Resolved {
    /// The buffer's new text.
    text: String,
    /// What to tell the user.
    remark: String,
}

impl App {
    pub(super) fn show_unsaved_diff(&mut self) {
        let file = self.author().buffers.current();
        let Some(buffer) = file.filter(|buffer| buffer.is_dirty()) else {
            return self.show_git_diff();
        };
        let theme = &self.look.theme;
        let name = abbreviate(&buffer.path);
        let saved = &buffer.base.text;
        let edits = diff_section(theme, "Your unsaved edits", saved, &buffer.text);
        let pager = if let Some(ExternalChange::Changed(disk)) = &buffer.outside {
            let mut lines = diff_section(theme, "What changed on disk", saved, &disk.text);
            lines.push(Line::default());
            lines.extend(edits);
            Pager::new(format!("{name} changed on disk"), lines)
                .choice('m', "merge both", |app| app.resolve(Resolution::Merge))
                .choice('o', "keep only mine", |app| {
                    app.resolve(Resolution::KeepMine)
                })
                .choice('t', "take the disk's", |app| {
                    app.resolve(Resolution::TakeDisk)
                })
        } else {
            Pager::new(name, edits)
                .choice('s', "save", App::save_file)
                .choice('r', "revert", App::revert_file)
        };
        self.push(pager);
    }

    fn revert_file(&mut self) {
        self.edit_file(|buffer| buffer.replace(&buffer.base.text.clone()));
    }

    fn resolve(&mut self, resolution: Resolution) {
        let buffers = &self.author().buffers;
        let Some(buffer) = buffers.current() else {
            return;
        };
        let Some(ExternalChange::Changed(disk)) = &buffer.outside else {
            return;
        };
        let disk = disk.clone();
        let Some(resolved) = self.attempt(resolution.apply(buffers, buffer, &disk)) else {
            return;
        };
        self.edit_file(|buffer| {
            buffer.replace(&resolved.text);
            buffer.base = disk;
            buffer.outside = None;
        });
        self.author().buffers.keep_unsaved();
        self.say(resolved.remark);
    }
}

impl Resolution {
    /// The side that loses, or would if a merge were undone, is copied to the data folder first.
    fn apply(self, buffers: &Buffers, buffer: &Buffer, disk: &Decoded) -> Result<Resolved> {
        let losing_side = match self {
            Self::Merge | Self::KeepMine => disk.encode(&disk.text),
            Self::TakeDisk => buffer.bytes(),
        };
        let copy = abbreviate(&buffers.recovery.set_aside(&buffer.path, &losing_side)?);
        Ok(match self {
            Self::Merge => merge(buffer, disk),
            Self::KeepMine => Resolved {
                text: buffer.text.to_string(),
                remark: format!("Not saved yet. The disk's version is kept in {copy}"),
            },
            Self::TakeDisk => Resolved {
                text: disk.text.clone(),
                remark: format!("Your version is kept in {copy}"),
            },
        })
    }
}

fn merge(buffer: &Buffer, disk: &Decoded) -> Resolved {
    let base = buffer.base.text.as_str();
    let mut merge = TextMerge::from_lines(base, &*buffer.text, disk.text.as_str());
    merge.labels("before", "yours", "on disk");
    let remark = match merge.conflict_count() {
        0 => "Merged, and not saved yet.".to_owned(),
        count => format!(
            "Merged; {} marked with <<<<<<< for you to settle.",
            text::count(count, "conflict")
        ),
    };
    Resolved {
        text: merge.to_string(),
        remark,
    }
}

fn diff_section(theme: &Theme, title: &str, old: &str, new: &str) -> Vec<Line<'static>> {
    let mut lines = vec![theme.strong(title).into()];
    lines.extend(theme.doc(Doc::default().diff(old, new)));
    lines
}
