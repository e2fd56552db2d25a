// Data reaches the page only as text nodes and attribute values, never as markup.

const ROW_HEIGHT = 32;
const VISIBLE_ROWS = 12;
const SPARE_ROWS = 8;
const MOST_FILTERS = 4;
const MOST_FILTER_VALUES = 40;
const CONTEXT_CHARACTERS = 160;

function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const dataIn = (node) => JSON.parse(node.querySelector("script").textContent);
const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
const figure = (number) => number.toLocaleString("en");
const collator = new Intl.Collator(undefined, { numeric: true });

let sentences;

function quotation([sentence, start, end]) {
  sentences ??= dataIn(document.getElementById("sentences"));
  const [doc, text] = sentences[sentence];
  const points = Array.from(text);
  const [from, to] = [Math.max(0, start - CONTEXT_CHARACTERS), end + CONTEXT_CHARACTERS];
  const before = (from > 0 ? "…" : "") + points.slice(from, start).join("");
  const after = points.slice(end, to).join("") + (to < points.length ? "…" : "");
  const mark = element("mark", {}, points.slice(start, end).join(""));
  const words = element("p", { dir: "auto" }, before, mark, after);
  return element("blockquote", {}, words, element("cite", {}, doc));
}

/** A table that holds elements only for the rows in view. */
class Listing {
  static #made = new Map();

  static of(root) {
    if (!Listing.#made.has(root)) Listing.#made.set(root, new Listing(root, Listing.#made.size));
    return Listing.#made.get(root);
  }

  constructor(root, number) {
    Object.assign(this, dataIn(root));
    this.id = `listing-${number}`;
    this.name = root.dataset.name;
    this.all = this.columns[0].cells.map((_, row) => row);
    this.ordered = this.all;
    this.detail = element("aside", { tabindex: 0, "aria-label": "Chosen row" });
    const view = element("div", { class: this.hits ? "view beside" : "view" });
    view.append(this.makeTable(), this.detail);
    view.style.setProperty("--height", `${(Math.min(this.all.length, VISIBLE_ROWS) + 1) * ROW_HEIGHT + 2}px`);
    root.replaceChildren(this.makeControls(), view);
    this.filter();
  }

  makeControls() {
    this.search = element("input", { type: "search", placeholder: "Search", "aria-label": `Search ${this.name}` });
    this.filters = [];
    for (const column of this.columns.filter((column) => !column.numeric)) {
      const values = [...new Set(column.cells)];
      const fit = values.length > 1 && values.length <= Math.min(MOST_FILTER_VALUES, this.all.length / 3);
      if (!fit || values.some((value) => value.length > 40) || this.filters.length === MOST_FILTERS) continue;
      values.sort(collator.compare);
      const options = [`any ${column.name}`, ...values].map((value) => element("option", {}, value || "none"));
      this.filters.push({ column, values, select: element("select", { "aria-label": column.name }, ...options) });
    }
    this.count = element("output");
    const selects = this.filters.map((filter) => filter.select);
    const controls = element("div", { class: "controls" }, this.search, ...selects, this.count);
    controls.oninput = () => this.filter();
    this.search.onkeydown = (event) => {
      if (event.key === "ArrowDown" || event.key === "Enter") this.scroller.focus();
    };
    return controls;
  }

  makeTable() {
    const widths = this.columns.map(({ name, cells }) => {
      const longest = cells.reduce((most, cell) => Math.max(most, cell.length), 0);
      return Math.max(Math.min(longest, this.hits ? 22 : 56), name.length + 1) * 7.6 + 26;
    });
    this.headers = this.columns.map((column, at) => {
      const button = element("button", { type: "button" }, column.name);
      const header = element("th", { scope: "col", class: column.numeric ? "number" : "" }, button);
      header.style.width = `${widths[at]}px`;
      button.onclick = () => this.sort(column, header);
      return header;
    });
    this.body = element("tbody");
    const head = element("thead", {}, element("tr", { "aria-rowindex": 1 }, ...this.headers));
    this.table = element("table", { role: "presentation" }, head, this.body);
    this.scroller = element("div", { class: "scroll", tabindex: 0, role: "grid", "aria-label": this.name }, this.table);
    head.firstChild.setAttribute("role", "row");
    for (const header of this.headers) header.setAttribute("role", "columnheader");
    this.scroller.onscroll = () => this.draw();
    this.scroller.onkeydown = (event) => {
      const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: VISIBLE_ROWS, PageUp: -VISIBLE_ROWS, End: Infinity, Home: -Infinity };
      if (!(event.key in steps)) return;
      event.preventDefault();
      this.choose(this.chosen + steps[event.key]);
    };
    this.body.onclick = (event) => {
      const position = event.target.closest("tr")?.dataset.position;
      if (position && getSelection().isCollapsed) this.choose(Number(position));
    };
    return this.scroller;
  }

  /** Words start from A and numbers from the greatest. A third press restores the table's order. */
  sort({ cells, numeric }, header) {
    const turns = numeric ? ["descending", "ascending"] : ["ascending", "descending"];
    const order = turns[turns.indexOf(header.ariaSort) + 1];
    for (const other of this.headers) other.ariaSort = other === header ? order : null;
    const sign = order === "ascending" ? 1 : -1;
    const keys = numeric ? cells.map(parseFloat) : cells;
    const compare = numeric ? (a, b) => a - b : collator.compare;
    const byKey = (a, b) => !cells[a] - !cells[b] || sign * compare(keys[a], keys[b]) || 0;
    this.ordered = order ? this.all.toSorted(byKey) : this.all;
    this.filter();
  }

  filter() {
    const words = folded(this.search.value).split(/\s+/).filter(Boolean);
    if (words.length) {
      const textual = this.columns.filter((column) => !column.numeric);
      const searched = textual.length ? textual : this.columns;
      this.index ??= this.all.map((row) => folded(searched.map((column) => column.cells[row]).join("\n")));
    }
    const tests = this.filters
      .filter(({ select }) => select.selectedIndex > 0)
      .map(({ column, values, select }) => [column.cells, values[select.selectedIndex - 1]]);
    this.shown = this.ordered.filter(
      (row) => tests.every(([cells, value]) => cells[row] === value) && words.every((word) => this.index[row].includes(word)),
    );
    const [shown, all] = [this.shown.length, this.all.length];
    this.count.value = shown < all ? `${figure(shown)} of ${figure(all)}` : "";
    this.scroller.ariaRowCount = shown + 1;
    this.choose(0);
  }

  /** Shows a row of the whole table, whatever was searched for. */
  reveal(row) {
    this.search.value = "";
    for (const { select } of this.filters) select.selectedIndex = 0;
    this.filter();
    this.choose(this.shown.indexOf(row));
    this.scroller.focus({ preventScroll: true });
    this.scroller.parentNode.scrollIntoView({ block: "nearest" });
  }

  choose(position) {
    this.chosen = Math.max(0, Math.min(position, this.shown.length - 1));
    const top = this.chosen * ROW_HEIGHT;
    const lowest = top + 2 * ROW_HEIGHT - this.scroller.clientHeight;
    this.scroller.scrollTop = Math.min(top, Math.max(this.scroller.scrollTop, lowest));
    this.scroller.setAttribute("aria-activedescendant", `${this.id}-${this.chosen}`);
    this.draw();
    this.describe();
  }

  draw() {
    const first = Math.max(0, Math.floor(this.scroller.scrollTop / ROW_HEIGHT) - SPARE_ROWS);
    const rows = this.shown.slice(first, first + VISIBLE_ROWS + 2 * SPARE_ROWS).map((row, offset) => {
      const position = first + offset;
      const cell = ({ cells, numeric }) => element("td", { role: "gridcell", class: numeric ? "number" : "" }, cells[row]);
      const attributes = {
        id: `${this.id}-${position}`,
        role: "row",
        "data-position": position,
        "aria-rowindex": position + 2,
        "aria-selected": position === this.chosen,
      };
      return element("tr", attributes, ...this.columns.map(cell));
    });
    const gap = (count) => element("tr", { class: "gap", "aria-hidden": true, style: `height:${count * ROW_HEIGHT}px` });
    this.body.replaceChildren(gap(first), ...rows, gap(Math.max(0, this.shown.length - first - rows.length)));
  }

  /** The chosen row's sentences, and those of its cells that were cut short. */
  describe() {
    const row = this.shown[this.chosen];
    const remark = (text) => element("p", { class: "remark" }, text);
    if (row === undefined) return this.detail.replaceChildren(remark("Nothing matches."));
    const drawn = document.getElementById(`${this.id}-${this.chosen}`)?.children ?? [];
    const cut = this.columns.filter((_, at) => drawn[at]?.scrollWidth > drawn[at]?.clientWidth);
    const inFull = cut.map(({ name, cells }) => element("dl", {}, element("dt", {}, name), element("dd", {}, cells[row])));
    const quotations = this.hits?.[row].map(quotation) ?? [];
    if (this.hits && !quotations.length) quotations.push(remark("It does not occur in the text as whole words."));
    this.detail.replaceChildren(...quotations, ...inFull);
    this.detail.scrollTop = 0;
  }
}

// A list is read when it is opened, so a page with many of them loads quickly.
for (const fold of document.querySelectorAll("details:has(.listing)")) {
  const open = () => fold.open && Listing.of(fold.querySelector(".listing"));
  fold.ontoggle = open;
  open();
}

for (const select of document.querySelectorAll("select.panels")) {
  const panels = select.closest("figure").querySelectorAll(".panel");
  select.oninput = () => panels.forEach((panel, at) => (panel.hidden = at !== select.selectedIndex));
  select.oninput();
}

// A plot shrinks to fit only while it stays legible, and then scrolls.
for (const plot of document.querySelectorAll(".panel svg")) plot.style.minWidth = `${0.55 * plot.width.baseVal.value}px`;

for (const node of document.querySelectorAll(".node")) {
  const { node: number, row } = node.dataset;
  const edges = document.querySelectorAll(`.edge[data-from="${number}"], .edge[data-to="${number}"]`);
  const light = (lit) => () => edges.forEach((edge) => edge.classList.toggle("lit", lit));
  node.onpointerenter = node.onfocus = light(true);
  node.onpointerleave = node.onblur = light(false);
  node.onclick = (event) => {
    event.preventDefault();
    if (row === undefined) return;
    const tasks = document.getElementById("tasks");
    tasks.open = true;
    Listing.of(tasks.querySelector(".listing")).reveal(Number(row));
  };
}

document.getElementById("theme").onclick = () => {
  const { style } = document.documentElement;
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
};
