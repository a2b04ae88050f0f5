// Axes and scales for a line chart.

import { h } from "../core/dom.js";

const [WIDTH, HEIGHT] = [520, 250];
const [LEFT, RIGHT, TOP, BOTTOM] = [44, WIDTH - 12, 14, HEIGHT - 28];

const scale = (low, high, from, to) => (value) =>
  high === low ? (from + to) / 2 : from + ((value - low) / (high - low)) * (to - from);

export const polyline = (points) => `M${points.join("L")}`;

/** An axis is `{ range, ticks, text(tick) }`. `marks(x, y)` draws with the two scales. */
export function plot(label, across, up, marks) {
  const x = scale(...across.range, LEFT, RIGHT);
  const y = scale(...up.range, BOTTOM, TOP);
  const anchor = (tick) => ({ [LEFT]: "start", [RIGHT]: "end" })[x(tick)] ?? "middle";
  return h(
    "svg.plot",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": label },
    up.ticks.map((tick) => [
      h("path.grid", { d: `M${LEFT},${y(tick)}H${RIGHT}` }),
      h("text", { x: LEFT - 8, y: y(tick) + 4, "text-anchor": "end" }, up.text(tick)),
    ]),
    across.ticks.map((tick) =>
      h("text", { x: x(tick), y: HEIGHT - 6, "text-anchor": anchor(tick) }, across.text(tick)),
    ),
    marks(x, y),
  );
}
