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
  text: [...element.cells].map((cell) => cell.textContent).join(" ").normalize("NFKC").toLowerCase(),
}));
const showing = document.getElementById("showing");
// The state lives in the page's history entry, so that Back from a report restores it.
const state = { search: "", calls: [], sorts: [], limit: PAGE, ...history.state };

function show(limit = state.limit) {
  for (const tile of tiles) tile.setAttribute("aria-pressed", state.calls.includes(tile.value));
  const wanted = state.search.normalize("NFKC").trim().toLowerCase();
  const found = rows.filter(
    (row) => (!state.calls.length || state.calls.includes(row.element.className)) && row.text.includes(wanted),
  );
  const shown = found.slice(0, limit);
  body.textContent = "";
  for (const row of shown) body.append(row.element);
  more.hidden = shown.length === found.length;
  const counts = { shown: shown.length, found: found.length, total: rows.length };
  showing.textContent = showing.dataset[more.hidden ? "all" : "some"].replace(/{(\w+)}/g, (_, name) =>
    counts[name].toLocaleString(document.documentElement.lang),
  );
}

function update(changes) {
  history.replaceState(Object.assign(state, { limit: PAGE }, changes), "");
  show();
}

function sortBy({ column, descending }) {
  for (const header of headers) header.removeAttribute("aria-sort");
  headers[column]?.setAttribute("aria-sort", descending ? "descending" : "ascending");
  for (const row of rows) {
    const cell = row.element.cells[column];
    row.key = cell?.dataset.key ? Number(cell.dataset.key) : cell?.textContent;
  }
  rows.sort(({ key: a }, { key: b }) => {
    if (a === "" || b === "") return (a === "") - (b === "");
    return (typeof a === "number" ? a - b : collator.compare(a, b)) * (descending ? -1 : 1);
  });
}

for (const [column, header] of headers.entries()) {
  header.onclick = () => {
    const order = header.getAttribute("aria-sort");
    const sort = { column, descending: order ? order === "ascending" : header.classList.contains("number") };
    sortBy(sort);
    // Earlier sorts break the ties of this one.
    update({ sorts: [...state.sorts.filter((earlier) => earlier.column !== column), sort] });
  };
}
for (const tile of tiles) {
  tile.onclick = () => {
    const others = state.calls.filter((call) => call !== tile.value);
    update({ calls: others.length < state.calls.length ? others : [...others, tile.value] });
  };
}
for (const button of document.querySelectorAll("button")) button.disabled = false;
search.hidden = false;
search.value = state.search;
search.oninput = () => update({ search: search.value });
more.onclick = () => update({ limit: 2 * state.limit });
addEventListener("beforeprint", () => show(Infinity));
addEventListener("afterprint", () => show());
state.sorts.forEach(sortBy);
show();
