//! The least that a Tauri app can do: open a window, whose page calls one command.

#[tauri::command]
fn ready() {
    println!("ready");
}

fn main() -> tauri::Result<()> {
    tauri::Builder::default()
        .invoke_handler(tauri::generate_handler![ready])
        .run(tauri::generate_context!("tests/bench/empty-window/tauri.conf.json"))
}
