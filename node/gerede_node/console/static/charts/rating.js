// An agent's rating after each period, in a band of one deviation to either side.

import { h } from "../core/dom.js";
import { count, minute, plural } from "../core/format.js";
import { plot, polyline } from "./plot.js";

const MAX_DOTS = 48;

function ratingAxis(steps) {
  const low = Math.min(...steps.map((it) => it.rating - it.deviation));
  const high = Math.max(...steps.map((it) => it.rating + it.deviation));
  const stride = [25, 50, 100, 200, 500].find((it) => (high - low) / it <= 5) ?? 1000;
  const [first, last] = [Math.floor(low / stride), Math.ceil(high / stride)];
  const ticks = Array.from({ length: last - first + 1 }, (_, index) => (first + index) * stride);
  return { range: [first * stride, last * stride], ticks, text: String };
}

/** `derivations` are newest first. The line begins at the rating before the oldest. */
export function ratingChart(derivations, period_ms) {
  const periods = derivations.toReversed();
  const start = (period) => Date.parse(period.start);
  const rated = periods.map((it) => ({ ...it.posterior, time: start(it) + period_ms, period: it }));
  const steps = [{ ...periods[0].prior, time: start(periods[0]) }, ...rated];
  const range = [steps[0].time, steps.at(-1).time];
  const label = `Rating over ${plural(periods.length, "period")}`;
  return plot(label, { range, ticks: range, text: minute }, ratingAxis(steps), (x, y) => {
    const edge = (side) => steps.map((it) => [x(it.time), y(it.rating + side * it.deviation)]);
    const dot = ({ time, rating, deviation, period }) =>
      h(
        "circle",
        {
          class: period.spike ? "spike" : "step",
          cx: x(time),
          cy: y(rating),
          r: period.spike ? 5 : 2.5,
        },
        h(
          "title",
          `${minute(start(period))}: ${count(rating)} ± ${count(deviation)}, `,
          `scored ${+period.score.toFixed(1)} of ${period.outcomes}`,
        ),
      );
    return [
      h("path.band", { d: `${polyline([...edge(1), ...edge(-1).reverse()])}Z` }),
      h("path.curve", { d: polyline(edge(0)) }),
      rated.filter((it) => it.period.spike || rated.length <= MAX_DOTS).map(dot),
    ];
  });
}
