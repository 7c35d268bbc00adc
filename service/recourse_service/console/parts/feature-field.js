// The field for one feature: a number with its unit, or a list of categories.

import { fill, h } from "../dom.js";
import { capital, isFlag, isUnknown, valueOf } from "../words.js";
import { Choice, NumberField } from "./field.js";

// Plans move a value that follows others, but a person's own values are never worked out.
export const ENTER_IT_TOO = "Not worked out for you";

export const unitOf = ({ unit }) => (unit === "share" ? "0 to 1" : unit);

class CategoryField extends Choice {
  constructor(feature, { blank, beside }) {
    const values = isFlag(feature) ? [0, 1, ...feature.special] : feature.categories;
    const choices = values.map((value) => [value, valueOf(feature, value)]);
    super(capital(feature.label), [[null, blank ?? "Choose…"], ...choices], { beside });
  }

  fault() {
    return this.value === null && this.control.required ? "Choose one." : null;
  }
}

class AmountField extends NumberField {
  constructor(feature, { blank, beside }) {
    super(capital(feature.label), { unit: unitOf(feature), beside });
    this.control.placeholder = blank ?? "";
    // A phone's number pad has no minus sign.
    const isUnsigned = feature.min >= 0 && feature.special.every((code) => code >= 0);
    if (isUnsigned) this.control.inputMode = "decimal";
    this.remark.className = "doubt";
    this.control.addEventListener("input", () => fill(this.remark));
    this.control.addEventListener("change", () => fill(this.remark, this.doubt()));
  }

  fault() {
    return (
      super.fault() ?? (this.value === null && this.control.required ? "Enter a number." : null)
    );
  }

  /** A person may stand outside the range for advice, but a slip of the finger is more likely. */
  doubt() {
    const { value, feature } = this;
    if (value === null || feature.special.includes(value)) return null;
    // A chosen range for advice ends where health begins, so it says nothing of slips.
    const known = feature.plausible ?? feature.possible ?? [];
    const [low, high] = feature.source ? known : [feature.min, feature.max];
    if (value < (low ?? -Infinity)) return "Unusually low";
    return value > (high ?? Infinity) ? "Unusually high" : null;
  }
}

/** `blank` says what an empty field means. Without it, a value is required. */
export function featureField(feature, options) {
  const Kind = isFlag(feature) || feature.kind === "category" ? CategoryField : AmountField;
  const field = Object.assign(new Kind(feature, options), { feature });
  field.control.required = !options.blank;
  return field;
}

export function enterValue(field, value) {
  field.value = isUnknown(field.feature, value) ? null : value;
  if (field.control === document.activeElement) field.control.select?.(); // typing replaces it
  field.control.dispatchEvent(new Event("input", { bubbles: true }));
}

export const fieldGrid = (fields) =>
  h(
    "div.fields",
    null,
    fields.map((field) => field.element),
  );
