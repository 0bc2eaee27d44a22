"use strict";

// The server filters, folds and renders the tree. This script fetches the page again and
// changes only what differs, so that folds, open details, the focus and a selection stay.

const byID = (id) => document.getElementById(id);
const filter = byID("filter");
const tree = byID("tree");

// The view

const partOf = (item, selector) => item.querySelector(`:scope > ${selector}`);
const isFolded = (item) => item.classList.contains("folded");
const isOpen = (item) => item.classList.contains("open");

function setFolded(item, folded) {
  item.classList.toggle("folded", folded);
  partOf(item, ".row > .twist").setAttribute("aria-expanded", !folded);
}

function setOpen(item, open) {
  item.classList.toggle("open", open);
  partOf(item, ".detail").hidden = !open;
  partOf(item, ".row > .where").setAttribute("aria-expanded", open);
}

function foldAll(folded) {
  for (const item of tree.querySelectorAll(".fiber")) {
    setFolded(item, folded && partOf(item, "ul > li") !== null);
  }
}

// Patching

function copyAttributes(element, fresh) {
  for (const name of element.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) {
      element.removeAttribute(name);
    }
  }
  for (const { name, value } of fresh.attributes) {
    if (element.getAttribute(name) !== value) {
      element.setAttribute(name, value);
    }
  }
}

// patch makes a node equal to a fresh one, whose children it may take.
function patch(node, fresh) {
  if (node.isEqualNode(fresh)) {
    return;
  }
  if (node.nodeName !== fresh.nodeName || node.nodeType !== Node.ELEMENT_NODE) {
    node.replaceWith(fresh);
    return;
  }
  copyAttributes(node, fresh);
  const children = [...node.childNodes];
  const freshChildren = [...fresh.childNodes];
  freshChildren.forEach((child, i) => (children[i] ? patch(children[i], child) : node.append(child)));
  children.slice(freshChildren.length).forEach((child) => child.remove());
}

// pair finds the item that each fresh one continues. That is the one that says the same,
// or else the one that began with the same fiber.
function pair(items, freshItems) {
  const pairs = new Map();
  const left = new Set(items);
  for (const identify of [({ key, first }) => `${key} ${first}`, ({ key }) => key, ({ first }) => first]) {
    const candidates = new Map([...left].map((item) => [identify(item.dataset), item]));
    for (const fresh of freshItems) {
      const item = candidates.get(identify(fresh.dataset));
      if (!pairs.has(fresh) && left.delete(item)) {
        pairs.set(fresh, item);
      }
    }
  }
  return { pairs, left };
}

function patchList(list, freshList) {
  const freshItems = [...freshList.children];
  const { pairs, left } = pair(list.children, freshItems);
  for (const item of left) {
    // A line may come back, as when the filter is cleared, and should then look as it did.
    item.hidden = true;
    if (!item.matches(".folded, .open, :has(.folded, .open)")) {
      item.remove();
    }
  }
  let next = list.firstElementChild;
  for (const fresh of freshItems) {
    const item = pairs.get(fresh) ?? fresh;
    if (item !== fresh) {
      patchItem(item, fresh);
    }
    while (left.has(next)) {
      next = next.nextElementSibling;
    }
    if (item === next) {
      next = next.nextElementSibling;
    } else {
      list.insertBefore(item, next);
    }
  }
}

function patchItem(item, fresh) {
  if (!fresh.matches(".fiber")) {
    patch(item, fresh);
    return;
  }
  setFolded(fresh, isFolded(item));
  setOpen(fresh, isOpen(item));
  copyAttributes(item, fresh);
  patch(partOf(item, ".row"), partOf(fresh, ".row"));
  patch(partOf(item, ".detail"), partOf(fresh, ".detail"));
  patchList(partOf(item, "ul"), partOf(fresh, "ul"));
}

// Growth

// A baseline is the counts that growth is measured from. Counts depend on the filter, so
// there is one for the whole tree and one for the current filter.
const baselines = new Map();

function pathOf(element) {
  const item = element.closest("[data-key]");
  return item ? `${pathOf(item.parentElement)}/${item.dataset.key}` : "";
}

// markGrowth marks a row if both it and its trend have grown. The row alone would mislead,
// since it may be new only because one fiber replaced another, or because names folded.
function markGrowth(page, query) {
  const trends = JSON.parse(page.getElementById("tree").dataset.trends);
  const marks = [...page.querySelectorAll(".growth")];
  for (const other of baselines.keys()) {
    if (other !== "" && other !== query) {
      baselines.delete(other);
    }
  }
  if (!baselines.has(query)) {
    const rows = new Map(marks.map((mark) => [pathOf(mark), mark.dataset.count]));
    baselines.set(query, { trends, rows, time: page.getElementById("taken").textContent.split(" ")[1] });
  }
  const baseline = baselines.get(query);
  byID("since").textContent = `▲ is growth since ${baseline.time}`;
  for (const mark of marks) {
    const { trend, count } = mark.dataset;
    const growth = Math.min(count - (baseline.rows.get(pathOf(mark)) ?? 0), trends[trend] - (baseline.trends[trend] ?? 0));
    mark.textContent = growth > 0 ? `▲ +${growth.toLocaleString("en")}` : "";
  }
}

// Updates

const leastPause = 2000;
const longestPause = 60_000;
const typingPause = 150;
// A snapshot pauses the program's workers, so the page asks less often when it is slow.
const pausePerUpdate = 20;

let shownQuery = filter.defaultValue.trim();
let live = true;
let timer;
let typing;
let fetching = false;
let fetchAgain = false;

function show(page, query) {
  const focused = document.activeElement;
  markGrowth(page, query);
  document.title = page.title;
  for (const part of page.querySelectorAll("[data-live]")) {
    patch(byID(part.id), part);
  }
  copyAttributes(tree, page.getElementById("tree"));
  patchList(tree, page.getElementById("tree"));
  if (query !== shownQuery && query !== "") {
    foldAll(false); // no fold may hide a match
  }
  shownQuery = query;
  if (document.activeElement !== focused) {
    focused.focus({ preventScroll: true }); // to move an element takes the focus from it
  }
}

async function fetchPage(query) {
  const address = new URL(location.origin + location.pathname + location.search); // fetch refuses a password
  address.searchParams.set("filter", query);
  const response = await fetch(address, { signal: AbortSignal.timeout(longestPause) });
  const text = await response.text();
  const page = new DOMParser().parseFromString(text, "text/html");
  if (!page.getElementById("tree")) {
    throw new Error(response.status === 400 ? text.trim() : `the server sent another page, with status ${response.status}`);
  }
  return page;
}

async function update() {
  clearTimeout(timer);
  if (fetching) {
    fetchAgain = true;
    return;
  }
  fetching = true;
  const began = performance.now();
  const query = filter.value.trim();
  try {
    show(await fetchPage(query), query);
    byID("trouble").textContent = "";
  } catch (error) {
    const reason = error instanceof TypeError ? "the program cannot be reached" : error.message;
    byID("trouble").textContent = `Not up to date: ${reason}.`;
  }
  fetching = false;
  if (fetchAgain) {
    fetchAgain = false;
    update();
  } else {
    updateLater(performance.now() - began);
  }
}

function updateIfWatched() {
  if (live && !document.hidden) {
    update();
  }
}

function updateLater(took) {
  timer = setTimeout(updateIfWatched, Math.min(Math.max(leastPause, pausePerUpdate * took), longestPause));
}

// The filter

function filterChanged() {
  history.replaceState(null, "", `#${new URLSearchParams({ filter: filter.value })}`);
  clearTimeout(typing);
  typing = setTimeout(update, typingPause);
}

function followAddress() {
  filter.value = new URLSearchParams(location.hash.slice(1)).get("filter") ?? filter.defaultValue;
  if (filter.value.trim() !== shownQuery || fetching) {
    update();
  }
}

// Controls

const clickActions = {
  ".twist": (button) => setFolded(button.closest(".fiber"), !isFolded(button.closest(".fiber"))),
  ".where": (button) => setOpen(button.closest(".fiber"), !isOpen(button.closest(".fiber"))),
  "[data-filter]": (button) => {
    filter.value = filter.value === button.dataset.filter ? "" : button.dataset.filter;
    filterChanged();
  },
  "#fold": () => foldAll(true),
  "#unfold": () => foldAll(false),
  "#refresh": update,
  "#reset": () => {
    baselines.clear();
    update();
  },
  "#pause": (button) => {
    live = !live;
    button.textContent = live ? "Pause" : "Resume";
    updateIfWatched();
  },
};

document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  for (const [selector, action] of Object.entries(clickActions)) {
    if (button?.matches(selector)) {
      action(button);
    }
  }
});
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== filter) {
    event.preventDefault();
    filter.focus();
  }
});
document.addEventListener("visibilitychange", updateIfWatched);
filter.addEventListener("input", filterChanged);
addEventListener("hashchange", followAddress);

// The browser must not scroll the focus to under the bar, whose height varies.
new ResizeObserver(() => document.body.style.setProperty("--bar", `${byID("bar").offsetHeight}px`)).observe(byID("bar"));

markGrowth(document, shownQuery);
const [firstLoad] = performance.getEntriesByType("navigation");
updateLater(firstLoad.responseStart - firstLoad.requestStart);
followAddress();
