// Labelled controls, each with its hint and its error.

import { fill, h, newId } from "../dom.js";
import { COMMA_IS_DECIMAL, isoDay } from "../words.js";

const PLAIN = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,2})?$/i;
const GROUPED = /^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$/;

export class Field {
  constructor(label, control, { unit, hint, beside } = {}) {
    this.control = control;
    this.remark = h("p.hint", { id: newId() }, hint);
    this.error = h("p.error", { id: newId() });
    const suffix = unit && h("span.unit", { id: newId() }, unit);
    const describing = [this.error, suffix, this.remark].filter(Boolean);
    control.id = newId();
    control.setAttribute("aria-describedby", describing.map((part) => part.id).join(" "));
    control.addEventListener("input", () => this.complain(null));
    this.element = h(
      "div.field",
      null,
      h("label", { for: control.id }, label),
      h("div.control", null, control, suffix),
      this.error,
      this.remark,
      beside,
    );
  }

  /** Go to the field, which may be folded away. */
  reveal() {
    for (let fold = this.control; (fold = fold.parentElement.closest("details"));) fold.open = true;
    this.control.focus();
  }

  complain(message) {
    fill(this.error, message);
    this.control.ariaInvalid = message ? "true" : null;
    return message;
  }

  fault() {
    return null;
  }
}

export class Choice extends Field {
  /** `choices` pairs each value with its label. */
  constructor(label, choices, options) {
    super(label, h("select"), options);
    this.values = [];
    for (const choice of choices) this.add(...choice);
  }

  add(value, label) {
    this.values.push(value);
    this.control.append(h("option", null, label));
  }

  get value() {
    return this.values[this.control.selectedIndex];
  }

  /** A value from elsewhere, such as the API, joins the list rather than being lost. */
  set value(value) {
    if (!this.values.includes(value)) this.add(value, String(value));
    this.control.selectedIndex = this.values.indexOf(value);
  }
}

export class TextField extends Field {
  constructor(label, options = {}) {
    super(
      label,
      h(options.isLong ? "textarea" : "input", { maxlength: options.isLong ? 2000 : 200 }),
      options,
    );
  }

  get value() {
    return this.control.value.trim() || null;
  }

  set value(value) {
    this.control.value = value ?? "";
  }
}

export function parseNumber(text) {
  const isGrouped = GROUPED.test(text) && !COMMA_IS_DECIMAL;
  return PLAIN.test(text) || isGrouped ? Number(text.replaceAll(",", "")) : NaN;
}

export class NumberField extends TextField {
  get value() {
    return super.value && parseNumber(super.value);
  }

  set value(value) {
    super.value = value;
  }

  fault() {
    return Number.isNaN(this.value) ? "Enter a number, such as 1200 or 12.5." : null;
  }
}

export class DateField extends Field {
  constructor(label, moment) {
    super(label, h("input", { type: "date", value: isoDay(moment), max: isoDay() }));
  }

  /** Left as it was, it says nothing, so that the service keeps the exact moment. */
  get value() {
    return this.control.value === this.control.defaultValue ? null : this.control.value;
  }

  fault() {
    if (!this.control.value) return "Enter a date.";
    return this.control.value > isoDay() ? "This is in the future." : null;
  }
}

/** Mark every faulty field, go to the first, and tell whether all are sound. */
export function areSound(fields) {
  const faulty = fields.filter((field) => field.complain(field.fault()));
  faulty[0]?.reveal();
  return !faulty.length;
}

/** Show the service's refusal beside the field that it names, or else throw it on. */
export function refuseAt(fields, error) {
  const { field: name, message } = error;
  const field = fields.get(name);
  if (!field) throw error;
  field.complain(message.startsWith(`${name} `) ? `This${message.slice(name.length)}` : message);
  field.reveal();
}

export function tickBox(...label) {
  const box = h("input", { type: "checkbox" });
  return { box, element: h("label.tick", null, box, h("span", null, label)) };
}
