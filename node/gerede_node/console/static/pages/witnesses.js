// One claim or case as each node sees it, side by side.

import { massBar } from "../charts/bars.js";
import { claimTriangle } from "../charts/triangle.js";
import { getAll } from "../core/api.js";
import { askAll } from "../core/cluster.js";
import { h } from "../core/dom.js";
import { chance, plural } from "../core/format.js";
import { watch } from "../core/live.js";
import { amend } from "../core/place.js";
import { section } from "../parts/blocks.js";
import { lines } from "../parts/folding.js";
import { empty, loaded, verdictOn } from "../parts/knowing.js";
import { restsOn } from "../parts/learnt.js";
import { claimLink, wordsOf } from "../parts/memories.js";
import { slotValue } from "../parts/slots.js";
import { link, name, nothing, tag, verdict } from "../parts/text.js";

const TITLE = "As each node sees it";
const MAX_SOURCES = 6;
const MAX_OFFERED = 50;

// By name: every subject that has been on offer. Neither the menu nor its default may shift under
// the user's hand while records arrive.
const offered = new Map();

/** A subject is its path in the API, if a record or a URL's query names one. */
function subjectOf({ claim, type, case: name }) {
  if (claim) return ["claims", claim];
  return type && name ? ["cases", type, name] : null;
}

const linkTo = (subject) => (subject[0] === "claims" ? claimLink(subject[1]) : link(...subject));

/** Adds the subjects of these records, those with the most sources first. */
function offer(records) {
  const groups = Map.groupBy(records.filter(subjectOf), (it) => JSON.stringify(subjectOf(it)));
  const voices = ([, group]) => new Set(group.map((it) => it.source)).size;
  for (const [key] of [...groups].sort((a, b) => voices(b) - voices(a))) {
    if (offered.size < MAX_OFFERED) offered.set(key, JSON.parse(key));
  }
}

const textOf = ([kind, ...names]) => (kind === "claims" ? wordsOf(names[0]) : names.join(" / "));

/** It offers recent subjects, and takes any claim's name, or TYPE / CASE. */
function picker() {
  async function choose(input) {
    const text = input.value.trim();
    if (!text) return;
    input.value = "";
    const [type, title] = text.split(/\s*\/\s*(.*)/s);
    const types = title ? await getAll(["case-types"], {}).catch(() => []) : [];
    const typed = types.some((it) => it.name === type) && ["cases", type, title];
    const known = [...offered.values()].find((it) => textOf(it) === text);
    const [kind, first, second] = known || typed || ["claims", text];
    const claim = kind === "claims" ? first : null;
    amend({ claim, type: claim ? null : first, case: second });
  }
  const input = {
    type: "search",
    dir: "auto",
    list: "subjects",
    placeholder: "Claim, or type / case",
    "aria-label": "Claim or case to compare",
    onchange: (event) => choose(event.target),
  };
  const option = ([key, it]) => h("option", { key, value: textOf(it) });
  return [h("input.picker", input), h("datalist", { id: "subjects" }, [...offered].map(option))];
}

function claimSeen(answer) {
  const byWeight = answer.accounts.toSorted((a, b) => b.weight - a.weight);
  // By name, so that a source is in the same line for each node.
  const heaviest = byWeight.slice(0, MAX_SOURCES).sort((a, b) => a.source.localeCompare(b.source));
  const voice = (it) => h("li", { key: it.source }, name(it.source), massBar(it.discounted));
  const unlisted = answer.sources - byWeight.length;
  return [
    claimTriangle(answer, true),
    h(
      "p.reading",
      h("strong", chance(answer.probability)),
      h("small", { title: restsOn(answer) }, "likely"),
    ),
    verdict(answer.truth),
    h("ul.voices", lines([...heaviest, ...byWeight.slice(MAX_SOURCES)], MAX_SOURCES, voice)),
    unlisted > 0 && h("p.quiet", `${plural(unlisted, "other")} on the claim's page`),
    !answer.sources && h("p.quiet", "Has heard no opinion"),
  ];
}

function caseSeen({ slots, rows, closed }) {
  if (!rows && !closed && !Object.values(slots).some(Boolean)) return nothing("Not heard of");
  const slot = ([title, answer]) => [h("dt", name(title)), h("dd", slotValue(answer))];
  return [
    h("dl.pairs", Object.entries(slots).map(slot)),
    h("p.quiet", plural(rows, "row"), closed && tag("closed")),
  ];
}

/** A node that runs and has not heard of the subject has answered too. */
const hasAnswered = (node, { data, error }) => data || (node.status && error.status === 404);

function agreement(nodes, answers) {
  const given = answers.filter((it, index) => hasAnswered(nodes[index], it));
  const distinct = new Set(given.map((it) => JSON.stringify(it.data))).size;
  if (distinct > 1) return tag(`${distinct} different answers`, "warn");
  if (given.length < 2) return null;
  return given.length < nodes.length
    ? tag(`the same answer from ${given.length} of ${nodes.length}`)
    : tag("the same answer", "good");
}

function compare(nodes, subject) {
  const isClaim = subject[0] === "claims";
  const names = nodes.map((node) => node.name);
  const load = (signal) => askAll(names, subject, { explain: isClaim || null }, signal);
  const answers = watch(JSON.stringify([subject, names]), load, { always: true });
  function witness(node, answer) {
    const { data, error } = answer;
    const isRefusal = error?.status === 404 && !hasAnswered(node, answer);
    return h(
      "article.witness",
      { key: node.name, class: `side-${node.side}`, "aria-label": `Seen by ${node.name}` },
      h("h3.side", name(node.name)),
      data
        ? (isClaim ? claimSeen : caseSeen)(data)
        : h("span.quiet", { title: error.message }, isRefusal ? "Refused" : verdictOn(error)),
    );
  }
  return loaded(answers, (all) => [
    h("p.subject", linkTo(subject), agreement(nodes, all)),
    h(
      "div.witnesses",
      nodes.map((node, index) => witness(node, all[index])),
    ),
  ]);
}

export function witnesses({ nodes }, recent, query) {
  const asked = subjectOf(query);
  if (asked) offered.set(JSON.stringify(asked), asked);
  offer(recent.data?.items ?? []);
  const subject = asked ?? offered.values().next().value;
  if (subject) return section(TITLE, picker(), compare(nodes, subject));
  const opinion = { source: "scout", claim: "db-is-down", vote: true };
  const invitation = () =>
    empty("Nothing has been said lately.", "State an opinion, and see it reach every node:", [
      "opinions",
      opinion,
    ]);
  return section(TITLE, picker(), loaded(recent, invitation));
}
