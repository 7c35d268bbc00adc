// A labelled control with its hint and its error.

import { fill, h, newId } from "../dom.js";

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

  complain(message) {
    fill(this.error, message);
    this.control.ariaInvalid = message ? "true" : null;
  }
}

export function select(labels) {
  return h(
    "select",
    null,
    labels.map((label) => h("option", null, label)),
  );
}

export function tickBox(...label) {
  const box = h("input", { type: "checkbox" });
  return { box, element: h("label.tick", null, box, h("span", null, label)) };
}
