// Jøsang's opinion triangle: the nearer to a corner, the more of that corner's mass.

import { h } from "../core/dom.js";
import { shortened } from "../core/format.js";
import { spoken } from "./bars.js";

const LEFT = 20;
const SIDE = 400;
const TOP = 34;
const HEIGHT = (SIDE * Math.sqrt(3)) / 2;
const BASE = TOP + HEIGHT;
const GRID = [0.2, 0.4, 0.6, 0.8];
export const MAX_DRAWN = 150;
const MAX_LABELS = 12;
const LABEL = { letter: 6.6, line: 12, gap: 9, length: 22 };

const point = (belief, uncertainty) => [
  LEFT + SIDE * (belief + uncertainty / 2),
  BASE - HEIGHT * uncertainty,
];
const place = (opinion) => point(opinion.belief, opinion.uncertainty);
const moved = ([x, y]) => `transform: translate(${x}px, ${y}px)`;
const line = (kind, from, to) => h("path", { class: kind, d: `M${from}L${to}` });
const lean = ({ belief, disbelief }) =>
  belief === disbelief ? "uncertainty" : belief > disbelief ? "belief" : "disbelief";

function frame(label, small, ...marks) {
  const corner = (mass, x, y, anchor) =>
    h("text.corner", { class: mass, x, y, "text-anchor": anchor }, mass);
  const grid = GRID.flatMap((t) => [
    line("grid", point(0, t), point(1 - t, t)),
    line("grid", point(t, 0), point(t, 1 - t)),
    line("grid", point(t, 0), point(0, t)),
  ]);
  return h(
    "svg.triangle",
    { class: small && "small", viewBox: "0 0 440 412", role: "img", "aria-label": label },
    h("path.ground", { d: `M${point(0, 0)}L${point(1, 0)}L${point(0, 1)}Z` }),
    grid,
    !small && corner("uncertainty", LEFT + SIDE / 2, TOP - 14, "middle"),
    corner("disbelief", LEFT, BASE + (small ? 36 : 24), "start"),
    corner("belief", LEFT + SIDE, BASE + (small ? 36 : 24), "end"),
    marks,
  );
}

const dot = (kind, opinion, r, title, key) =>
  h(
    "circle.mark",
    { key, class: `${kind} ${lean(opinion)}`, r, style: moved(place(opinion)) },
    h("title", `${title}: ${spoken(opinion)}`),
  );

const overlap = (a, b) => Math.abs(a.y - b.y) < LABEL.line && a.left < b.right && b.left < a.right;

/** Names beside their points, outwards if there is room. One that fits nowhere is left out. */
function labels(entries) {
  const points = entries.map(([, opinion]) => place(opinion));
  const taken = points.map(([x, y]) => ({ y, left: x - LABEL.gap / 2, right: x + LABEL.gap / 2 }));
  const isFree = (box) =>
    box.left >= 0 && box.right <= 2 * LEFT + SIDE && !taken.some((it) => overlap(it, box));
  return entries.slice(0, MAX_LABELS).map(([name, opinion], index) => {
    const text = shortened(name, LABEL.length);
    const [x, y] = points[index];
    const width = text.length * LABEL.letter;
    const box = (anchor, left, y) => ({ anchor, left, right: left + width, y });
    const beside = [box("end", x - LABEL.gap - width, y), box("start", x + LABEL.gap, y)];
    if (opinion.belief > opinion.disbelief) beside.reverse();
    const spot = [...beside, box("middle", x - width / 2, y - LABEL.line - 1)].find(isFree);
    if (!spot) return null;
    taken.push(spot);
    const style = moved([
      { start: spot.left, middle: x, end: spot.right }[spot.anchor],
      spot.y + 4,
    ]);
    return h("text.label.mark", { key: name, "text-anchor": spot.anchor, style }, text);
  });
}

/** One claim: each source as stated and as discounted, and what they come to together. */
export function claimTriangle({ accounts, trusted }, small = false) {
  const drawn = accounts.toSorted((a, b) => b.weight - a.weight).slice(0, MAX_DRAWN);
  const size = small ? 2 : 1;
  const source = ({ source, opinion, discounted }) =>
    h(
      "g",
      { key: source },
      !small && line(`pull ${lean(opinion)}`, place(opinion), place(discounted)),
      !small && dot("stated", opinion, 4, `${source}, as stated`),
      dot("solid", discounted, 5 * size, `${source}, discounted`),
    );
  return frame(
    `Opinion triangle. Together: ${spoken(trusted)}`,
    small,
    h("g", drawn.map(source)),
    !small && h("g", labels(drawn.map((it) => [it.source, it.discounted]))),
    dot("halo", trusted, 13 * size, "Together"),
    dot("together", trusted, 6.5 * size, "Together"),
  );
}

/** Many claims, each at its trusted opinion. */
export const claimsTriangle = (claims) =>
  frame(
    "Opinion triangle of the claims listed",
    false,
    h(
      "g",
      claims.map((it) => dot("solid", it.trusted, 5, it.claim, it.text ?? it.claim)),
    ),
    h("g", labels(claims.map((it) => [it.text ?? it.claim, it.trusted]))),
  );
