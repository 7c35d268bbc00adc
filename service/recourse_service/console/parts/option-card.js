// One way to a favourable decision, with the evidence behind each of its changes.

import { get } from "../api.js";
import { h } from "../dom.js";
import { phrases } from "../phrases.js";
import { session } from "../session.js";
import { capital, count, featureNamed, percent, valueOf } from "../words.js";
import { describeEvidence, evidenceFor, verdictBadge } from "./evidence.js";
import { load } from "./feedback.js";
import { figure } from "./layout.js";
import { progressBar } from "./progress.js";

export const actionsOf = (option) => option.changes.filter((change) => change.role === "action");
export const waitOf = ({ wait_months: months }) => months > 0 && `Wait ${count(months, "month")}`;

export function changeLine({ feature: name, from, to }) {
  const feature = featureNamed(name);
  return h(
    "li",
    null,
    h("span.what", null, capital(feature.label), " "),
    h(
      "span.move",
      null,
      valueOf(feature, from),
      h("span", { "aria-hidden": "true" }, " → "),
      h("span.unseen", null, " to "),
      h("strong", null, valueOf(feature, to)),
    ),
  );
}

async function evidenceList(changes) {
  const known = (await get("v1/evidence")).changes;
  const item = (change) => {
    const found = evidenceFor(change, known);
    const name = h("strong", null, capital(featureNamed(change.feature).label));
    const text = found?.outcomes ? describeEvidence(found) : "No outcomes are known yet.";
    return h(
      "li",
      null,
      h("div.split", null, name, found && verdictBadge(found)),
      h("p.hint", null, text),
    );
  };
  return h("ul.plain.stack", null, changes.map(item));
}

function actionList(option, progress) {
  const bar = (name, goal) =>
    progress &&
    progressBar(
      name,
      progress.find((step) => step.feature === name && step.to === goal),
    );
  return h(
    "ul.plain.actions",
    null,
    actionsOf(option).map(({ feature, to, sentence }) => h("li", null, sentence, bar(feature, to))),
    waitOf(option) && h("li", null, `${waitOf(option)}.`, bar(null, option.wait_months)),
  );
}

/** `corner` is a badge or a button. With `progress`, each action gets a bar. */
export function optionCard(option, { title, corner, isChosen, isPartial, progress }) {
  // Without a precision, a change is taken to be exact, and nothing is known of rough attempts.
  const isRough = option.changes.some((change) => featureNamed(change.feature).precision > 0);
  const actions = actionsOf(option);
  const following = option.changes.filter((change) => change.role === "consequence");
  const sturdiness = Math.min(1 - option.invalidation_rate, 0.999); // an estimate is never sure
  const evidence = h("div");
  const ontoggle = ({ target }) => target.open && load(evidence, () => evidenceList(actions));
  return h(
    isChosen ? "article.option.chosen" : "article.option",
    null,
    h("div.split", null, h("h3", null, title), corner),
    h(
      "div.stack",
      null,
      actionList(option, progress),
      following.length > 0 &&
        h(
          "div.follows",
          null,
          h("p.hint", null, "What then follows"),
          h("ul.plain.changes", null, following.map(changeLine)),
        ),
    ),
    h(
      "dl.figures",
      null,
      option.months > 0 && figure("Should take", count(option.months, "month")),
      // Before outcomes have come in, this is only the learner's opening guess.
      session.deployment.has_learned &&
        figure("Chance they act and improve", percent(option.improvement_probability)),
      isRough && !isPartial && figure(phrases().ifRough, percent(sturdiness)),
    ),
    session.may("read") &&
      actions.length > 0 &&
      h("details", { ontoggle }, h("summary", null, "Evidence"), evidence),
  );
}
