// Numbers, dates and states as people say them.

import { session } from "./session.js";

export const DAY = 86_400_000;
const MONTH = (365.25 / 12) * DAY;
const NUMBER = new Intl.NumberFormat("en", { maximumFractionDigits: 6 });
const RELATIVE = new Intl.RelativeTimeFormat("en", { numeric: "auto" });

export const COMMA_IS_DECIMAL = (1.5).toLocaleString().includes(",");
export const REPLACE = "Replace what is already recorded";

export const STATES = {
  pending: "Waiting",
  expired: "Overdue",
  awaiting_outcome: "Acted, outcome to come",
  improved: "Improved",
  not_improved: "Did not improve",
  not_followed: "Did not act",
  failed_check: "Failed a check",
  not_shown: "Not given",
  replaced: "Replaced",
  already_favourable: "Already favourable",
  no_action: "No advice found",
};

export const ROLES = {
  lever: "Can be advised",
  clock: "Moves with time",
  derived: "Follows other values",
  fixed: "Never advised on",
};

export const roleOf = ({ change, role }) => (change === "frozen" ? "fixed" : role);

const TERMS = new Map(Object.entries({ ...STATES, none: STATES.pending, correct: REPLACE }));

/** The service puts its own terms in backticks. Say them as the screen does. */
export const plainly = (message) =>
  message.replace(/`(\w+)`/g, (_, term) => `“${TERMS.get(term) ?? term}”`);

const formats = new Map();

/** Every date is the deployment's, so that screen, sheet and letter agree. */
function inZone(locale, dateStyle, moment) {
  const timeZone = session.deployment.time_zone;
  const name = `${locale} ${timeZone}`;
  if (!formats.has(name))
    formats.set(name, new Intl.DateTimeFormat(locale, { dateStyle, timeZone }));
  return formats.get(name).format(new Date(moment));
}

export const date = (moment) => inZone("en-GB", "medium", moment);
/** Return the month, such as "Sep 2027", that lies so many months after a moment. */
export const monthAfter = (moment, months) =>
  date(Date.parse(moment) + months * MONTH).replace(/^\d+ /, "");
/** Return a date as year-month-day, which is how Swedish writes it. */
export const isoDay = (moment = Date.now()) => inZone("sv", "short", moment);

export const number = (value) => NUMBER.format(value);
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const capital = (text) => text.replace(/^\p{Ll}(?!\p{Lu})/u, (first) => first.toUpperCase());

/** Rounding never turns an unlikely thing into an impossible one, or a likely into a sure one. */
export function percent(share) {
  if (share > 0 && share < 0.005) return "<1%";
  return share < 1 && share >= 0.995 ? ">99%" : `${Math.round(100 * share)}%`;
}

export const hundredths = (share) => Math.round(1000 * share) / 10;

/** Write a difference between two shares in percentage points. */
export function points(difference) {
  const rounded = Math.round(100 * difference);
  return `${rounded > 0 ? "+" : rounded < 0 ? "−" : ""}${Math.abs(rounded)}`;
}

export function days(span) {
  if (span >= 1) return count(Math.round(span), "day");
  return span >= 1 / 24 ? count(Math.round(span * 24), "hour") : "under an hour";
}

export function daysFromNow(iso) {
  return RELATIVE.format((Date.parse(isoDay(iso)) - Date.parse(isoDay())) / DAY, "day");
}

export function category(value) {
  return typeof value === "boolean" ? (value ? "Yes" : "No") : String(value);
}

export function featureNamed(name) {
  // Old advice may name a feature that the present model no longer reads.
  return session.deployment.features.find((each) => each.name === name) ?? { label: name };
}

export const isFlag = ({ min, max, step }) => min === 0 && max === 1 && step === 1;

export const isUnknown = (feature, value) =>
  value == null || (feature.zero_is_unknown && value === 0);

export function valueOf(feature, value) {
  if (isUnknown(feature, value)) return "Not known";
  if (isFlag(feature) && (value === 0 || value === 1))
    return feature.names?.[value] ?? category(Boolean(value));
  if (feature.kind !== "number") return category(value);
  const { unit } = feature;
  if (unit === "share") return `${number(Math.round(1000 * value) / 10)}%`;
  if (/^\p{Sc}$/u.test(unit)) return `${value < 0 ? "−" : ""}${unit}${number(Math.abs(value))}`;
  if (/^(year|month|week|day|hour)s$/.test(unit)) return count(value, unit.slice(0, -1));
  return `${number(value)}${unit === "%" ? unit : unit ? ` ${unit}` : ""}`;
}
