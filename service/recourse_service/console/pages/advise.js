import { addressOf, noteAddress } from "../address.js";
import { post, renewSession } from "../api.js";
import {
  Decision,
  findPerson,
  isOpen,
  isPlan,
  isUnsettled,
  latestPlan,
  planOf,
  referenceOf,
} from "../decisions.js";
import { fill, focus, h } from "../dom.js";
import { heldPlanChoices, referenceChoices } from "../parts/choices.js";
import { DecisionView } from "../parts/decision-view.js";
import { action, empty, note, once } from "../parts/feedback.js";
import { buttons, page } from "../parts/layout.js";
import { PersonForm } from "../parts/person-form.js";
import { phrases } from "../phrases.js";
import { session } from "../session.js";
import { DAY } from "../words.js";

const ADVICE = "v1/recommendations";
const STALE = "The form has changed since this answer. Choose Get advice to bring it up to date.";

export function advisePage() {
  const columns = h("div.advise");
  const element = page("Advise", phrases().purpose, columns);
  let current;

  function start(id) {
    current = new Consultation(id, next);
    fill(columns, current.form, current.answer);
  }

  function next() {
    noteAddress(addressOf("advise"));
    start();
    current.person.reference.control.focus();
  }

  element.addEventListener("opened", ({ detail: { id } }) => {
    // A link to a person brings their latest values. Without one, the form stays as it was left.
    if (!current || id || current.version !== session.deployment.version) start(id);
  });
  return element;
}

/** The form and the answer for one person. */
class Consultation {
  version = session.deployment.version;
  #decision = null; // the last recorded one that was shown
  #answered = null; // the question, as text, that the answer on screen belongs to
  #attempt = null; // a request that may be stored already, and so must keep its key

  /** `id` names a decision of the person to begin with, if any. */
  constructor(id, next) {
    this.person = new PersonForm();
    this.errors = h("div");
    this.staleNote = h("div", { hidden: true }, note("warn", STALE));
    this.content = h(
      "div.stack",
      null,
      empty(
        "No advice yet",
        "Enter the person’s details and choose Get advice. The options appear here.",
      ),
    );
    this.answer = h("div.answer.stack", null, this.staleNote, this.content);
    this.form = h(
      "form.panel",
      {
        onsubmit: (event) => this.#submit(event),
        oninput: () => this.#markIfStale(),
        novalidate: true,
        autocomplete: "off",
      },
      this.person.element,
      this.errors,
      buttons(
        h("button.primary", null, "Get advice"),
        h("button", { type: "button", onclick: next }, "Next person"),
      ),
    );
    if (id) this.#run(() => this.#resume(id));
  }

  async #resume(id) {
    this.person.reference.value = await referenceOf(id);
    const person = await this.person.lookUp();
    if (!latestPlan(person)) return;
    this.#decision = planOf(person);
    if (this.#mayBeMisfiled()) this.person.keepValues();
    fill(this.content, new DecisionView(this.#decision).element);
    this.#answered = JSON.stringify(this.person.question);
  }

  #run = (work) =>
    once(this.form, this.errors, () => work().catch((error) => this.person.showRefusal(error)));

  #submit(event) {
    event.preventDefault();
    const { question } = this.person;
    if (this.person.check())
      this.#run(() => (question.dry_run ? this.#practise(question) : this.#ask(question)));
  }

  async #practise(question) {
    const decision = new Decision(await post(ADVICE, { ...question, correct: false }));
    const askForReal = () => {
      this.person.practice.box.checked = false;
      this.form.requestSubmit();
    };
    const text = h("span", null, "Practice only: nothing was recorded.");
    const offer = !this.person.isExample && action("Ask again and record", this.errors, askForReal);
    this.#show(question, note("info", text, offer), new DecisionView(decision).element);
  }

  /** Only a plan that was just given can be on the wrong reference. */
  #mayBeMisfiled() {
    const plan = this.#decision?.data;
    const isNew = plan && Date.now() - Date.parse(plan.created_at) < DAY;
    return isNew && isOpen(plan) && plan.carried_out === null;
  }

  async #ask(question) {
    if (this.#attempt?.text === JSON.stringify(question)) return this.#send(question);
    await this.#decision?.refresh();
    const earlier = this.#decision?.data.subject_id;
    if (!this.#mayBeMisfiled() || earlier === question.subject_id.normalize()) {
      return this.#askUnlessHeld(question);
    }
    const goOn = () => {
      this.#decision = null;
      return this.#askUnlessHeld(question);
    };
    const mend = () => this.#decision.report("not_shown").then(goOn);
    this.#show(
      question,
      referenceChoices({ earlier, reference: question.subject_id, mend, goOn, run: this.#run }),
    );
  }

  async #askUnlessHeld(question) {
    const person = await findPerson(question.subject_id);
    const plan = latestPlan(person);
    // The form has no controls for these, and must not drop them from a plan that is held.
    const { ranges, max_cost, alternatives = 0 } = plan?.limits ?? {};
    const body = {
      ...question,
      ...(plan && isUnsettled(plan) && { ranges, max_cost, alternatives }),
    };
    const tryOut = (more) => post(ADVICE, { ...body, ...more, dry_run: true });
    const record = (more) => {
      const sent = { ...body, ...more };
      if (JSON.stringify(sent) !== JSON.stringify(this.#attempt?.body)) {
        const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
        this.#attempt = { text: JSON.stringify(question), body: sent, key };
      }
      return this.#send(question);
    };
    if (!plan && session.may("read")) return record({});
    const asNew = await tryOut({ correct: false });
    const isTouched = asNew.replaces || (asNew.held_plan && (!plan || isPlan(asNew)));
    if (!isTouched && !(plan && isUnsettled(plan))) return record({ correct: false });
    this.#show(
      question,
      await heldPlanChoices({ question, person, plan, asNew, tryOut, record, run: this.#run }),
      plan && new DecisionView(new Decision(plan, { progress: null })).element,
    );
  }

  async #send(question) {
    const { body, key } = this.#attempt;
    const answer = await post(ADVICE, body, { "Idempotency-Key": key });
    const { progress, urgent, warnings, missing, remarks } = answer;
    const decision = new Decision(answer, { progress, urgent, warnings, missing, remarks });
    // For a plan that is held, the answer has only what is left of it.
    if (answer.held_plan === answer.id) await decision.refresh();
    if (answer.version !== session.deployment.version) await renewSession();
    if (isPlan(answer)) this.#attempt = null; // the service never gives one person two plans
    this.#decision = decision;
    this.person.keepValues();
    if (this.form.isConnected && session.may("read")) noteAddress(addressOf("advise", answer.id));
    this.#show(question, new DecisionView(decision).element);
  }

  #show(question, ...content) {
    this.#answered = JSON.stringify(question);
    focus(fill(this.content, content).querySelector("h2"));
    this.#markIfStale(); // the form may have changed while the answer was on its way
  }

  #markIfStale() {
    const isStale =
      this.#answered !== null && this.#answered !== JSON.stringify(this.person.question);
    this.staleNote.hidden = !isStale;
    for (const choices of this.content.querySelectorAll(".choices")) choices.hidden = isStale;
  }
}
