"use strict";

const filter = document.getElementById("filter");
const matches = document.getElementById("matches");

const fibers = Array.from(document.querySelectorAll(".fiber"), (item) => {
  const row = item.querySelector(":scope > .row");
  const detail = item.querySelector(":scope > .detail");
  const names = item.querySelector(":scope > .names");
  const marks = [
    row.querySelector(".canceled") && "is:canceled",
    row.querySelector(".cleaning") && "is:cleaning",
    ["runnable", "unstarted"].includes(item.dataset.state) && "is:ready",
  ];
  const stack = detail.querySelector(".stack")?.textContent ?? "";
  return {
    item,
    row,
    detail,
    otherNames: names ? JSON.parse(names.textContent) : [],
    marks,
    text: `${row.textContent} ${stack}`.toLowerCase(),
  };
});

function setFolded(item, folded) {
  item.classList.toggle("folded", folded);
  item.querySelector(":scope > .row > button.twist")?.setAttribute("aria-expanded", !folded);
}

function match(fiber, words) {
  const missing = words.filter((word) => !fiber.text.includes(word) && !fiber.marks.includes(word));
  if (missing.length === 0) {
    return { count: Number(fiber.item.dataset.count), found: [] };
  }
  const found = fiber.otherNames.filter((name) => missing.every((word) => name.toLowerCase().includes(word)));
  return found.length > 0 ? { count: found.length, found } : null;
}

function applyFilter() {
  const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
  const filtering = words.length > 0;
  let total = 0;
  let lines = 0;
  for (const fiber of fibers) {
    const hit = filtering ? match(fiber, words) : null;
    const found = hit?.found ?? [];
    const shown = found.slice(0, 3).join(", ") + (found.length > 3 ? ", …" : "");
    fiber.row.querySelector(".found").textContent = shown && `including ${shown}`;
    fiber.item.hidden = filtering && !hit;
    fiber.row.classList.toggle("context", filtering && !hit);
    if (hit) {
      total += hit.count;
      lines++;
      revealAncestors(fiber.item);
    }
  }
  const summary = lines === 0 ? "Nothing matches" : `${total.toLocaleString("en")} matching`;
  matches.textContent = filtering ? summary : "";
}

function revealAncestors(item) {
  while ((item = item.parentElement.closest(".fiber"))) {
    item.hidden = false;
    setFolded(item, false);
  }
}

function filterChanged() {
  applyFilter();
  history.replaceState(null, "", `#${new URLSearchParams({ filter: filter.value })}`);
}

function onClick(element, action) {
  element?.addEventListener("click", action);
}

for (const { item, row, detail } of fibers) {
  onClick(row.querySelector("button.twist"), () => setFolded(item, !item.classList.contains("folded")));
  onClick(row.querySelector(".where"), (event) => {
    detail.hidden = !detail.hidden;
    event.currentTarget.setAttribute("aria-expanded", !detail.hidden);
  });
}
for (const button of document.querySelectorAll("[data-filter]")) {
  onClick(button, () => {
    filter.value = filter.value === button.dataset.filter ? "" : button.dataset.filter;
    filterChanged();
  });
}
onClick(document.getElementById("fold"), () => fibers.forEach(({ item }) => setFolded(item, true)));
onClick(document.getElementById("unfold"), () => fibers.forEach(({ item }) => setFolded(item, false)));
onClick(document.getElementById("refresh"), () => location.reload());

filter.addEventListener("input", filterChanged);
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== filter) {
    event.preventDefault();
    filter.focus();
  }
});

filter.value = new URLSearchParams(location.hash.slice(1)).get("filter") ?? "";
applyFilter();
