// Sorts and filters the table of walks, which is complete without this script.
"use strict";

const table = document.getElementById("walks");
const headings = [...table.tHead.rows[0].cells];
const rows = [...table.tBodies[0].rows];
const collator = new Intl.Collator("en", { numeric: true });

function compare(a, b) {
  const [first, second] = [a, b].map((cell) => cell.dataset.key ?? cell.textContent);
  return first - second || collator.compare(first, second);
}

headings.forEach((heading, column) => {
  heading.querySelector("button")?.addEventListener("click", () => {
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of headings) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    table.tBodies[0].append(...[...rows].sort((a, b) => sign * compare(a.cells[column], b.cells[column])));
  });
});

document.getElementById("find").addEventListener("input", ({ target }) => {
  const wanted = target.value.trim().toLowerCase();
  for (const row of rows) row.hidden = !(row.textContent + row.dataset.sessions).toLowerCase().includes(wanted);
  const count = rows.filter((row) => !row.hidden).length;
  document.getElementById("found").textContent = wanted ? `${count} of ${rows.length} walks` : "";
});
