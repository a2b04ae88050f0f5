// A slot's value in a snapshot, in a line.

import { nothing, separated, tag, value } from "./text.js";

const MAX_VALUES = 6;

export const slotState = (slot) =>
  slot?.candidates &&
  (slot.truth !== null ? tag("resolved", "good") : slot.contested && tag("contested", "warn"));

export function slotValue(slot) {
  if (!slot) return nothing();
  if (!slot.values) return [value(slot.value, 60), slotState(slot)];
  const shown = slot.values.slice(0, MAX_VALUES).map((it) => value(it, 30));
  return [separated(shown), slot.values.length > MAX_VALUES && ", …"];
}
