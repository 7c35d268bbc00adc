import { decisionPath, post } from "../api.js";
import { fill, focus, h } from "../dom.js";
import { DecisionView } from "../parts/decision-view.js";
import { action, empty, note, once } from "../parts/feedback.js";
import { page } from "../parts/layout.js";
import { PersonForm } from "../parts/person-form.js";
import { session } from "../session.js";

const ONE_SITTING_MS = 3_600_000;

export function advisePage() {
  const columns = h("div.advise");
  const start = () =>
    fill(
      columns,
      consultation(() => start().querySelector("input").focus()),
    );
  return page(
    "Advise",
    "Find what would change the decision, and is likely to truly help.",
    start(),
  );
}

/** Return the form and the answer for one person. */
function consultation(startAgain) {
  const person = new PersonForm();
  const errors = h("div");
  const remarks = h("div.stack");
  const answer = h(
    "div.answer.stack",
    null,
    empty(
      "No advice yet",
      "Enter the person’s details and choose Get advice. The options appear here.",
    ),
  );
  let view = null;
  let attempt = {};

  async function ask(question) {
    // The same question keeps its key, so neither a retry nor a double click decides twice.
    const text = JSON.stringify(question);
    if (attempt.text !== text || view?.isSettled) {
      attempt = { text, key: crypto.getRandomValues(new Uint32Array(4)).join("-") };
    }
    const decision = await post("v1/recommendations", question, { "Idempotency-Key": attempt.key });
    const earlier = view;
    fill(remarks, decision.id ? null : practiceNote());
    if (!decision.id || decision.id !== earlier?.decision.id) view = new DecisionView(decision);
    fill(answer, remarks, view.element);
    focus(answer.querySelector("h2"));
    if (earlier && earlier !== view) await withdrawUnused(earlier, decision);
  }

  // Advice that nobody heard would otherwise count as a failure once its time is up.
  async function withdrawUnused(
    { decision: old, wasUsed },
    { id, subject_id: subject, created_at: now },
  ) {
    const isReplaced = id && old.state === "pending" && old.subject_id === subject;
    const isRecent = Date.parse(now) - Date.parse(old.created_at) < ONE_SITTING_MS;
    if (!isReplaced || !isRecent || wasUsed || !session.may("report")) return;
    await post(decisionPath(old.id, "/outcome"), { result: "not_shown" });
    fill(remarks, note("info", "This replaces the last advice, which is marked as not given."));
  }

  function practiceNote() {
    const askForReal = () => {
      person.practice.box.checked = false;
      form.requestSubmit();
    };
    const text = h("span", null, "Practice only: nothing was recorded.");
    return note("info", text, action("Ask again and record", errors, askForReal));
  }

  function submit(event) {
    event.preventDefault();
    const question = person.read();
    const refuse = (error) => person.showRefusal(error) || Promise.reject(error);
    if (question) once(form, errors, () => ask(question).catch(refuse));
  }

  function markStale() {
    const text =
      "The form has changed since this answer. Choose Get advice to bring it up to date.";
    if (view) fill(remarks, note("warn", text));
  }

  const example = { type: "button", onclick: () => person.fillExample() };
  const form = h(
    "form.panel",
    { onsubmit: submit, oninput: markStale, novalidate: true, autocomplete: "off" },
    h(
      "header.split",
      null,
      h("h2", null, "The person"),
      h("button.quiet", example, "Fill in an example"),
    ),
    person.elements,
    errors,
    h(
      "div.buttons",
      null,
      h("button.primary", null, "Get advice"),
      h("button", { type: "button", onclick: startAgain }, "Next person"),
    ),
  );
  return [form, answer];
}
