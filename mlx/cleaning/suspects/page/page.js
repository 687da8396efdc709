"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const FEW_LABELS = 9; // Each of these has a digit for its key.
const MOST_LISTED = 60;
const RECENT_SUSPECTS = 50;
const DECIDED = { keep: "kept", relabel: "relabelled", remove: "removed" };

const byId = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en");
const titles = data.labels.map((name, label) =>
  data.labelTexts[label] ? `${data.labelTexts[label]} (${name})` : name,
);
const named = (labels) => labels.map((label) => titles[label]).join(", ") || "no label";
const folded = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
const foldedLabels = titles.map(folded);

const decisions = new Map(); // By row: {action, labels}.
let position = 0;
let ticked = new Set();
let listed = [];
let hasUnsaved = false;

// Text always goes in as text nodes, so that nothing in the data can act as markup.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function showAlert(text) {
  byId("alert").textContent = text;
  byId("alert").hidden = !text;
}

// Each row has an entry of its own, so that two tabs cannot undo each other's work.
const storageKey = (entry) => `mlx ${data.storageKey} ${entry.row}`;
let canStore = true;

function restore() {
  try {
    for (const entry of data.rows) {
      const stored = localStorage.getItem(storageKey(entry));
      if (stored) decisions.set(entry.row, JSON.parse(stored));
    }
  } catch {
    canStore = false;
  }
}

function store(entry) {
  try {
    localStorage.setItem(storageKey(entry), JSON.stringify(decisions.get(entry.row)));
  } catch {
    canStore = false;
  }
}

function goTo(newPosition) {
  position = Math.max(0, Math.min(newPosition, data.rows.length));
  const entry = data.rows[position];
  byId("row").hidden = !entry;
  byId("end").hidden = Boolean(entry);
  for (const id of ["keep", "accept", "remove", "skip"]) byId(id).disabled = !entry;
  byId("back").disabled = position === 0;
  showAlert(canStore ? "" : "This browser forgets your decisions on a reload. Save them often.");
  showStatus();
  if (!entry) return;
  ticked = new Set(decisions.get(entry.row)?.labels ?? entry.suggested);
  byId("search").value = "";
  showContent(entry);
  showLabels();
  showEvidence(entry);
  scrollTo(0, 0);
}

function isWrong(entry) {
  const { action, labels } = decisions.get(entry.row);
  const known = labels.filter((label) => !entry.unknown.includes(label));
  return action === "remove" || known.join() !== entry.given.join();
}

function hitRate(entries) {
  const nWrong = entries.filter(isWrong).length;
  const percent = Math.round((100 * nWrong) / entries.length);
  return `${count(nWrong)} of ${count(entries.length)} wrong (${percent}%)`;
}

function showStatus() {
  const checked = data.rows.filter((entry) => decisions.has(entry.row));
  const drawn = checked.filter((entry) => entry.drawn);
  const suspects = checked.filter((entry) => !entry.drawn);
  const parts = [`${count(checked.length)} checked`];
  if (drawn.length) parts.push(`drawn: ${hitRate(drawn)}`);
  if (suspects.length) parts.push(`suspects: ${hitRate(suspects)}`);
  if (suspects.length > RECENT_SUSPECTS) {
    parts.push(`lately: ${hitRate(suspects.slice(-RECENT_SUSPECTS))}`);
  }
  byId("status").textContent = parts.join(" · ");
  // The drawn rows are to be checked in full, so the bar first fills with those.
  const nDrawn = data.rows.filter((entry) => entry.drawn).length;
  const isDrawn = position < nDrawn;
  byId("progress").max = (isDrawn ? nDrawn : data.rows.length) || 1;
  byId("progress").value = isDrawn ? drawn.length : checked.length;
  byId("place").textContent = isDrawn
    ? `Drawn at random, ${count(position + 1)} of ${count(nDrawn)}`
    : `Suspect ${count(position - nDrawn + 1)} of ${count(data.rows.length - nDrawn)}`;
  byId("save").disabled = !checked.length;
}

function showContent(entry) {
  const decision = decisions.get(entry.row);
  byId("place").append(` · row ${entry.row}`);
  byId("decision").textContent = decision ? `· ${DECIDED[decision.action]}` : "";
  byId("texts").replaceChildren();
  for (const [name, text] of entry.texts) {
    if (entry.texts.length > 1) byId("texts").append(element("small", {}, name));
    byId("texts").append(element("p", { dir: "auto" }, text));
  }
  const fields = [...entry.fields, ...entry.features];
  const nUnshown = data.nFeatures - entry.features.length;
  if (nUnshown) fields.push(["other features", `${count(nUnshown)}, not shown`]);
  byId("fields").replaceChildren(
    ...fields.map(([name, value]) =>
      element("div", {}, element("dt", {}, name), element("dd", { dir: "auto" }, value)),
    ),
  );
}

function showEvidence(entry) {
  const answers = entry.answers.map(([who, labels]) =>
    element("li", {}, element("bdi", {}, who), ": ", element("b", {}, named(labels))),
  );
  const similar = entry.similar.map((row) => {
    const other = data.similar[row];
    const decision = decisions.get(row);
    const labels = decision?.action === "remove" ? "removed" : named((decision ?? other).labels);
    const heading = [element("b", {}, labels), " ", element("small", {}, `row ${row}`)];
    return element("li", {}, ...heading, element("p", { dir: "auto" }, other.text));
  });
  for (const [id, items] of Object.entries({ answers, similar })) {
    byId(id).hidden = !items.length;
    byId(id).querySelector("ul").replaceChildren(...items);
  }
}

function matching(query) {
  // Names that start with the query come first, and of those the shortest, such as the query itself.
  const rank = (label) => (foldedLabels[label].startsWith(query) ? foldedLabels[label].length : 1e9);
  const found = [...data.labels.keys()].filter((label) => foldedLabels[label].includes(query));
  return found.sort((a, b) => rank(a) - rank(b));
}

// A few labels keep their order and keys. Of many, those that bear on this row come first.
function labelsToList(entry, query) {
  if (query) return matching(query);
  if (data.labels.length <= FEW_LABELS) return [...data.labels.keys()];
  const answered = entry.answers.flatMap(([, labels]) => labels);
  const nearby = entry.similar.flatMap((row) => data.similar[row].labels);
  const first = [...entry.given, ...entry.suggested, ...entry.doubted, ...ticked];
  return [...new Set([...first, ...answered, ...nearby, ...data.labels.keys()])];
}

function remarkOn(entry, label) {
  const isGiven = entry.given.includes(label);
  const isSuggested = entry.suggested.includes(label);
  const isDoubted = entry.doubted.includes(label) || isGiven !== isSuggested;
  let text = entry.unknown.includes(label) ? "unknown" : "";
  if (isGiven) text = isDoubted ? "given, doubted" : "given";
  else if (isDoubted) text = isSuggested ? "suggested" : "perhaps";
  return element("small", { className: isDoubted ? "doubt" : "" }, text);
}

function showLabels() {
  const entry = data.rows[position];
  const query = folded(byId("search").value.trim());
  const all = labelsToList(entry, query);
  const nNeeded = query ? 0 : entry.given.length + entry.suggested.length + ticked.size;
  listed = all.slice(0, MOST_LISTED + nNeeded);
  const lines = listed.map((label, place) => {
    const type = data.multilabel ? "checkbox" : "radio";
    const box = element("input", { type, name: "label", checked: ticked.has(label) });
    box.onchange = () => tick(label);
    const key = place < FEW_LABELS && !query ? [element("kbd", {}, place + 1)] : [];
    const className = query && !place ? "first-match" : "";
    const name = element("bdi", {}, titles[label]);
    return element("label", { className }, box, name, remarkOn(entry, label), ...key);
  });
  if (all.length > listed.length) {
    lines.push(element("small", {}, `Search for the other ${count(all.length - listed.length)}.`));
  }
  if (!all.length) lines.push(element("small", {}, "No label has this in its name."));
  byId("labels").replaceChildren(...lines);
  byId("labels").scrollTop = 0;
}

function tick(label) {
  if (!data.multilabel) ticked.clear();
  if (!ticked.delete(label)) ticked.add(label);
  if (byId("search").value) {
    byId("search").value = "";
    byId("search").blur();
    showLabels();
  }
  byId("labels").querySelectorAll("input").forEach((box, place) => {
    box.checked = ticked.has(listed[place]);
  });
}

function decide(action) {
  const entry = data.rows[position];
  const labels = action === "relabel" ? [...ticked].sort((a, b) => a - b) : entry.given;
  const isSame = labels.join() === entry.given.join() && !entry.unknown.length;
  decisions.set(entry.row, { action: action === "relabel" && isSame ? "keep" : action, labels });
  hasUnsaved = true;
  store(entry);
  goTo(position + 1);
}

// An apostrophe keeps a spreadsheet from taking a cell for a formula, and mlx takes it off again.
function csvCell(value) {
  const text = String(value).replace(/^(?='*(?:[\t\r]|\s*[=+\-@]))/, "'");
  return /[",;|\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function save() {
  if (canStore) restore();
  const cell = (labels) => labels.map((label) => data.labels[label]).join(data.separator);
  const lines = [["row", "line", "drawn", "given", "suggested", "decision", "check"]];
  for (const entry of data.rows.filter((one) => decisions.has(one.row))) {
    const { action, labels } = decisions.get(entry.row);
    const drawn = entry.drawn ? "yes" : "";
    lines.push([entry.row, entry.line, drawn, cell(entry.given), cell(labels), action, entry.check]);
  }
  const text = lines.map((line) => `${line.map(csvCell).join(",")}\n`).join("");
  const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
  element("a", { href, download: `${data.name}.csv` }).click();
  hasUnsaved = false;
}

const ACTIONS = {
  keep: () => decide("keep"),
  accept: () => decide("relabel"),
  remove: () => decide("remove"),
  back: () => goTo(position - 1),
  skip: () => goTo(position + 1),
  save,
};
const KEYS = { k: "keep", a: "accept", r: "remove", s: "save", arrowleft: "back", arrowright: "skip" };

// On a keyboard of another script, a key counts as the Latin one in its place.
function keyOf(event) {
  const place = /^(?:Key|Digit)(.)$/.exec(event.code);
  const isLatin = /^[a-z\d/]$/i.test(event.key);
  if (!isLatin && event.code === "Slash") return "/";
  return (isLatin || !place ? event.key : place[1]).toLowerCase();
}

function onSearchKey(event) {
  if (event.key === "Enter" && !event.isComposing && byId("search").value && listed.length) {
    tick(listed[0]);
  } else if (event.key === "Escape") {
    byId("search").value = "";
    byId("search").blur();
    showLabels();
  }
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target === byId("search")) return onSearchKey(event);
  const key = keyOf(event);
  const hasRow = position < data.rows.length;
  if (Object.hasOwn(KEYS, key)) {
    // A key that is held down must not decide on rows that nobody has seen.
    if (!event.repeat || key.startsWith("arrow")) byId(KEYS[key]).click();
  } else if (key === "/" && hasRow) {
    byId("search").focus();
  } else if (/^[1-9]$/.test(key) && hasRow && key <= listed.length) {
    tick(listed[key - 1]);
  } else {
    return;
  }
  event.preventDefault();
}

function start() {
  document.title = byId("title").textContent = `${data.dataset}, round ${data.round}`;
  const more = data.nUnlisted ? ` The next round lists the other ${count(data.nUnlisted)} rows.` : "";
  byId("end").textContent = `This is the end of the list. Save your decisions.${more}`;
  byId("search").hidden = data.labels.length <= FEW_LABELS;
  byId("search").oninput = showLabels;
  for (const [id, action] of Object.entries(ACTIONS)) byId(id).onclick = action;
  addEventListener("keydown", onKey);
  addEventListener("beforeunload", (event) => {
    if (hasUnsaved && !canStore) event.preventDefault();
  });
  restore();
  goTo(data.rows.findLastIndex((entry) => decisions.has(entry.row)) + 1);
}

start();
