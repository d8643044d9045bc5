// The open file: what the server last said of it, the rows that were found, and where the visitor is among them.
import { ask } from "./api.js";
import { $, toast } from "./dom.js";
import { Outbox } from "./outbox.js";
import { storage } from "./storage.js";

export const PLAIN_QUERY = {
  search: "", by: "words", like: "", more: "", show: "all", label: "", doubt: "", order: "suggested",
};
const POLL_MILLISECONDS = { learning: 80, estimating: 200, embedding: 400 };

export const session = {
  file: null,
  view: null, // from the server
  rows: new Map(), // by place
  query: PLAIN_QUERY,
  places: [], // all that were found
  listed: null, // the basis, the revision and the reading that they were found with, and why not if they were not
  page: 0,
  pageSize: Number(storage.pageSize ?? 25),
  current: 0, // on the page
  touched: false, // whether the visitor has begun on this list, which then must not change unasked
  turning: false, // whether other rows are on their way
  visit: 0, // counts the pages that have been shown
  trouble: null,
};

const listeners = [];
export const onChange = (listener) => listeners.push(listener);
export const render = () => listeners.forEach((listener) => listener());

export const outbox = new Outbox({
  placesOf: (file) => (file === session.file ? shownPlaces() : []),
  onSaved: (file, view) => file === session.file && take(view),
  onRefused: (failure) => (toast(`Not saved. ${failure.message}`, true), render()),
  onTrouble: render,
});

export const askFile = (path, body = {}) => ask(`files/${session.file}/${path}`, body);
export const shownPlaces = () => pageOf(session.places, session.page);
export const currentRow = () => session.rows.get(shownPlaces()[session.current]);
export const pageCount = () => Math.max(1, Math.ceil(session.places.length / session.pageSize));
export const isRanked = ({ search, by, like, more } = session.query) =>
  Boolean(like || more || (by === "meaning" && search.trim()));
/** Whether the order of the rows depends on the labels or the embeddings. */
export const isLive = () => isRanked() || ["suggested", "confident"].includes(session.query.order);
const pageOf = (places, page) => places.slice(page * session.pageSize, (page + 1) * session.pageSize);

/** With those that are only in labels that are on their way. */
export function classNames() {
  const names = new Map();
  for (const name of [...session.view.classes.map((own) => own.name), ...outbox.labels(session.file).values()]) {
    if (name && !names.has(name.toLowerCase())) names.set(name.toLowerCase(), name);
  }
  return [...names.values()];
}

export function change(action, details = {}) {
  outbox.add(session.file, { action, sheet: session.view.sheet, ...details });
  session.touched = true;
  render();
}

export function setLabel({ place, label: saved }, label) {
  if (label !== (outbox.labels(session.file).get(place) ?? saved ?? "")) change("label", { place, label });
}

export function step(direction) {
  const summary = outbox.changes.length ? "the last change" : session.view.steps[direction];
  if (!summary) return;
  change(direction);
  toast(`${direction === "undo" ? "Undone" : "Redone"}: ${summary}`);
}

export function moveTo(index) {
  Object.assign(session, { current: index, touched: true });
  render();
}

// The address holds the file, the query and the page, so a reload and Back both work.

let followed;

function writeAddress(method) {
  const own = Object.entries(session.query).filter(([name, value]) => value !== PLAIN_QUERY[name]);
  const page = session.page && !isLive() ? [["page", session.page + 1]] : [];
  if (location.hash !== followed) return; // The visitor has just gone elsewhere.
  history[method](null, "", `#${new URLSearchParams([["file", session.file], ...own, ...page])}`);
  followed = location.hash;
}

export async function follow(parameters) {
  const file = parameters.get("file");
  followed = location.hash;
  if (file !== session.file) {
    Object.assign(session, { file, view: null, rows: new Map(), places: [], listed: null, trouble: null });
  }
  session.query = Object.fromEntries(Object.entries(PLAIN_QUERY).map(([name, plain]) => [name, parameters.get(name) ?? plain]));
  render();
  if (file) await (session.view ? list() : refresh(Math.max(0, parseInt(parameters.get("page")) - 1 || 0)));
}

/** A search that is being typed takes one place in the history. */
export function find(query, { replace = false, around } = {}) {
  Object.assign(session, { query: { ...session.query, ...query } });
  writeAddress(replace ? "replaceState" : "pushState");
  return list({ around });
}

export const findOnly = (query, options) => find({ ...PLAIN_QUERY, ...query }, options);

// Asking the server.

let latest = 0;
let timer;

async function search() {
  const { like, more, label, doubt, ...rest } = session.query;
  const [least, below] = doubt ? doubt.split("-").map(Number) : [];
  const query = { ...rest, like: like || null, more: more || null, label: label || null, least, below };
  const { revision, reading, progress } = session.view;
  const found = await askFile("rows", query).catch((failure) => {
    if (failure.passing) throw failure;
    return { places: [], basis: session.view.basis, refusal: failure.message };
  });
  return { ...found, revision, reading: JSON.stringify(reading), stage: progress.stage };
}

function setTurning(turning) {
  session.turning = turning;
  $("#rows").ariaBusy = turning;
}

/** Show the places, page and row that `choose` gives, unless something else has been asked for since. */
async function show(choose) {
  const [own, file] = [++latest, session.file];
  const isWanted = () => own === latest && file === session.file;
  setTurning(true);
  try {
    const { places, page: wanted, current = 0, listed = session.listed, touched = false } = await choose();
    const page = Math.max(0, Math.min(wanted, Math.ceil(places.length / session.pageSize) - 1));
    const view = await askFile("view", { places: pageOf(places, page) });
    if (!isWanted()) return;
    const rows = new Map(view.rows.map((row) => [row.place, row]));
    Object.assign(session, { places, page, listed, touched, rows, visit: own });
    session.current = Math.max(0, Math.min(current, shownPlaces().length - 1));
    writeAddress("replaceState");
    setTurning(false);
    take(view);
  } catch (failure) {
    if (isWanted()) toast(failure.message, true);
  } finally {
    if (own === latest) setTurning(false);
  }
}

export function list({ page = 0, around } = {}) {
  return show(async () => {
    const { places, ...listed } = await search();
    const index = places.indexOf(around);
    if (index < 0) return { places, page, listed };
    return { places, listed, page: Math.floor(index / session.pageSize), current: index % session.pageSize };
  });
}

/** Going on, the rows that are still to come are sorted by all that has been learned. */
export function turn(page, current = 0) {
  if (page < 0 || page >= pageCount()) return undefined;
  return show(async () => {
    if (page !== session.page + 1 || !isLive()) return { places: session.places, page, current, touched: true };
    const seen = new Set(session.places.slice(0, page * session.pageSize));
    const { places, ...listed } = await search();
    return { places: [...seen, ...places.filter((place) => !seen.has(place))], page, listed, touched: true };
  });
}

export function resize(pageSize) {
  const index = session.page * session.pageSize + session.current;
  const [page, current] = [Math.floor(index / pageSize), index % pageSize];
  Object.assign(session, { pageSize, page, current });
  storage.pageSize = pageSize;
  return show(() => ({ places: session.places, page, current, touched: true }));
}

/** `firstPage` is the one to show if there is no list yet. */
export async function refresh(firstPage = 0) {
  const file = session.file;
  if (!file) return;
  outbox.send();
  try {
    const [before, view] = [session.view, await askFile("view", { places: shownPlaces() })];
    if (file !== session.file) return;
    if (session.view === before) session.view = view; // Nothing has overtaken it, whatever its revision.
    take(view, firstPage);
  } catch (failure) {
    if (file !== session.file) return;
    session.trouble = failure;
    render();
    refreshIn(failure.passing ? 1000 : 5000);
  }
}

function refreshIn(milliseconds) {
  clearTimeout(timer);
  timer = setTimeout(refresh, milliseconds);
}

/** Answers may overtake each other, and an older one must not take a label off the page. */
function take(view, firstPage = 0) {
  if (view.revision < session.view?.revision) {
    render();
    refreshIn(0);
    return;
  }
  Object.assign(session, { view, trouble: null });
  for (const row of view.rows ?? []) session.rows.set(row.place, row);
  render();
  refreshIn(POLL_MILLISECONDS[view.progress?.stage] ?? 3000);
  if (!view.problem && !session.turning && isOutdated(view)) list({ page: session.listed ? 0 : firstPage });
}

/** A list that nobody has begun on follows what becomes known. */
function isOutdated({ reading, basis, progress }) {
  const { listed, touched, query } = session;
  if (listed?.reading !== JSON.stringify(reading)) return true;
  const enough = query.show === "suspects" ? ["ready"] : ["estimating", "ready"];
  const isLearned = enough.includes(progress.stage) && !enough.includes(listed.stage);
  const dependsOnLearning = isLive() || query.label || query.doubt || query.show === "suspects";
  return !touched && dependsOnLearning && (listed.basis !== basis || isLearned);
}

/** Do something on the server that is no label, and show the result. */
export async function act(path, body) {
  try {
    await askFile(path, body);
  } catch (failure) {
    toast(failure.message, true);
  }
  await refresh();
}
