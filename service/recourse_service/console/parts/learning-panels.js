// What has been learned: which changes help, the gain from learning, delays and drift.

import { h } from "../dom.js";
import { session } from "../session.js";
import { count, date, days, hundredths, number, percent, points } from "../words.js";
import { axis, curve, figuresTable, intervals } from "./charts.js";
import { VERDICTS, footing, isMeasured, nameOfChange, verdictBadge } from "./evidence.js";
import { empty, note } from "./feedback.js";
import { figure, panel } from "./layout.js";
import { known } from "./outcome-panels.js";

const MOST_CHANGES = 10;

function pointsAxis(title, rows) {
  const ends = rows.flatMap((row) => [row.low, row.high]);
  return axis(title, Math.min(0, ...ends), Math.max(0, ...ends), points, 0.01);
}

function evidenceChart(changes) {
  const tried = changes.filter(isMeasured);
  const busiest = new Set(
    tried.toSorted((a, b) => b.recommended - a.recommended).slice(0, MOST_CHANGES),
  );
  const rows = changes
    .filter((change) => busiest.has(change))
    .map((change) => ({
      label: nameOfChange(change),
      remark: [verdictBadge(change), h("p.hint", null, footing(change))],
      kind: change.verdict,
      ...change.effect,
    }));
  const headers = [
    "Change",
    "Verdict",
    "Points added",
    "At least",
    "At most",
    "Advised",
    "Known outcomes",
    "Improved",
    "Verdict rests on",
    "More outcomes needed",
  ];
  const figures = ({ effect, ...change }) => [
    nameOfChange(change),
    VERDICTS[change.verdict],
    ...[effect.estimate, effect.low, effect.high].map((share) =>
      isMeasured(change) ? hundredths(share) : null,
    ),
    change.recommended,
    change.outcomes,
    change.improved,
    change.rests_on,
    change.outcomes_needed,
  ];
  return [
    intervals(pointsAxis("Points added to the chance of improving", rows), points, rows),
    changes.length > rows.length &&
      h(
        "p.hint",
        null,
        `Of ${count(changes.length, "change")}, these are most often advised and have enough outcomes.`,
      ),
    figuresTable("What helps", headers, changes.map(figures)),
  ];
}

export function evidencePanel({ changes }) {
  return panel(
    "What truly helps",
    "Some changes win the model over without helping the person. Lines show the likely range (95%).",
    changes.some(isMeasured)
      ? evidenceChart(changes)
      : empty(
          "Nothing to judge yet",
          "A change is judged here once enough people who made it have outcomes.",
        ),
  );
}

export function gamingPanel({ only_gaming: share }) {
  const range = () => `Likely ${percent(share.low)} to ${percent(share.high)}`;
  return panel(
    "When only gaming would win approval",
    "If only changes that seem not to help reach approval, the person gets an honest partial plan. Many such cases mean that the model leans on the wrong things.",
    share?.count
      ? h(
          "dl.figures",
          null,
          figure("Plans", number(share.count), `Of ${number(share.of)} so far`),
          figure("Share", percent(share.estimate), range()),
        )
      : h("p", null, "This has not happened so far."),
  );
}

function upliftChart(uplift) {
  const arm = (label, { rate, recommended }) =>
    figure(label, percent(rate), `should improve, of ${number(recommended)} advised`);
  const [kind, verdict] =
    uplift.low > 0
      ? ["helps", "Learned advice does better."]
      : uplift.high < 0
        ? ["harms", "Learned advice does worse."]
        : ["unclear", "No clear difference yet."];
  const remark = h("p.hint", null, `Rests on ${count(uplift.outcomes, "outcome")}`);
  const rows = [{ ...uplift, label: verdict, remark, kind }];
  return [
    h(
      "dl.figures",
      null,
      arm("Learned advice", uplift.policy),
      arm("Easiest change", uplift.control),
    ),
    intervals(pointsAxis("Points gained by learning", rows), points, rows),
  ];
}

export function upliftPanel(status) {
  const { uplift } = status;
  const title = "What learning is worth";
  const share = session.deployment.control_share;
  if (!uplift && !share) {
    return panel(
      title,
      null,
      empty(
        "No comparison is running",
        "Your administrator can set aside a random share of people who simply get the easiest change.",
      ),
    );
  }
  return panel(
    title,
    "Compared with a random share of people who simply get the easiest change.",
    uplift?.estimate == null
      ? empty("Too early to compare", uplift?.reason ?? "It appears once outcomes come in.")
      : status.improved
        ? upliftChart(uplift)
        : empty(
            "Nothing to compare",
            `No one has improved among ${count(known(status), "known outcome")}.`,
          ),
  );
}

function delayChart(delay, windowDays) {
  const lag = delay.median_reporting_lag_days;
  const pairs = delay.curve.map((point) => [point.days, point.share]);
  const x = axis("Days since the advice", 0, pairs.at(-1)[0], number);
  const y = axis("Share of successes reported", 0, 1, percent);
  const summary = `${percent(delay.share_in_window)} of successes are reported by the deadline. The figures follow.`;
  const markers = [
    [windowDays, "Deadline", delay.share_in_window],
    [delay.suggested_window_days, "Suggested"],
  ];
  const rows = [...pairs.map(([span, share]) => [span, "", share]), ...markers]
    .toSorted(([a], [b]) => a - b)
    .map(([span, name, share]) => [
      Number(span.toPrecision(3)),
      share == null ? null : hundredths(share),
      name,
    ]);
  return [
    h(
      "dl.figures",
      null,
      figure("Half happen within", days(delay.median_days)),
      figure("Reporting then takes", lag ? days(lag) : "no time"),
      figure(`In by the deadline (${days(windowDays)})`, percent(delay.share_in_window)),
      figure("Suggested deadline", days(delay.suggested_window_days)),
    ),
    curve(summary, x, y, pairs, markers),
    figuresTable("Time to a success", ["Days", "Per cent reported", "Marks"], rows),
  ];
}

function secondWait({ outcome_delay: delay, outcome_window_days: windowDays }) {
  if (!delay) return null;
  if (delay.median_days == null) {
    return h("p", null, `How long the true outcome takes after that is not known. ${delay.reason}`);
  }
  return h(
    "p",
    null,
    `Once a person has acted and is approved, half of the good outcomes follow within ` +
      `${days(delay.median_days)}. The ${days(windowDays)} allowed for them capture ` +
      `${percent(delay.share_in_window)}, and ${days(delay.suggested_window_days)} would capture 95%.`,
  );
}

export function delayPanel(status) {
  const { delay, window_days: windowDays } = status;
  const title = "How long outcomes take";
  if (delay?.median_days == null) {
    const why = `Until there are more, the deadline of ${days(windowDays)} cannot be checked.`;
    const nothing = empty("Too few successes yet", delay?.reason ?? why);
    return panel(title, null, nothing, secondWait(status));
  }
  return panel(
    title,
    `A success is a plan that was seen to be carried out, or that ended in an improvement. ` +
      `Estimated from ${count(delay.successes, "such plan")}, allowing for those still to come.`,
    delayChart(delay, windowDays),
    secondWait(status),
  );
}

export function driftPanel({ drift }) {
  const warning = () =>
    `On ${date(drift.noticed_at)}, outcomes were running ${Math.abs(Math.round(100 * drift.shift))} points ` +
    `${drift.shift > 0 ? "better" : "worse"} than expected. Ask whether the people, the rules or the reporting changed.`;
  return panel(
    "Has anything shifted?",
    "The service watches for outcomes that stop matching what it expects.",
    drift.detected
      ? note("warn", warning())
      : drift.can_tell
        ? note("good", "No shift has been noticed.")
        : empty("Too early to tell", "A shift can only be seen after many outcomes."),
  );
}
