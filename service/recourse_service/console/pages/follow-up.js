import { download, get } from "../api.js";
import { announce, fill, h } from "../dom.js";
import { action, empty, load } from "../parts/feedback.js";
import { Field, select } from "../parts/field.js";
import { badge, page, row, table } from "../parts/layout.js";
import { changeLine } from "../parts/option-card.js";
import { outcomeButtons } from "../parts/outcome-buttons.js";
import { session } from "../session.js";
import { STATES, chosenOption, count, date, daysFromNow } from "../words.js";

const PAGE_SIZE = 25;
const VIEWS = [...Object.entries(STATES), ["", "All decisions"]];
const NOTHING = {
  pending: ["Nobody is waiting", "Advice appears here until its outcome is recorded."],
  expired: [
    "Nothing is overdue",
    "Advice whose time is up appears here. Late outcomes still count.",
  ],
};
let lastView = 0; // kept while a decision is open

function cells(decision) {
  const { id, subject_id: subject, state, deadline, erased } = decision;
  const { changes } = chosenOption(decision);
  const name = subject ?? (erased ? "Erased" : `Decision ${id.slice(-6)}`);
  const isOpen = deadline && !decision.outcome;
  return [
    [
      h("a", { href: `#/decision/${id}` }, name),
      h("p.hint", null, date(decision.created_at)),
      decision.warnings.length > 0 && h("span.badge.bad", null, "Check the details"),
    ],
    changes.length
      ? h("ul.plain.changes", null, changes.map(changeLine))
      : h("p.hint", null, decision.summary),
    isOpen && [
      h(`p.due.${state}`, null, `Due ${daysFromNow(deadline)}`),
      h("p.hint", null, date(deadline)),
    ],
    deadline && session.may("report") ? outcomeButtons(decision) : badge(state),
  ];
}

async function decisionList(query, nothing) {
  const fetchPage = (more) =>
    get(`v1/recommendations?${new URLSearchParams({ ...query, limit: PAGE_SIZE, ...more })}`);
  let { items, cursor } = await fetchPage();
  announce(`${count(items.length, "decision")} shown.`);
  if (!items.length) return empty(...nothing);
  const headers = ["Person", "Advice", "Deadline", "Outcome"];
  const list = table("Decisions", headers, items.map(cells), "table.decisions");
  const errors = h("div");
  const more = action("Show more", errors, async () => {
    ({ items, cursor } = await fetchPage({ cursor }));
    const rows = items.map(cells).map(row);
    list.tBodies[0].append(...rows);
    rows[0]?.querySelector("a").focus();
    if (!cursor) more.remove();
  });
  return [list, errors, cursor && more];
}

export function followUpPage() {
  const view = new Field("Show", select(VIEWS.map(([, label]) => label)));
  const input = h("input", { type: "search", maxlength: 200, placeholder: "The whole reference" });
  const search = new Field("Find a person", input);
  const results = h("div.results.stack");
  const errors = h("div");
  const state = () => VIEWS[lastView][0];
  const filter = () => (state() ? { state: state() } : {});
  const saveSheet = () =>
    download(
      `decisions-${state() || "all"}.csv`,
      `v1/sheets/decisions?${new URLSearchParams(filter())}`,
    );
  const sheet = action("Download this list", errors, saveSheet);

  function refresh(event) {
    event?.preventDefault();
    const text = input.value.trim();
    const nothing = text
      ? [
          `Nothing found for “${text}”`,
          "Enter the whole reference or decision id, with its capitals.",
        ]
      : (NOTHING[state()] ?? ["No decisions here yet", "Choose another list under Show."]);
    sheet.hidden = Boolean(text);
    fill(errors);
    load(results, () => decisionList(text ? { search: text } : filter(), nothing));
  }

  view.control.selectedIndex = lastView;
  view.control.addEventListener("change", () => {
    lastView = view.control.selectedIndex;
    input.value = "";
    refresh();
  });
  input.addEventListener("input", () => input.value || refresh());
  refresh();
  const finder = { role: "search", onsubmit: refresh, autocomplete: "off" };
  const tools = [view.element, h("form", finder, search.element, h("button", null, "Find")), sheet];
  return page(
    "Follow up",
    "Record what came of each piece of advice. Those still waiting are listed by nearest deadline.",
    h("div.panel", null, h("div.tools", null, tools), errors, results),
  );
}
