// What stands above a decision's options: warnings first, then how it came about.

import { addressOf } from "../address.js";
import { isPlan } from "../decisions.js";
import { h } from "../dom.js";
import { phrases } from "../phrases.js";
import { session } from "../session.js";
import { capital, featureNamed } from "../words.js";
import { alarm, note } from "./feedback.js";
import { progressList } from "./progress.js";

const NO_TREATMENT =
  "The plan below is no treatment for that. A clinician should set the goal, and may want it sooner.";

function linkTo(id, text) {
  return session.may("read") ? h("a", { href: addressOf("decision", id) }, text) : text;
}

export function alarms({ urgent, warnings, missing, changes }) {
  const toCheck = warnings.filter((text) => !urgent.includes(text));
  const title = h("strong", null, "Check the details before relying on this answer");
  const blanks = missing.map((name) => featureNamed(name).label).join(", ");
  return [
    urgent.map(alarm),
    urgent.length > 0 && changes.length > 0 && note("warn", NO_TREATMENT),
    toCheck.length > 0 &&
      note(
        "bad",
        h(
          "div",
          null,
          title,
          toCheck.map((text) => h("p", null, capital(text))),
        ),
      ),
    blanks &&
      changes.length > 0 &&
      note("warn", `Still to supply: ${blanks}. With that, the result could be different.`),
  ];
}

export function explanation(data) {
  const { id, status, state, summary, reason, erased, replaces, superseded_by: successor } = data;
  if (erased) return note("info", summary);
  const promise = data.earlier_version_approves;
  const isGoodNews =
    status === "already_favourable" && !data.warnings.length && !data.remarks.length;
  const isOvertaken = data.picked != null && data.picked !== data.alternative;
  const said = (...text) => note("info", h("span", null, text));
  return [
    data.lapsed && note("bad", `This plan has lapsed. ${data.lapsed}`),
    promise &&
      note("warn", h("span", null, `${promise.sentence} `, linkTo(promise.id, "See that plan"))),
    successor && said(linkTo(successor, "A later decision"), " has replaced this plan."),
    !successor &&
      state === "not_shown" &&
      said("This advice was not given, so the service learns nothing from it."),
    replaces &&
      said(
        id ? "This replaces " : "This would replace ",
        linkTo(replaces.id, "an earlier plan"),
        `. ${replaces.sentence}`,
      ),
    isOvertaken &&
      said(
        `They chose option ${data.picked + 1}. Their new values fit option ${data.alternative + 1} better, so for now the result counts toward that.`,
      ),
    !isPlan(data) && note(isGoodNews ? "good" : "warn", summary),
    !isPlan(data) &&
      data.progress && [
        h("h3", null, "Their progress with the plan that they hold"),
        progressList(data.progress),
      ],
    isPlan(data) &&
      (status === "partial" ? note("warn", phrases().notEnough) : reason && note("warn", reason)),
  ];
}
