import { setState } from "./store.js";

const STORAGE_KEY = "onnxsmith-theme";
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

const systemTheme = () => (prefersDark.matches ? "dark" : "light");

function applyTheme(theme: string): void {
  document.documentElement.dataset.theme = theme;
  setState({ theme });
}

/** Undefined where the browser forbids storage. */
function storage(): Storage | undefined {
  try {
    return localStorage;
  } catch {
    return undefined;
  }
}

export function startTheme(): void {
  const apply = () => applyTheme(storage()?.getItem(STORAGE_KEY) ?? systemTheme());
  prefersDark.addEventListener("change", apply);
  apply();
}

/** Choosing the system's own theme means following the system again. */
export function toggleTheme(): void {
  const theme = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
  if (theme === systemTheme()) storage()?.removeItem(STORAGE_KEY);
  else storage()?.setItem(STORAGE_KEY, theme);
  applyTheme(theme);
}
