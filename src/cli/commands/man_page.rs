//! One man page for all the commands, so that there is one file to install.

use std::io;

use clap::Command;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use super::help;

pub fn write(out: &mut dyn io::Write) -> io::Result<()> {
    let mut cli = help::command();
    cli.build();
    let man = Man::new(cli.clone());
    man.render_title(out)?;
    man.render_name_section(out)?;
    man.render_synopsis_section(out)?;
    man.render_description_section(out)?;
    man.render_options_section(out)?;

    let mut page = Roff::new();
    for task in &help::TASKS {
        page.control("SH", [task.title.to_uppercase().as_str()]);
        for command in task
            .commands
            .iter()
            .filter_map(|it| cli.find_subcommand(it))
        {
            add_command(&mut page, command);
        }
    }
    page.to_writer(out)?;
    man.render_version_section(out)
}

/// Its help, as it is laid out for a terminal, and then that of its own subcommands.
fn add_command(page: &mut Roff, command: &Command) {
    if command.get_name() == "help" {
        return;
    }
    page.control("SS", command.get_bin_name());
    page.control("nf", []);
    // The page is indented, and must fit 80 columns.
    let help = command.clone().term_width(72).render_help().to_string();
    for line in help.lines() {
        page.text([roman(line)]);
    }
    page.control("fi", []);
    for inner in command.get_subcommands() {
        add_command(page, inner);
    }
}
