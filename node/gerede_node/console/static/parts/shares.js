// Who said what of a claim or a fused slot, the most telling first.

import { h } from "../core/dom.js";
import { table } from "./blocks.js";
import { firstOf } from "./folding.js";
import { byShare, SHARE } from "./learnt.js";
import { agent, value } from "./text.js";

const MAX_SOURCES = 12;
const COLUMNS = [
  { title: "Source", cell: (it) => agent(it.source) },
  { title: "Said", cell: (it) => value(it.value, 60) },
  SHARE,
];

export function shares(accounts) {
  const view = (shown) => table(COLUMNS, shown, (it) => ({ key: it.source }));
  const rest = (button) => h("p.quiet", "and ", button, ", with smaller shares");
  return h("div.shares", firstOf(byShare(accounts), MAX_SOURCES, view, rest));
}
