fn main() {
    // `include_dir!` cannot tell Cargo about the folders that it embeds.
    for folder in ["docs", "skills", "src", "themes"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
