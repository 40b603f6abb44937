"use strict";

// On a narrow screen the navigation folds behind a button.
document.getElementById("menu")?.addEventListener("click", ({ currentTarget: menu }) => {
  menu.setAttribute("aria-expanded", menu.getAttribute("aria-expanded") === "false");
});

// A page that shows a job's progress carries data-refresh="SECONDS" on any element until the job ends.
const waiting = document.querySelector("[data-refresh]");
if (waiting) setTimeout(() => location.reload(), 1000 * waiting.dataset.refresh);
