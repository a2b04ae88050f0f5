// One agent: its weight, and the record and conduct behind it.

import { legend } from "../charts/bars.js";
import { coherenceChart } from "../charts/coherence.js";
import { ratingChart } from "../charts/rating.js";
import { h } from "../core/dom.js";
import { count, fraction, plural } from "../core/format.js";
import { read } from "../core/live.js";
import { href } from "../core/place.js";
import { empty, figure, heading, loaded, pager, section, table } from "../parts/blocks.js";
import { mute } from "../parts/forms.js";
import { runsTable } from "../parts/runs.js";
import { agent as agentLink, ago, alarms, link, name, tag, value } from "../parts/text.js";

const PERIODS = 120;
const ENTRIES = 12;
const FACTS = 12;
const RUNS = 6;
const ALARMS = {
  collapsed: "Its behaviour has narrowed to a few moves.",
  death_spiral: "Its results have fallen suddenly and far.",
  erratic: "Its behaviour is too scattered.",
  looping: "It keeps repeating itself.",
  low_richness: "Its journal says little that is new.",
};

function equation({ weight, muted, opinion, coherence }, policy) {
  const earned = opinion.belief + opinion.uncertainty * coherence.prior;
  const sum = `belief ${fraction(opinion.belief)} + uncertainty ${fraction(opinion.uncertainty)} × prior ${fraction(coherence.prior)}`;
  const measured = (what) =>
    coherence[what] === null ? "not measured yet" : `${what} ${fraction(coherence[what])}`;
  const isByLoop = coherence.entropy === null && coherence.temporal_factor < 1;
  const temporal = isByLoop ? "from its recent runs" : measured("entropy");
  return h(
    "dl.figures.equation",
    figure("Weight", fraction(weight), "what its word counts for"),
    muted && figure("Muted", "0", "until it is unmuted"),
    figure(
      "Earned",
      fraction(Math.min(earned, policy.max_weight)),
      earned > policy.max_weight ? "the most there is" : sum,
    ),
    figure("Temporal", fraction(coherence.temporal_factor), temporal),
    figure("Richness", fraction(coherence.richness_factor), measured("richness")),
    figure(
      "Distance",
      fraction(coherence.distance_factor),
      policy.distance_rate ? "from its mission" : "not in use",
    ),
  );
}

function rating({ agent, rating }, derivations, policy) {
  const outcome = { source: "reviewer", agent, score: 1 };
  const view = ({ items }) =>
    items.length
      ? [
          ratingChart(items, policy.period_seconds * 1000),
          legend(
            ["curve", "rating"],
            ["band", "± one deviation"],
            ["disbelief", "a surprising period"],
          ),
        ]
      : empty("It has no outcomes. Resolve a claim that it spoke on, or score it:", [
          "outcomes",
          outcome,
        ]);
  const aside = `${Math.round(rating.rating)} ± ${count(rating.deviation)} from ${plural(rating.outcomes, "outcome")}`;
  return section("Rating", aside, loaded(derivations, view));
}

function conduct({ coherence }, steps, policy) {
  const { entropy, entries, temporal_factor, optimal_entropy } = coherence;
  const excused = entropy !== null && temporal_factor === 1 && entropy !== optimal_entropy;
  const why =
    entropy === null || entries < policy.window
      ? `The curve applies from ${policy.window} entries of prose in a row.`
      : "It is above the curve, as nothing else in its journal suggests trouble.";
  return section(
    "Coherence",
    "Temporal factor, by the entropy of its behaviour",
    coherenceChart(
      coherence,
      steps.map((it) => it.coherence),
      policy,
    ),
    entropy !== null && legend(["together", "now"], ["uncertainty", "after earlier entries"]),
    (excused || entropy === null || entries < policy.window) && h("p.quiet", why),
  );
}

function journal(agent, { items, next }) {
  const entry = { source: agent, action: "read", text: "Opened the logs" };
  if (!items.length) return empty("Its journal is empty. Add a step:", ["entries", entry]);
  const step = ({ id, action, tool, text, repeated }) =>
    h(
      "li",
      { key: id, class: repeated && "repeated" },
      h("span", (tool ?? action) && h("code", name(tool ?? action)), (text || !tool) && value(text, 400)),
      repeated && tag("repeated", "bad"),
      ago(id),
    );
  return [h("ol.talk.journal", items.map(step)), pager(next, "entries")];
}

function lineage({ items, next }) {
  if (!items.length) return h("p.quiet", "No fact has reached it.");
  const body = (it) => it.body !== null && h("small.note", value(it.body, 80));
  const teller = (it) =>
    it.body !== null &&
    it.body_from !== it.from &&
    h("small.note", "body from ", agentLink(it.body_from));
  const columns = [
    { title: "Fact", cell: (it) => [link("facts", it.fact), body(it)] },
    { title: "From", cell: (it) => [agentLink(it.from), teller(it)] },
    { title: "Since", class: "number", cell: (it) => ago(it.since) },
  ];
  return [table(columns, items, (it) => ({ key: it.fact })), pager(next, "facts")];
}

export function agentPage(query, agent) {
  const trust = read(["trust", agent]);
  const policy = read(["policy"]);
  const derivations = read(["trust", agent, "derivations"], { limit: PERIODS });
  const steps = read(["trust", agent, "coherence"], { limit: ENTRIES, cursor: query.entries });
  const runs = read(["agents", agent, "runs"], { limit: RUNS }).data?.items ?? [];
  const known = read(["agents", agent, "lineage"], { limit: FACTS, cursor: query.facts });
  const view = (trust, policy) => [
    equation(trust, policy),
    h(
      "div.columns",
      rating(trust, derivations, policy),
      conduct(trust, steps.data?.items ?? [], policy),
      section(
        "Journal",
        `${count(trust.coherence.entries)} in all, newest first`,
        loaded(steps, (it) => journal(agent, it)),
      ),
      runs.length > 0 &&
        section("Runs", h("a", { href: href(["runs", agent]) }, "All its runs"), runsTable(runs)),
      section("Knows", null, loaded(known, lineage)),
    ),
  ];
  return [
    heading({
      above: [["Agents", "agents"]],
      title: name(agent),
      lede: trust.data && [
        trust.data.alarms.map((it) => ALARMS[it]).join(" ") || "No alarms.",
        alarms(trust.data),
      ],
      actions: trust.data && mute(trust.data),
    }),
    loaded(trust, (trust) => loaded(policy, (policy) => view(trust, policy))),
  ];
}
