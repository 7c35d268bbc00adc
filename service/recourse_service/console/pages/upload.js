import { download, get } from "../api.js";
import { fill, focus, h } from "../dom.js";
import { action, empty, loading, note, once } from "../parts/feedback.js";
import { Field, tickBox } from "../parts/field.js";
import { figure, page, panel, scrolling, table } from "../parts/layout.js";
import { session } from "../session.js";
import { count, number } from "../words.js";

const MOST_SHOWN = 100;
const RESULTS = [
  ["improved", "They acted, and things truly got better."],
  ["not improved", "They acted, but things did not."],
  ["not followed", "They did not act."],
  ["not shown", "The advice was never given."],
];

function rejections(rejected) {
  const errors = h("div");
  const headers = ["Line", "Why it was rejected"];
  const rows = rejected.map(({ line, cause }) => [line, cause]);
  const save = () => download("rejected-rows.csv", "v1/sheets", { headers, rows });
  return [
    note("warn", "Correct these lines and upload the file again. No row counts twice."),
    scrolling("Rejected rows", table("Rejected rows", headers, rows.slice(0, MOST_SHOWN))),
    rows.length > MOST_SHOWN &&
      h("p.hint", null, `The download lists all ${count(rows.length, "line")}.`),
    errors,
    h("div.buttons", null, action("Download the rejected rows", errors, save)),
  ];
}

function receipt(name, { recorded, corrected, repeated, blank, rejected }) {
  const counts = [
    ["Recorded", recorded],
    ["Corrected", corrected],
    ["Already known", repeated],
    ["Left blank", blank],
    ["Rejected", rejected.length],
  ];
  return panel(
    "The file has been read",
    name,
    h(
      "dl.figures",
      null,
      counts.map(([label, value]) => figure(label, number(value))),
    ),
    rejected.length ? rejections(rejected) : note("good", "No row was rejected."),
  );
}

function instructions() {
  const errors = h("div");
  const save = () =>
    download("outcomes-to-fill-in.csv", "v1/sheets/decisions?state=expired&state=pending");
  const column = (name) => h("strong", null, name);
  return panel(
    "What the file needs",
    [
      "A column ",
      column("id"),
      " with each decision’s id, and a column ",
      column("result"),
      ". A column ",
      column("observed_at"),
      " may give the date.",
    ],
    table("Results", ["Result", "Meaning"], RESULTS),
    errors,
    session.may("read") &&
      h("div.buttons", null, action("Download a sheet to fill in", errors, save)),
  );
}

export function uploadPage() {
  const input = h("input", { type: "file" });
  const field = new Field("File of outcomes", input, {
    hint: "Excel (.xlsx), CSV, TSV or Parquet.",
  });
  const correct = tickBox("Let this file replace outcomes that are already recorded");
  const errors = h("div");
  const nothing = () =>
    empty("No file read yet", "What was recorded, and any rejected rows, appear here.");
  const result = h("div", null, nothing());

  async function upload(file) {
    fill(result, loading());
    try {
      const answer = await get(`v1/outcomes/file?correct=${correct.box.checked}`, { body: file });
      focus(fill(result, receipt(file.name, answer)).querySelector("h2"));
      form.reset(); // a browser cannot send the same choice again once the file is edited
    } catch (error) {
      fill(result, nothing());
      if (error.status !== 422) throw error;
      field.complain(error.message);
      input.focus();
    }
  }

  function submit(event) {
    event.preventDefault();
    const [file] = input.files;
    field.complain(file ? null : "Choose a file.");
    if (file) once(form, errors, () => upload(file));
    else input.focus();
  }

  const send = h("div.buttons", null, h("button.primary", null, "Upload"));
  const form = h("form.panel", { onsubmit: submit }, field.element, correct.element, errors, send);
  return page(
    "Upload outcomes",
    "Record a whole month at once. Good rows are kept even when others are rejected.",
    h("div.halves", null, h("div.stack", null, form, result), instructions()),
  );
}
