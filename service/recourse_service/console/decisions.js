// A decision on screen. The service holds the truth: every change is sent there and read back.

import { decisionPath, get, personPath, post } from "./api.js";
import { session } from "./session.js";
import { featureNamed, isUnknown } from "./words.js";

export const isPlan = (decision) => Boolean(decision.deadline);
export const isOpen = ({ state }) => state === "pending" || state === "expired";
export const isUnsettled = (decision) => isOpen(decision) || decision.state === "awaiting_outcome";
export const isWithdrawn = ({ state }) => state === "not_shown" || state === "replaced";
export const hasActed = ({ carried_out: share }) => share >= 0.5;
export const optionsOf = (decision) => [decision, ...decision.alternatives];

/** Return the option that a decision's outcome counts towards. */
export const takenOption = (decision) => optionsOf(decision)[decision.alternative ?? 0] ?? decision;

/** Return all that is known of a person, or null if they are new or the key may not read. */
export async function findPerson(reference) {
  if (!reference || !session.may("read")) return null;
  return get(personPath(reference)).catch((error) => {
    if (error.status === 404) return null;
    throw error;
  });
}

/** Return the reference of the person whom a decision was made for. */
export async function referenceOf(id) {
  const { subject_id: reference, erased } = await get(decisionPath(id));
  if (reference) return reference;
  throw new Error(
    erased
      ? "This person’s values have been erased."
      : "This decision was made without a reference.",
  );
}

export const latestPlan = (person) => person?.decisions.findLast(isPlan);

/** Return a person's latest plan, or else their latest decision, seen from their latest values. */
export function planOf(person) {
  const plan = latestPlan(person) ?? person.decisions.at(-1);
  const isBlank = (name) => isUnknown(featureNamed(name), person.features[name]);
  const isFollowedUp = person.follow_ups.some((each) => each.plan === plan.id);
  return new Decision(plan, {
    progress: plan.progress,
    urgent: person.urgent,
    warnings: isFollowedUp ? [] : plan.warnings.filter((text) => !plan.urgent.includes(text)),
    missing: plan.missing.filter(isBlank),
    remarks: isFollowedUp ? [] : plan.remarks,
  });
}

/** Tells of a "change" whenever `data` is new, and of "reported" after a change made here. */
export class Decision extends EventTarget {
  #readings = 0;

  /** `present` holds what is known of the person now, such as their progress. */
  constructor(data, present = {}) {
    super();
    Object.assign(this, { present, data: { ...data, ...present } });
  }

  async refresh() {
    if (!this.data.id || !session.may("read")) return;
    const reading = ++this.#readings;
    const stored = await get(decisionPath(this.data.id));
    if (reading === this.#readings) this.#take(stored);
  }

  /** Take on a later reading of the same decision. */
  adopt({ data, present }) {
    this.#readings++;
    this.present = present;
    this.#take(data);
  }

  /** Each change of an outcome says what it replaces, so that a stale screen overwrites nothing. */
  report(result, date) {
    const { id, outcome } = this.data;
    const json = {
      result,
      observed_at: date,
      correct: Boolean(outcome),
      replaces: outcome ?? "none",
    };
    return this.#change(post(decisionPath(id, "/outcome"), json), result);
  }

  takeBack() {
    const path = decisionPath(this.data.id, `/outcome?replaces=${this.data.outcome}`);
    return this.#change(get(path, { method: "DELETE" }), null);
  }

  async pick(alternative) {
    await this.#change(post(decisionPath(this.data.id, "/pick"), { alternative }));
    if (!session.may("read")) this.#take({ alternative });
  }

  async #change(sending, wanted) {
    const before = this.data.outcome;
    try {
      const { outcome } = await sending;
      if (!session.may("read")) {
        this.#take({ outcome, state: outcome ?? "pending", outcome_source: outcome && "reported" });
      }
    } catch (error) {
      if (error.status !== 409) throw error;
      await this.refresh();
      // It may be this very change, whose first answer was lost.
      if (this.data.outcome !== wanted || wanted === before) throw error;
    }
    await this.refresh();
    this.dispatchEvent(new Event("reported"));
  }

  #take(news) {
    const data = { ...this.data, ...news, ...this.present };
    if (JSON.stringify(data) === JSON.stringify(this.data)) return;
    this.data = data;
    this.dispatchEvent(new Event("change"));
  }
}
