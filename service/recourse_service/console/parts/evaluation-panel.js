// What other advice would have earned: GET /v1/evaluations.

import { get } from "../api.js";
import { announce, fill, h } from "../dom.js";
import { session } from "../session.js";
import { count, hundredths, percent, points, roleOf } from "../words.js";
import { axis, figuresTable, intervals } from "./charts.js";
import { load, once } from "./feedback.js";
import { Choice, NumberField, areSound } from "./field.js";
import { panel } from "./layout.js";

const USUAL = { nearest: "The easiest change", random: "Any valid plan" };
const CAP = "cost<=";
const QUICK_LOG = 20_000; // entries. A longer log is read only on request
const ENDS = ["estimate", "low", "high"];

const isKnown = ({ estimate }) => estimate != null;

function rules() {
  const levers = session.deployment.features.filter((feature) => roleOf(feature) === "lever");
  return levers.map(({ name, label }) => [`never:${name}`, `Never advise on ${label}`]);
}

function nameOf(policy) {
  if (policy.startsWith(CAP)) return `No plan that costs over ${policy.slice(CAP.length)}`;
  return USUAL[policy] ?? new Map(rules()).get(policy);
}

function chart(known) {
  const gain = ({ estimate, low, high }) =>
    `Real advice gains ${points(estimate)} (${points(low)} to ${points(high)})`;
  const rows = known.map((each) => ({
    ...each,
    label: nameOf(each.policy),
    remark: [
      h("p.hint", null, `${count(each.decisions, "plan")}, ${count(each.outcomes, "outcome")}`),
      isKnown(each.uplift) && h("p.hint", null, gain(each.uplift)),
    ],
    kind: "unclear",
  }));
  const { logged } = known.at(-1);
  if (isKnown(logged)) rows.unshift({ ...logged, label: "The real advice", kind: "pending" });
  const highest = Math.max(...rows.map((row) => row.high));
  const figures = (row) => [
    row.label,
    ...ENDS.map((end) => hundredths(row[end])),
    row.outcomes ?? null,
  ];
  const headers = ["Policy", "Per cent who would improve", "At least", "At most", "Outcomes"];
  return [
    intervals(axis("Share who would improve", 0, highest, percent, 0.01), percent, rows),
    figuresTable("Other policies", headers, rows.map(figures)),
  ];
}

function results(evaluations) {
  const known = evaluations.filter(isKnown);
  const excuse = ({ policy, reason }) =>
    h("p", null, h("strong", null, `${nameOf(policy)}: `), reason.replaceAll("`", ""));
  return [known.length > 0 && chart(known), evaluations.filter((e) => !isKnown(e)).map(excuse)];
}

export function evaluationPanel({ recommended, log_position: length }, tried) {
  const [place, errors] = [h("div.stack"), h("div")];
  async function evaluate(policies) {
    const query = new URLSearchParams(policies.map((policy) => ["policy", policy]));
    for (const each of await get(`v1/evaluations?${query}`)) tried.set(each.policy, each);
    return results([...tried.values()]);
  }
  const rule = new Choice("Other advice", [
    ...Object.entries(USUAL),
    ...rules(),
    [CAP, "A cap on cost"],
  ]);
  const cap = new NumberField("Highest cost");
  cap.fault = () => (cap.value > 0 ? null : "Enter a cost above 0, such as 2.");
  const showCap = () => (cap.element.hidden = rule.value !== CAP);
  rule.control.addEventListener("change", showCap);
  showCap();
  function submit(event) {
    event.preventDefault();
    if (rule.value === CAP && !areSound([cap])) return;
    const policy = rule.value === CAP ? `${CAP}${cap.value}` : rule.value;
    once(form, errors, async () => {
      fill(place, await evaluate([policy]));
      announce(`${nameOf(policy)} has been estimated.`);
    });
  }
  const button = h("button", null, "Estimate");
  const form = h("form.what-if", { onsubmit: submit }, rule.element, cap.element, button);
  if (length > QUICK_LOG) fill(place, h("p.hint", null, "Each estimate reads all the records."));
  else if (recommended) load(place, () => evaluate(Object.keys(USUAL)));
  return panel(
    "What other advice would have done",
    "Estimated from your own records, allowing for outcomes still to come. Lines show the likely range (95%).",
    place,
    form,
    errors,
  );
}
