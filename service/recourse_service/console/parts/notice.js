// Shows a decision's notice, ready to print, in a frame that can run no script.

import { decisionPath, get, request } from "../api.js";
import { h } from "../dom.js";
import { session } from "../session.js";
import { buttons } from "./layout.js";

/** A frame cannot run over several sheets, so the browser's own Print gets a copy of its page. */
function printedCopy(notice) {
  const copy = h("div.printed");
  const root = copy.attachShadow({ mode: "open" });
  const styles = new CSSStyleSheet();
  styles.replaceSync(
    [...notice.querySelectorAll("style")].map((each) => each.textContent).join(""),
  );
  root.adoptedStyleSheets = [styles];
  const body = notice.body.cloneNode(true);
  for (const each of body.querySelectorAll("style, script, meta, link, base")) each.remove();
  root.append(body);
  return copy;
}

/** `stamp` is a line to stand at the head of the letter. */
export async function showNotice(id, stamp) {
  const markup = await (await request(decisionPath(id, "/notice"))).text();
  const { warnings } = await get(decisionPath(id, "/notice?format=json"));
  const stamps = [session.deployment.banner, stamp].filter(Boolean);
  const holder = h("div.notice");

  function write() {
    const { document: inner, DOMParser } = frame.contentWindow;
    const notice = new DOMParser().parseFromString(markup, "text/html");
    notice.body.prepend(...stamps.map((text) => h("p", null, h("strong", null, text))));
    holder.append(printedCopy(notice));
    inner.documentElement.replaceWith(notice.documentElement);
  }

  const frame = h("iframe", {
    src: "console/frame.html",
    title: "The notice",
    sandbox: "allow-same-origin allow-modals",
    onload: write,
  });
  const controls = buttons(
    h("button.primary", { type: "button", onclick: () => frame.contentWindow.print() }, "Print"),
    h("button", { type: "button", onclick: () => dialog.close() }, "Close"),
  );
  const dialog = h(
    "dialog",
    { "aria-label": "Notice", onclose: () => holder.remove() },
    h("header.split", null, h("h2", null, "Notice"), controls),
    warnings.map((warning) => h("header", { role: "alert" }, h("strong", null, warning))),
    frame,
  );
  holder.append(dialog);
  document.querySelector("main").append(holder);
  dialog.showModal();
}
