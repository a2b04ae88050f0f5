// How a fit fares beside simpler ways. It takes five more fits, so it is only asked for by a click.

import { gauge } from "../charts/bars.js";
import { get, LONG_S } from "../core/api.js";
import { h } from "../core/dom.js";
import { percent, plural, points, second } from "../core/format.js";
import { redraw } from "../core/live.js";
import { button, section, table } from "../parts/blocks.js";
import { agent } from "../parts/text.js";

// By type, or null for claims: `{ isRunning, data, error, time_ms }`.
const runs = new Map();

async function evaluate(type) {
  if (runs.get(type)?.isRunning) return;
  runs.set(type, { isRunning: true });
  redraw();
  const path = type ? ["case-types", type, "evaluation"] : ["evaluation"];
  const outcome = await get(path, { query: { timeout: LONG_S } }).then(
    (data) => ({ data }),
    (error) => ({ error }),
  );
  runs.set(type, { ...outcome, time_ms: Date.now() });
  redraw();
}

function comparison(found, time_ms) {
  if (!found) return h("p.quiet", "Nothing that a source has answered is resolved yet.");
  const ways = [
    [h("b", "Learnt"), found.accuracy, "belief"],
    ["By weight", found.by_weight],
    ["Majority vote", found.majority_vote],
    [["Best source, ", agent(found.best_source.source)], found.best_source.accuracy],
  ];
  const columns = [
    { title: "Way", cell: ([title]) => title },
    { title: "Right", cell: ([, share, tone]) => gauge(share, tone, percent) },
  ];
  return [
    table(columns, ways, () => ({})),
    h(
      "p.quiet",
      `On ${plural(found.cases, "resolved question")}, as of ${second(time_ms)}. `,
      `The calibration error was ${points(found.calibration_error)}.`,
    ),
  ];
}

export function evaluation({ type, slot }) {
  const { isRunning, data, error, time_ms } = runs.get(type) ?? {};
  const ofSlot = () => new Map(Object.entries(data.slots)).get(slot);
  const about = "Answers each resolved question by a fit that lacks its truth. This takes a while.";
  return section(
    "Evaluation",
    button(isRunning ? "Evaluating…" : "Evaluate", () => evaluate(type), {
      "aria-disabled": isRunning && "true",
    }),
    h(
      "div.evaluation",
      { "aria-live": "polite" },
      error && h("p.problem", error.message),
      data === undefined ? h("p.quiet", about) : comparison(type ? ofSlot() : data, time_ms),
    ),
  );
}
