// Loading, empty and error states, and buttons that cannot be pressed twice.

import { fill, h } from "../dom.js";

export const loading = () => h("p.loading", { role: "status" }, "Loading…");

export const empty = (title, text) =>
  h("div.empty", null, h("strong", null, title), h("p", null, text));

/** `tone` is good, info, warn or bad. */
export const note = (tone, ...content) =>
  h(`div.note.${tone}`, { role: tone === "bad" && "alert" }, content);

export const alarm = (text) => note("bad", h("strong", null, text));

/**
 * Fill `place` with what `make` resolves to, and then call `shown`.
 * Of several calls under way, the last one wins.
 */
export function load(place, make, shown = () => {}) {
  const waiting = loading();
  const failed = (error) =>
    note(
      "bad",
      h("span", null, error.message),
      h("button", { type: "button", onclick: () => load(place, make, shown) }, "Try again"),
    );
  make()
    .catch(failed)
    .then((content) => place.contains(waiting) && shown(fill(place, content)));
  return fill(place, waiting);
}

/** Run `work` unless `holder` is still busy with the last. A failure is shown in `errors`. */
export async function once(holder, errors, work) {
  if (holder.ariaBusy === "true") return;
  holder.ariaBusy = "true"; // not `disabled`, which would drop the keyboard's focus
  fill(errors);
  try {
    await work();
  } catch (error) {
    fill(errors, note("bad", error.message));
    errors.scrollIntoView({ block: "nearest" });
  } finally {
    holder.ariaBusy = null;
  }
}

/** Have `look` called whenever `element` comes back into view: others may have been at work. */
export function keepFresh(element, look) {
  element.classList.add("live");
  // Without an answer it stays as it is, and the next action reports the fault.
  element.addEventListener("stale", () => look().catch(() => {}));
  return element;
}

export function freshen() {
  for (const each of document.querySelectorAll(".live")) each.dispatchEvent(new Event("stale"));
}

/** Make a button for slow work. The second click of a double click does nothing. */
export function action(label, errors, work, kind = "button") {
  const onclick = (event) => event.detail < 2 && once(button, errors, work);
  const button = h(kind, { type: "button", onclick }, label);
  return button;
}
