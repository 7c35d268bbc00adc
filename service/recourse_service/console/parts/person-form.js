// The form that describes a person, made from the deployment's features.

import { h } from "../dom.js";
import { session } from "../session.js";
import { capital, count, percent } from "../words.js";
import { FeatureField } from "./feature-field.js";
import { Field, select, tickBox } from "./field.js";

const ALTERNATIVES = 2;
const MOST_CHANGES = 6;

class Choice extends Field {
  /** `choices` pairs each value with its label. The first is the deployment's own. */
  constructor(label, choices, hint) {
    super(label, select(choices.map(([, text]) => text)), { hint });
    this.choices = choices;
  }

  get value() {
    return this.choices[this.control.selectedIndex][0];
  }
}

function safetyChoice({ max_invalidation: usual }) {
  const named = (name, risk) => (risk < 1 ? `${name} (${percent(1 - risk)})` : "No margin");
  const others = [
    ["Safer", 0.05],
    ["Safest", 0.01],
  ].filter(([, risk]) => risk < usual);
  if (usual < 1) others.push([null, 1]);
  return new Choice(
    "How safe must it be?",
    [[null, named("Standard", usual)], ...others.map(([name, risk]) => [risk, named(name, risk)])],
    "The chance of a favourable decision if it is followed only roughly.",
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

export class PersonForm {
  constructor() {
    const { features, group_columns: columns, advice } = session.deployment;
    const text = () => h("input", { type: "text", maxlength: 200 });
    this.reference = new Field("Reference", text(), {
      hint: "Your customer or patient number, by which you will find them later.",
    });
    this.features = features.map((feature) => new FeatureField(feature));
    const hint = "Places the person in a group.";
    this.groups = new Map(
      columns.map((name) => [name, new Field(capital(name), text(), { hint })]),
    );
    this.safety = safetyChoice(advice);
    this.safety.element.hidden = !features.some((feature) => feature.precision > 0);
    this.size = sizeChoice(advice);
    this.practice = tickBox("Practice only: record nothing");
    const elements = (fields) => fields.map((field) => field.element);
    this.elements = [
      this.reference.element,
      h("div.fields", null, elements([...this.features, ...this.groups.values()])),
      h("div.fields.limits", null, elements([this.safety, this.size])),
      this.practice.element,
    ];
  }

  /** An example is nobody, so it starts as practice and teaches the service nothing. */
  fillExample() {
    const example = new Map(Object.entries(session.deployment.example));
    for (const field of this.features) field.value = example.get(field.feature.name);
    this.reference.control.value = "example";
    this.reference.complain(null);
    this.practice.box.checked = true;
  }

  /** Return the request for advice, or else mark every faulty field and go to the first. */
  read() {
    const reference = this.reference.control.value.trim();
    const isPractice = this.practice.box.checked;
    const faults = [
      [this.reference, reference || isPractice ? null : "Enter a reference."],
      ...this.features.map((field) => [field, field.fault()]),
    ];
    for (const [field, fault] of faults) field.complain(fault);
    const [faulty] = faults.find(([, fault]) => fault) ?? [];
    faulty?.control.focus();
    if (faulty) return null;
    const fixed = this.features.filter((field) => field.fixed?.checked);
    return {
      subject_id: reference || null,
      features: Object.fromEntries([
        ...this.features.map((field) => [field.feature.name, field.value]),
        ...[...this.groups].map(([name, field]) => [name, field.control.value.trim() || null]),
      ]),
      fixed: fixed.map((field) => field.feature.name),
      max_changes: this.size.value,
      max_invalidation: this.safety.value,
      alternatives: ALTERNATIVES,
      dry_run: isPractice,
    };
  }

  /** Show the service's refusal beside the field that it names, and tell whether there is one. */
  showRefusal({ field: name, message }) {
    const field =
      this.features.find((each) => each.feature.name === name) ??
      (name === "subject_id" ? this.reference : this.groups.get(name));
    field?.complain(message.startsWith(`${name} `) ? `This${message.slice(name.length)}` : message);
    field?.control.focus();
    return Boolean(field);
  }
}
