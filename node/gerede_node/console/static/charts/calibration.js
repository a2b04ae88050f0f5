// How often answers were right, against how likely they were said to be.

import { h } from "../core/dom.js";
import { count, percent, plural, points } from "../core/format.js";
import { table } from "../parts/blocks.js";
import { plot, polyline } from "./plot.js";

const AXIS = { range: [0, 1], ticks: [0, 0.25, 0.5, 0.75, 1], text: percent };
const COLUMNS = [
  { title: "Said to be", cell: (it) => `${percent(it.probability)} likely` },
  { title: "Were right", class: "number", cell: (it) => percent(it.accuracy) },
  { title: "Answers", class: "number", cell: (it) => count(it.answers) },
];

export function calibration({ calibration: bins, calibration_error }) {
  const most = Math.max(...bins.map((it) => it.answers));
  const label = `Calibration: probabilities are off by ${points(calibration_error)} on average`;
  const marks = (x, y) => [
    h("path.pull", { d: polyline([0, 1].map((it) => [x(it), y(it)])) }),
    h("text.caption", { x: x(0.03), y: y(0.85) }, "too modest"),
    h("text.caption", { x: x(0.97), y: y(0.08), "text-anchor": "end" }, "too sure"),
    bins.map(({ answers, probability, accuracy }) =>
      h(
        "circle.solid.belief",
        { cx: x(probability), cy: y(accuracy), r: 3 + 8 * Math.sqrt(answers / most) },
        h(
          "title",
          `${plural(answers, "answer")} at ${percent(probability)}: ${percent(accuracy)} right`,
        ),
      ),
    ),
  ];
  return [
    plot(label, AXIS, AXIS, marks),
    h("p.hint", "Across: the probability given. Up: how often it was right."),
    table(COLUMNS, bins, () => ({})),
  ];
}
