// The rows of the page.
import { $, colour, count, element, fromTemplate, percent, say, sync, write } from "./dom.js";
import { attachPicker } from "./picker.js";
import { classNames, findOnly, moveTo, onChange, outbox, session, setLabel, shownPlaces, turn } from "./session.js";

export const KEYS = 9; // With more classes than this, a row offers only its likeliest.
const OFFERED = 4;
const LONG = /^(.{500}|([^\n]*\n){6})/s; // Such a text is folded.

export const currentElement = () => $("#rows").children[session.current];
export const findLike = (row) => findOnly({ like: String(row.place) });
export const guessOf = (row) => (row.confidence === null ? null : row.likeliest[0]);

export function move(by) {
  const index = session.current + by;
  if (index < 0) turn(session.page - 1, session.pageSize - 1);
  else if (index >= shownPlaces().length) turn(session.page + 1);
  else moveTo(index);
  currentElement()?.scrollIntoView({ block: "nearest" });
}

function create({ place, number, texts }) {
  const made = fromTemplate("#row");
  const row = () => session.rows.get(place);
  made.dataset.number = number;
  made.offered = [];
  write($(".number", made), number);
  $(".text", made).append(...texts.map((text) => element("p", { dir: "auto" }, ...marked(text))));
  const fold = (isFolded) => {
    $(".text", made).classList.toggle("folded", isFolded);
    say($(".all", made), isFolded ? "Show all" : "");
  };
  fold(texts.some((text) => LONG.test(text)));
  $("input", made).ariaLabel = `Label of row ${number}`;
  attachPicker($("input", made), (label) => setLabel(row(), label), () => move(1));
  for (const event of ["click", "focusin"]) {
    made.addEventListener(event, ({ target }) => {
      if (event === "click" || target.matches(":focus-visible")) moveTo(shownPlaces().indexOf(place));
    });
  }
  made.addEventListener("click", ({ target, detail }) => {
    const button = target.closest("button");
    if (!button || detail > 1) return;
    if (detail) $("#scroll").focus({ preventScroll: true }); // Enter then moves on, and does not press it again.
    if (button.matches(".like")) findLike(row());
    else if (button.matches(".all")) fold(false);
    else setLabel(row(), button.matches(".remove") ? "" : button.key);
  });
  return made;
}

/** The text, with the words that are searched for marked. */
function marked(text) {
  const words = session.query.by === "words" ? session.query.search.match(/\S+/g) : null;
  if (!words) return [text];
  const pattern = new RegExp(`(${words.map((word) => word.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&")).join("|")})`, "iu");
  return text.split(pattern).map((part, index) => (index % 2 ? element("mark", {}, part) : part));
}

/** A class that is on offer keeps its place, and so its key, however the guesses change. */
function offer(before, classes, row, label) {
  if (classes.length <= KEYS) return classes;
  const [kept, needed] = [before.filter((name) => classes.includes(name)), [label, guessOf(row), row.looksLike]];
  const known = (names) => names.filter((name) => classes.includes(name));
  const first = kept.length ? kept : [...new Set(known([label, ...row.likeliest]))].slice(0, OFFERED);
  return [...new Set([...first, ...known(needed)])].slice(0, KEYS);
}

function aside({ group, looksLike }, label) {
  if (label) return looksLike && looksLike !== label ? `The other labels suggest “${looksLike}”.` : "";
  if (!group || group.size < 2 || session.listed.basis !== "varied") return "";
  return `${count(group.size)} rows like this${group.words.length ? `: ${group.words.join(", ")}` : ""}`;
}

function update(made, row, index, classes, waiting) {
  const isWaiting = waiting.has(row.place);
  const label = isWaiting ? waiting.get(row.place) : row.label;
  const guess = label || isWaiting ? null : guessOf(row);
  made.ariaCurrent = index === session.current ? "true" : null;
  made.classList.toggle("waiting", isWaiting);
  say($(".aside", made), aside(row, label) || (made.hadAside ? "\u00a0" : ""));
  made.hadAside ||= !$(".aside", made).hidden; // Its line stays, so that the rows below do not move.
  const confidence = $(".confidence", made);
  write(confidence, isWaiting ? "saving…" : label ? "✓ labelled" : guess ? percent(row.confidence) : "");
  confidence.classList.toggle("bar", Boolean(guess));
  confidence.style.setProperty("--share", percent(row.confidence ?? 0));
  $(".remove", made).disabled = !label;
  $("input", made).placeholder = classes.length ? "other…" : "type a label…";

  made.offered = offer(made.offered, classes, row, label);
  const chip = (name) => element("button", { className: "chip" }, element("kbd", { ariaHidden: "true" }), element("bdi", {}, name));
  sync($(".chips", made), made.offered, (name) => name, chip, (button, name, key) => {
    write($("kbd", button), key + 1);
    colour(button, classes.indexOf(name));
    button.ariaPressed = !isWaiting && name === label;
    button.classList.toggle("guess", name === guess);
    button.classList.toggle("waiting", isWaiting && name === label);
    button.title = name === guess ? "The guess" : "";
  });
}

$("#scroll").addEventListener("wheel", () => (session.touched = true), { passive: true });

let visit;

onChange(() => {
  if (!session.view?.classes) return;
  const isNew = visit !== session.visit;
  if (isNew) $("#rows").replaceChildren();
  visit = session.visit;
  const [classes, waiting] = [classNames(), outbox.labels(session.file)];
  const rows = shownPlaces().map((place) => session.rows.get(place)).filter(Boolean);
  sync($("#rows"), rows, (row) => row.place, create, (...given) => update(...given, classes, waiting));
  say($("#no-rows"), session.listed && !rows.length ? (session.listed.refusal ?? "No row fits.") : "");
  if (isNew) $("#scroll").scrollTop = 0;
  if (isNew && session.current) currentElement()?.scrollIntoView({ block: "center" });
});
