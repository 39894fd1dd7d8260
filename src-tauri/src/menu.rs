//! The menu bar. Most of its items are the page's own global commands, which it names by their labels.

use tauri::menu::{Menu, MenuEvent, MenuItem, SubmenuBuilder};
use tauri::{AppHandle, Manager as _, Wry};

use crate::presence;
use crate::shell::Shell;

pub const OPEN: &str = "Open Penstock";
pub const QUIT: &str = "Quit Penstock";
const CLOSE: &str = "Close window";
const ABOUT: &str = "About Penstock";

pub fn bar(app: &AppHandle) -> tauri::Result<Menu<Wry>> {
    let with_key = |label, key| MenuItem::with_id(app, label, label, true, Some(key));
    let menu = |title| SubmenuBuilder::new(app, title);
    let quit = with_key(QUIT, "CmdOrCtrl+Q")?;
    let file = menu("&File").item(&with_key("Add connection", "CmdOrCtrl+N")?);
    let file = commands(file, &["Import connections…", "Export connections…"]);
    let file = file.separator().item(&with_key(CLOSE, "CmdOrCtrl+W")?);
    let view = commands(menu("&View"), &["Jump to…", "Overview", "All operations", "Maintenance"]);
    let view = commands(view.separator(), &["Light theme", "Dark theme", "System theme"]);
    let help = commands(menu("&Help"), &["Keyboard shortcuts", "Open log folder"]);

    let menus = match cfg!(target_os = "macos") {
        true => vec![
            commands(menu("Penstock"), &[ABOUT]).separator().hide().hide_others().item(&quit),
            file,
            // There, text fields get their keys only through these.
            menu("Edit").undo().redo().separator().cut().copy().paste().select_all(),
            view,
            menu("Window").minimize().maximize().fullscreen(),
            help,
        ],
        false => vec![file.item(&quit), view, commands(help.separator(), &[ABOUT])],
    };
    let bar = Menu::new(app)?;
    menus.into_iter().try_for_each(|menu| bar.append(&menu.build()?))?;
    Ok(bar)
}

type Submenu<'a> = SubmenuBuilder<'a, Wry, AppHandle>;

fn commands<'a>(menu: Submenu<'a>, labels: &[&str]) -> Submenu<'a> {
    labels.iter().fold(menu, |menu, label| menu.text(*label, label))
}

/// For the tray's menu too.
pub fn on_choice(app: &AppHandle, event: MenuEvent) {
    match event.id.as_ref() {
        OPEN => presence::show_window(app),
        QUIT => presence::quit(app),
        CLOSE => app.webview_windows().values().for_each(|window| drop(window.close())),
        label => {
            // On macOS the menu bar is there while the window is hidden.
            presence::show_window(app);
            if let Some(page) = &app.state::<Shell>().page().menu_choices {
                page.send(label.to_owned()).ok();
            }
        }
    }
}
