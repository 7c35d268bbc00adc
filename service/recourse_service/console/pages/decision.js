import { decisionPath, get } from "../api.js";
import { Decision } from "../decisions.js";
import { h } from "../dom.js";
import { DecisionView } from "../parts/decision-view.js";
import { load } from "../parts/feedback.js";
import { page } from "../parts/layout.js";
import { backToList } from "./follow-up.js";

export function decisionPage({ id }) {
  const view = async () => new DecisionView(new Decision(await get(decisionPath(id)))).element;
  return page("Decision", backToList(), load(h("div.narrow"), view));
}
