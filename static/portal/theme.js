// Runs before the first paint. The admin keeps its theme under the same key, so one choice holds for both.
{
  const KEY = "adminTheme";
  const root = document.documentElement;
  root.dataset.theme = localStorage.getItem(KEY)?.replaceAll('"', "") ?? "auto";

  document.addEventListener("click", (event) => {
    if (!event.target.closest("[data-theme-switch]")) return;
    const followsDarkSystem = root.dataset.theme === "auto" && matchMedia("(prefers-color-scheme: dark)").matches;
    root.dataset.theme = root.dataset.theme === "dark" || followsDarkSystem ? "light" : "dark";
    localStorage.setItem(KEY, JSON.stringify(root.dataset.theme));
  });
}
