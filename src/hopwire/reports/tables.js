// Lets a reader sort a page's tables, and filter the long ones. The page is whole without this.
"use strict";
(() => {
  const LEAST_ROWS_TO_SORT = 3;
  const LEAST_ROWS_TO_FILTER = 8;
  const LEAST_ROWS_TO_SCROLL = 25;
  const words = new Intl.Collator("en", { numeric: true });

  // A figure sorts by its first number, so "98.9% to 99.5%" does by its lower bound.
  function numberIn(cell) {
    const text = cell.textContent.trim().replaceAll(",", "");
    return text === "infinite" ? Infinity : parseFloat(text);
  }

  // Cells without a number come last, whichever way the others run.
  function compare(a, b, direction) {
    if (a.matches(".text, :first-child")) {
      return direction * words.compare(a.textContent.trim(), b.textContent.trim());
    }
    const [x, y] = [numberIn(a), numberIn(b)];
    if (Number.isNaN(x) || Number.isNaN(y)) return Number.isNaN(x) - Number.isNaN(y);
    return x === y ? 0 : direction * (x - y);
  }

  function sortBy(table, heading) {
    const isAscending = heading.getAttribute("aria-sort") !== "ascending";
    for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", isAscending ? "ascending" : "descending");
    const body = table.tBodies[0];
    const column = heading.cellIndex;
    const direction = isAscending ? 1 : -1;
    body.append(...[...body.rows].sort((a, b) => compare(a.cells[column], b.cells[column], direction)));
  }

  function addSorting(table) {
    for (const heading of table.tHead.querySelectorAll("th:not(.unsorted)")) {
      const button = document.createElement("button");
      button.append(...heading.childNodes);
      button.addEventListener("click", () => sortBy(table, heading));
      heading.append(button);
    }
  }

  // A row stays if it has every word that was typed.
  function addFilter(table) {
    const rows = [...table.tBodies[0].rows];
    const texts = rows.map((row) => [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase());
    const input = document.createElement("input");
    input.type = "search";
    input.placeholder = "Filter the rows";
    input.setAttribute("aria-label", `Filter: ${table.getAttribute("aria-label")}`);
    const count = document.createElement("output");
    count.value = `${rows.length} rows`;
    input.addEventListener("input", () => {
      const wanted = input.value.toLowerCase().split(/\s+/).filter(Boolean);
      const stays = texts.map((text) => wanted.every((word) => text.includes(word)));
      rows.forEach((row, index) => row.classList.toggle("filtered-out", !stays[index]));
      count.value = `${wanted.length ? `${stays.filter(Boolean).length} of ` : ""}${rows.length} rows`;
    });
    const bar = document.createElement("div");
    bar.className = "filter";
    bar.append(input, count);
    table.parentElement.before(bar);
  }

  for (const table of document.querySelectorAll("table.data")) {
    const length = table.tBodies[0].rows.length;
    if (length >= LEAST_ROWS_TO_SORT) addSorting(table);
    if (length >= LEAST_ROWS_TO_FILTER) addFilter(table);
    if (length >= LEAST_ROWS_TO_SCROLL) table.parentElement.classList.add("long");
  }
})();
