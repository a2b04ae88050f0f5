// The one form: it names its subject, says what will happen, and writes one record.

import { h } from "../core/dom.js";
import { draw, hide, show } from "../core/live.js";
import { Outbox } from "../core/outbox.js";
import { button } from "./blocks.js";
import { notify, warn } from "./notice.js";
import { operator, session, signIn, tokenField } from "./session.js";

export const field = (label, attributes) =>
  h(
    "label.field",
    h("span", label),
    h("input", { dir: "auto", autocomplete: "off", ...attributes }),
  );

export const option = (label, attributes) =>
  h("label.option", h("input", { type: "radio", required: true, ...attributes }), h("span", label));

/** Each entry is a value and its text. */
export function menu(label, attributes, entries) {
  const entry = ([value, text]) => h("option", { key: value, value }, text);
  return h("label.field", h("span", label), h("select", attributes, entries.map(entry)));
}

export const opener = (text, form, attributes) => button(text, () => ask(form), attributes);

/** A space at either end would make a look-alike of a name. */
const valuesOf = (form) =>
  Object.fromEntries([...new FormData(form)].map(([key, text]) => [key, text.trim()]));

function checkFilled(form) {
  const blank = [...form.querySelectorAll("input[required]:not([type=radio])")].find(
    (it) => !it.value.trim(),
  );
  if (blank) throw new Error(`Fill in “${blank.labels[0].textContent}”.`);
}

/**
 * `effect(values)` and `fields(values)` are described again after each change, and may read as a
 * page does. `record(values)` makes what is posted to `path`, or throws what is wrong with them.
 * The source and the note are asked for here.
 */
function ask({ title, subject, effect, fields = () => [], path, record, verb, done, then }) {
  const dialog = document.body.appendChild(document.createElement("dialog"));
  const [outbox, source, own] = [new Outbox(), operator(), { ...session }];
  let [values, mistake] = [{ source }, null];
  const named = (text) => [title, subject && [" (", subject, ")"], ": ", text];

  function oninput(event) {
    [values, mistake] = [valuesOf(event.currentTarget), null];
    draw();
  }

  async function onsubmit(event) {
    event.preventDefault();
    if (outbox.isSending) return;
    const sent = valuesOf(event.currentTarget);
    let body;
    try {
      checkFilled(event.currentTarget);
      body = { ...record(sent), note: sent.note || undefined };
    } catch (error) {
      mistake = error;
      return draw();
    }
    if (sent.token) signIn(sent.token);
    // The node signs for a token, which may be a new one by now.
    if (sent.source !== own.name) body.source = sent.source;
    const sending = outbox.send(path, body);
    draw();
    const accepted = await sending;
    if (!dialog.open) return accepted ? notify(named(done)) : warn(named(outbox.error.message));
    if (!accepted) {
      draw();
      return dialog.querySelector("[name=token], .primary").focus();
    }
    dialog.close();
    notify(done);
    then?.(sent);
  }

  function describe() {
    const { isSending, isUnsure } = outbox;
    const error = mistake ?? outbox.error;
    const signature = { name: "source", value: source, required: true };
    return h(
      "form",
      { onsubmit, oninput },
      h("header", h("h2", title), subject && h("p.subject", subject)),
      h("div.effect", effect(values)),
      h(
        "fieldset.entries",
        { disabled: isSending },
        fields(values),
        field("Source", { ...signature, readonly: !own.signs_for_others }),
        field("Note (optional)", { name: "note" }),
        outbox.error?.status === 401 && tokenField("A new token"),
      ),
      error && h("p.problem", { role: "alert" }, error.message),
      h(
        "div.actions",
        button(isUnsure ? "Close" : "Cancel", () => dialog.close(), { disabled: isSending }),
        h("button.primary", { disabled: isSending }, isSending ? "Sending…" : verb),
      ),
    );
  }

  const leave = () => dialog.close();
  addEventListener("hashchange", leave);
  dialog.ariaLabel = title;
  // What is on its way cannot be called back.
  dialog.oncancel = () => !outbox.isSending;
  dialog.onclose = () => {
    removeEventListener("hashchange", leave);
    if (outbox.isUnsure && !outbox.isSending) warn(named("It may have been saved."));
    hide(dialog);
    dialog.remove();
  };
  show(dialog, describe);
  dialog.showModal();
  dialog.querySelector("input:not([name=source]), select").focus();
}
