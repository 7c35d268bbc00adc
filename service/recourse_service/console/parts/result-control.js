// Records a plan's result in one click. Changing or taking back a recorded one is a deliberate step.

import { announce, fill, focus, h } from "../dom.js";
import { STATES, date } from "../words.js";
import { once } from "./feedback.js";
import { Choice, DateField, areSound, refuseAt } from "./field.js";
import { badge, buttons } from "./layout.js";

export const WHAT_IMPROVED_MEANS =
  "“Improved” means that they acted and their true outcome was good. Better values alone go under New values, on their page.";
const USUAL = ["improved", "not_improved", "not_followed"];

export function resultControl(decision) {
  const errors = h("div");
  const content = h("div");
  const name = `Result for ${decision.data.subject_id ?? "this decision"}`;
  const element = h("div.result", { role: "group", "aria-label": name }, content, errors);
  // Each click swaps the buttons, so the second half of a double click would land on another.
  const button = (label, work, kind = "button.small") =>
    h(kind, { type: "button", onclick: (event) => event.detail < 2 && work() }, label);

  function change(work) {
    return once(element, errors, async () => {
      await work();
      settle();
      announce(`Now: ${STATES[decision.data.state]}.`);
    });
  }

  function settle() {
    show();
    focus(element, { preventScroll: true });
  }

  function edit() {
    const { outcome, observed_at: observedAt, outcome_source: source } = decision.data;
    const results = [...new Set([...USUAL, "not_shown", outcome])];
    const result = new Choice(
      "Result",
      results.map((each) => [each, STATES[each]]),
    );
    const day = new DateField("Date of the result", observedAt ?? undefined);
    result.value = outcome;

    async function save() {
      try {
        if (result.value !== outcome || day.value) await decision.report(result.value, day.value);
      } catch (error) {
        return refuseAt(new Map([["observed_at", day]]), error);
      }
      settle();
    }

    const onsubmit = (event) => {
      event.preventDefault();
      if (areSound([day])) once(element, errors, save);
    };
    const takeBack =
      source === "reported" && button("Take it back", () => change(() => decision.takeBack()));
    const actions = buttons(
      h("button.small.primary", null, "Save"),
      takeBack,
      button("Cancel", settle, "button.quiet"),
    );
    fill(
      content,
      h("form.amend", { onsubmit, novalidate: true }, result.element, day.element, actions),
    );
    result.control.focus();
  }

  function show() {
    const { outcome, observed_at: observedAt, outcome_source: source } = decision.data;
    const record = (result) => button(STATES[result], () => change(() => decision.report(result)));
    const when =
      observedAt &&
      h("span.hint", null, date(observedAt), source === "derived" && ", from their values");
    fill(
      content,
      buttons(
        outcome
          ? [badge(outcome), when, button("Change", edit, "button.quiet")]
          : USUAL.map(record),
      ),
    );
  }

  decision.addEventListener("change", show);
  show();
  return element;
}
