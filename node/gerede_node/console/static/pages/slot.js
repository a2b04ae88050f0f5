// One slot on a case's page: its value, what stands behind it, and what a judge can do about it.

import { gauge } from "../charts/bars.js";
import { h } from "../core/dom.js";
import { chance, percent } from "../core/format.js";
import { aliasList, declareAlias, suggestedAliases } from "../parts/aliases.js";
import { lines } from "../parts/folding.js";
import { backing, likelihood } from "../parts/learnt.js";
import { resolveSlot } from "../parts/resolving.js";
import { scored, sidesOfSlot } from "../parts/scores.js";
import { shares } from "../parts/shares.js";
import { estimated, isOpenEstimate, isScored, slotState } from "../parts/slots.js";
import { agent, agents, cutShort, name, nothing, some, tag, value } from "../parts/text.js";

const MAX_CANDIDATES = 12;
const MAX_VALUES = 24;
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
  const candidate = (it, index) => {
    const chosen = slot.truth === null ? index === 0 : it.right;
    return h(
      "li",
      { key: JSON.stringify(it.value), class: chosen && "chosen" },
      h("span", value(it.value), it.right && tag("right", "good"), backing(it)),
      gauge(it.probability, chosen ? "belief" : "ink", chance),
    );
  };
  const rest = 1 - slot.candidates.reduce((sum, it) => sum + it.probability, 0);
  return h(
    "ol.candidates",
    lines(slot.candidates, MAX_CANDIDATES, candidate),
    slot.truth === null &&
      rest >= 0.005 &&
      h("li", nothing("something else"), gauge(rest, "uncertainty", chance)),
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
  return slot.values ? some(slot.values, value, MAX_VALUES) : value(slot.value, 2000);
}

/** Who has taken a side, if that can be told. An estimate names no sources, but its rows do. */
function sidesIn(title, slot, rows) {
  if (!slot?.candidates) {
    return rows?.filter((it) => it.slot === title).map((it) => it.source);
  }
  return sidesOfSlot(slot);
}

const isCut = (slot) => [slot, ...(slot?.candidates ?? [])].find((it) => it?.truncated);

/** `rows` are all the live ones of the case, or null if the page has only some. */
export function slotBlock(place, definition, slot, { aliases, rows, as_of }) {
  const sides = sidesIn(place.slot, slot, rows);
  return h(
    "article.slot",
    { key: place.slot, "aria-label": place.slot },
    h(
      "header",
      h("div.about", h("h3", name(place.slot)), h("small", rules(definition))),
      !as_of &&
        h(
          "div.actions",
          slot?.candidates && declareAlias(place, slot),
          isScored(definition) && resolveSlot(place, definition, slot, sides),
        ),
    ),
    h(
      "p.value",
      settled(slot),
      slotState(slot),
      slot?.source && h("small", "from ", agent(slot.source)),
    ),
    slot?.candidates && slot.truth === null && likelihood(slot, place),
    slot?.candidates && candidates(slot),
    slot?.accounts && h("details", h("summary", "Each source's share"), shares(slot.accounts)),
    isOpenEstimate(slot) && reliability(slot),
    slot?.truth != null && [h("h4", "Scored"), scored(place, sides, as_of)],
    cutShort(isCut(slot), { type: place.type, case: place.case }),
    !as_of && slot?.candidates?.length > 1 && suggestedAliases(place),
    definition.mode === "fused" &&
      aliasList(
        aliases.filter((it) => it.slot === place.slot),
        as_of,
      ),
  );
}
