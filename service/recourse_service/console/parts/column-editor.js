// One column in Set up: a line that sums up its rules, which opens into their form.

import { fill, h } from "../dom.js";
import { ROLES, capital } from "../words.js";
import { rulesOf } from "./column-rules.js";
import { note } from "./feedback.js";
import { RuleSet } from "./rule-set.js";

const USUAL_CHANGE = { fixed: "frozen", clock: "up", derived: "any" };

export class ColumnEditor {
  #rules = null; // made when first opened, since a table may have thousands of columns

  constructor(column, opened) {
    this.column = column;
    this.line = h("summary");
    this.cautions = h("div.stack");
    this.effect = h("div.stack");
    this.fault = h("div");
    const ontoggle = () => {
      if (!this.element.open) return;
      this.#rules ??= this.#build();
      opened(this);
    };
    this.element = h("details.column", { name: "column", ontoggle }, this.line);
    this.describe(column);
  }

  #build() {
    const { settings, role, in_table: usual } = this.column;
    const saved = { ...settings, role, change: role === "lever" ? settings.change : null };
    const rules = new RuleSet(saved, rulesOf(this.column));
    const facts = [
      usual &&
        h(
          "p.hint",
          null,
          `In the table, nearly all lie between ${usual[0]} and ${usual[2]}, and the middle is ${usual[1]}.`,
        ),
      settings.source && h("p.hint", null, `Source of its limits: ${settings.source}`),
    ];
    this.element.append(
      h("div.stack", null, facts, rules.element, this.fault, this.cautions, this.effect),
    );
    return rules;
  }

  /** Show the rules as the service has read them. */
  describe({ name, label, role, limits, formulas, settings, cautions }) {
    const title = [
      h("strong", null, capital(label)),
      label !== name && h("span.hint", null, ` ${name}`),
    ];
    const badges = [
      this.isChanged && h("span.badge.warn", null, "Changed"),
      h(`span.badge.${role}`, null, ROLES[role]),
    ];
    const lines = role === "fixed" ? [this.#whyFixed(settings)] : [limits.join("; "), ...formulas];
    fill(
      this.line,
      h("span.split", null, h("span", null, title), h("span", null, badges)),
      lines.filter(Boolean).map((line) => h("span.hint", null, capital(line))),
    );
    fill(
      this.cautions,
      cautions.map((text) => note("warn", text)),
    );
  }

  #whyFixed({ why }) {
    if (this.column.role !== "fixed") return "to be fixed";
    return why && !why.startsWith("--") ? why : "fixed by its owner"; // and not by which flag
  }

  /** The form's one role stands for two settings, `role` and `change`. */
  get changes() {
    const { role, ...changes } = this.#rules?.changes ?? {};
    if (!role) return changes;
    const change = USUAL_CHANGE[role] ?? this.#rules.fieldOf("change").value;
    return {
      ...changes,
      change,
      ...(role !== "fixed" && { role }),
      ...(role === "clock" && { follows: null }),
    };
  }

  get isChanged() {
    return Object.keys(this.changes).length > 0;
  }

  check() {
    fill(this.fault);
    return this.#rules?.check();
  }

  /** Show the service's refusal at its field if that can be seen, and else below them all. */
  refuse(key, message) {
    const field = this.#rules?.fieldOf(key);
    if (!field?.control?.checkVisibility() || !field.complain(message))
      fill(this.fault, note("bad", message));
  }
}
