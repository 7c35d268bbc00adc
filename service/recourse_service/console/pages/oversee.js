import { get } from "../api.js";
import { h } from "../dom.js";
import { load, note } from "../parts/feedback.js";
import { page } from "../parts/layout.js";
import { delayPanel, driftPanel, evidencePanel, upliftPanel } from "../parts/learning-panels.js";
import { groupsPanel, monthsPanel, totals } from "../parts/outcome-panels.js";

async function dashboard() {
  const paths = ["v1/status", "v1/outcomes/summary", "v1/evidence"];
  const [status, summary, evidence] = await Promise.all(paths.map((path) => get(path)));
  return [
    status.reload_error && note("warn", `New settings could not be used. ${status.reload_error}`),
    totals(status),
    h(
      "div.halves",
      null,
      h("div.stack", null, evidencePanel(evidence), groupsPanel(summary)),
      h("div.stack", null, monthsPanel(summary), delayPanel(status)),
      upliftPanel(status),
      driftPanel(status),
    ),
  ];
}

export function overseePage() {
  const lead = "Whether the advice works, for whom, and how soon you can tell.";
  return page("Oversee", lead, load(h("div.stack.dashboard"), dashboard));
}
