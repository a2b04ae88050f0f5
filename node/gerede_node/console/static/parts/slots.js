// A slot's value in a snapshot, in a line.

import { h } from "../core/dom.js";
import { chance, interval, plural } from "../core/format.js";
import { restsOn } from "./learnt.js";
import { nothing, some, tag, value } from "./text.js";

const MAX_VALUES = 6;

export const isScored = ({ mode }) => mode === "fused" || mode === "estimate";

/** Once resolved, an estimate is just its truth. */
export const isOpenEstimate = (slot) => slot?.outliers !== undefined && slot.truth === null;

export function slotState(slot) {
  if (slot?.truth != null) return tag("resolved", "good");
  if (isOpenEstimate(slot)) return !slot.calibrated && tag("uncalibrated");
  return slot?.contested && tag("contested", "warn");
}

export function estimated(slot) {
  const [low, middle, high] = interval(slot);
  return [
    h("bdi.json", { title: JSON.stringify(slot.value) }, middle),
    " ",
    h("small.interval", `(${low} to ${high})`),
  ];
}

export function slotValue(slot) {
  if (!slot) return nothing();
  if (isOpenEstimate(slot)) {
    const outliers = slot.outliers.length;
    return [
      estimated(slot),
      slotState(slot),
      outliers > 0 && tag(plural(outliers, "outlier"), "warn"),
    ];
  }
  const odds =
    slot.candidates &&
    slot.truth === null &&
    h("small.odds", { title: restsOn(slot) }, ` ${chance(slot.probability)}`);
  if (!slot.values) return [value(slot.value, 60), odds, slotState(slot)];
  return [some(slot.values, (it) => value(it, 30), MAX_VALUES), slot.truncated && ", and others"];
}
