// One slot on a case's page: its value, what stands behind it, and what a judge can do about it.

import { gauge } from "../charts/bars.js";
import { h } from "../core/dom.js";
import { percent } from "../core/format.js";
import { aliasList, declareAlias } from "../parts/aliases.js";
import { resolveSlot } from "../parts/resolving.js";
import { scored } from "../parts/scores.js";
import { estimated, isOpenEstimate, isScored, slotState } from "../parts/slots.js";
import { agent, agents, name, nothing, separated, some, tag, value } from "../parts/text.js";

const MAX_CANDIDATES = 12;
const MAX_SPELLINGS = 5;
const MODES = {
  latest: "the latest row wins",
  many: "all values are kept",
  fused: "weighed by trust",
  estimate: "estimated by trust",
};

const rules = ({ mode, type, match, tolerance }) =>
  [
    MODES[mode],
    type === "set" && "a set, in any order",
    match && `${match} match`,
    tolerance != null && `tolerance ${JSON.stringify(tolerance)}`,
  ]
    .filter(Boolean)
    .join(" · ");

function candidates(slot) {
  const quoted = (it) => h("q", value(it, 60));
  const candidate = (it, index) => {
    const chosen = slot.truth === null ? index === 0 : it.right;
    return h(
      "li",
      { key: JSON.stringify(it.value), class: chosen && "chosen" },
      h(
        "span",
        value(it.value),
        it.right && tag("right", "good"),
        it.also && h("small.also", "also ", some(it.also, quoted, MAX_SPELLINGS)),
        h("small", agents(it.sources)),
      ),
      gauge(it.belief, chosen ? "belief" : "ink"),
    );
  };
  const hidden = slot.candidates.length - MAX_CANDIDATES;
  return h(
    "ol.candidates",
    slot.candidates.slice(0, MAX_CANDIDATES).map(candidate),
    hidden > 0 && h("li", nothing(`and ${hidden} more`)),
    h("li", nothing("uncertainty"), gauge(slot.uncertainty, "uncertainty")),
  );
}

function reliability({ calibrated, level, outliers }) {
  const odds = `the truth ${percent(level)} of the time`;
  return [
    h(
      "p.quiet",
      calibrated
        ? `Going by resolved cases, the interval holds ${odds}.`
        : `The interval should hold ${odds}, but is a guess until more cases are resolved.`,
    ),
    outliers.length > 0 && h("p.outliers", nothing("Left out as outliers: "), agents(outliers)),
  ];
}

function settled(slot) {
  if (!slot) return nothing("empty");
  if (isOpenEstimate(slot)) return [estimated(slot), slot.calibrated && tag("calibrated", "good")];
  return slot.values ? separated(slot.values.map((it) => value(it))) : value(slot.value, 2000);
}

/** Who has taken a side, if that can be told. An estimate names no sources, but its rows do. */
function sidesIn(title, slot, rows) {
  if (!slot?.candidates) {
    return rows?.filter((it) => it.slot === title && !it.retracted).map((it) => it.source);
  }
  const isPartial = slot.truncated || slot.candidates.some((it) => it.truncated);
  return isPartial ? null : slot.candidates.flatMap((it) => it.sources);
}

/** `rows` are all those of the case, or null if the page has only some. */
export function slotBlock(place, definition, slot, { aliases, rows, as_of }) {
  const sides = sidesIn(place.slot, slot, rows);
  return h(
    "article.slot",
    { key: place.slot, "aria-label": place.slot },
    h(
      "header",
      h("div.about", h("h3", name(place.slot)), h("small", rules(definition))),
      h(
        "div.actions",
        slot?.candidates && declareAlias(place, slot),
        isScored(definition) && resolveSlot(place, definition, slot?.candidates ?? [], sides),
      ),
    ),
    h(
      "p.value",
      settled(slot),
      slotState(slot),
      slot?.source && h("small", "from ", agent(slot.source)),
    ),
    slot?.candidates && candidates(slot),
    isOpenEstimate(slot) && reliability(slot),
    slot?.truth != null && [h("h4", "Scored"), scored(place, sides, as_of)],
    definition.mode === "fused" && aliasList(aliases.filter((it) => it.slot === place.slot)),
  );
}
