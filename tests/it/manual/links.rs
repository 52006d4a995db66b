//! The manual's links lead somewhere, and its index reaches every page.

use std::fs;
use std::path::Path;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::{pages, root};

fn links_in(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap();
    let mut links = Vec::new();
    for event in Parser::new_ext(&text, Options::ENABLE_TABLES) {
        if let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
            && !dest_url.contains("://")
        {
            links.push(dest_url.into_string());
        }
    }
    links
}

/// As GitHub makes them from the headings.
fn anchors_in(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap();
    let mut anchors = Vec::new();
    let mut words = String::new();
    for event in Parser::new(&text) {
        match event {
            Event::Start(Tag::Heading { .. }) => words.clear(),
            Event::Text(part) | Event::Code(part) => words += &part,
            Event::End(TagEnd::Heading(_)) => {
                words.retain(|it| it.is_alphanumeric() || " -_".contains(it));
                anchors.push(words.to_lowercase().replace(' ', "-"));
            }
            _ => {}
        }
    }
    anchors
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut dead = Vec::new();
    for page in pages() {
        for link in links_in(&page) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = match file {
                "" => page.clone(),
                _ => page.with_file_name(file),
            };
            let has_anchor = || anchors_in(&target).iter().any(|it| it == anchor);
            if !(target.exists() && (anchor.is_empty() || has_anchor())) {
                dead.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(dead.is_empty(), "{dead:#?}");
}

#[test]
fn the_index_lists_every_page() {
    let listed = links_in(&root().join("docs/README.md"));
    for page in pages() {
        let name = page.file_name().unwrap().to_str().unwrap();
        assert!(
            name == "README.md" || listed.iter().any(|link| link == name),
            "{name}"
        );
    }
}
