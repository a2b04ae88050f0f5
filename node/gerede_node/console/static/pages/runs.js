// Runs: a list of them, and one as a timeline with its loops marked.

import { h } from "../core/dom.js";
import { count, plural, second } from "../core/format.js";
import { read } from "../core/live.js";
import { amended } from "../core/place.js";
import { heading, section } from "../parts/blocks.js";
import { empty, loaded, unheard } from "../parts/knowing.js";
import { choices, listing, paged, turn } from "../parts/lists.js";
import { runAlarms, runsTable } from "../parts/runs.js";
import { session } from "../parts/session.js";
import { agent as agentLink, name, some, tag, value } from "../parts/text.js";

const RUNS = 50;
const STEPS = 100;
// How many steps are shown before a loop that is jumped to.
const LEAD = 3;
const MAX_TOOLS = 6;
const FOLDED_CHARS = 200;
const SHAPES = {
  cycle: "The same calls, with the same results",
  failure: "The same call, failing again",
  prose: "The same words",
};

export function runsPage(query, agent) {
  const place = agent === undefined ? ["runs"] : ["agents", agent, "runs"];
  const runs = paged(place, { limit: RUNS, alarm: query.alarm });
  const step = { source: agent ?? "coder", run: "fix-1", tool: "ls", args: {}, result: "a.py" };
  const isOwn = session.signs_for_others || [undefined, session.name].includes(agent);
  const view = (items) => runsTable(items, agent === undefined);
  const none = query.alarm
    ? unheard("No run has looped.")
    : empty("No step has named a run yet.", "Journal one:", isOwn && ["entries", step]);
  const filters = choices("Which runs", [
    ["All", { alarm: null }],
    ["Looped", { alarm: "looping" }],
  ]);
  return [
    heading({
      above: agent === undefined ? undefined : [["Runs", "runs"]],
      title: agent === undefined ? "Runs" : ["Runs of ", agentLink(agent)],
      lede: "What the agents did, step by step, and where they stopped making progress.",
    }),
    section("Latest first", filters, listing(runs, view, none)),
  ];
}

const startAt = (number) => amended({ first: number > LEAD + 1 ? number - LEAD : null });

/** The whole run from left to right, with its loops and the steps that are on this page. */
function overview({ steps, loops }, first) {
  const span = (from, to) => ({
    style: `left: ${((from - 1) / steps) * 100}%; width: ${((to - from + 1) / steps) * 100}%`,
  });
  const last = Math.min(steps, first + STEPS - 1);
  return h(
    "div.overview",
    { "aria-hidden": "true" },
    h(
      "div",
      loops.map((it) => h("i.looped", span(it.steps[0], it.last))),
      steps > STEPS && first <= last && h("i.shown", span(first, last)),
    ),
    h("small", h("span", "step 1"), h("span", `step ${count(steps)}`)),
  );
}

function loop({ shape, steps, last, tools }) {
  const range = `Steps ${count(steps[0])} to ${count(last)}`;
  return h(
    "li",
    { key: steps[0] },
    h("a", { href: startAt(steps[0]) }, range),
    ` · ${SHAPES[shape]}`,
    tools.length > 0 && [": ", some(tools, (it) => h("code", name(it)), MAX_TOOLS)],
  );
}

const folded = (content) => value(content, FOLDED_CHARS);

function step(it) {
  return h(
    "li",
    { key: it.id, class: it.in_loop && "looped" },
    h("span.number", count(it.number)),
    h(
      "div",
      h(
        "header",
        (it.tool ?? it.action) && h("code", name(it.tool ?? it.action)),
        it.error && tag(value(it.error, 60), "warn"),
        it.poll && tag("poll"),
        it.repeats && tag(`repeats step ${count(it.repeats)}`, it.in_loop && "bad"),
        h("time", { datetime: it.at }, second(Date.parse(it.at))),
      ),
      it.text && h("div", folded(it.text)),
      it.args !== undefined && h("div.args", folded(it.args)),
      it.result !== undefined && h("div.result", folded(it.result)),
      it.in_loop && h("span.unseen", "in the loop"),
    ),
  );
}

export function runPage(query, agent, run) {
  const first = Math.max(1, Number.parseInt(query.first) || 1);
  const found = read(["agents", agent, "runs", run]);
  const steps = read(["agents", agent, "runs", run, "steps"], { first, limit: STEPS });
  const from = (text, number) => turn(text, { first: number > 1 ? number : null });
  function timeline({ items, next }) {
    const calls = items.filter((it) => it.tool);
    const bare = calls.length > 0 && calls.every((it) => !("args" in it || "result" in it));
    return [
      bare && h("p.quiet", "No arguments or results were stored with these calls."),
      h("ol.steps", items.map(step)),
      (first > 1 || next) &&
        h(
          "p.pager",
          first > 1 && from("← Earlier steps", Math.min(first - STEPS, found.data.steps)),
          next && from("Later steps →", first + items.length),
        ),
    ];
  }
  const view = (it) => [
    overview(it, first),
    it.loops.length > 0 &&
      section(
        "Loops",
        it.truncated && "The latest; the timeline marks them all",
        h("ul.loops", it.loops.map(loop)),
      ),
    section("Timeline", null, loaded(steps, timeline)),
  ];
  return [
    heading({
      above: [
        ["Runs", "runs"],
        [agent, "runs", agent],
      ],
      title: name(run),
      lede: found.data && [
        `${plural(found.data.steps, "step")} by `,
        agentLink(agent),
        `, from ${second(Date.parse(found.data.started))}.`,
        runAlarms(found.data),
      ],
    }),
    loaded(found, view),
  ];
}
