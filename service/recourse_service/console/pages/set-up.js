import { addressOf } from "../address.js";
import { get, post, renewSession } from "../api.js";
import { fill, focus, h } from "../dom.js";
import { ColumnEditor } from "../parts/column-editor.js";
import { action, keepFresh, load, loading, note } from "../parts/feedback.js";
import { Choice } from "../parts/field.js";
import { buttons, page, panel, table } from "../parts/layout.js";
import { RuleSet } from "../parts/rule-set.js";
import { leverEffect, samplePlans } from "../parts/sample-plans.js";
import { capital, count } from "../words.js";

const PAUSE_MS = 250; // in typing, after which the sample plans follow
const ROLE_ORDER = ["lever", "clock", "derived", "fixed"];
const HORIZONS = [
  ["91d", "3 months"],
  ["182d", "6 months"],
  ["1y", "1 year"],
  ["2y", "2 years"],
  ["3y", "3 years"],
  ["5y", "5 years"],
];
const READ_ONLY =
  "The service cannot write to its folder, so you can try changes here but not save them.";

function generalRules({ advice, service }) {
  const sizes = [1, 2, 3, 4, 5, 6].map((size) => [size, count(size, "change")]);
  const audiences = [
    ["applicant", "An applicant"],
    ["patient", "A patient"],
  ];
  const own = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const zones = [...new Set([own, "UTC", ...Intl.supportedValuesOf("timeZone")])].map((zone) => [
    zone,
    zone,
  ]);
  const hint = `Of every date on screens, sheets and letters. This computer is in ${own}.`;
  return new RuleSet({ ...advice, ...service }, [
    [
      null,
      [
        { key: "horizon", field: new Choice("A plan fits into", HORIZONS) },
        { key: "max_changes", field: new Choice("A plan asks for at most", sizes) },
        { key: "audience", field: new Choice("Advice speaks to", audiences) },
        { key: "time_zone", field: new Choice("Time zone", zones, { hint }) },
      ],
    ],
  ]);
}

function leftOutPanel(leftOut) {
  const rows = Object.entries(leftOut);
  return (
    rows.length > 0 &&
    panel(
      "Columns that the model does not read",
      "Only a new model can change this.",
      table("Left out", ["Column", "Why"], rows),
    )
  );
}

/** Say what was saved, and who holds a plan that this edit has lapsed. */
function receipt({ version, lapses }) {
  const saved = note("good", `Saved and logged. Advice now comes from version ${version}.`);
  if (!lapses) return saved;
  const { plans, checked, is_complete: isComplete } = lapses;
  const link = ({ id, subject_id: reference }) =>
    h("li", null, h("a", { href: addressOf("decision", id) }, reference ?? id));
  const summary = h(
    "summary",
    null,
    `With this edit, the rules no longer permit ${count(plans.length, "open plan")}`,
  );
  return [
    saved,
    plans.length > 0 && note("warn", h("details", null, summary, h("ul", null, plans.map(link)))),
    !isComplete &&
      note(
        "info",
        `Only ${count(checked, "open plan")} were checked. Follow up marks any others that have lapsed.`,
      ),
  ];
}

/** The rules as they were read, and the edits on top of them. */
class Draft {
  #previews = 0;
  #timer = null;
  #open = null; // the column that is being looked at

  constructor(setup, restart) {
    Object.assign(this, { setup, restart, general: generalRules(setup) });
    const byRole = (a, b) => ROLE_ORDER.indexOf(a.role) - ROLE_ORDER.indexOf(b.role);
    const opened = (editor) => {
      this.#open = editor;
      this.#preview();
    };
    this.columns = new Map(
      setup.columns
        .toSorted(byRole)
        .map((column) => [column.name, new ColumnEditor(column, opened)]),
    );
    this.samples = h("div.stack", null, loading());
    this.problem = h("div.stack");
    this.errors = h("div");
    this.pending = h("span", { role: "status" });
    this.bar = h(
      "div.save-bar.stack",
      { hidden: true },
      this.errors,
      h(
        "div.split",
        null,
        this.pending,
        buttons(
          setup.is_writable &&
            action("Save as a new version", this.errors, () => this.#save(), "button.primary"),
          action("Discard", this.errors, () => restart()),
        ),
      ),
    );
    const editors = [...this.columns.values()].map((editor) => editor.element);
    const samples = panel("Sample plans", null, this.problem, this.samples);
    Object.assign(samples, { tabIndex: 0, className: "panel beside" });
    this.element = h(
      "div.stack",
      { oninput: () => this.#edited() },
      !setup.is_writable && note("warn", READ_ONLY),
      h(
        "div.set-up",
        null,
        h(
          "div.stack",
          null,
          panel(
            "Columns",
            "Advice changes only what a person can be advised on. Open a column to edit it.",
            h("div.columns", null, editors),
          ),
          panel("All plans", null, this.general.element),
          leftOutPanel(setup.left_out),
        ),
        samples,
      ),
      this.bar,
    );
    this.#preview();
  }

  get #changed() {
    return [...this.columns.values()].filter((editor) => editor.isChanged);
  }

  get isChanged() {
    return this.#changed.length + Object.keys(this.general.changes).length > 0;
  }

  get #edits() {
    const { time_zone, ...advice } = this.general.changes;
    const features = Object.fromEntries(
      this.#changed.map((editor) => [editor.column.name, editor.changes]),
    );
    return { features, advice, service: { time_zone } };
  }

  #edited() {
    const names = this.#changed.map((editor) => editor.column.label);
    if (Object.keys(this.general.changes).length) names.push("all plans");
    fill(this.pending, `Not saved yet: ${names.join(", ")}`);
    fill(this.errors);
    this.bar.hidden = !this.isChanged;
    this.#previews++; // whatever is on its way is out of date
    this.samples.ariaBusy = "true";
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#preview(), PAUSE_MS);
  }

  /** Mark every fault, and return the first as its column and its field. */
  #firstFault() {
    return (
      [...this.columns.values()]
        .map((editor) => [editor, editor.check()])
        .find(([, field]) => field) ?? []
    );
  }

  #showRefusal({ field, message }) {
    const editor = this.#changed.find(({ column }) =>
      `${field}.`.startsWith(`features.${column.name}.`),
    );
    editor?.refuse(field.slice(`features.${editor.column.name}.`.length), message);
    return editor ? `${editor.column.label}: ${message}` : message;
  }

  async #preview() {
    const turn = ++this.#previews;
    const [faulty] = this.#firstFault();
    const column = this.#open?.column.name;
    const found = faulty
      ? new Error(`Complete the rules of ${faulty.column.label} to see its plans.`)
      : await post("v1/setup/preview", { ...this.#edits, column }).catch((error) => error);
    if (turn !== this.#previews) return;
    const isRefused = found instanceof Error;
    this.samples.ariaBusy = null;
    // Plans under other rules than those on screen would mislead.
    fill(this.samples, !isRefused && samplePlans(found));
    const cautions = ({ name, label, cautions }) =>
      this.columns.get(name)?.isChanged ? cautions.map((text) => `${capital(label)}: ${text}`) : [];
    const problems = isRefused ? [this.#showRefusal(found)] : found.columns.flatMap(cautions);
    fill(
      this.problem,
      problems.map((text) => note("warn", text)),
    );
    for (const each of found.columns ?? []) this.columns.get(each.name)?.describe(each);
    const isLever = found.columns?.find((each) => each.name === column)?.role === "lever";
    if (this.#open) fill(this.#open.effect, isLever && leverEffect(found));
  }

  async #save() {
    const [, faulty] = this.#firstFault();
    if (faulty) return faulty.reveal();
    const saved = await post("v1/setup", { ...this.#edits, revision: this.setup.revision }).catch(
      (error) => {
        const wayOut = error.field === "revision" ? " Choose Discard to see the new rules." : "";
        throw new Error(this.#showRefusal(error) + wayOut);
      },
    );
    await renewSession();
    await this.restart(receipt(saved));
  }
}

export function setUpPage() {
  const [news, place] = [h("div.stack"), h("div")];
  let draft = null;

  async function begin() {
    draft = new Draft(await get("v1/setup"), restart);
    return draft.element;
  }

  async function restart(said) {
    fill(place, await begin());
    fill(news, said);
    focus(element.querySelector("h1"));
  }

  const lead =
    "What advice may ask of people, how fast, and in which words. The model stays as it is.";
  const element = page("Set up", lead, news, load(place, begin));
  const warn = (event) => draft?.isChanged && event.preventDefault();
  addEventListener("beforeunload", warn);
  addEventListener("signed-out", () => removeEventListener("beforeunload", warn), { once: true });
  return keepFresh(element, async () => {
    const isOutdated = draft && (await get("v1/setup")).revision !== draft.setup.revision;
    if (isOutdated && !draft.isChanged) await restart();
  });
}
