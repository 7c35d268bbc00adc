// What a sample of refused people would be told under the rules on screen.

import { h } from "../dom.js";
import { phrases } from "../phrases.js";
import { number } from "../words.js";
import { figure } from "./layout.js";

const VERDICTS = {
  recommended: ["good", "Enough"],
  partial: ["warn", "Not enough"],
  no_action: ["bad", "No plan"],
};

function samplePlan({ line, status, urgent, text, before }) {
  const [tone, verdict] = VERDICTS[status];
  const who = line ? `Line ${number(line)} of the table` : "A generated person";
  return h(
    "li.sample",
    null,
    h("div.split", null, h("span.hint", null, who), h(`span.badge.${tone}`, null, verdict)),
    urgent.map((sentence) => h("p", null, h("strong", null, sentence))),
    h("p", null, text),
    before && h("p.hint", null, `Until now: ${before}`),
  );
}

export function samplePlans({ people, generated, statuses, statuses_before: before, plans }) {
  if (!people) return h("p", null, `The sample holds no ${phrases().refused}.`);
  const labels = {
    recommended: phrases().reachGoal,
    partial: "Get steps that are not enough",
    no_action: "Get no plan",
  };
  const share = ([status, label]) =>
    figure(
      label,
      number(statuses[status]),
      statuses[status] !== before[status] && `Until now ${number(before[status])}`,
    );
  const whom = generated ? "generated, since the table is not at hand" : "from your table";
  return [
    h("p.hint", null, `Of ${number(people)} ${phrases().refused}, ${whom}:`),
    h("dl.figures.thirds", null, Object.entries(labels).map(share)),
    h("ul.plain.samples", null, plans.map(samplePlan)),
    h(
      "p.hint",
      null,
      "These are among the easiest plans. The service may choose others within the same rules.",
    ),
  ];
}

/** Say, beside a lever's own fields, what it does in the sample. */
export function leverEffect({ people, lever: { movable, rewarded, offered }, plans }) {
  const free = `Its limits let ${number(movable)} of the ${number(people)} in the sample move`;
  const unused = rewarded
    ? `${free}, but other changes help more or are easier.`
    : movable
      ? `${free}, but the model does not reward that.`
      : "Its limits let no one in the sample move.";
  return offered
    ? [
        h("p", null, `${free}, and it is offered to ${number(offered)}.`),
        h("ul.plain.samples.when-narrow", null, samplePlan(plans[0])),
      ]
    : h("p", null, h("strong", null, "It is in no sample plan. "), unused);
}
