import { addressOf, noteAddress } from "../address.js";
import { download, get } from "../api.js";
import { Decision, isOpen, isPlan, isUnsettled, takenOption } from "../decisions.js";
import { fill, h } from "../dom.js";
import { dueWord, runsUntil } from "../parts/due.js";
import { action, empty, load } from "../parts/feedback.js";
import { Choice, Field } from "../parts/field.js";
import { badge, page, row, table } from "../parts/layout.js";
import { actionsOf, changeLine, waitOf } from "../parts/option-card.js";
import { WHAT_IMPROVED_MEANS, resultControl } from "../parts/result-control.js";
import { session } from "../session.js";
import { STATES, count, date, daysFromNow, number, percent } from "../words.js";

const PAGE_SIZE = 25;
const LARGEST_PAGE = 1000;
const VIEWS = [...Object.entries(STATES), ["all", "All decisions"]];
const NOTHING = {
  pending: ["Nobody is waiting", "Advice appears here until its result is recorded."],
  expired: [
    "Nothing is overdue",
    "A plan appears here once its check-in is past. Late news still counts.",
  ],
};

let left = null; // where in which list a link was last followed
addEventListener("signed-out", () => (left = null));

export const listAddress = () => left?.address ?? addressOf("follow-up");
export const backToList = () => h("a", { href: listAddress() }, "Back to follow-up");

function who({ id, subject_id: reference, created_at: givenAt, erased, urgent, warnings }) {
  const name = reference ?? (erased ? "Erased" : `Decision ${id.slice(-6)}`);
  return [
    h("a", { href: addressOf(reference ? "person" : "decision", id) }, name),
    h("p.hint", null, date(givenAt)),
    warnings.length > 0 &&
      h("span.badge.bad", null, urgent.length ? "Urgent" : "Check the details"),
  ];
}

function what(data) {
  const option = takenOption(data);
  if (!option.changes.length) return h("p.hint", null, data.summary);
  return [
    h(
      "ul.plain.changes",
      null,
      actionsOf(option).map(changeLine),
      waitOf(option) && h("li", null, waitOf(option)),
    ),
    data.lapsed && h("span.badge.bad", null, "Lapsed"),
    data.status === "partial" && h("p.hint", null, "Helps, but is not enough"),
    data.carried_out !== null && h("p.hint", null, `${percent(data.carried_out)} carried out`),
  ];
}

function when(data) {
  return (
    isUnsettled(data) && [
      h(`p.due.${data.state}`, null, `${dueWord(data)} ${daysFromNow(data.deadline)}`),
      h("p.hint", null, date(data.deadline)),
      h("p.hint", null, isOpen(data) ? runsUntil(data) : STATES[data.state]),
    ]
  );
}

function decisionRow(data) {
  const decision = new Decision(data);
  const takesResult = isPlan(data) && data.state !== "replaced" && session.may("report");
  const due = h("div", null, when(data));
  decision.addEventListener("change", () => fill(due, when(decision.data)));
  const element = row([
    who(data),
    what(data),
    due,
    takesResult ? resultControl(decision) : badge(data.state),
  ]);
  element.dataset.id = data.id;
  return element;
}

async function decisionList(query, nothing, wanted, leave) {
  const list = table("Decisions", ["Person", "Advice", "Due", "Result"], [], "table.decisions");
  const [body] = list.tBodies;
  const tally = h("p.hint", { role: "status" });
  const errors = h("div");
  let cursor, total;

  async function extend(to) {
    while (body.rows.length < to && cursor !== null) {
      const limit = Math.min(to - body.rows.length, LARGEST_PAGE);
      const search = new URLSearchParams({ ...query, limit, ...(cursor && { cursor }) });
      const found = await get(`v1/recommendations?${search}`);
      body.append(...found.items.map(decisionRow));
      [cursor, total] = [found.cursor, total ?? found.total];
    }
    const shown = body.rows.length;
    fill(
      tally,
      cursor
        ? `Showing ${number(shown)} of ${count(Math.max(total, shown), "decision")}`
        : count(shown, "decision"),
    );
    more.hidden = !cursor;
  }

  const more = action("Show more", errors, async () => {
    const before = body.rows.length;
    await extend(before + PAGE_SIZE);
    body.rows[before]?.querySelector("a").focus();
  });
  body.addEventListener("click", ({ target }) => {
    const id = target.closest("a")?.closest("tr").dataset.id;
    if (id) leave({ rows: body.rows.length, scroll: scrollY, id });
  });
  await extend(wanted);
  return body.rows.length ? [tally, list, errors, more] : empty(...nothing);
}

export function followUpPage({ query, state }) {
  const view = new Choice("Show", VIEWS);
  const input = h("input", { type: "search", maxlength: 200, placeholder: "The whole reference" });
  const search = new Field("Find a person", input);
  const results = h("div.results.stack");
  const errors = h("div");
  const filter = () => (view.value === "all" ? {} : { state: view.value });
  const saveSheet = () =>
    download(`decisions-${view.value}.csv`, "v1/sheets/decisions", {
      query: Object.entries(filter()),
    });
  const sheet = action("Download this list", errors, saveSheet);

  /** `place` is where the list was left. Its rows are read afresh, as they may have changed. */
  function showList(place) {
    const text = input.value.trim();
    const nothing = text
      ? [
          `Nothing found for “${text}”`,
          "Enter the whole reference or decision id, with its capitals.",
        ]
      : (NOTHING[view.value] ?? ["No decisions here yet", "Choose another list under Show."]);
    sheet.hidden = Boolean(text);
    fill(errors);
    noteAddress(addressOf("follow-up", null, { show: view.value }), { find: text });
    const leave = (at) => (left = { ...at, address: location.hash, find: text });
    const list = () =>
      decisionList(text ? { search: text } : filter(), nothing, place?.rows ?? PAGE_SIZE, leave);
    load(results, list, () => {
      if (!place || !results.isConnected) return;
      scrollTo(0, place.scroll);
      results.querySelector(`[data-id="${place.id}"] a`)?.focus({ preventScroll: true });
    });
  }

  function refresh(event) {
    event?.preventDefault();
    showList();
  }

  view.value = view.values.includes(query.get("show")) ? query.get("show") : "pending";
  // Back may lead past the list that was last left, to an earlier search at the same address.
  const isReturn = left?.address === location.hash && (!state || state.find === left.find);
  input.value = (isReturn ? left : state)?.find ?? "";
  view.control.addEventListener("change", () => {
    input.value = "";
    refresh();
  });
  input.addEventListener("input", () => input.value || refresh());
  showList(isReturn ? left : null);
  left = null;
  const finder = { role: "search", onsubmit: refresh, autocomplete: "off" };
  const tools = [view.element, h("form", finder, search.element, h("button", null, "Find")), sheet];
  return page(
    "Follow up",
    `Check in with each person, and record what came of their plan. ${WHAT_IMPROVED_MEANS}`,
    h("div.panel", null, h("div.tools", null, tools), errors, results),
  );
}
