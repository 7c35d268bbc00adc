// What has been counted: totals, months and groups.

import { h } from "../dom.js";
import { STATES, count, featureNamed, number, percent } from "../words.js";
import { axis, figuresTable, intervals, stackedBars } from "./charts.js";
import { empty } from "./feedback.js";
import { figure, panel } from "./layout.js";

const Z_95 = 1.96;
const MOST_MONTHS = 24;
const RESULTS = ["improved", "not_improved", "not_followed", "failed_check"];
const MONTH = new Intl.DateTimeFormat("en", { month: "short", year: "numeric", timeZone: "UTC" });

const given = (counts) => counts.recommended - counts.not_shown;
const known = (counts) => RESULTS.reduce((sum, result) => sum + counts[result], 0);

export function totals(status) {
  const share =
    given(status) > 0 && `${percent(status.improved / given(status))} of advice given, so far`;
  return h(
    "dl.figures.totals",
    null,
    figure(
      "Advice given",
      number(given(status)),
      status.not_shown
        ? `Besides ${number(status.not_shown)} overridden or replaced`
        : "None overridden",
    ),
    figure("Improved", number(status.improved), share || "No outcomes yet"),
    figure("Waiting", number(status.pending), "Their outcome is not yet due"),
    figure("Overdue", number(status.expired), "Late outcomes still count"),
  );
}

function monthChart(months) {
  const results = RESULTS.filter(
    (result) => result === "improved" || months.some((month) => month[result]),
  );
  const series = [
    ...results.map((result) => [result, STATES[result]]),
    ["unknown", "No outcome yet"],
  ];
  const columns = months.map((month) => [
    MONTH.format(new Date(month.month)),
    [...results.map((result) => month[result]), given(month) - known(month)],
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

/** Wilson's interval, which stays between 0 and 1 in small groups. */
function shareInterval(successes, total) {
  const [estimate, pull] = [successes / total, Z_95 ** 2 / total];
  const centre = (estimate + pull / 2) / (1 + pull);
  const margin = Math.sqrt(pull * estimate * (1 - estimate) + pull ** 2 / 4) / (1 + pull);
  return { estimate, low: Math.max(centre - margin, 0), high: Math.min(centre + margin, 1) };
}

function groupChart(groups) {
  const rows = groups.map((group) => ({
    label: group.group,
    remark: h("p.hint", null, `${number(given(group))} advised`),
    kind: "pending",
    ...shareInterval(group.improved, given(group)),
  }));
  const x = axis(
    "Share who have improved so far",
    0,
    Math.max(...rows.map((row) => row.high)),
    percent,
    0.01,
  );
  const headers = [
    "Group",
    "Advised",
    ...RESULTS.map((result) => STATES[result]),
    STATES.no_action,
  ];
  const counts = (group) => [
    group.group,
    given(group),
    ...RESULTS.map((result) => group[result]),
    group.no_action,
  ];
  return [
    intervals(x, percent, rows),
    figuresTable("Results by group", headers, groups.map(counts)),
  ];
}

export function groupsPanel({ group_by: column, groups, hidden_groups: hidden }) {
  const title = "Results by group";
  if (!column) {
    return panel(
      title,
      null,
      empty(
        "No groups are set up",
        "Your administrator can name a detail, such as region, to compare by.",
      ),
    );
  }
  const shown = groups.filter(given);
  return panel(
    title,
    `By ${featureNamed(column).label}. Lines show the likely range (95%).`,
    shown.length
      ? groupChart(shown)
      : empty("No group is large enough yet", "Groups appear as more people are advised."),
    hidden > 0 &&
      h("p.hint", null, `Hidden so that nobody can be singled out: ${count(hidden, "group")}.`),
  );
}
