// Who said what of a claim or a fused slot, the most telling first.

import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { table } from "./blocks.js";
import { byShare, SHARE } from "./learnt.js";
import { agent, value } from "./text.js";

const MAX_SOURCES = 12;
const COLUMNS = [
  { title: "Source", cell: (it) => agent(it.source) },
  { title: "Said", cell: (it) => value(it.value, 60) },
  SHARE,
];

export function shares(accounts) {
  const more = accounts.length - MAX_SOURCES;
  return h(
    "div.shares",
    table(COLUMNS, byShare(accounts).slice(0, MAX_SOURCES), (it) => ({ key: it.source })),
    more > 0 && h("p.quiet", `and ${count(more)} more, with smaller shares`),
  );
}
