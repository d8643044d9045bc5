// The field in which a label is typed, and its list of classes.
import { $, element } from "./dom.js";
import { classNames, session } from "./session.js";

const MOST = 8;
const list = $("#suggestions");

/** Enter takes the first: a class that starts with what was typed, or else a new one. */
function suggestions(typed) {
  const key = typed.toLowerCase();
  const words = key.split(/\s+/);
  const fitting = classNames().filter((name) => words.every((word) => name.toLowerCase().includes(word)));
  fitting.sort((one, other) => one.length - other.length);
  const starting = fitting.filter((name) => name.toLowerCase().startsWith(key)).slice(0, MOST);
  const others = fitting.filter((name) => !starting.includes(name)).slice(0, MOST - starting.length);
  const fresh = fitting.some((name) => name.toLowerCase() === key) ? [] : [{ name: typed, isNew: true }];
  return [...starting.map((name) => ({ name })), ...fresh, ...others.map((name) => ({ name }))];
}

export function attachPicker(input, choose, moveOn) {
  let [options, active] = [[], 0];

  function finish(option) {
    input.value = "";
    $("#scroll").focus({ preventScroll: true });
    if (option) choose(option.name);
  }

  function draw() {
    list.hidden = !options.length;
    input.ariaExpanded = !list.hidden;
    input.setAttribute("aria-activedescendant", list.hidden ? "" : `option-${active}`);
    list.replaceChildren(
      ...options.map((option, index) => {
        const onmousedown = (event) => (event.preventDefault(), finish(option));
        const properties = { id: `option-${index}`, role: "option", ariaSelected: index === active, onmousedown };
        return element("li", properties, option.isNew ? element("i", {}, "New class: ") : "", element("bdi", {}, option.name));
      }),
    );
    const { left, top, bottom } = input.getBoundingClientRect();
    list.style.left = `${Math.max(8, Math.min(left, innerWidth - list.offsetWidth - 8))}px`;
    list.style.top = `${bottom + list.offsetHeight + 8 < innerHeight ? bottom + 4 : top - list.offsetHeight - 4}px`;
  }

  function offer() {
    const typed = document.activeElement === input ? input.value.trim() : "";
    [options, active] = [typed ? suggestions(typed) : [], 0];
    session.touched ||= Boolean(typed);
    draw();
  }

  for (const event of ["input", "focus", "blur"]) input.addEventListener(event, offer);
  input.addEventListener("keydown", (event) => {
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing || !(by || ["Enter", "Escape"].includes(event.key))) return;
    if (by && !options.length) return finish(); // The key goes on to move to another row.
    event.preventDefault();
    if (by) {
      active = (active + by + options.length) % options.length;
      return draw();
    }
    finish(event.key === "Enter" && options[active]);
    if (event.key === "Enter") moveOn();
  });
}
