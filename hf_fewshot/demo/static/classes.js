// The side of the page: the figures, the classes, and the dialog that changes one.
import { $, colour, count, element, fromTemplate, onSubmit, percent, plural, sync, toast, write } from "./dom.js";
import { KEYS } from "./rows.js";
import { act, change, findOnly, onChange, render, session } from "./session.js";

const dialog = $("#class-dialog");
let chosen;

const showExamples = (name) => findOnly({ label: name, show: "labelled", order: "file" });
const range = ({ low, high }) => `${count(low)} to ${count(high)}`;

function create({ name }) {
  const made = fromTemplate("#class");
  write($("bdi", made), name);
  $(".edit", made).ariaLabel = `Change the class ${name}`;
  $(".name", made).onclick = ({ detail }) => detail > 1 || findOnly({ label: session.query.label === name ? "" : name });
  $(".examples", made).onclick = () => showExamples(name);
  $(".edit", made).onclick = () => open(name);
  return made;
}

function update(made, own, index) {
  const { classes } = session.view;
  const largest = Math.max(...classes.map((other) => other.count?.estimate ?? 0), 1);
  made.hidden = !own.name.toLowerCase().includes($("#class-filter").value.trim().toLowerCase());
  colour(made, index);
  made.style.setProperty("--share", percent((own.count?.estimate ?? 0) / largest));
  $(".name", made).ariaPressed = session.query.label === own.name;
  write($("kbd", made), classes.length <= KEYS ? index + 1 : "");
  write($(".examples", made), count(own.examples));
  write($(".count", made), own.count ? `≈ ${count(own.count.estimate)}` : "");
  $(".count", made).title = own.count ? `95% interval: ${range(own.count)}` : "";
}

onChange(() => {
  if (!session.view?.classes) return;
  const { classes, labelled, size, accuracy, classPrior } = session.view;
  write($("#labelled"), count(labelled));
  write($("#size"), `of ${plural(size, "row")} labelled`);
  write($("#accuracy"), accuracy ? percent(accuracy.estimate) : "–");
  const interval = accuracy ? `${percent(accuracy.low)} to ${percent(accuracy.high)}` : "not known yet";
  write($("#interval"), `estimated accuracy, ${interval}`);
  $("#class-filter").hidden = classes.length <= KEYS && !$("#class-filter").value;
  $("#work").classList.toggle("many", classes.length > KEYS);
  $("#no-classes").hidden = classes.length > 0;
  $("#prior").hidden = classes.length < 2;
  $("#prior input").checked = Boolean(classPrior);
  sync($("#classes"), classes, (own) => own.name, create, update);
});

$("#class-filter").oninput = render;
$("#prior input").onchange = ({ target }) => act("settings", { class_prior: target.checked ? "examples" : null });

function open(name) {
  const own = session.view.classes.find((other) => other.name === name);
  const others = session.view.classes.map((other) => other.name).filter((other) => other !== name);
  const estimate = own.count ? ` The file has about ${count(own.count.estimate)} such rows (95% interval ${range(own.count)}).` : "";
  chosen = name;
  write($("h2", dialog), name);
  write($(".about", dialog), `${plural(own.examples, "label")}.${estimate}`);
  $("#rename input").value = name;
  const options = others.sort().map((value) => element("option", { value }, value));
  $("#merge select").replaceChildren(element("option", { value: "" }, "choose a class"), ...options);
  $("#merge").hidden = !others.length;
  dialog.showModal();
}

function finish(action, label = "") {
  dialog.close();
  if (label === chosen) return;
  change(action, { old: chosen, label });
  if (action !== "rename") toast(`Undo brings “${chosen}” back.`);
  if ([session.query.label, session.query.more].includes(chosen)) findOnly({});
}

onSubmit($("#rename"), () => finish("rename", $("#rename input").value));
onSubmit($("#merge"), () => finish("merge", $("#merge select").value));
$("#delete-class").onclick = () => finish("delete");
$("[data-show=examples]").onclick = () => (dialog.close(), showExamples(chosen));
$("[data-show=more]").onclick = () => (dialog.close(), findOnly({ more: chosen, show: "unlabelled" }));
