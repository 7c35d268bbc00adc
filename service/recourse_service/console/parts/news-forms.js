// Forms for what is heard of a person later: their new values, and how things turned out.

import { personPath, post } from "../api.js";
import { fill, h } from "../dom.js";
import { session } from "../session.js";
import { STATES, date, isoDay, percent, roleOf } from "../words.js";
import { ENTER_IT_TOO, featureField, fieldGrid } from "./feature-field.js";
import { alarm, note, once } from "./feedback.js";
import { Choice, DateField, areSound, refuseAt } from "./field.js";
import { buttons, panel } from "./layout.js";

const TAKEN = "Something else is recorded for that date. Take it back under History first.";

/** News may settle an earlier plan than the one in force, so tell of each whose state changed. */
function effectInWords({ effect, id }, before, after) {
  if (effect === "repeated") return "This was already known.";
  const states = new Map(before.decisions.map((each) => [each.id, each.state]));
  const changed = after.decisions.filter((each) => each.state !== states.get(each.id));
  const plans = changed.length ? changed : after.decisions.filter((each) => each.id === id);
  const said = ({ created_at: givenAt, state, carried_out: share }) =>
    `The plan of ${date(givenAt)} is ${changed.length ? "now" : "still"} “${STATES[state]}”. ` +
    (share === null
      ? "No new value yet shows whether they acted."
      : `They have carried out ${percent(share)} of it.`);
  return `Recorded. ${plans.map(said).join(" ") || "They held no plan at that time."}`;
}

/**
 * `subject` has the `reference`, the `person()` as last read, and `refresh` to read them again.
 * `fields` and `folded` pair the names that the service uses with fields.
 * `read` takes the day, and returns the body.
 */
function newsForm(subject, { label, part, fields, folded = [], read }) {
  const day = new DateField("Date");
  const all = new Map([...fields, ["observed_at", day], ...folded]);
  const [errors, receipt] = [h("div"), h("div.receipt.stack", { role: "status" })];
  const gridOf = (named) => fieldGrid(named.map(([, field]) => field));

  async function send() {
    await subject.refresh();
    fill(receipt);
    const before = subject.person();
    const body = { ...read(day.control.value), observed_at: day.value };
    const effect = await post(personPath(subject.reference, part), body).catch((error) => {
      if (error.status === 409) throw new Error(TAKEN);
      refuseAt(all, error);
    });
    if (!effect) return;
    form.reset();
    await subject.refresh();
    const after = subject.person();
    // The plan's own warning may be a screen away.
    const dangers = after.urgent.filter((text) => !before.urgent.includes(text));
    const tone = dangers.length ? "info" : "good";
    fill(receipt, dangers.map(alarm), note(tone, effectInWords(effect, before, after)));
    receipt.scrollIntoView({ block: "nearest" });
  }

  const onsubmit = (event) => {
    event.preventDefault();
    if (areSound([...all.values()])) once(form, errors, send);
  };
  const form = h(
    "form.stack",
    { onsubmit, novalidate: true, autocomplete: "off" },
    gridOf([...fields, ["observed_at", day]]),
    folded.length > 0 && h("details", null, h("summary", null, "Other values"), gridOf(folded)),
    errors,
    buttons(h("button.primary", null, label)),
    receipt,
  );
  return form;
}

export function newValuesForm(subject) {
  const fields = session.deployment.features.map((feature) => {
    const beside = roleOf(feature) === "derived" && h("p.hint", null, ENTER_IT_TOO);
    return [feature.name, featureField(feature, { blank: "No new value", beside })];
  });
  const isAdvised = ([, { feature }]) => ["lever", "derived"].includes(roleOf(feature));
  const read = () => {
    const given = fields
      .map(([name, { value }]) => [name, value])
      .filter(([, value]) => value !== null);
    if (!given.length) throw new Error("Enter at least one new value.");
    return { features: Object.fromEntries(given) };
  };
  return panel(
    "New values",
    "Enter those that were measured again. They show how far the plan has come.",
    newsForm(subject, {
      label: "Record the new values",
      part: "/follow-ups",
      fields: fields.filter(isAdvised),
      folded: fields.filter((each) => !isAdvised(each)),
      read,
    }),
  );
}

export function trueOutcomeForm(subject) {
  const { label, favourable } = session.deployment;
  const good = new Choice("It turned out", [
    [null, "Choose…"],
    [true, "Well"],
    [false, "Badly"],
  ]);
  good.fault = () => (good.value === null ? "Choose one." : null);
  function read(day) {
    // Today's outcome is sent without a date, and the service would take its opposite as later news.
    const isOpposite = (each) => each.good !== good.value && isoDay(each.observed_at) === day;
    if (subject.person().outcomes.some(isOpposite)) throw new Error(TAKEN);
    return { good: good.value };
  }
  return panel(
    "True outcome",
    `“Well” is what the table calls ${label} ${[favourable].flat().join(" or ")}. ` +
      "Record it whether or not they acted: their values tell that.",
    newsForm(subject, {
      label: "Record the outcome",
      part: "/outcome",
      fields: [["good", good]],
      read,
    }),
  );
}
