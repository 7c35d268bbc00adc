// Questions that Advise asks before it records anything that touches an earlier plan.

import { personAddress } from "../address.js";
import { isPlan } from "../decisions.js";
import { h } from "../dom.js";
import { phrases } from "../phrases.js";
import { session } from "../session.js";
import { date, featureNamed, isUnknown } from "../words.js";
import { action, alarm, note } from "./feedback.js";
import { panel } from "./layout.js";
import { progressList } from "./progress.js";

/** `choices` holds, for each button, its label, what it leads to, and its work. */
function choiceList(choices, run) {
  const errors = h("div");
  const item = ([label, outcome, work]) =>
    h(
      "li",
      null,
      action(label, errors, () => run(work)),
      h("p.hint", null, outcome),
    );
  return [h("ul.plain.choices", null, choices.filter(Boolean).map(item)), errors];
}

function whatFollows({ status, replaces, held_plan: held }) {
  const isFavourable = status === "already_favourable";
  if (isFavourable)
    return `A favourable result is recorded${replaces ? ", and their plan is withdrawn" : ""}.`;
  if (replaces)
    return `Their plan is replaced, and any notice of it no longer holds. ${replaces.sentence}`;
  if (!held)
    return status === "no_action" ? "No plan is found for these values." : "They get a new plan.";
  return status === "no_action"
    ? "No other plan is found, so theirs stands."
    : "Their plan stands.";
}

/** Name the button for an answer on unchanged values by what it does. */
function nameOfAnswer(answer) {
  if (answer.replaces) return "Replace their plan";
  if (answer.held_plan && answer.status !== "already_favourable") return "Keep their plan";
  return isPlan(answer) ? "Give a further plan" : "Record this answer";
}

function hasSameValues(person, question) {
  return session.deployment.features.every(({ name }) => {
    const [then, now] = [person.features[name], question.features[name]];
    return then === now || [then, now].every((value) => isUnknown(featureNamed(name), value));
  });
}

/**
 * `tryOut` and `record` send the question with some more fields, as a dry run and for real.
 * `person` and `plan` are null where the key may not read them.
 */
export async function heldPlanChoices({ question, person, plan, asNew, tryOut, record, run }) {
  const isSame = person && hasSameValues(person, question);
  const mayWantAnother = (isSame || !person) && asNew.held_plan && isPlan(asNew);
  const choice = async (label, more, why = "") => [
    label,
    `${why} ${whatFollows(await tryOut(more))}`,
    () => record(more),
  ];
  const choices = await Promise.all([
    [
      isSame ? nameOfAnswer(asNew) : "Record as new values",
      `${isSame ? "" : "Their values have really changed."} ${whatFollows(asNew)}`,
      () => record({ correct: false }),
    ],
    !isSame &&
      choice("Correct the earlier values", { correct: true }, "The last ones were mistyped."),
    mayWantAnother && choice("Find another plan", { correct: false, another: true }),
  ]);
  const reference = question.subject_id;
  const isFavourable = asNew.status === "already_favourable";
  return panel(
    plan?.state === "awaiting_outcome"
      ? `${reference} has already acted on a plan`
      : `${reference} already holds a plan`,
    [
      plan && `It was given on ${date(plan.created_at)}. `,
      "Nothing has been recorded yet. If you were only checking, you can stop here. ",
      person && h("a", { href: personAddress(person) }, "Open their page"),
    ],
    asNew.warnings.map(alarm),
    !isSame &&
      note(
        isFavourable ? "good" : "info",
        isFavourable ? phrases().isFavourable : phrases().isNotFavourable,
      ),
    !isSame && asNew.progress && progressList(asNew.progress),
    choiceList(choices, run),
  );
}

export function referenceChoices({ earlier, reference, mend, goOn, run }) {
  const mayMend = session.may("report");
  return panel(
    "Is this the same person?",
    `The last plan was given to ${earlier}, and the reference is now ${reference}. Nothing has been recorded yet.`,
    !mayMend &&
      note(
        "warn",
        `If ${earlier} was a slip, ask a colleague with the role “report” to override that plan.`,
      ),
    choiceList(
      [
        mayMend && [
          "The reference was mistyped",
          `The plan for ${earlier} is marked as not given, and any notice of it no longer holds.`,
          mend,
        ],
        ["This is another person", `${earlier} keeps their plan.`, goOn],
      ],
      run,
    ),
  );
}
