// What has been counted: totals and months.

import { h } from "../dom.js";
import { STATES, count, number, percent } from "../words.js";
import { axis, figuresTable, stackedBars } from "./charts.js";
import { empty } from "./feedback.js";
import { figure, panel } from "./layout.js";

const MOST_MONTHS = 24;
export const RESULTS = ["improved", "not_improved", "not_followed", "failed_check"];
const MONTH = new Intl.DateTimeFormat("en", { month: "short", year: "numeric", timeZone: "UTC" });

const given = (counts) => counts.recommended - counts.not_shown - counts.replaced;
export const known = (counts) => RESULTS.reduce((sum, result) => sum + counts[result], 0);

export function totals(status) {
  const withdrawn = status.recommended - given(status);
  return h(
    "dl.figures.totals",
    null,
    figure(
      "Advice given",
      number(given(status)),
      withdrawn
        ? `Besides ${number(withdrawn)} overridden or replaced`
        : "None overridden or replaced",
    ),
    figure(
      "Improved",
      number(status.improved),
      known(status)
        ? `${percent(status.improved / known(status))} of ${count(known(status), "known outcome")}`
        : "No outcomes yet",
    ),
    figure("Acted", number(status.awaiting_outcome), "Their outcome is still to come"),
    figure("Waiting", number(status.pending), "Their check-in is not yet due"),
    figure("Overdue", number(status.expired), "Late news still counts"),
  );
}

function monthChart(months) {
  const results = RESULTS.filter(
    (result) => result === "improved" || months.some((month) => month[result]),
  );
  const series = [
    ...results.map((result) => [result, STATES[result]]),
    ...(months.some((month) => month.awaiting_outcome)
      ? [["awaiting_outcome", STATES.awaiting_outcome]]
      : []),
    ["unknown", "No outcome yet"],
  ];
  const columns = months.map((month) => [
    MONTH.format(new Date(month.month)),
    series.map(([kind]) => month[kind] ?? given(month) - known(month) - month.awaiting_outcome),
  ]);
  const y = axis(
    "People advised",
    0,
    Math.max(...months.slice(-MOST_MONTHS).map(given)),
    number,
    1,
  );
  const summary = "A bar for each month’s advice, divided by outcome. The figures follow.";
  return [
    stackedBars(summary, "Month of the advice", y, series, columns.slice(-MOST_MONTHS)),
    months.length > MOST_MONTHS &&
      h("p.hint", null, `These are the last ${MOST_MONTHS} of ${months.length} months.`),
    figuresTable(
      "Outcomes by month",
      ["Month", ...series.map(([, name]) => name)],
      columns.map((each) => each.flat()),
    ),
  ];
}

export function monthsPanel({ months }) {
  return panel(
    "Outcomes over time",
    "Recent months look worse than they will end, because outcomes take time to arrive.",
    months.some(given)
      ? monthChart(months)
      : empty("No advice given yet", "Each month’s advice and its outcomes appear here."),
  );
}
