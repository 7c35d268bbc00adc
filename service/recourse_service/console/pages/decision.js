import { decisionPath, get } from "../api.js";
import { h } from "../dom.js";
import { DecisionView } from "../parts/decision-view.js";
import { load } from "../parts/feedback.js";
import { page } from "../parts/layout.js";

export function decisionPage(id) {
  const view = async () => new DecisionView(await get(decisionPath(id))).element;
  const back = h("a", { href: "#/follow-up" }, "Back to follow-up");
  return page("Decision", back, load(h("div.narrow"), view));
}
