// What the window remembers between launches. Losing it costs nothing.
import { create } from "zustand";
import { persist } from "zustand/middleware";

import { setFrameTheme } from "../api/backend";
import { notifyFailure } from "./toasts";

export type Theme = "system" | "light" | "dark";

interface Preferences {
  theme: Theme;
  lastConnection: string | null;
}

export const usePreferences = create<Preferences>()(
  persist((): Preferences => ({ theme: "system", lastConnection: null }), { name: "preferences" }),
);

export function applyTheme(): void {
  const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
  const apply = () => {
    const { theme } = usePreferences.getState();
    const isDark = theme === "system" ? systemIsDark.matches : theme === "dark";
    document.documentElement.dataset.theme = isDark ? "dark" : "light";
  };
  systemIsDark.addEventListener("change", apply);
  apply();

  const applyToFrame = (theme: Theme) =>
    void setFrameTheme(theme === "system" ? null : theme).catch(notifyFailure);
  usePreferences.subscribe(({ theme }, earlier) => {
    apply();
    if (theme !== earlier.theme) applyToFrame(theme);
  });
  const { theme } = usePreferences.getState();
  if (theme !== "system") applyToFrame(theme);
}
