// The fields that only Set up needs. Each has a `value` in the form that its setting takes.

import { h } from "../dom.js";
import { NumberField, TextField, parseNumber, tickBox } from "./field.js";

const tidy = (number) => Number(number.toPrecision(12));

/** A number above zero, which may be shown in other terms than it is stored in. */
export class SizeField extends NumberField {
  constructor(label, { toShown = (same) => same, toStored = toShown, ...options } = {}) {
    super(label, options);
    Object.assign(this, { toShown, toStored });
  }

  get value() {
    return super.value && tidy(this.toStored(super.value));
  }

  set value(value) {
    super.value = value && Number(this.toShown(value).toPrecision(6));
  }

  fault() {
    return (
      super.fault() ?? (this.value !== null && this.value <= 0 ? "Enter a number above 0." : null)
    );
  }
}

export const percentField = (label, hint) =>
  new SizeField(label, {
    hint,
    unit: "% of their value",
    toShown: (share) => 100 * share,
    toStored: (shown) => shown / 100,
  });

export class ListField extends TextField {
  get value() {
    return (super.value ?? "")
      .split(/[\s;]+|,\s/)
      .filter(Boolean)
      .map(parseNumber);
  }

  set value(values) {
    super.value = values.join("; ");
  }

  fault() {
    return this.value.some(Number.isNaN) ? "Enter numbers like this: 12; 24; 36" : null;
  }
}

/** Two fields that are both given or both empty. */
export class PairField {
  constructor(first, second) {
    this.parts = [first, second];
    this.control = first.control;
    this.element = h("div.pair", null, first.element, second.element);
    second.control.addEventListener("input", () => this.complain(null));
  }

  get value() {
    const values = this.parts.map((part) => part.value);
    return values.every((value) => value === null) ? null : values;
  }

  set value(values) {
    this.parts.forEach((part, place) => (part.value = values?.[place]));
  }

  fault() {
    const own = this.parts.map((part) => part.fault()).find(Boolean);
    return own ?? (this.value?.includes(null) ? "Fill in both, or neither." : null);
  }

  reveal() {
    this.parts[0].reveal();
  }

  complain(message) {
    return this.parts[0].complain(message);
  }
}

/** Ticks can hold no fault. */
class Ticked {
  fault() {}
  complain() {}
}

export class TickField extends Ticked {
  constructor(label) {
    super();
    ({ box: this.control, element: this.element } = tickBox(label));
    this.element.classList.add("wide");
  }

  get value() {
    return this.control.checked;
  }

  set value(value) {
    this.control.checked = value;
  }
}

export class TicksField extends Ticked {
  /** `choices` pairs each value with its label. */
  constructor(legend, choices) {
    super();
    this.ticks = choices.map(([value, label]) => ({ value, ...tickBox(label) }));
    this.element = h(
      "fieldset.wide",
      null,
      h("legend", null, legend),
      this.ticks.map((tick) => tick.element),
    );
  }

  get value() {
    return this.ticks.filter((tick) => tick.box.checked).map((tick) => tick.value);
  }

  set value(values) {
    for (const tick of this.ticks) tick.box.checked = values.includes(tick.value);
  }
}

/** For each category, those that advice may lead to. No setting at all permits every move. */
export class MovesField extends Ticked {
  constructor(choices, spellings) {
    super();
    this.rows = choices.map(([start, label], place) => {
      const others = choices.filter(([end]) => end !== start);
      return [spellings[place], new TicksField(`From ${label}, advice may lead to`, others)];
    });
    this.element = h(
      "div.stack.wide",
      null,
      this.rows.map(([, row]) => row.element),
    );
  }

  get value() {
    if (this.rows.every(([, row]) => row.value.length === row.ticks.length)) return null;
    return Object.fromEntries(
      this.rows.map(([start, row]) => [start, row.value]).filter(([, ends]) => ends.length),
    );
  }

  set value(moves) {
    const ends = new Map(Object.entries(moves ?? {}));
    for (const [start, row] of this.rows) {
      row.value = moves ? (ends.get(start) ?? []) : row.ticks.map((tick) => tick.value);
    }
  }
}
