import { h } from "../dom.js";
import { note, once } from "../parts/feedback.js";
import { Field } from "../parts/field.js";

export function signInPage(signIn, why) {
  const input = h("input", { type: "password", autocomplete: "current-password" });
  const field = new Field("Access key", input, {
    hint: "Ask your administrator for one.",
  });
  const errors = h("div", null, why && note("warn", why));

  function submit(event) {
    event.preventDefault();
    const key = input.value.trim();
    if (!/^[ -~]+$/.test(key)) return field.complain("Enter your key exactly as you received it.");
    once(form, errors, () =>
      signIn(key).catch((error) => {
        if (error.status !== 401) throw error;
        field.complain(error.message);
        input.select();
      }),
    );
  }

  const form = h(
    "form.panel.sign-in",
    { onsubmit: submit, novalidate: true },
    h(
      "header",
      null,
      h("h1", null, "Sign in"),
      h("p", null, "Advice on what to change, learned from outcomes."),
    ),
    errors,
    field.element,
    h("button.primary", null, "Sign in"),
  );
  return form;
}
