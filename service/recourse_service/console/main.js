// Shows the page that the address names, among those that the key's roles allow.

import { get } from "./api.js";
import { fill, focus, h } from "./dom.js";
import { advisePage } from "./pages/advise.js";
import { decisionPage } from "./pages/decision.js";
import { followUpPage } from "./pages/follow-up.js";
import { overseePage } from "./pages/oversee.js";
import { signInPage } from "./pages/sign-in.js";
import { uploadPage } from "./pages/upload.js";
import { loading } from "./parts/feedback.js";
import { session } from "./session.js";

const PAGES = [
  { path: "advise", tab: "Advise", role: "ask", make: advisePage, isKept: true },
  { path: "follow-up", tab: "Follow up", role: "read", make: followUpPage },
  { path: "upload", tab: "Upload", role: "report", make: uploadPage, isKept: true },
  { path: "oversee", tab: "Oversee", role: "read", make: overseePage },
  { path: "decision", role: "read", make: decisionPage },
];
const [main, nav, account, banner] = ["main", "nav", ".account", ".banner"].map((selector) =>
  document.querySelector(selector),
);
const kept = new Map(); // so that a look at another page does not lose a half-filled form

function show(content) {
  fill(main, content);
  const heading = main.querySelector("h1");
  document.title = `${heading.textContent} · Recourse`;
  scrollTo(0, 0);
  focus(main.querySelector(".sign-in input") ?? heading, { preventScroll: true });
}

function route() {
  if (!session.deployment) return;
  const allowed = PAGES.filter((page) => session.may(page.role));
  const [, path, argument] = location.hash.split("/");
  const named = (page) => page.path === path && (page.tab || argument);
  const current = allowed.find(named) ?? allowed[0];
  const link = (page) =>
    h("a", { href: `#/${page.path}`, "aria-current": page === current && "page" }, page.tab);
  fill(nav, allowed.filter((page) => page.tab).map(link));
  const content = kept.get(current) ?? current.make(argument);
  if (current.isKept) kept.set(current, content);
  show(content);
}

function showBanner(text) {
  fill(banner, text).hidden = !text;
}

async function signIn(key) {
  const deployment = await get("v1/deployment", { key });
  session.begin(key, deployment);
  showBanner(deployment.banner);
  fill(
    account,
    h("span.who", null, deployment.caller.name),
    h("button.quiet", { type: "button", onclick: () => session.end() }, "Sign out"),
  );
  route();
}

function showSignIn(why) {
  kept.clear();
  showBanner(null);
  for (const part of [nav, account, document.getElementById("announcer")]) fill(part);
  show(signInPage(signIn, why));
}

addEventListener("hashchange", route);
addEventListener("signed-out", (event) => showSignIn(event.detail));
if (session.key) {
  fill(main, loading());
  signIn(session.key).catch((error) => showSignIn(error.message));
} else {
  showSignIn();
}
