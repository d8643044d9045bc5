// Gradio runs this once, and supplies `element`, which holds view.html, `props` and `trigger`.
const setLabel = (control, label) => trigger("edit", { row: Number(control.closest("tr").dataset.row), label });

element.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  const { tab, turn, label } = button?.dataset ?? {};
  if (tab) trigger("select", { tab });
  if (turn) trigger("next", { pages: Number(turn) });
  if (label) setLabel(button, button.getAttribute("aria-pressed") === "true" ? "" : label);
});

element.addEventListener("change", ({ target }) => {
  if (target.value.trim()) setLabel(target, target.value);
  target.value = "";
});

// Gradio's own refusal of a large file would show its name as HTML.
document.addEventListener(
  "change",
  (event) => {
    const file = event.target.files?.[0];
    if (file?.size > props.largest) {
      event.stopPropagation();
      trigger("cancel", { name: file.name });
    }
  },
  { capture: true },
);
