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
export const gauge = (share, tone = "ink", text = fraction) =>
  h("span.gauge", h("span", text(share)), h("span.bar", fill(tone, share)));

const stretch = (tone, from, to) =>
  h("span", { class: tone, style: `left: ${from * 100}%; width: ${(to - from) * 100}%` });

/** From the middle: to the left for a share against, and to the right for one in favour. */
export const shareBar = (share) =>
  h(
    "span.bar.placed",
    share < 0
      ? stretch("disbelief", 0.5 + share / 2, 0.5)
      : stretch("belief", 0.5, 0.5 + share / 2),
  );

export const rangeBar = (low, middle, high) =>
  h("span.bar.placed", stretch("belief", low, high), stretch("tick", middle, middle));

export const legend = (...entries) =>
  h(
    "p.legend",
    entries.map(([mark, text]) => h("span", h("i", { class: mark }), text)),
  );

export const massLegend = () =>
  legend(...["disbelief", "uncertainty", "belief"].map((it) => [it, it]));
