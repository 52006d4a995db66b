fn main() {
    // `include_dir!` cannot tell Cargo about the folders that it embeds.
    for folder in ["docs", "skills", "src", "themes"] {
        println!("cargo::rerun-if-changed={folder}");
    }

    // The main thread gets 1 MiB on Windows. The limits on nesting assume the 8 MiB of other systems.
    let target = std::env::var("TARGET").unwrap_or_default();
    if target.ends_with("windows-msvc") {
        println!("cargo::rustc-link-arg-bins=/STACK:8388608");
    } else if target.ends_with("windows-gnu") {
        println!("cargo::rustc-link-arg-bins=-Wl,--stack,8388608");
    }
}
