// The controls above and below the rows: search, filters, order and pages.
import { $, count, onSubmit, toast, write } from "./dom.js";
import {
  askFile, find, findOnly, isLive, isRanked, list, onChange, pageCount, PLAIN_QUERY, resize, session, turn,
} from "./session.js";

const form = $("#query");
const fields = form.elements;
const toRows = () => $("#scroll").focus({ preventScroll: true });
let typing = null;

function search() {
  clearTimeout(typing);
  typing = null;
  const query = { search: fields.search.value, by: fields.by.value };
  if (query.search === session.query.search && query.by === session.query.by) return;
  find({ ...query, ...(isRanked(query) && { like: "", more: "" }) }, { replace: Boolean(session.query.search) });
}

form.oninput = ({ target }) => {
  clearTimeout(typing);
  if (target === fields.search) typing = setTimeout(search, 250);
  else if (target === fields.by) search();
  else find({ [target.name]: target.value, search: fields.search.value });
};
onSubmit(form, () => (search(), toRows()));
$("#clear").onclick = () => findOnly({});
$("#resort").onclick = () => list();
$("#previous").onclick = () => turn(session.page - 1);
$("#next").onclick = () => turn(session.page + 1);
$("#page-size").onchange = ({ target }) => resize(Number(target.value));
onSubmit($("#pages"), () => (turn($("#pages input").valueAsNumber - 1), toRows()));
onSubmit($("#jump"), async () => {
  try {
    const around = await askFile("place", { number: $("#jump input").valueAsNumber });
    $("#jump").reset();
    toRows();
    await findOnly({ order: "file" }, { around });
  } catch (failure) {
    toast(failure.message, true);
  }
});

function hint() {
  const { query, listed, view } = session;
  if (query.like) return "The rows that are most like the first.";
  if (query.more) return `The rows that are most like the examples of “${query.more}”.`;
  if (isRanked()) return "The rows that are nearest in meaning come first.";
  if (query.show === "suspects") return "Judging by your other labels, these may be wrong.";
  if (query.label) return `${{ labelled: "Labelled", unlabelled: "Guessed" }[query.show] ?? "Labelled or guessed"} as “${query.label}”.`;
  if (query.order === "suggested" && listed?.basis === "doubt") return "The most doubtful rows come first. Give them the right class.";
  if (query.order === "suggested" && listed?.basis === "varied") return "A varied first batch: each row stands for a group of similar ones.";
  return view.classes.length < 2 ? "Label rows of two classes or more, and the rest get guesses." : "";
}

onChange(() => {
  if (!session.view?.classes) return;
  const { query, places, page, pageSize, listed, view, touched } = session;
  for (const field of fields) if (field !== fields.search || !typing) field.value = query[field.name];
  fields.order.disabled = isRanked();
  write($("#hint"), hint());
  $("#clear").hidden = Object.keys(query).every((name) => ["by", "order"].includes(name) || query[name] === PLAIN_QUERY[name]);
  $("#resort").hidden = !(listed && touched && isLive() && (listed.revision !== view.revision || listed.basis !== view.basis));
  const last = Math.min(places.length, (page + 1) * pageSize);
  write($("#range"), places.length ? `${count(page * pageSize + 1)}–${count(last)} of ${count(places.length)}` : "");
  $("#page-size").value = pageSize;
  if (document.activeElement !== $("#pages input")) $("#pages input").value = page + 1;
  $("#pages input").max = pageCount();
  write($("#pages span"), `of ${count(pageCount())}`);
  $("#previous").disabled = page === 0;
  $("#next").disabled = page + 1 >= pageCount();
});
