// Conveniences only: every page works without this script.
"use strict";

const root = document.documentElement;
// Before the first paint, so that the other theme does not flash.
if (localStorage.theme) root.dataset.theme = localStorage.theme;

function switchTheme() {
  const dark = root.dataset.theme
    ? root.dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.theme = root.dataset.theme = dark ? "light" : "dark";
}

// A link carries its token in the fragment, which reaches no server and no log.
function signInFromLink() {
  const form = document.getElementById("signin");
  if (!form || !location.hash.startsWith("#rh_")) return;
  form.elements.token.value = location.hash.slice(1);
  history.replaceState(null, "", location.pathname + location.search);
  if ("automatic" in form.dataset) form.submit();
}

function addCopyButton(command) {
  const button = document.createElement("button");
  button.type = "button";
  button.textContent = "Copy";
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(command.textContent);
    button.textContent = "Copied";
  });
  const frame = document.createElement("div");
  frame.className = "copyable";
  command.replaceWith(frame);
  frame.append(command, button);
}

function moveFocus(step) {
  const rows = [...document.querySelectorAll("a[data-row]")];
  rows[Math.max(rows.indexOf(document.activeElement) + step, 0)]?.focus();
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.closest("input, textarea, select")) return;
  const search = document.querySelector("input[type=search]");
  if (event.key === "j") moveFocus(1);
  if (event.key === "k") moveFocus(-1);
  if (event.key === "/" && search) {
    event.preventDefault();
    search.focus();
  }
});

// A link opened on the sign-in page itself changes only the fragment.
addEventListener("hashchange", signInFromLink);

document.addEventListener("DOMContentLoaded", () => {
  document.getElementById("theme").addEventListener("click", switchTheme);
  // Browsers offer the clipboard only to secure pages.
  if (navigator.clipboard) document.querySelectorAll("pre.command").forEach(addCopyButton);
  signInFromLink();
});
