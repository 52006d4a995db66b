//! The sizes that the user has given the panes, and which of them are hidden.

use std::collections::BTreeSet;

use ratatui::layout::{Position, Rect};
use serde::{Deserialize, Serialize};

use super::{Author, Pane, Refusal};

const MIN_WIDTH: u16 = 16;
const MIN_HEIGHT: u16 = 3;
/// How far one key moves a border.
const WIDTH_STEP: i16 = 4;
const HEIGHT_STEP: i16 = 2;

/// The panes around the editor, which takes what they leave.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Region {
    Tree,
    /// The cascade and the middleware, in a wide terminal.
    Side,
    Dock,
}

/// Each is a share of the screen, so that it suits a terminal of any size. One that is `None`
/// follows the content.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Sizes {
    pub tree_width: Option<Share>,
    pub side_width: Option<Share>,
    pub dock_height: Option<Share>,
    /// These are shown only while they have the keys.
    pub hidden: BTreeSet<Region>,
    /// While the dock shows the transcript, it stands beside the editor.
    pub is_transcript_beside: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Share(f32);

impl Share {
    fn new(part: u16, whole: u16) -> Self {
        Self(f32::from(part) / f32::from(whole.max(1)))
    }

    pub fn of_width(self, width: u16) -> u16 {
        self.of(width).max(MIN_WIDTH)
    }

    pub fn of_height(self, height: u16) -> u16 {
        self.of(height).max(MIN_HEIGHT)
    }

    fn of(self, whole: u16) -> u16 {
        (self.0 * f32::from(whole)).round() as u16
    }
}

impl Author {
    pub(super) fn region_of(&self, pane: Pane) -> Option<Region> {
        match pane {
            Pane::Editor => None,
            Pane::Tree => Some(Region::Tree),
            _ if self.is_in_dock(pane) => Some(Region::Dock),
            _ => Some(Region::Side),
        }
    }

    /// Where it was last drawn.
    fn area_of(&self, region: Region) -> Option<Rect> {
        let mut areas = self.areas.iter().filter(|it| !it.area.is_empty());
        Some(
            areas
                .find(|it| self.region_of(it.pane) == Some(region))?
                .area,
        )
    }

    fn set_size(&mut self, region: Region, size: u16) {
        let panes = self
            .areas
            .iter()
            .map(|it| it.area)
            .filter(|it| !it.is_empty());
        let screen = panes.reduce(Rect::union).unwrap_or_default();
        match region {
            Region::Tree => self.sizes.tree_width = Some(Share::new(size, screen.width)),
            Region::Side => self.sizes.side_width = Some(Share::new(size, screen.width)),
            Region::Dock => self.sizes.dock_height = Some(Share::new(size, screen.height)),
        }
    }

    pub(super) fn is_hidden(&self, region: Region) -> bool {
        self.sizes.hidden.contains(&region) && self.region_of(self.focus) != Some(region)
    }

    /// `direction` is 1 to grow and -1 to shrink. The editor does so at the tree's expense.
    pub(super) fn resize(&mut self, direction: i16) {
        let (region, direction) = match self.region_of(self.focus) {
            Some(region) => (region, direction),
            None => (Region::Tree, -direction),
        };
        if let Some(area) = self.area_of(region) {
            let size = match region {
                Region::Dock => area.height.saturating_add_signed(direction * HEIGHT_STEP),
                _ => area.width.saturating_add_signed(direction * WIDTH_STEP),
            };
            self.set_size(region, size);
        }
    }

    pub(super) fn move_transcript(&mut self) {
        self.sizes.is_transcript_beside = !self.sizes.is_transcript_beside;
        self.is_zoomed = false;
        self.dock_tab = Some(Pane::Transcript);
    }

    pub(super) fn toggle_hidden(&mut self) -> Result<(), Refusal> {
        let refusal = "The editor stays; the other panes can be hidden.";
        let region = self.region_of(self.focus).ok_or(refusal)?;
        if !self.sizes.hidden.remove(&region) {
            self.sizes.hidden.insert(region);
            self.focus(Pane::Editor);
        }
        Ok(())
    }

    /// The region whose border towards the editor is at this place.
    pub(super) fn border_at(&self, at: Position) -> Option<Region> {
        let is_on = |region: &Region| {
            let area = self.area_of(*region).filter(|area| area.contains(at));
            area.is_some_and(|area| match region {
                Region::Tree => at.x + 1 == area.right(),
                Region::Side => at.x == area.x,
                Region::Dock => at.y == area.y,
            })
        };
        [Region::Tree, Region::Side, Region::Dock]
            .into_iter()
            .find(is_on)
    }

    pub(super) fn drag_border(&mut self, region: Region, to: Position) {
        if let Some(area) = self.area_of(region) {
            let size = match region {
                Region::Tree => (to.x + 1).saturating_sub(area.x),
                Region::Side => area.right().saturating_sub(to.x),
                Region::Dock => area.bottom().saturating_sub(to.y),
            };
            self.set_size(region, size);
        }
    }
}
