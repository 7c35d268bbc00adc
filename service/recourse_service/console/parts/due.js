// When news of a plan is due. The deadline is for hearing from the person, and a plan may run on.

import { isOpen, takenOption } from "../decisions.js";
import { monthAfter } from "../words.js";

export const dueWord = (decision) => (isOpen(decision) ? "Check-in due" : "Outcome due");

export function runsUntil(decision) {
  const { months } = takenOption(decision);
  // The months of a plan that is held are those that are left, and do not count from its start.
  const isKnown = isOpen(decision) && months > 0 && !decision.held_plan;
  return isKnown && `Plan runs until ${monthAfter(decision.created_at, months)}`;
}
