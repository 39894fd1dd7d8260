//! The desktop shell: one window, its menus and its tray icon, around the engine. No logic lives here.
#![cfg_attr(not(debug_assertions), windows_subsystem = "windows")]

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod allocator;
mod bridge;
#[cfg(unix)]
mod environment;
mod menu;
mod presence;
mod shell;
mod tray;

use std::path::{Path, PathBuf};

use tauri::plugin::TauriPlugin;
use tauri::{App, WebviewWindowBuilder, Wry};
use tauri_plugin_window_state::StateFlags;

use crate::shell::Shell;

fn main() -> tauri::Result<()> {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    allocator::share_one_arena();
    #[cfg(unix)]
    let adopted = environment::adopt_login_shells();
    let folder = penstock_engine::data_folder();
    let page_data = folder.as_ref().ok().map(|folder| folder.join("window"));
    let app = tauri::Builder::default()
        .plugin(presence::one_instance(folder.as_deref().ok()))
        .plugin(remembered_window(page_data.as_deref()))
        .plugin(tauri_plugin_dialog::init())
        .plugin(tauri_plugin_notification::init())
        .manage(Shell::new(folder))
        .invoke_handler(tauri::generate_handler![
            bridge::call,
            bridge::subscribe,
            bridge::save,
            bridge::pick,
            bridge::about,
            bridge::open_logs,
            bridge::follow_menu,
            bridge::send_test_notification,
            bridge::set_theme,
            bridge::set_unsaved_work,
        ])
        .menu(menu::bar)
        .on_menu_event(menu::on_choice)
        .on_window_event(presence::on_window_event)
        .setup(|app| {
            open_window(app, page_data)?;
            // The log exists only once the engine has started.
            #[cfg(unix)]
            if let Err(error) = adopted {
                tracing::warn!("the login shell's environment was not read: {error}");
            }
            Ok(())
        })
        .build(tauri::generate_context!())?;
    app.run(presence::on_app_event);
    Ok(())
}

/// The engine starts first, so that the clusters are asked while the web view loads. The window is
/// made here so that the page's own storage is in the data folder too.
fn open_window(app: &App, page_data: Option<PathBuf>) -> tauri::Result<()> {
    let is_usable = shell::engine(app.handle()).is_ok();
    let mut window = WebviewWindowBuilder::from_config(app, &app.config().app.windows[0])?;
    if is_usable && let Some(folder) = page_data {
        window = window.data_directory(folder);
    }
    window.build()?;
    Ok(())
}

fn remembered_window(page_data: Option<&Path>) -> TauriPlugin<Wry> {
    // The plugin joins this to its own folder, so an absolute path replaces that folder.
    let file = page_data.unwrap_or(Path::new("")).join("place.json");
    tauri_plugin_window_state::Builder::new()
        .with_state_flags(StateFlags::SIZE | StateFlags::POSITION | StateFlags::MAXIMIZED)
        .with_filename(std::path::absolute(&file).unwrap_or(file).to_string_lossy())
        .build()
}
