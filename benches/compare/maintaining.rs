//! What a maintainer does all day, in a repository of ten copies of the corpus.

use std::path::Path;
use std::time::Duration;
use std::{fs, thread};

use crate::copies;
use crate::measure::{Samples, timed};
use crate::support::Scratch;
use crate::support::pty::Pty;
use crate::workbench::{cpu_ticks, peak_mib, probe, save_like_an_editor, settle};

const QUERY: &str = "use the default branch";
const SAVES: usize = 30;
const MS_PER_TICK: f64 = 10.0;

/// The mean CPU time includes all that a save sets off in the background.
struct SaveCost {
    cpu: f64,
    repaint: f64,
}

fn time_overview_keys(pty: &mut Pty) -> Samples {
    Samples::of(100, |round| {
        thread::sleep(Duration::from_millis(30));
        let before = pty.screen().contents_formatted();
        let key = if round % 2 == 0 { "<down>" } else { "<up>" };
        timed(|| {
            pty.send(key)
                .wait_until("the cursor move", |it| it.contents_formatted() != before);
        })
    })
}

/// Types the query and deletes it, so that every key comes while a search is under way.
fn time_search_keys(pty: &mut Pty) -> Samples {
    Samples::of(QUERY.len() * 4, |round| {
        thread::sleep(Duration::from_millis(60));
        let step = round % (QUERY.len() * 2);
        let (key, length) = match QUERY.get(step..=step) {
            Some(letter) => (letter, step + 1),
            None => ("<backspace>", QUERY.len() * 2 - step - 1),
        };
        let column = pty.screen().cursor_position().1;
        let field = format!("Find     {}", &QUERY[..length]);
        let is_shown = |screen: &vt100::Screen| {
            screen.cursor_position().1 != column && screen.contents().contains(field.trim_end())
        };
        timed(|| {
            pty.send(key).wait_until(&field, is_shown);
        })
    })
}

/// `save` changes the project, and returns what the screen will then show.
fn cost_of(pty: &mut Pty, save: impl Fn(usize) -> String) -> SaveCost {
    settle(pty);
    let ticks_before = cpu_ticks(pty.pid());
    let repaints = Samples::of(SAVES, |round| {
        let time = timed(|| {
            pty.see(&save(round));
        });
        settle(pty);
        time
    });
    let ticks = cpu_ticks(pty.pid()) - ticks_before;
    SaveCost {
        cpu: ticks as f64 * MS_PER_TICK / SAVES as f64,
        repaint: repaints.median(),
    }
}

fn write_probe(scratch: &Scratch, name: &str, body: &str) {
    let path = format!("probe/{name}/SKILL.md");
    save_like_an_editor(scratch, &path, &probe(name, "own: x", body));
}

fn print_save_costs(scratch: &Scratch, pty: &mut Pty) {
    pty.send("/probe-open<enter><esc>").see("name: probe-open");
    let ordinary = cost_of(pty, |round| {
        let stamp = format!("saved-{round}-");
        write_probe(scratch, "probe-open", &stamp);
        stamp
    });
    // These names sort just before the open skill, so that their rows are in view.
    let renaming = cost_of(pty, |round| {
        let new = format!("probe-on-{}", round + 1);
        let folder = scratch.project.join("probe");
        fs::rename(folder.join(format!("probe-on-{round}")), folder.join(&new)).unwrap();
        write_probe(scratch, &new, "Reply.");
        new
    });
    let adding = cost_of(pty, |round| {
        let name = format!("probe-op-{round:02}");
        write_probe(scratch, &name, "Reply.");
        name
    });
    println!(
        "\n| a save that | CPU, ms | times an ordinary one | to repaint, ms |\n|---|---|---|---|"
    );
    let rows = [
        ("changes a skill's text", &ordinary),
        ("adds a skill", &adding),
        ("renames a skill and its folder", &renaming),
    ];
    for (what, cost) in rows {
        let ratio = cost.cpu / ordinary.cpu;
        println!(
            "| {what} | {:.1} | {ratio:.1} | {:.1} |",
            cost.cpu, cost.repaint
        );
    }
}

pub fn run(corpus: &Path) {
    let scratch = copies(corpus, 10);
    write_probe(&scratch, "probe-open", "Reply.");
    write_probe(&scratch, "probe-on-0", "Reply.");
    scratch.commit_all();

    let mut pty = Pty::open(&scratch);
    let first_causes = timed(|| {
        pty.see("Deal with first");
    });
    let while_auditing = time_overview_keys(&mut pty);
    settle(&pty);
    let overview = time_overview_keys(&mut pty);
    pty.send("s").see("Type to search");
    let search = time_search_keys(&mut pty);
    settle(&pty);
    let whole_search = timed(|| {
        pty.send("<paste>in no file at all</paste>").see("No match");
    });
    pty.send("<esc>").see("Deal with first");

    println!("| key to frame | median, ms | p95, ms |\n|---|---|---|");
    let rows = [
        ("on the overview", overview),
        ("the same, just after the start", while_auditing),
        ("in search", search),
    ];
    for (what, keys) in rows {
        println!("| {what} | {:.1} | {:.1} |", keys.median(), keys.p95());
    }
    print_save_costs(&scratch, &mut pty);
    println!(
        "\nthe first causes show after {first_causes:.0} ms; a search of every file takes \
         {whole_search:.0} ms; the peak is {} MiB",
        peak_mib(pty.pid())
    );
}
