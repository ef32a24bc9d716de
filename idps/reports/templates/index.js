// Only a page of rows is in the document at a time, so that large cohorts sort and filter at once.
const PAGE = 500;
const body = document.querySelector("tbody");
const search = document.querySelector("[type=search]");
const more = document.getElementById("more");
const tiles = [...document.querySelectorAll(".counts button")];
const headers = [...document.querySelectorAll("thead th")];
const collator = new Intl.Collator(undefined, { numeric: true });
const rows = [...body.rows].map((element) => ({
  element,
  text: [...element.cells].map((cell) => cell.textContent).join(" ").toLowerCase(),
}));
let limit = PAGE;

function show(newLimit = PAGE) {
  limit = newLimit;
  const calls = tiles.filter((tile) => tile.getAttribute("aria-pressed") === "true").map((tile) => tile.value);
  const wanted = search.value.trim().toLowerCase();
  const found = rows.filter(
    (row) => (!calls.length || calls.includes(row.element.className)) && row.text.includes(wanted),
  );
  const shown = found.slice(0, limit);
  body.textContent = "";
  for (const row of shown) body.append(row.element);
  more.hidden = shown.length === found.length;
  const [some, all, total] = [shown, found, rows].map((list) => list.length.toLocaleString("en-GB"));
  document.getElementById("showing").textContent =
    `${all} of ${total}` + (more.hidden ? "" : `, the first ${some} shown`);
}

function sortBy(header) {
  const order = header.getAttribute("aria-sort");
  const descending = order ? order === "ascending" : header.classList.contains("number");
  for (const other of headers) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", descending ? "descending" : "ascending");
  for (const row of rows) {
    const cell = row.element.cells[header.cellIndex];
    row.key = cell.dataset.key ? Number(cell.dataset.key) : cell.textContent;
  }
  rows.sort(({ key: a }, { key: b }) => {
    if (a === "" || b === "") return (a === "") - (b === "");
    return (typeof a === "number" ? a - b : collator.compare(a, b)) * (descending ? -1 : 1);
  });
  show();
}

for (const header of headers) header.onclick = () => sortBy(header);
for (const tile of tiles) {
  tile.onclick = () => {
    tile.setAttribute("aria-pressed", tile.getAttribute("aria-pressed") !== "true");
    show();
  };
}
for (const button of document.querySelectorAll("button")) button.disabled = false;
search.hidden = false;
search.oninput = () => show();
more.onclick = () => show(2 * limit);
addEventListener("beforeprint", () => show(Infinity));
addEventListener("afterprint", () => show());
show();
