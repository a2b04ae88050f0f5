// Bars. As in the triangle, disbelief is on the left and belief on the right.

import { h } from "../core/dom.js";
import { fraction } from "../core/format.js";

const fill = (tone, share) => h("span", { class: tone, style: `width: ${share * 100}%` });

export const spoken = ({ belief, disbelief, uncertainty }) =>
  `belief ${fraction(belief)}, disbelief ${fraction(disbelief)}, uncertainty ${fraction(uncertainty)}`;

export const massBar = (opinion) =>
  h(
    "span.bar",
    { role: "img", "aria-label": spoken(opinion), title: spoken(opinion) },
    fill("disbelief", opinion.disbelief),
    fill("belief", opinion.belief),
  );

/** A fraction as a number beside a bar. */
export const gauge = (share, tone = "ink") =>
  h("span.gauge", h("span", fraction(share)), h("span.bar", fill(tone, share)));

export const legend = (...entries) =>
  h(
    "p.legend",
    entries.map(([mark, text]) => h("span", h("i", { class: mark }), text)),
  );

export const massLegend = () =>
  legend(...["disbelief", "uncertainty", "belief"].map((it) => [it, it]));
