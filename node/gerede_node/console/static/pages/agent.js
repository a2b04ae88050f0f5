// One agent: its weight, and the record and conduct behind it.

import { legend } from "../charts/bars.js";
import { coherenceChart } from "../charts/coherence.js";
import { ratingChart } from "../charts/rating.js";
import { h } from "../core/dom.js";
import { count, fraction, plural } from "../core/format.js";
import { read } from "../core/live.js";
import { href } from "../core/place.js";
import { figure, heading, section, table } from "../parts/blocks.js";
import { mute } from "../parts/forms.js";
import { empty, loaded, unheard } from "../parts/knowing.js";
import { listing, paged } from "../parts/lists.js";
import { runsTable } from "../parts/runs.js";
import { operator, session } from "../parts/session.js";
import { agent as agentLink, ago, alarms, link, name, tag, value } from "../parts/text.js";
import { history } from "./records.js";

const PERIODS = 120;
const ENTRIES = 12;
const FACTS = 12;
const RUNS = 6;
const MUTES = 3;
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
  const outcome = { source: operator(), agent, score: 1 };
  const view = (periods) => [
    ratingChart(periods, policy.period_seconds * 1000),
    legend(["curve", "rating"], ["band", "± one deviation"], ["disbelief", "a surprising period"]),
  ];
  const none = empty(
    "It has no outcomes.",
    "Resolve a claim that it spoke on, or score it:",
    agent !== outcome.source && ["outcomes", outcome],
  );
  const aside = `${Math.round(rating.rating)} ± ${count(rating.deviation)} from ${plural(rating.outcomes, "outcome")}`;
  return section("Rating", aside, listing(derivations, view, none));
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

function journal(agent, steps) {
  const entry = { source: agent, action: "read", text: "Opened the logs" };
  const isOwn = session.signs_for_others || agent === session.name;
  const none = empty("Its journal is empty.", "Add a step:", isOwn && ["entries", entry]);
  const step = ({ id, action, tool, text, repeated }) =>
    h(
      "li",
      { key: id, class: repeated && "repeated" },
      h(
        "span",
        (tool ?? action) && h("code", name(tool ?? action)),
        (text || !tool) && value(text, 400),
      ),
      repeated && tag("repeated", "bad"),
      ago(id),
    );
  return listing(steps, (items) => h("ol.talk.journal", items.map(step)), none);
}

function lineage(items) {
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
  return table(columns, items, (it) => ({ key: it.fact }));
}

function leads(agent) {
  const lead = (text, names, query) => h("a", { href: href(names, query) }, text);
  return h(
    "nav.leads",
    { "aria-label": "More about it" },
    lead("Its claims", ["claims"], { source: agent }),
    lead("Its rows in cases", ["records"], { source: agent, kind: "row" }),
    lead("Its outcomes", ["records"], { agent, kind: "outcome" }),
    lead("Its runs", ["runs", agent]),
    lead("All that it wrote", ["records"], { source: agent }),
  );
}

function details(trust, policy) {
  const { agent } = trust;
  const part = (parameter, limit, ...names) => paged(names, { limit }, { parameter });
  const steps = part("entries", ENTRIES, "trust", agent, "coherence");
  const runs = part("runs", RUNS, "agents", agent, "runs");
  const known = part("facts", FACTS, "agents", agent, "lineage");
  const mutes = { agent, kind: "mute" };
  const wasMuted = read(["records"], { ...mutes, live: true, limit: 1 }).data?.items.length > 0;
  const entries = `${count(trust.coherence.entries)} in all, newest first`;
  return [
    leads(agent),
    equation(trust, policy),
    h(
      "div.columns",
      wasMuted &&
        h("div.across", section("Mutes", "Newest first", history(mutes, MUTES, null, "mutes"))),
      rating(trust, part("periods", PERIODS, "trust", agent, "derivations"), policy),
      conduct(trust, steps.data?.items ?? [], policy),
      section("Journal", entries, journal(agent, steps)),
      section("Runs", "Latest first", listing(runs, runsTable, unheard("No step names a run."))),
      section("Knows", null, listing(known, lineage, unheard("No fact has reached it."))),
    ),
  ];
}

export function agentPage(query, agent) {
  // Any name has a newcomer's trust, but only an agent is on the list.
  const [listed, policy] = [read(["trust"], { agent }), read(["policy"])];
  const trust = listed.data?.items[0];
  const similar = h("a", { href: href(["agents"], { name: agent }) }, "Look for similar names");
  const view = () =>
    trust
      ? loaded(policy, (it) => details(trust, it))
      : unheard("No record is by or about an agent of this name. ", similar);
  const state = trust && [
    trust.alarms.map((it) => ALARMS[it]).join(" ") || "No alarms.",
    alarms(trust),
  ];
  return [
    heading({
      above: [["Agents", "agents"]],
      title: name(agent),
      lede: listed.data && (state ?? "Not heard of."),
      actions: trust && mute(trust),
    }),
    loaded(listed, view),
  ];
}
