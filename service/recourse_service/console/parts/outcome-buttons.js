// Records an outcome in one click. Changing a recorded one takes a second, deliberate click.

import { decisionPath, get, post } from "../api.js";
import { announce, fill, h } from "../dom.js";
import { session } from "../session.js";
import { STATES } from "../words.js";
import { once } from "./feedback.js";
import { badge } from "./layout.js";

const USUAL = ["improved", "not_improved", "not_followed"];

export function outcomeButtons(decision, changed = () => {}) {
  const errors = h("div");
  const choices = h("div.buttons");
  const name = `Outcome for ${decision.subject_id ?? "this decision"}`;
  // Each click swaps the buttons, so the second half of a double click would land on another.
  const button = (label, onclick, kind = "button.small") =>
    h(kind, { type: "button", onclick: (event) => event.detail < 2 && onclick() }, label);

  async function record(result) {
    const path = decisionPath(decision.id, "/outcome");
    try {
      await post(path, { result, correct: Boolean(decision.outcome) });
    } catch (error) {
      if (error.status !== 409 || !session.may("read")) throw error;
      settle((await get(decisionPath(decision.id))).outcome);
      throw new Error("Someone else has already recorded this outcome.");
    }
    settle(result);
    changed(result);
    announce(`Recorded: ${STATES[result]}.`);
  }

  function settle(outcome) {
    decision.outcome = outcome;
    showOutcome().querySelector("button").focus();
  }

  function offer(results, ...more) {
    const choose = (result) =>
      button(STATES[result], () => once(choices, errors, () => record(result)));
    return fill(choices, results.map(choose), more);
  }

  function showOutcome() {
    const cancel = button("Cancel", () => settle(decision.outcome), "button.quiet");
    const change = () =>
      offer([...USUAL, "not_shown"], cancel)
        .querySelector("button")
        .focus();
    return fill(choices, badge(decision.outcome), button("Change", change, "button.quiet"));
  }

  if (decision.outcome) showOutcome();
  else offer(USUAL);
  return h("div.outcome", { role: "group", "aria-label": name }, choices, errors);
}
