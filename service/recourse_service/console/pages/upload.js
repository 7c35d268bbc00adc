import { download, downloadRows, get } from "../api.js";
import { fill, focus, h } from "../dom.js";
import { action, empty, loading, note, once } from "../parts/feedback.js";
import { Choice, Field, tickBox } from "../parts/field.js";
import { buttons, figure, page, panel, scrolling, table } from "../parts/layout.js";
import { session } from "../session.js";
import { REPLACE, STATES, count, number, plainly } from "../words.js";

const MOST_SHOWN = 100;
const RESULTS = [
  [STATES.improved, "They acted, and things truly got better."],
  [STATES.not_improved, "They acted, but things did not."],
  [STATES.not_followed, "They did not act."],
  [STATES.not_shown, "The advice was never given."],
];
const UNSETTLED = ["expired", "pending", "awaiting_outcome"].map((state) => ["state", state]);
const BROKE_OFF = "Some rows may have been recorded. Upload the file again: no row counts twice.";

function rejections(rejected, total) {
  const errors = h("div");
  const headers = ["Line", "Reference", "Why it was rejected"];
  const rows = rejected.map(({ line, subject_id: reference, cause }) => [
    line,
    reference,
    plainly(cause),
  ]);
  const save = () => downloadRows("rejected-rows.csv", headers, rows);
  const listed = rows.length < total ? `the first ${number(rows.length)}` : "them all";
  return [
    note("warn", "Correct these lines and upload the file again. No row counts twice."),
    total > MOST_SHOWN &&
      h(
        "p",
        null,
        `These are the first ${MOST_SHOWN} of ${count(total, "line")}. The download lists ${listed}.`,
      ),
    errors,
    buttons(action("Download the rejected rows", errors, save)),
    scrolling("Rejected rows", table("Rejected rows", headers, rows.slice(0, MOST_SHOWN))),
  ];
}

function receipt(
  name,
  { recorded, corrected, repeated, blank, rejected, rejected_rows: total, urgent, notes },
) {
  const counts = [
    ["Recorded", recorded],
    ["Corrected", corrected],
    ["Already known", repeated],
    ["Left blank", blank],
    ["Rejected", total],
  ];
  const verdict =
    recorded + corrected
      ? note("good", "No row was rejected.")
      : note("warn", "The file held nothing new.");
  return panel(
    "The file has been read",
    name,
    h(
      "dl.figures",
      null,
      counts.map(([label, value]) => figure(label, number(value))),
    ),
    urgent.map((text) => note("bad", text)),
    notes.map((text) => note("info", text)),
    total ? rejections(rejected, total) : verdict,
  );
}

const column = (name) => h("strong", null, name);

/** Say what a file needs, and offer a sheet that has it. */
function needs(title, text, sheet, save, ...more) {
  const errors = h("div");
  const dated = [" A column ", column("observed_at"), " may give the date."];
  return panel(title, [text, dated], more, errors, save && buttons(action(sheet, errors, save)));
}

function byPerson(title, columns, text) {
  const save = () => downloadRows("by-person.csv", ["subject_id", "observed_at", ...columns], []);
  const who = ["A column ", column("subject_id"), " with each person’s reference, and "];
  return needs(title, [who, text], "Download an empty sheet", save);
}

function outcomeHelp() {
  const { label, favourable } = session.deployment;
  const save = () =>
    download("outcomes-to-fill-in.csv", "v1/sheets/decisions", { query: UNSETTLED });
  return [
    byPerson(
      "Outcomes by person",
      [label],
      [
        "the column ",
        column(label),
        ` as in your own table, where ${[favourable].flat().join(" or ")} is good. Their new values tell whether they acted.`,
      ],
    ),
    needs(
      "Or results by decision",
      ["A column ", column("id"), " with each decision’s id, and a column ", column("result"), "."],
      "Download a sheet to fill in",
      session.may("read") && save,
      table("Results", ["Result", "Meaning"], RESULTS),
    ),
  ];
}

function valuesHelp() {
  const names = session.deployment.features.map((feature) => feature.name);
  return byPerson("New values by person", names, `any of these columns: ${names.join(", ")}.`);
}

const KINDS = [
  [{ path: "v1/outcomes/file", help: outcomeHelp }, "Outcomes"],
  [{ path: "v1/follow-ups/file", help: valuesHelp }, "New values of people (follow-ups)"],
];

export function uploadPage() {
  const kind = new Choice("The file holds", KINDS);
  const input = h("input", { type: "file" });
  const field = new Field("File to upload", input, { hint: "Excel (.xlsx), CSV, TSV or Parquet." });
  const correct = tickBox(REPLACE);
  const errors = h("div");
  const result = h(
    "div",
    null,
    empty("No file read yet", "What was recorded, and any rejected rows, appear here."),
  );
  const help = h("div.stack", null, kind.value.help());
  kind.control.addEventListener("change", () => fill(help, kind.value.help()));

  function refuse(message) {
    field.complain(message);
    input.focus();
  }

  async function upload(file) {
    // A browser will not read a file that was saved again after it was chosen.
    const body = await file.arrayBuffer().catch(() => null);
    if (!body) {
      input.value = "";
      return refuse(`${file.name} has changed since you chose it. Choose it again.`);
    }
    fill(result, loading());
    try {
      const answer = await get(`${kind.value.path}?correct=${correct.box.checked}`, { body });
      focus(fill(result, receipt(file.name, answer)).querySelector("h2"));
      [input.value, correct.box.checked] = ["", false];
    } catch (error) {
      fill(result);
      if (error.status === 422) return refuse(error.message);
      throw error.status < 500 ? error : new Error(`${error.message} ${BROKE_OFF}`);
    }
  }

  function submit(event) {
    event.preventDefault();
    const [file] = input.files;
    field.complain(null);
    if (file) once(form, errors, () => upload(file));
    else refuse("Choose a file.");
  }

  const send = buttons(h("button.primary", null, "Upload"));
  const form = h(
    "form.panel",
    { onsubmit: submit },
    kind.element,
    field.element,
    correct.element,
    errors,
    send,
  );
  return page(
    "Upload",
    "Record a whole month at once. Good rows are kept even when others are rejected.",
    h("div.halves", null, h("div.stack", null, form, result), help),
  );
}
