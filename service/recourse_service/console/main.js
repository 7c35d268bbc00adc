// Shows the page that the address names, if the key's roles allow it.

import { addressOf, noteAddress, readAddress } from "./address.js";
import { get } from "./api.js";
import { fill, focus, h } from "./dom.js";
import { advisePage } from "./pages/advise.js";
import { decisionPage } from "./pages/decision.js";
import { followUpPage, listAddress } from "./pages/follow-up.js";
import { overseePage } from "./pages/oversee.js";
import { personPage } from "./pages/person.js";
import { setUpPage } from "./pages/set-up.js";
import { signInPage } from "./pages/sign-in.js";
import { uploadPage } from "./pages/upload.js";
import { freshen, loading } from "./parts/feedback.js";
import { page } from "./parts/layout.js";
import { session } from "./session.js";

// A page that is kept survives a look at another, so that no half-filled form is lost.
const PAGES = [
  { path: "advise", tab: "Advise", role: "ask", make: advisePage, isKept: true },
  { path: "follow-up", tab: "Follow up", role: "read", make: followUpPage, address: listAddress },
  { path: "upload", tab: "Upload", role: "report", make: uploadPage, isKept: true },
  { path: "oversee", tab: "Oversee", role: "read", make: overseePage },
  { path: "set-up", tab: "Set up", role: "admin", make: setUpPage, isKept: true },
  { path: "person", role: "read", make: personPage },
  { path: "decision", role: "read", make: decisionPage },
];
const [main, nav, account, banner, zone] = ["main", "nav", ".account", ".banner", ".zone"].map(
  (selector) => document.querySelector(selector),
);
const kept = new Map();

function show(content) {
  fill(main, content);
  const heading = main.querySelector("h1");
  document.title = `${heading.textContent} · Recourse`;
  scrollTo(0, 0);
  focus(main.querySelector(".sign-in input") ?? heading, { preventScroll: true });
}

function contentOf(current, address) {
  if (!current) return page("No such page", "Check the address, or choose a page above.");
  if (!session.may(current.role)) {
    const { name, roles } = session.deployment.caller;
    return page(
      "Your key does not allow this page",
      `It needs the role “${current.role}”. The key ${name} has: ${roles.join(", ")}. ` +
        "Ask your administrator for another key.",
    );
  }
  if (!current.isKept) return current.make(address);
  if (!kept.has(current)) kept.set(current, current.make());
  kept.get(current).dispatchEvent(new CustomEvent("opened", { detail: address }));
  return kept.get(current);
}

function route() {
  if (!session.deployment) return;
  const tabs = PAGES.filter((each) => each.tab && session.may(each.role));
  const address = readAddress();
  const isNamed = (each) => each.path === address.path && (each.tab || address.id);
  const current = address.path ? PAGES.find(isNamed) : tabs[0];
  const link = (each) =>
    h(
      "a",
      {
        href: each.address?.() ?? addressOf(each.path),
        "aria-current": each === current && "page",
      },
      each.tab,
    );
  fill(nav, tabs.map(link));
  show(contentOf(current, address));
  freshen();
}

function showFrame() {
  const { banner: text, time_zone: name } = session.deployment ?? {};
  fill(banner, text).hidden = !text;
  const clock = (timeZone) => new Date().toLocaleString("en", { timeZone, timeStyle: "short" });
  const isElsewhere = name && clock(name) !== clock(undefined);
  fill(zone, isElsewhere && `Dates are those of the time zone ${name}, not of this computer.`);
}

function signOut() {
  noteAddress(location.pathname); // the next to sign in must not land on this person
  session.end();
}

async function signIn(key) {
  session.begin(key, await get("v1/deployment", { key }));
  fill(
    account,
    h("span.who", null, session.deployment.caller.name),
    h("button.quiet", { type: "button", onclick: signOut }, "Sign out"),
  );
  route();
}

function showSignIn(why) {
  kept.clear();
  showFrame();
  for (const part of [nav, account, document.getElementById("announcer")]) fill(part);
  show(signInPage(signIn, why));
}

/** A press often moves the focus to another button, which a held key would press in turn. */
function ignoreHeldEnter(event) {
  if (event.repeat && event.key === "Enter") event.preventDefault();
}

history.scrollRestoration = "manual";
addEventListener("hashchange", route);
addEventListener("focus", freshen);
addEventListener("keydown", ignoreHeldEnter);
addEventListener("deployment", showFrame);
addEventListener("signed-out", (event) => showSignIn(event.detail));
if (session.key) {
  fill(main, loading());
  signIn(session.key).catch((error) => showSignIn(error.message));
} else {
  showSignIn();
}
