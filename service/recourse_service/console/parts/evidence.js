// The rows of GET /v1/evidence, in words.

import { h } from "../dom.js";
import {
  capital,
  category,
  count,
  featureNamed,
  isFlag,
  number,
  points,
  valueOf,
} from "../words.js";

export const VERDICTS = {
  helps: "Helps",
  only_sways_the_model: "Only sways the model",
  harms: "Does harm",
  unclear: "Not yet clear",
};

const FEWEST_FOR_A_FIGURE = 10; // outcomes, as in the committee's report

/** With fewer outcomes, an estimate is little more than the first guess. */
export const isMeasured = (change) => change.rests_on >= FEWEST_FOR_A_FIGURE;

export const verdictBadge = ({ verdict }) => h(`span.badge.${verdict}`, null, VERDICTS[verdict]);

// The evidence names categories as Python prints them, such as `True` and `2.0`.
function isNamed(value, name) {
  if (typeof value === "number") return value === Number(name);
  return name === (typeof value === "boolean" ? capital(String(value)) : value);
}

export function nameOfChange({ feature, change, to }) {
  const known = featureNamed(feature);
  const { label, categories = [] } = known;
  if (isFlag(known)) return `Change ${label} to ${valueOf(known, Number(change === "raise"))}`;
  const level = categories.find((value) => isNamed(value, to)) ?? to;
  if (change === "switch") return `Change ${label} to ${category(level)}`;
  return `${change === "raise" ? "Raise" : "Lower"} ${label}`;
}

export function evidenceFor({ feature, from, to }, rows) {
  const direction = to > from ? "raise" : "lower";
  const fits = (row) => (row.change === "switch" ? isNamed(to, row.to) : row.change === direction);
  return rows.find((row) => row.feature === feature && fits(row));
}

/** Say how firm a verdict is, and whether it holds for everyone alike. */
export function footing({ rests_on: outcomes, outcomes_needed: needed, differs_by: features }) {
  const more = needed ? `; about ${number(needed)} more needed` : "";
  const labels = features.map((name) => featureNamed(name).label).join(", ");
  return `Rests on ${count(outcomes, "outcome")}${more}${labels && `. Differs by ${labels}`}`;
}

export function describeEvidence(change) {
  const { effect, recommended, outcomes, improved } = change;
  const estimate = isMeasured(change)
    ? `A typical such change moves the chance of improving by ${points(effect.estimate)} points ` +
      `(likely ${points(effect.low)} to ${points(effect.high)}). `
    : "";
  return (
    `${estimate}Advised ${count(recommended, "time")}; ` +
    `${number(improved)} improved among ${count(outcomes, "known outcome")}. ${footing(change)}.`
  );
}
