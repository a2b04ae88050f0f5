// The coherence curve: the temporal factor falls away on both sides of the optimal entropy.

import { h } from "../core/dom.js";
import { fraction } from "../core/format.js";
import { plot, polyline } from "./plot.js";

const SAMPLES = 100;
const TICKS = [0, 0.25, 0.5, 0.75, 1];
const axis = { range: [0, 1], ticks: TICKS, text: fraction };

/** `earlier` holds the agent's coherence after earlier entries, which is drawn as a trail. */
export function coherenceChart(coherence, earlier, policy) {
  const optimum = coherence.optimal_entropy;
  const rate = (entropy) => (entropy < optimum ? policy.collapse_rate : policy.volatile_rate);
  const factor = (entropy) => Math.exp(-rate(entropy) * Math.abs(entropy - optimum));
  const entropies = Array.from({ length: SAMPLES + 1 }, (_, index) => index / SAMPLES);
  const { entropy, temporal_factor } = coherence;
  const label = `Coherence curve. Temporal factor ${fraction(temporal_factor)}`;
  return plot(label, axis, axis, (x, y) => {
    const curve = [...entropies, optimum].sort((a, b) => a - b).map((it) => [x(it), y(factor(it))]);
    const at = (it) => ({ cx: x(it.entropy), cy: y(it.temporal_factor) });
    const caption = (text, where, anchor) =>
      h("text.caption", { x: x(where), y: y(0.07), "text-anchor": anchor }, text);
    return [
      h("path.band", { d: `${polyline([[x(0), y(0)], ...curve, [x(1), y(0)]])}Z` }),
      h("path.pull", { d: `M${x(optimum)},${y(1)}V${y(0.16)}` }),
      h("path.curve", { d: polyline(curve) }),
      caption("repetitive", 0.02, "start"),
      caption("optimum", optimum, "middle"),
      caption("erratic", 0.98, "end"),
      h(
        "g",
        earlier.map((it) => it.entropy !== null && h("circle.trail", { ...at(it), r: 4 })),
      ),
      entropy !== null && [
        h("circle.halo", { ...at(coherence), r: 12 }),
        h("circle.together", { ...at(coherence), r: 6 }),
      ],
    ];
  });
}
