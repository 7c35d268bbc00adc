// The form that describes a person, made from the deployment's features.

import { personAddress } from "../address.js";
import { findPerson } from "../decisions.js";
import { fill, h } from "../dom.js";
import { phrases } from "../phrases.js";
import { session } from "../session.js";
import { ROLES, capital, count, percent, roleOf } from "../words.js";
import { ENTER_IT_TOO, enterValue, featureField, fieldGrid } from "./feature-field.js";
import { Choice, TextField, areSound, refuseAt, tickBox } from "./field.js";

const ALTERNATIVES = 2;
const MOST_CHANGES = 6;

function surenessChoice({ max_invalidation: usual }) {
  const named = (name, risk) => (risk < 1 ? `${name} (${percent(1 - risk)})` : "No margin");
  const others = [
    ["Surer", 0.05],
    ["Surest", 0.01],
  ].filter(([, risk]) => risk < usual);
  if (usual < 1) others.push([null, 1]);
  return new Choice(
    "How sure must it be?",
    [[null, named("Standard", usual)], ...others.map(([name, risk]) => [risk, named(name, risk)])],
    { hint: phrases().sureness },
  );
}

function sizeChoice({ max_changes: usual }) {
  const sizes = Array.from({ length: MOST_CHANGES }, (_, index) => index + 1);
  const others = sizes.filter((size) => size !== usual);
  return new Choice("Ask for at most", [
    [null, `${count(usual, "change")} (usual)`],
    ...others.map((size) => [size, count(size, "change")]),
  ]);
}

function fieldWithLimit(feature) {
  const role = roleOf(feature);
  const whose = h("span.unseen", null, ` ${capital(feature.label)}`);
  const fixed = role === "lever" ? tickBox("Cannot change", whose) : null;
  const beside =
    fixed?.element ?? h("p.hint", null, role === "derived" ? ENTER_IT_TOO : ROLES[role]);
  const blank = feature.may_be_blank ? "Not known" : null;
  return Object.assign(featureField(feature, { blank, beside }), { fixed: fixed?.box });
}

export class PersonForm {
  #known = null; // the person whom the reference names, if they have been here before
  #filledWith = null; // what was last filled in for the user, and so is not their work

  constructor() {
    const { features, group_columns: columns, advice } = session.deployment;
    this.reference = new TextField("Reference", { hint: phrases().reference });
    this.reference.fault = () =>
      this.reference.value || this.isPractice ? null : "Enter a reference.";
    this.reference.control.addEventListener("change", () => this.lookUp().catch(() => {}));
    this.features = features.map(fieldWithLimit);
    const hint = "Places the person in a group.";
    this.groups = new Map(columns.map((name) => [name, new TextField(capital(name), { hint })]));
    this.sureness = surenessChoice(advice);
    this.sureness.element.hidden = !features.some((feature) => feature.precision > 0);
    this.size = sizeChoice(advice);
    this.practice = tickBox("Practice only: record nothing");
    this.shortcut = h("div");
    this.element = h(
      "div.stack",
      { oninput: () => this.#offerShortcut() },
      h("header.split", null, h("h2", null, "The person"), this.shortcut),
      this.reference.element,
      fieldGrid([...this.features, ...this.groups.values()]),
      h("div.limits", null, fieldGrid([this.sureness, this.size])),
      this.practice.element,
    );
    this.#offerShortcut();
  }

  get isPractice() {
    return this.practice.box.checked;
  }

  get isExample() {
    return this.practice.box.disabled;
  }

  /** Return the request for advice that the form now stands for. */
  get question() {
    return {
      subject_id: this.reference.value,
      ...this.#entries,
      alternatives: ALTERNATIVES,
      dry_run: this.isPractice,
    };
  }

  /** Return each field that describes the person, with its column's name. */
  get #named() {
    return [...this.features.map((field) => [field.feature.name, field]), ...this.groups];
  }

  get #entries() {
    return {
      features: Object.fromEntries(this.#named.map(([name, { value }]) => [name, value])),
      fixed: this.#named.filter(([, field]) => field.fixed?.checked).map(([name]) => name),
      max_changes: this.size.value,
      max_invalidation: this.sureness.value,
    };
  }

  get #holdsTyping() {
    const isEmpty = this.features.every((field) => field.value === null);
    return !isEmpty && JSON.stringify(this.#entries) !== this.#filledWith;
  }

  check() {
    return areSound([this.reference, ...this.features]);
  }

  showRefusal(error) {
    refuseAt(new Map([["subject_id", this.reference], ...this.#named]), error);
  }

  /** Fill in a returning person, unless that would overwrite what was typed. */
  async lookUp() {
    const reference = this.reference.value;
    const person = await findPerson(reference);
    if (reference !== this.reference.value) return null;
    this.#known = person;
    const link = person && h("a", { href: personAddress(person) }, "Open their page");
    fill(
      this.reference.remark,
      link ? ["They have been here before. ", link] : phrases().reference,
    );
    if (!this.#holdsTyping && (person || this.#filledWith)) this.#fillKnown();
    this.#offerShortcut();
    return person;
  }

  /** From now on the values count as typed, and stay when the reference is mended. */
  keepValues() {
    this.#filledWith = null;
  }

  #fillKnown() {
    const { features = {}, decisions = [] } = this.#known ?? {};
    const limits = decisions.at(-1)?.limits ?? {};
    for (const { fixed, feature } of this.features) {
      if (fixed) fixed.checked = limits.fixed?.includes(feature.name);
    }
    this.size.value = limits.max_changes ?? null;
    this.sureness.value = limits.max_invalidation ?? null;
    this.#fillValues(features);
    this.#filledWith = JSON.stringify(this.#entries);
    this.#offerShortcut();
  }

  /** An example is nobody, so it stays practice until the form is cleared. */
  #fillExample() {
    Object.assign(this.practice.box, { checked: true, disabled: true });
    this.reference.control.disabled = true;
    fill(this.reference.remark, "A generated example. Choose Next person for a real one.");
    this.#fillValues(session.deployment.example);
  }

  #fillValues(values) {
    const byName = new Map(Object.entries(values));
    for (const field of this.features) enterValue(field, byName.get(field.feature.name));
  }

  #offerShortcut() {
    const isEmpty = !this.reference.value && this.features.every((field) => field.value === null);
    const isKnown = this.#known?.subject_id === this.reference.value && this.#holdsTyping;
    const [label, work] = isEmpty
      ? ["Fill in an example", () => this.#fillExample()]
      : isKnown
        ? ["Fill in their last values", () => this.#fillKnown()]
        : [];
    const onclick = () => {
      work();
      this.features[0].control.focus();
    };
    fill(this.shortcut, label && h("button.quiet", { type: "button", onclick }, label));
  }
}
