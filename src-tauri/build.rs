use std::path::Path;
use std::process::Command;

fn main() {
    // The built UI is embedded in the binary. `./dev` renews it, but `cargo install` has none yet.
    println!("cargo:rerun-if-changed=ui/dist");
    if !Path::new("ui/dist/index.html").exists() {
        npm(&["ci", "--include=dev"]);
        npm(&["run", "build"]);
    }
    tauri_build::build();
}

fn npm(arguments: &[&str]) {
    let program = if cfg!(windows) { "npm.cmd" } else { "npm" };
    // Cargo would read what npm prints as instructions.
    let ran = Command::new(program).args(arguments).stdout(std::io::stderr()).status();
    let status = ran.expect("building the app needs Node.js 20.19 or later, with npm");
    assert!(status.success(), "npm {} failed", arguments.join(" "));
}
