//! `check` beside agnix: wall time and peak memory, with no cache on either side.

use std::path::Path;

use crate::measure::{peak_memory, wall_time};
use crate::support::BINARY;
use crate::{copies, peer};

pub fn run(corpus: &Path) {
    let one_copy = copies(corpus, 1);
    let ten_copies = copies(corpus, 10);

    let own_time = wall_time(15, &mut one_copy.command(BINARY, &["check"]));
    let own_memory = peak_memory(&one_copy, BINARY, &["check"]);
    println!("check: {own_time:.0} ms, {own_memory:.0} MiB");

    let time = wall_time(5, &mut ten_copies.command(BINARY, &["check"]));
    let ratio = time / own_time;
    println!("ten copies: {time:.0} ms, {ratio:.1} times as long");

    let read_every_skill = [".", "-name", "SKILL.md", "-exec", "cat", "{}", "+"];
    let time = wall_time(15, &mut one_copy.command("find", &read_every_skill));
    println!("find and cat of every SKILL.md: {time:.0} ms");

    if let Some(agnix) = peer("agnix") {
        let time = wall_time(5, &mut one_copy.command(&agnix, &["."]));
        let memory = peak_memory(&one_copy, &agnix, &["."]);
        let ratio = time / own_time;
        println!("agnix: {time:.0} ms, {memory:.0} MiB; {ratio:.1} times as long");
    }
}
