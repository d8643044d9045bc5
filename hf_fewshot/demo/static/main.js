// Shows the first page or a file, as the address says. Each other module draws its own part when the session changes.
import { claim } from "./api.js";
import { $ } from "./dom.js";
import { refuse, showHome } from "./home.js";
import { follow, onChange, outbox, session } from "./session.js";
import "./classes.js";
import "./download.js";
import "./finding.js";
import "./keys.js";
import "./reading.js";
import "./status.js";

async function route() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  refuse("");
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  if (parameters.has("key")) {
    try {
      await claim(parameters.get("key"));
      parameters.delete("key");
      history.replaceState(null, "", `#${parameters}`);
    } catch (failure) {
      refuse(failure.message);
      parameters.delete("file");
    }
  }
  outbox.send();
  await Promise.all([follow(parameters), parameters.has("file") || showHome()]);
}

onChange(() => {
  $("#home").hidden = Boolean(session.file);
  $("#file-bar").hidden = !session.file;
  $("#work").hidden = !session.view?.classes;
  if (session.file && session.trouble && !session.trouble.passing) {
    const { message } = session.trouble;
    history.replaceState(null, "", "#");
    route().then(() => refuse(message));
  }
});

for (const button of document.querySelectorAll("[data-close]")) button.onclick = () => button.closest("dialog").close();
addEventListener("hashchange", route);
route();
