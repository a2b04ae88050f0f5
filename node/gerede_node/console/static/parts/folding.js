// What is too long to show at first says so, and opens in place.

import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { redraw } from "../core/live.js";

const opened = new WeakSet();

/** An element's content: `closed(opener)` until that button is pressed, and then `open()`. */
export const folding = (closed, open) => (element) => {
  function onclick() {
    opened.add(element);
    redraw();
  }
  const opener = (text) => h("button.more", { type: "button", onclick }, text);
  return opened.has(element) ? open() : closed(opener);
};

/** `view` of the first few items, and then `rest(button)` for the others, if there are any. */
export function firstOf(items, most, view, rest) {
  const more = `${count(items.length - most)} more`;
  if (items.length <= most) return view(items);
  return folding(
    (opener) => [view(items.slice(0, most)), rest(opener(more))],
    () => [view(items)],
  );
}

/** The content of a list element. */
export const lines = (items, most, line) =>
  firstOf(
    items,
    most,
    (shown) => shown.map(line),
    (button) => h("li", h("span.quiet", "and ", button)),
  );
