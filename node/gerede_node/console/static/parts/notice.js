// A line that tells how an action went, for a while.

import { h } from "../core/dom.js";
import { redraw } from "../core/live.js";

const [DONE_MS, FAILED_MS] = [5000, 20_000];

let latest, timer;

export const notice = () => h("p.notice", { role: "status" }, latest);

export function notify(text, time_ms = DONE_MS) {
  clearTimeout(timer);
  if (text) timer = setTimeout(() => notify(null), time_ms);
  latest = text;
  redraw();
}

export const warn = (text) => notify(text, FAILED_MS);
