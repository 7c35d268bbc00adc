// One decision: its options, and all that can be done with it.

import { addressOf, readAddress } from "../address.js";
import { decisionPath, post } from "../api.js";
import {
  hasActed,
  isOpen,
  isPlan,
  isUnsettled,
  isWithdrawn,
  optionsOf,
  takenOption,
} from "../decisions.js";
import { announce, fill, focus, h } from "../dom.js";
import { phrases } from "../phrases.js";
import { session } from "../session.js";
import { date } from "../words.js";
import { alarms, explanation } from "./decision-notes.js";
import { dueWord, runsUntil } from "./due.js";
import { action, keepFresh, note } from "./feedback.js";
import { badge, buttons } from "./layout.js";
import { showNotice } from "./notice.js";
import { optionCard } from "./option-card.js";
import { WHAT_IMPROVED_MEANS, resultControl } from "./result-control.js";

const TITLES = {
  partial: "Steps that help, but are not enough",
  no_action: "No advice could be found",
};
const TRYING =
  "Option 1 is not always the likeliest to help: the service also tries others, to learn.";
const NO_LONGER_STANDS = "This advice no longer stands. This is a copy for the record.";

const stands = (data) => !isWithdrawn(data) && !data.lapsed;

function facts(data) {
  const { id, subject_id: reference } = data;
  const isLinked = id && session.may("read") && readAddress().path !== "person";
  return [
    reference && [
      "Reference ",
      isLinked ? h("a", { href: addressOf("person", id) }, reference) : reference,
      " · ",
    ],
    date(data.created_at),
    isUnsettled(data) && ` · ${dueWord(data)} by ${date(data.deadline)}`,
    runsUntil(data) && ` · ${runsUntil(data)}`,
  ];
}

export class DecisionView {
  constructor(decision) {
    this.decision = decision;
    this.errors = h("div");
    this.result = session.may("report") && resultControl(decision);
    this.element = keepFresh(h("section.panel.decision"), () => decision.refresh());
    decision.addEventListener("change", () => this.render());
    this.render();
  }

  render() {
    const { data } = this.decision;
    const hadFocus = this.element.contains(document.activeElement);
    const title = h("h2", null, TITLES[data.status] ?? phrases()[data.status]);
    const state = data.id && isPlan(data) && badge(data.state);
    fill(
      this.element,
      h("header", null, h("div.split", null, title, state), h("p", null, facts(data))),
      alarms(data),
      explanation(data),
      data.changes.length > 0 && this.options(),
      this.errors,
      data.id && [this.footer(), h("p.hint", null, `Decision id: ${data.id}`)],
    );
    if (hadFocus) focus(title, { preventScroll: true });
  }

  options() {
    const { data } = this.decision;
    const options = optionsOf(data);
    const taken = takenOption(data);
    const isDecided = data.alternative !== null;
    // What the person has done counts for more than what they chose.
    const mayPick = options.length > 1 && isOpen(data) && session.may("report") && !hasActed(data);
    const card = (option, place) => {
      const isChosen = isDecided && option === taken && !isWithdrawn(data);
      const choose =
        mayPick && action(`Choose option ${place + 1}`, this.errors, () => this.pick(place));
      return optionCard(option, {
        title:
          options.length > 1
            ? [`Option ${place + 1}`, !place && h("span.hint", null, " · Suggested")]
            : "The plan",
        corner: isChosen ? h("span.badge.pending", null, "Their plan") : choose,
        isChosen,
        isPartial: data.status === "partial",
        progress: option === taken && !isWithdrawn(data) && data.progress,
      });
    };
    const isOutdone = options.some(
      (other) => other.improvement_probability > data.improvement_probability,
    );
    const small = [
      options.length > 1 && "One option is to be followed.",
      mayPick && !isDecided && "Until one is chosen, a result counts toward option 1.",
      "This assumes that nothing else gets worse.",
      isOutdone && session.deployment.has_learned && TRYING,
    ];
    return [
      data.remarks.map((text) => note("warn", text)),
      h(isWithdrawn(data) ? "div.options.withdrawn" : "div.options", null, options.map(card)),
      h("p.hint", null, small.filter(Boolean).join(" ")),
    ];
  }

  footer() {
    const { data } = this.decision;
    const takesResult = this.result && isPlan(data) && data.state !== "replaced";
    const override = () => this.decision.report("not_shown");
    return [
      h(
        "footer.split",
        null,
        buttons(
          data.lapsed &&
            session.may("ask") &&
            action("Reissue the plan", this.errors, () => this.reissue(), "button.primary"),
          this.noticeButton(),
          this.result &&
            isOpen(data) &&
            action("Override: do not give this advice", this.errors, override),
        ),
        takesResult && buttons(h("span.hint", null, "Result"), this.result),
      ),
      takesResult && isUnsettled(data) && h("p.hint", null, WHAT_IMPROVED_MEANS),
    ];
  }

  /** A notice may have gone out before its advice ended, so it can always be read again. */
  noticeButton() {
    const { data } = this.decision;
    if (data.status === "already_favourable" || data.erased || !session.may("read")) return null;
    return stands(data)
      ? action("Print the notice", this.errors, () => this.print(), "button.primary")
      : action("See the notice as it was", this.errors, () =>
          showNotice(data.id, NO_LONGER_STANDS),
        );
  }

  async print() {
    await this.decision.refresh();
    if (!stands(this.decision.data))
      throw new Error("This advice no longer stands, so its notice must not be given out.");
    await showNotice(this.decision.data.id);
  }

  async reissue() {
    const { id } = await post(decisionPath(this.decision.data.id, "/reissue"), {});
    location.hash = addressOf("decision", id);
  }

  async pick(place) {
    await this.decision.pick(place);
    announce(`Option ${place + 1} is recorded as their plan.`);
  }
}
