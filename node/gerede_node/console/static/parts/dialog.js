// A modal form that writes one record, and the notice that tells how an action went.

import { request } from "../core/api.js";
import { h } from "../core/dom.js";
import { draw, hide, redraw, refresh, show } from "../core/live.js";
import { button } from "./blocks.js";
import { ownSource, rememberSource, session } from "./session.js";

const NOTICE_MS = 5000;

let latest, timer;

export const notice = () => h("p.notice", { role: "status" }, latest);

export function notify(text) {
  clearTimeout(timer);
  if (text) timer = setTimeout(notify, NOTICE_MS);
  latest = text;
  redraw();
}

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

/**
 * `fields(values)` describes the inputs, again after each change, and may read as a page does.
 * `record(values)` makes what is posted to `path`; the source and the note are asked for here.
 */
function ask({ title, about, fields = () => [], path, record, verb, done, then }) {
  const dialog = document.body.appendChild(document.createElement("dialog"));
  const source = ownSource();
  const state = { values: { source }, error: null, sending: false };
  const valuesOf = (form) => Object.fromEntries(new FormData(form));

  async function onsubmit(event) {
    event.preventDefault();
    if (state.sending) return;
    const values = valuesOf(event.currentTarget);
    change({ sending: true });
    try {
      const body = {
        ...(await record(values)),
        source: values.source,
        note: values.note || undefined,
      };
      await request("POST", [path], { body });
    } catch (error) {
      return change({ sending: false, error: error.message });
    }
    if (!session.name) rememberSource(values.source);
    dialog.close();
    notify(done);
    then?.(values);
    refresh();
  }

  function change(changes) {
    Object.assign(state, changes);
    draw();
  }

  function describe() {
    const { values, error } = state;
    const readonly = session.role !== "admin";
    return h(
      "form",
      { onsubmit, oninput: (event) => change({ values: valuesOf(event.currentTarget) }) },
      h("h2", title),
      h("p.quiet", about),
      fields(values),
      field("Source", { name: "source", value: source, required: true, readonly }),
      field("Note (optional)", { name: "note" }),
      error && h("p.problem", { role: "alert" }, error),
      h(
        "div.actions",
        button("Cancel", () => dialog.close()),
        h("button.primary", verb),
      ),
    );
  }

  dialog.ariaLabel = title;
  dialog.onclose = () => {
    hide(dialog);
    dialog.remove();
  };
  show(dialog, describe);
  dialog.showModal();
}
