// The firm as a tree view, from the rows of the `tree` command. It draws only what is unfolded.

import { byId, el, fill, icon } from "./dom.js";

const PAGE = 50;
const KINDS = { overlay: "overlay", task: "task type" };

export class Tree {
  rows = new Map();
  below = new Map();
  unfolded = new Set();
  limits = new Map();
  selected = "";

  constructor(onSelect) {
    this.onSelect = onSelect;
    this.element = byId("tree");
    this.find = byId("find-node");
    this.element.addEventListener("keydown", (event) => this.onKey(event));
    this.find.addEventListener("input", () => this.draw());
  }

  load(rows) {
    this.rows = new Map(rows.map((row) => [row.key, row]));
    this.below = Map.groupBy(rows, (row) => row.parent);
    this.find.hidden = rows.length <= PAGE;
    if (this.find.hidden) this.find.value = "";
  }

  select(key) {
    this.selected = key;
    for (let row = this.rows.get(key); row; row = this.rows.get(row.parent)) {
      this.unfolded.add(row.parent || row.key);
    }
    this.draw();
    this.element.querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest" });
  }

  draw() {
    const words = this.find.value.trim().toLowerCase();
    const matches = (row) => `${row.key} ${row.name}`.toLowerCase().includes(words);
    const found = words && [...this.rows.values()].filter(matches).slice(0, PAGE);
    fill(this.element, found ? found.map((row) => this.item(row, 0, false)) : this.branch("", 0));
    const items = [...this.element.children];
    (items.find((item) => item.dataset.key === this.selected) ?? items[0])?.setAttribute("tabindex", 0);
  }

  branch(parent, depth) {
    const all = this.below.get(parent) ?? [];
    const limit = this.limits.get(parent) ?? PAGE;
    const rows = all.filter((row, index) => index < limit || row.key === this.selected);
    const items = rows.flatMap((row) => [
      this.item(row, depth, this.below.has(row.key)),
      ...(this.unfolded.has(row.key) ? this.branch(row.key, depth + 1) : []),
    ]);
    if (rows.length === all.length) return items;
    const onclick = () => {
      this.limits.set(parent, limit + PAGE);
      this.draw();
    };
    const label = el("span.name", {}, `${(all.length - rows.length).toLocaleString("en")} more…`);
    return [...items, treeItem(`more ${parent}`, depth, { onclick }, el("span.twist"), label)];
  }

  item(row, depth, foldable) {
    const named = row.kind === "project" && row.name !== row.key;
    const state = row.paused ? "paused" : row.state !== "open" && row.state;
    const marks = [KINDS[row.kind], row.restricted && "restricted", state].filter(Boolean).join(", ");
    const twist = el("span.twist", {}, foldable && icon("next"));
    twist.addEventListener("click", (event) => {
      if (!foldable) return;
      event.stopPropagation();
      this.fold(row.key, this.unfolded.has(row.key));
    });
    const attributes = {
      "aria-selected": String(row.key === this.selected),
      "aria-expanded": foldable && String(this.unfolded.has(row.key)),
      onclick: () => {
        this.unfolded.add(row.key);
        this.onSelect(row.key);
      },
    };
    const name = el("span.name", {}, named && [el("span.key", {}, row.key), " "], row.name);
    return treeItem(row.key, depth, attributes, twist, name, marks && el("small", {}, marks));
  }

  fold(key, folded) {
    this.unfolded[folded ? "delete" : "add"](key);
    this.draw();
  }

  onKey(event) {
    const item = event.target;
    const { key } = item.dataset;
    const expanded = item.getAttribute("aria-expanded");
    const parent = [...this.element.children].find((other) => other.dataset.key === this.rows.get(key)?.parent);
    const move = {
      ArrowDown: () => item.nextElementSibling?.focus(),
      ArrowUp: () => item.previousElementSibling?.focus(),
      ArrowRight: () => (expanded === "false" ? this.fold(key, false) : expanded && item.nextElementSibling.focus()),
      ArrowLeft: () => (expanded === "true" ? this.fold(key, true) : parent?.focus()),
      Home: () => this.element.firstElementChild.focus(),
      End: () => this.element.lastElementChild.focus(),
      Enter: () => item.click(),
      " ": () => item.click(),
    }[event.key];
    if (!move) return;
    event.preventDefault();
    move();
  }
}

function treeItem(key, depth, attributes, ...children) {
  const place = { role: "treeitem", tabindex: -1, "data-key": key, "aria-level": depth + 1 };
  const item = el("div", { ...place, ...attributes }, ...children);
  item.style.setProperty("--depth", depth);
  return item;
}
