//! `introspect`: reading and searching a project, by its words and by embeddings.

use serde_json::{Value, json};

use crate::support::Scratch;
use crate::support::model::Server;
use crate::{assert_contains, items};

/// Gives one vector to all texts about dogs, and another to the rest.
fn embed_like_cohere(request: &Value) -> Value {
    let texts = items(&request["texts"]);
    assert!(request["input_type"].is_string());
    assert!(texts.len() <= 96, "Cohere takes at most 96 texts at once");
    let mut vectors = Vec::new();
    for text in texts.iter().map(Value::to_string) {
        let is_about_dogs = text.contains("hound") || text.contains("doggo");
        vectors.push(if is_about_dogs { [1, 0] } else { [0, 1] });
    }
    json!({"status": 200, "body": {"embeddings": {"float": vectors}}})
}

#[test]
fn introspect_reads_searches_and_embeds_only_what_changed() {
    let mut scratch = Scratch::new();
    scratch.write("notes/pets.md", "# Pets\n\nThe hound sleeps.\n");
    assert_eq!(
        scratch.json(&["introspect", "sleeping hounds"])["results"][0]["file"],
        "notes/pets.md"
    );
    assert_eq!(
        scratch.json(&["introspect", "--file", "notes/pets.md", "--start-line", "3"])["text"],
        "The hound sleeps.\n"
    );
    assert_contains(scratch.json(&["introspect"]), "skilldeck:src/main.rs");
    let server = Server::answering(|request, _| embed_like_cohere(request));
    scratch.set_env("CO_API_URL", &server.url);
    scratch.set_env("SKILLDECK_EMBEDDER", "cohere");
    assert_eq!(
        scratch.json(&["introspect", "--index"])["model"],
        "cohere/embed-v4.0"
    );
    scratch.write("notes/more.md", "New.");
    assert_eq!(scratch.json(&["introspect", "--index"])["embedded"], 1);
    assert_eq!(
        scratch.json(&["introspect", "doggo"])["results"][0]["file"],
        "notes/pets.md"
    );
}
