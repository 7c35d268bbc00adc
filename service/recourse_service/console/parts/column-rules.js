// The fields of one column's form in Set up, in groups, and when each applies.

import { phrases } from "../phrases.js";
import { ROLES, isFlag, valueOf } from "../words.js";
import { unitOf } from "./feature-field.js";
import { Choice, NumberField, TextField } from "./field.js";
import {
  ListField,
  MovesField,
  PairField,
  SizeField,
  TickField,
  TicksField,
  percentField,
} from "./rule-fields.js";

const MOST_MOVES = 8; // categories; a tick for every pair of more would be no use

function directions(settings) {
  const [no, yes] = [0, 1].map((value) => valueOf(settings, value));
  const oneWay = isFlag(settings)
    ? [
        ["down", `Only from ${yes} to ${no}`],
        ["up", `Only from ${no} to ${yes}`],
      ]
    : [
        ["down", "Only down"],
        ["up", "Only up"],
      ];
  const hasOrder = settings.kind === "number" || settings.ordered;
  return [[null, "Choose…"], ...(hasOrder ? oneWay : []), ["any", "Either way"]];
}

export function rulesOf({ settings, spellings, role: savedRole }) {
  const isAmount = settings.kind === "number" && !isFlag(settings);
  const unit = unitOf(settings);
  const mayBe = { lever: !settings.protected, clock: isAmount, derived: true, fixed: true };
  const role = new Choice(
    "Role",
    Object.entries(ROLES).filter(([name]) => mayBe[name] || name === savedRole),
    {
      hint: settings.protected && "It is protected, so no one is advised to change it.",
    },
  );
  const is =
    (...roles) =>
    () =>
      roles.includes(role.value);
  const rule = (key, field, applies = is("lever"), fault) => ({ key, field, applies, fault });
  const required = (field, when) => () =>
    when() && field.value === null ? "This is needed." : null;
  const amount = (label, hint) => new NumberField(label, { unit, hint });
  const choices = settings.categories.map((value) => [value, valueOf(settings, value)]);

  const direction = new Choice("Direction", directions(settings));
  const [least, most] = [amount("Lowest value to advise"), amount("Highest value to advise")];
  const crossed = () =>
    least.value !== null && most.value !== null && least.value > most.value
      ? "This is above the highest."
      : null;
  const atOnce = new TickField(phrases().atOnce);
  const takesTime = () => is("lever")() && !atOnce.value;
  const pace = isAmount
    ? new SizeField("Change in a year", { unit, hint: "The most that a person can manage." })
    : new SizeField("A step takes", { unit: "months", toShown: (yearly) => 12 / yearly });
  const follows = new TextField("Formula for its value", {
    isLong: true,
    hint: "Such as weight / height ** 2, with the columns’ own names.",
  });
  const say = new TextField("Sentence for a change", {
    isLong: true,
    hint: "{from} and {to} stand for the values. If it is empty, a plain sentence is used.",
  });
  const always = () => true;
  return [
    [
      null,
      [
        rule("role", role, always),
        rule("change", direction, is("lever"), required(direction, always)),
      ],
    ],
    [
      "Limits",
      [
        isAmount && rule("min", least, is("lever"), crossed),
        isAmount && rule("max", most),
        isAmount && rule("max_step", new SizeField("Most in one plan", { unit })),
        isAmount &&
          rule(
            "max_share",
            percentField("Most in one plan, as a share", "With both, the smaller holds."),
          ),
        isAmount &&
          rule("healthy", new PairField(amount("Leave alone from"), amount("Leave alone up to"))),
        choices.length > 0 &&
          choices.length <= MOST_MOVES &&
          rule("moves", new MovesField(choices, spellings)),
        choices.length > 0 && rule("avoid", new TicksField("Advice never leads to", choices)),
      ],
    ],
    [
      "Pace",
      [
        rule("pace", pace, () => takesTime() || is("clock")(), required(pace, is("clock"))),
        isAmount &&
          rule(
            "pace_share",
            percentField("Change in a year, as a share", "With both, the larger holds."),
            takesTime,
          ),
        rule("at_once", atOnce),
      ],
    ],
    [
      "Wording",
      [
        rule("label", new TextField("Name in sentences"), always),
        isAmount &&
          rule(
            "unit",
            new TextField("Unit", { hint: "Only its name: no value is converted." }),
            always,
          ),
        isFlag(settings) &&
          rule(
            "names",
            new PairField(new TextField("Word for 0"), new TextField("Word for 1")),
            always,
          ),
        rule("say", say, is("lever", "clock", "derived")),
      ],
    ],
    [
      "More rules",
      [
        rule("follows", follows, is("lever", "derived"), required(follows, is("derived"))),
        rule(
          "only_if",
          new TextField("Advise only if", {
            isLong: true,
            hint: "Such as age >= 18, with the columns’ own names.",
          }),
        ),
        isAmount &&
          rule(
            "offered",
            new ListField("The only values to advise", { hint: "Such as 12; 24; 36" }),
          ),
        rule("effort", new SizeField("Effort", { hint: "2 counts as twice as hard as usual." })),
        rule("habit", new TickField("Every plan asks for this, like stopping smoking")),
        isAmount &&
          rule(
            "urgent_below",
            amount("Urgent below", "They are sent to a clinician first."),
            always,
          ),
        isAmount && rule("urgent_from", amount("Urgent from"), always),
        isAmount && rule("refer_from", amount("Show to a clinician from"), always),
      ],
      savedRole !== "derived",
    ],
  ];
}
