"use strict";
// Long tables show a page at a time, sort by a click on a heading, and follow the search box.
const search = document.getElementById("search");
const folded = text => text.normalize("NFKC").toLowerCase();
const matches = text => !search || folded(text).includes(folded(search.value.trim()));

// Calls show(items) with the first `step` of find(), and puts a button for more after `anchor`.
function pager(anchor, step, find, show) {
  const more = Object.assign(document.createElement("button"), {className: "more"});
  let limit = step;
  const update = () => {
    const found = find();
    show(found.slice(0, limit));
    more.hidden = found.length <= limit;
    more.textContent = `Show more (${(found.length - limit).toLocaleString("en")} left)`;
  };
  more.onclick = () => { limit *= 3; update(); };
  anchor.after(more);
  update();
  return () => { limit = step; update(); };
}

const allRows = new Map();
for (const table of document.querySelectorAll("table.paged")) {
  const body = table.tBodies[0], rows = [...body.rows], headings = [...table.tHead.rows[0].cells];
  const searched = table.classList.contains("searched");
  const find = () => rows.filter(row => !searched || matches(`${row.cells[0].textContent} ${row.dataset.also ?? ""}`));
  const restart = pager(table.parentNode, 20, find, shown => body.replaceChildren(...shown));
  allRows.set(table.id, [...rows]);
  table.classList.add("ready");
  if (searched) search?.addEventListener("input", restart);
  headings.forEach((heading, column) => heading.onclick = () => {
    const sign = heading.ariaSort === "descending" || (!column && heading.ariaSort !== "ascending") ? 1 : -1;
    const text = row => row.cells[column].textContent;
    const value = row => parseFloat(text(row).replaceAll(",", "")) || 0;
    const collator = new Intl.Collator(undefined, {numeric: true});
    rows.sort((a, b) => sign * (column ? value(a) - value(b) : collator.compare(text(a), text(b))));
    for (const other of headings) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    restart();
  });
}
