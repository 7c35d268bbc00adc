// A person's latest values beside those that their plan was made for, and their own limits.

import { latestPlan } from "../decisions.js";
import { h } from "../dom.js";
import { capital, count, date, featureNamed, number, percent, valueOf } from "../words.js";
import { panel, table } from "./layout.js";

function limitsInWords({
  fixed = [],
  ranges,
  max_changes: most,
  max_cost: cost,
  max_invalidation: risk,
}) {
  const range = ([name, [low, high]]) => {
    const feature = featureNamed(name);
    const ends = [
      low !== null && `at least ${valueOf(feature, low)}`,
      high !== null && `at most ${valueOf(feature, high)}`,
    ];
    return `${capital(feature.label)}: ${ends.filter(Boolean).join(" and ") || "any value"}`;
  };
  return [
    fixed.length > 0 &&
      `Cannot change: ${fixed.map((name) => featureNamed(name).label).join(", ")}`,
    ...Object.entries(ranges ?? {}).map(range),
    most && `At most ${count(most, "change")}`,
    cost && `A cost of at most ${number(cost)}`,
    risk &&
      (risk < 1
        ? `Favourable in ${percent(1 - risk)} of rough attempts`
        : "No margin for rough attempts"),
  ].filter(Boolean);
}

export function valuesPanel(person) {
  const plan = latestPlan(person);
  const earlier = person.follow_ups.length > 0 && plan?.features;
  const line = ([name, value]) => {
    const feature = featureNamed(name);
    const now = valueOf(feature, value);
    const then = earlier && valueOf(feature, earlier[name]);
    return [
      capital(feature.label),
      ...(earlier ? [then, then === now ? now : h("strong", null, now)] : [now]),
    ];
  };
  const headers = ["Value", ...(earlier ? [`On ${date(plan.created_at)}`] : []), "Latest"];
  const limits = limitsInWords(person.decisions.at(-1).limits ?? {});
  return panel(
    "Values and limits",
    null,
    table("Their values", headers, Object.entries(person.features).map(line), "table.numbers"),
    limits.length
      ? h(
          "ul.plain",
          null,
          limits.map((text) => h("li", null, text)),
        )
      : h("p.hint", null, "They have no limits of their own."),
  );
}
