"use strict";
// Text from the cluster enters the page only as text nodes and attribute values.
// Only one page of the table is in the document, however many results there are.

const PAGE_ROWS = 50;
const CHART_BARS = 8;
const CHARTS = ["namespace", "policy", "severity"];
const FILTERS = [...CHARTS, "kind"];
const SORT_ORDER = ["result", "severity", "namespace", "name", "policy", "rule"];
const PROBLEMS = ["fail", "error", "warn"];
const ANY = -1;

const byId = id => document.getElementById(id);
const number = new Intl.NumberFormat("en").format;

// Each column has its distinct values, and for each result an index into them.
const columns = JSON.parse(byId("data").textContent);
const results = columns.result.values;
const total = columns.result.rows.length;
const cell = (name, row) => columns[name].values[columns[name].rows[row]];
const label = (name, value) => value || (name === "namespace" ? "(cluster-wide)" : "(none)");

// The page opens on the problems, if there are any.
const hasProblems = columns.result.rows.some(i => PROBLEMS.includes(results[i]));
const usual = results.map(result => !hasProblems || PROBLEMS.includes(result));

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

function toned(node, result) {
  node.dataset.result = result;
  return node;
}

function memoize(compute) {
  const known = new Map();
  return key => known.get(key) ?? known.set(key, compute(key)).get(key);
}

const lowered = memoize(name => columns[name].values.map(value => value.toLowerCase()));

// ordered lists a column's values in order. Results and severities arrive so.
const ordered = memoize(name => {
  const indexes = [...columns[name].values.keys()];
  if (name === "result" || name === "severity") return indexes;
  const values = lowered(name);
  return indexes.sort((a, b) => (values[a] > values[b]) - (values[a] < values[b]));
});

// sorted lists all results by one column. Ties are in SORT_ORDER.
const sorted = memoize(first => {
  let rows = [...columns.result.rows.keys()];
  for (const name of [first, ...SORT_ORDER].reverse()) {
    const column = columns[name];
    const buckets = column.values.map(() => []);
    for (const row of rows) buckets[column.rows[row]].push(row);
    rows = ordered(name).flatMap(value => buckets[value]);
  }
  return rows;
});

// searched marks the results that have every word in some column.
function searched(text) {
  const found = new Uint8Array(total).fill(1);
  for (const word of text.toLowerCase().split(/\s+/).filter(Boolean)) {
    const hits = new Uint8Array(total);
    for (const [name, { rows }] of Object.entries(columns)) {
      const has = lowered(name).map(value => value.includes(word));
      if (!has.includes(true)) continue;
      for (let row = 0; row < total; row++) hits[row] |= has[rows[row]];
    }
    for (let row = 0; row < total; row++) found[row] &= hits[row];
  }
  return found;
}

// The controls hold the filters. The rest of the state is here.
let sort = "result";
let descending = false;
let page = 0;
let matches = [];
const chosen = name => Number(byId(name).value);

// select applies the filters. The tiles and each chart ignore their own, so that
// they still show the other choices.
function select() {
  const found = searched(byId("search").value);
  const shown = tiles.map(tile => tile.box.checked);
  const active = FILTERS.filter(name => chosen(name) !== ANY).map(name => ({ name, rows: columns[name].rows, value: chosen(name) }));
  const charts = CHARTS.map(name => ({ name, rows: columns[name].rows, counts: columns[name].values.map(() => results.map(() => 0)) }));
  const counts = results.map(() => 0);
  const rows = [];
  for (const row of sorted(sort)) {
    if (!found[row]) continue;
    let misses = 0, missed;
    for (const filter of active) {
      if (filter.rows[row] !== filter.value) {
        misses++;
        missed = filter.name;
      }
    }
    const result = columns.result.rows[row];
    if (misses === 0) counts[result]++;
    if (misses > 1 || !shown[result]) continue;
    if (misses === 0) rows.push(row);
    for (const chart of charts) {
      if (misses === 0 || missed === chart.name) chart.counts[chart.rows[row]][result]++;
    }
  }
  return { rows: descending ? rows.reverse() : rows, counts, charts };
}

function drawBar(name, { value, parts, sum }, longest) {
  const text = label(name, columns[name].values[value]);
  const track = element("span", "track");
  const words = [];
  parts.forEach((count, result) => {
    if (count === 0) return;
    const part = toned(element("span"), results[result]);
    part.style.width = `${100 * count / longest}%`;
    track.append(part);
    words.push(`${number(count)} ${label("result", results[result])}`);
  });
  track.append(element("span", "unseen", words.join(", ")));
  const bar = element("button", "bar", element("span", "name", text), " ", element("span", "", number(sum)), " ", track);
  bar.title = `${text}: ${words.join(", ") || "no results"}`;
  bar.ariaPressed = value === chosen(name);
  bar.value = value;
  bar.onclick = () => {
    byId(name).value = value === chosen(name) ? ANY : value;
    update();
    // The bar has been drawn anew.
    (byId(`${name}-chart`).querySelector(`[value="${value}"]`) ?? byId(name)).focus();
  };
  return bar;
}

function drawChart({ name, counts }) {
  const bars = ordered(name)
    .map(value => ({ value, parts: counts[value], sum: counts[value].reduce((a, b) => a + b) }))
    .filter(bar => bar.sum > 0 || bar.value === chosen(name));
  if (name !== "severity") bars.sort((a, b) => b.sum - a.sum);
  const drawn = bars.filter((bar, i) => i < CHART_BARS || bar.value === chosen(name));
  const longest = Math.max(...drawn.map(bar => bar.sum));
  const chart = byId(`${name}-chart`);
  chart.replaceChildren(...drawn.map(bar => drawBar(name, bar, longest)));
  const sum = list => list.reduce((all, bar) => all + bar.sum, 0);
  if (bars.length === 0) chart.append(element("p", "", "Nothing to show"));
  if (bars.length > drawn.length) {
    chart.append(element("p", "", `and ${number(sum(bars) - sum(drawn))} in ${number(bars.length - drawn.length)} more`));
  }
}

function drawRow(row) {
  const text = name => label(name, cell(name, row));
  const pair = (main, note) => element("td", "", cell(main, row), element("small", "", cell(note, row)));
  return element("tr", "",
    element("td", "", toned(element("span", "badge", text("result")), cell("result", row))),
    element("td", "", text("severity")),
    element("td", "", text("namespace")),
    pair("name", "kind"), pair("policy", "rule"), pair("message", "details"));
}

function turnTo(wanted) {
  const pages = Math.max(1, Math.ceil(matches.length / PAGE_ROWS));
  page = Math.min(Math.max(0, Math.trunc(wanted) || 0), pages - 1);
  const first = page * PAGE_ROWS;
  const rows = matches.slice(first, first + PAGE_ROWS);
  byId("rows").replaceChildren(...rows.map(drawRow));
  byId("nothing").hidden = rows.length > 0;
  const range = rows.length > 0 ? `${number(first + 1)}–${number(first + rows.length)} of ${number(matches.length)}` : "None";
  byId("count").textContent = `${range} matching, ${number(total)} in all`;
  byId("page").max = pages;
  byId("page").value = page + 1;
  byId("pages").textContent = `of ${number(pages)}`;
  byId("previous").ariaDisabled = page === 0;
  byId("next").ariaDisabled = page === pages - 1;
}

function draw() {
  const { rows, counts, charts } = select();
  matches = rows;
  tiles.forEach((tile, i) => { tile.count.textContent = number(counts[i]); });
  charts.forEach(drawChart);
  for (const heading of headings) {
    heading.ariaSort = heading.dataset.column !== sort ? null : descending ? "descending" : "ascending";
  }
  turnTo(0);
}

// The filters are kept in the address, so that a view can be bookmarked.
function update() {
  draw();
  const query = new URLSearchParams();
  if (tiles.some((tile, i) => tile.box.checked !== usual[i])) query.set("result", results.filter((_, i) => tiles[i].box.checked).join());
  for (const name of FILTERS) {
    if (chosen(name) !== ANY) query.set(name, columns[name].values[chosen(name)]);
  }
  if (byId("search").value) query.set("search", byId("search").value);
  history.replaceState(null, "", `#${query}`);
}

function setFilters(query) {
  const wanted = query.get("result")?.split(",");
  tiles.forEach((tile, i) => { tile.box.checked = wanted?.includes(results[i]) ?? usual[i]; });
  for (const name of FILTERS) byId(name).value = columns[name].values.indexOf(query.get(name));
  byId("search").value = query.get("search") ?? "";
}

function restore() {
  setFilters(new URLSearchParams(location.hash.slice(1)));
  draw();
}

const tiles = results.map(result => {
  const box = Object.assign(element("input"), { type: "checkbox", onchange: update });
  const count = element("b");
  byId("tiles").append(toned(element("label", "card tile", box, label("result", result), count), result));
  return { box, count };
});

for (const name of FILTERS) {
  const menu = byId(name);
  menu.append(new Option("All", ANY));
  for (const value of ordered(name)) menu.append(new Option(label(name, columns[name].values[value]), value));
  menu.onchange = update;
}

const headings = document.querySelectorAll("th");
for (const heading of headings) {
  heading.firstChild.onclick = () => {
    descending = heading.dataset.column === sort && !descending;
    sort = heading.dataset.column;
    draw();
  };
}

let typing;
byId("search").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(update, 120);
};
byId("filters").onsubmit = event => event.preventDefault();
byId("clear").onclick = () => {
  setFilters(new URLSearchParams());
  update();
};
byId("previous").onclick = () => turnTo(page - 1);
byId("next").onclick = () => turnTo(page + 1);
byId("page").onchange = () => turnTo(byId("page").value - 1);
window.onhashchange = restore;
restore();
byId("report").hidden = false;
