import { addressOf } from "../address.js";
import { get, personPath } from "../api.js";
import { planOf, referenceOf } from "../decisions.js";
import { announce, fill, h } from "../dom.js";
import { DecisionView } from "../parts/decision-view.js";
import { keepFresh, load } from "../parts/feedback.js";
import { historyPanel } from "../parts/history.js";
import { page } from "../parts/layout.js";
import { newValuesForm, trueOutcomeForm } from "../parts/news-forms.js";
import { valuesPanel } from "../parts/values-panel.js";
import { session } from "../session.js";
import { backToList } from "./follow-up.js";

/** `id` names any of the person's decisions. */
export function personPage({ id }) {
  const [plan, values, history] = [h("div"), h("div"), h("div")];
  let reference, person, decision;

  /** The forms are left alone, so that what is being typed outlasts any change to the rest. */
  async function refresh(news) {
    const found = await get(personPath(reference));
    if (JSON.stringify(found) === JSON.stringify(person)) return;
    person = found;
    const latest = planOf(person);
    if (latest.data.id === decision?.data.id) {
      decision.adopt(latest);
    } else {
      decision = latest;
      decision.addEventListener("reported", () => refresh());
      fill(plan, new DecisionView(decision).element);
    }
    fill(values, valuesPanel(person));
    fill(history, historyPanel(person, refresh));
    for (const receipt of element.querySelectorAll(".receipt")) fill(receipt); // of an older state
    if (news) announce(news);
  }

  async function content() {
    reference = await referenceOf(id);
    await refresh();
    // Only now, since the page's first heading is also its title in the browser's history.
    fill(element.querySelector("h1"), reference);
    const subject = { reference, refresh, person: () => person };
    const forms = session.may("report") && [newValuesForm(subject), trueOutcomeForm(subject)];
    return h(
      "div.person",
      null,
      h("div.stack", null, plan, history),
      h("div.stack", null, forms, values),
    );
  }

  const again = session.may("ask") && [
    " · ",
    h("a", { href: addressOf("advise", id) }, "Advise them again"),
  ];
  const element = page("Person", [backToList(), again], load(h("div"), content));
  return keepFresh(element, async () => decision && refresh());
}
