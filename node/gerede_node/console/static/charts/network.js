// The nodes on a circle with their links between them. A stroke across links cuts them.

import { h } from "../core/dom.js";
import { plural } from "../core/format.js";
import { redraw } from "../core/live.js";

const [WIDTH, HEIGHT] = [520, 420];
const SEAL = { rays: 48, inner: 33, reach: 18 };
const CLEARANCE = SEAL.inner + SEAL.reach + 8;

let stroke = null;

function layout(count) {
  if (count === 1) return [[WIDTH / 2, HEIGHT / 2 - 20]];
  if (count === 2) return [100, 420].map((x) => [x, HEIGHT / 2 - 20]);
  if (count === 3)
    return [
      [260, 96],
      [420, 312],
      [100, 312],
    ];
  return Array.from({ length: count }, (_, index) => {
    const angle = (2 * Math.PI * index) / count;
    return [WIDTH / 2 + 190 * Math.sin(angle), HEIGHT / 2 - 135 * Math.cos(angle)];
  });
}

/** A digest as a ring of rays, so that nodes with the same records look the same. */
function seal(digest) {
  return Array.from({ length: SEAL.rays }, (_, index) => {
    const length = 3 + (parseInt(digest[index % digest.length], 16) / 15) * (SEAL.reach - 3);
    const turn = `rotate(${(360 * index) / SEAL.rays}deg) translateX(${SEAL.inner}px)`;
    return h("path.ray", { d: "M0,0H1", style: `transform: ${turn} scaleX(${length})` });
  });
}

function drawNode({ name, label, status, error, side }, [x, y], size) {
  const absence = error?.isSilence ? "no answer" : "no status";
  const top = y < HEIGHT / 2 - 30 ? -CLEARANCE - 20 : CLEARANCE + 14;
  return h(
    "g.node",
    {
      key: name,
      class: error?.isSilence ? "down" : `side-${side}`,
      transform: `translate(${x} ${y}) scale(${size})`,
    },
    h("title", name),
    h("circle", { r: SEAL.inner - 4 }),
    h("g", status && seal(status.digest)),
    h("text.name", { y: 7, class: label.length > 4 && "long" }, label),
    h("text.count", { y: top }, status ? plural(status.records, "record") : absence),
    h("text.digest", { y: top + 17 }, status?.digest.slice(0, 8)),
  );
}

function drawLink(link, size, crowded, steer) {
  const toggle = link.state !== "unknown" && steer;
  const [[x1, y1], [x2, y2]] = link.points;
  const length = Math.hypot(x2 - x1, y2 - y1);
  const [from, to] = [CLEARANCE * size, length - CLEARANCE * size];
  // The diagonals of a polygon cross at their middles.
  const middle = from + (to - from) * (crowded ? 0.36 : 0.5);
  const gap = link.state === "cut" ? 20 * size : 0;
  const label = `${link.state === "cut" ? "Mend" : "Cut"} the link between ${link.ends.join(" and ")}`;
  const control = toggle && {
    role: "button",
    tabindex: 0,
    "aria-label": label,
    onclick: () => toggle(link),
    onkeydown(event) {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      toggle(link);
    },
  };
  const angle = (Math.atan2(y2 - y1, x2 - x1) * 180) / Math.PI;
  return h(
    "g.link",
    { key: link.key, class: link.state, transform: `translate(${x1} ${y1}) rotate(${angle})` },
    h("path.wire", { d: `M${from},0H${middle - gap}M${to},0H${middle + gap}` }),
    link.state === "unknown" && h("title", "Neither end answers, so this link cannot be told."),
    (toggle || gap > 0) &&
      h(
        "g.switch",
        { ...control, transform: `translate(${middle}) scale(${size})` },
        toggle && h("title", label),
        h("circle.target", { r: 26 }),
        h("circle.knob", { r: 11 }),
        h("path.slash", { d: "M-5,5L-1,-5M1,5L5,-5" }),
      ),
  );
}

const turn = (a, b, c) => Math.sign((b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]));
const crosses = ([a, b], [c, d]) =>
  turn(a, b, c) !== turn(a, b, d) && turn(c, d, a) !== turn(c, d, b);

function knife(links, cut) {
  function at(event) {
    const inverse = event.currentTarget.getScreenCTM().inverse();
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(inverse);
    return [x, y];
  }
  return {
    onpointerdown(event) {
      // A finger's stroke scrolls the page.
      if (event.button || event.pointerType === "touch" || event.target.closest(".switch")) return;
      event.currentTarget.setPointerCapture(event.pointerId);
      stroke = [at(event), at(event)];
    },
    onpointermove(event) {
      if (!stroke) return;
      stroke[1] = at(event);
      redraw();
    },
    onpointerup(event) {
      const crossed = stroke
        ? links.filter((it) => crosses([stroke[0], at(event)], it.points))
        : [];
      if (crossed.length) cut(crossed);
    },
    onlostpointercapture() {
      stroke = null;
      redraw();
    },
  };
}

/** `steer`, if given, has `cut(links)` and `mend(links)`. */
export function network({ nodes, links }, steer) {
  const points = layout(nodes.length);
  const size = nodes.length <= 3 ? 1 : Math.min(0.8, 4.6 / nodes.length);
  const pointOf = (name) => points[nodes.findIndex((it) => it.name === name)];
  const placed = links.map((link) => ({ ...link, points: link.ends.map(pointOf) }));
  const toggle = steer && ((link) => (link.state === "cut" ? steer.mend : steer.cut)([link]));
  return h(
    "svg.network",
    {
      class: steer && "steerable",
      viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
      role: "group",
      "aria-label": "Nodes and links",
      ...(steer && knife(placed, steer.cut)),
    },
    h(
      "g",
      placed.map((link) => drawLink(link, size, nodes.length > 3, toggle)),
    ),
    h(
      "g",
      nodes.map((node, index) => drawNode(node, points[index], size)),
    ),
    stroke && h("path.knife", { d: `M${stroke.join("L")}` }),
  );
}
