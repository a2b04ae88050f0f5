// Which space the page shows, and the way to the others that the user may see.

import { h } from "../core/dom.js";
import { read } from "../core/live.js";
import { pathOfSpace } from "../core/place.js";

const go = ({ currentTarget }) => (location.href = pathOfSpace(currentTarget.value));

/** Nothing, for as long as there is only the default space. */
export function spacePicker(current) {
  const names = read(["spaces"]).data?.items.map((it) => it.name) ?? [current];
  if (names.length === 1)
    return current !== "default" && h("span.space", "Space ", h("b", current));
  const option = (it) => h("option", { key: it, value: it, selected: it === current }, it);
  return h("label.space", "Space ", h("select", { onchange: go }, names.map(option)));
}
