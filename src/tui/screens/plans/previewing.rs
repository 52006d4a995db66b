//! Works out the preview of the plan in the background, since it resolves and checks every item.

use crate::base::disk::slashed;
use crate::base::doc::row;
use crate::base::stage::preview::{ItemPreview, Preview};
use crate::base::sync::blocking;
use crate::ops::architect;
use crate::tui::app::App;
use crate::workflows::plan_file::{Changes, PlanDocument, PlanKind};

#[derive(Default)]
pub struct Previewing {
    /// Until the first is ready, it only names the items.
    pub preview: Preview,
    pub is_ready: bool,
    /// Since the version before.
    pub changes: Option<Changes>,
    is_under_way: bool,
    /// The plan or the project has changed since the preview under way began.
    is_outdated: bool,
}

fn names_only(plan: &PlanDocument) -> Preview {
    let item = |index| ItemPreview {
        label: row![Plain: plan.item_name(index)],
        ..ItemPreview::default()
    };
    Preview {
        items: (0..plan.item_count()).map(item).collect(),
        ..Preview::default()
    }
}

impl App {
    pub(super) fn plan_version_changed(&mut self) {
        let plans = self.plans_mut();
        let Some(plan) = plans.versions.last() else {
            return;
        };
        plans.previewing.preview = names_only(plan);
        plans.previewing.is_ready = false;
        plans.previewing.changes = match &plans.versions[..] {
            [.., before, _] => Some(plan.changes_since(before)),
            _ => None,
        };
        plans
            .unbuilt
            .retain(|file| plan.find_item(&slashed(&file.path)).is_some());
        plans.outcomes.clear();
        if plan.kind() == PlanKind::Blueprint {
            plans.job = None;
        }
        self.refresh_plan_preview();
    }

    /// One is worked out at a time, so that a burst of saves does not pile them up.
    pub(super) fn refresh_plan_preview(&mut self) {
        let Some(plan) = self.plans().plan().cloned() else {
            return;
        };
        let name = self.plans().name.clone();
        let previewing = &mut self.plans_mut().previewing;
        previewing.is_outdated = previewing.is_under_way;
        if previewing.is_under_way {
            return;
        }
        previewing.is_under_way = true;

        let job = self.side_job();
        let snapshot = self.snapshot().clone();
        let composer = self.composer();
        let shown = plan.clone();
        let work = blocking(move || {
            Ok(match plan.kind() {
                PlanKind::Blueprint => architect::preview(&job, &snapshot, &plan),
                PlanKind::Steps => composer.preview(&plan),
            })
        });
        self.in_background(work, move |app, preview| {
            if app.plans().name == name {
                let preview = app.attempt(preview);
                app.preview_came(&shown, preview);
            }
        });
    }

    fn preview_came(&mut self, plan: &PlanDocument, preview: Option<Preview>) {
        let plans = self.plans_mut();
        plans.previewing.is_under_way = false;
        if let Some(preview) = preview
            && plans.plan() == Some(plan)
        {
            plans.previewing.preview = preview;
            plans.previewing.is_ready = true;
        }
        if plans.previewing.is_outdated {
            self.refresh_plan_preview();
        }
    }
}
