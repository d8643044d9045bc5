// The keyboard, where no field or dialog has it.
import { $ } from "./dom.js";
import { currentElement, findLike, guessOf, move } from "./rows.js";
import { currentRow, session, setLabel, step, turn } from "./session.js";
import { storage } from "./storage.js";

$("#advance").checked = storage.advance === "true";
$("#advance").onchange = ({ target }) => (storage.advance = target.checked);

function label(name) {
  if (!name) return;
  setLabel(currentRow(), name);
  if ($("#advance").checked) move(1);
}

const ON_PAGE = {
  ArrowDown: () => move(1),
  ArrowUp: () => move(-1),
  ArrowRight: () => turn(session.page + 1),
  ArrowLeft: () => turn(session.page - 1),
  "/": () => $("#query [name=search]").select() ?? $("#query [name=search]").focus(),
  "?": () => $("#keys-dialog").showModal(),
};
const ON_ROW = {
  Enter: () => move(1),
  " ": (row) => label(row.label ?? guessOf(row)),
  Backspace: (row) => setLabel(row, ""),
  Delete: (row) => setLabel(row, ""),
  "+": findLike,
};

function actionFor({ key, ctrlKey, metaKey, altKey, shiftKey, repeat }) {
  if (ctrlKey || metaKey) {
    const direction = { z: shiftKey ? "redo" : "undo", y: ctrlKey && "redo" }[key.toLowerCase()];
    return direction && (() => step(direction));
  }
  if (altKey || key in ON_PAGE) return !altKey && ON_PAGE[key];
  const action = /^[1-9]$/.test(key) ? () => label(currentElement().offered[key - 1]) : ON_ROW[key];
  return action && (() => currentRow() && (!repeat || key === "Enter") && action(currentRow()));
}

addEventListener("keydown", (event) => {
  const focused = document.activeElement;
  if (event.defaultPrevented || !session.view?.classes || $("dialog[open]")) return;
  if (focused.matches("input:not([type=checkbox]), select")) {
    if (event.key !== "Escape") return;
    if (focused.matches("input")) {
      focused.value = "";
      focused.dispatchEvent(new Event("input", { bubbles: true }));
    }
    $("#scroll").focus({ preventScroll: true });
    return;
  }
  if (["Enter", " "].includes(event.key) && focused.matches("button, a, input")) return;
  const action = actionFor(event);
  if (action) {
    event.preventDefault();
    if (!session.turning) action(); // Else it would act on a row that is about to go.
  } else if (/^\p{L}$/u.test(event.key) && !event.ctrlKey && !event.metaKey && !session.turning) {
    currentElement()?.querySelector("input").focus(); // The letter lands there.
  }
});

// After the mouse has used a control, the keys are for the rows again.
const giveBack = () => $("dialog[open]") ?? $("#scroll").focus({ preventScroll: true });
let usesMouse = false;
addEventListener("pointerdown", () => (usesMouse = true), true);
addEventListener("keydown", () => (usesMouse = false), true);
addEventListener("click", ({ target }) => usesMouse && target.closest("button, [type=checkbox]") && giveBack());
addEventListener("change", ({ target }) => usesMouse && target.matches("select") && giveBack());
addEventListener("close", giveBack, true);
