// One claim or case as each node sees it, side by side.

import { massBar } from "../charts/bars.js";
import { claimTriangle } from "../charts/triangle.js";
import { askAll } from "../core/cluster.js";
import { h } from "../core/dom.js";
import { chance, plural, shortened } from "../core/format.js";
import { watch } from "../core/live.js";
import { amend } from "../core/place.js";
import { empty, loaded, section } from "../parts/blocks.js";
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

function picker(chosen) {
  function onchange(event) {
    const [kind, first, second] = offered.get(event.target.value);
    const claim = kind === "claims" ? first : null;
    amend({ claim, type: claim ? null : first, case: second });
  }
  const option = ([key, [kind, ...names]]) => {
    const text = kind === "claims" ? wordsOf(names[0]) : names.join(" / ");
    return h("option", { key, value: key }, shortened(text, 40));
  };
  const attributes = {
    "aria-label": "Claim or case to compare",
    value: JSON.stringify(chosen),
    onchange,
  };
  return h("select", attributes, [...offered].map(option));
}

function claimSeen(answer) {
  const heaviest = answer.accounts.toSorted((a, b) => b.weight - a.weight).slice(0, MAX_SOURCES);
  const voice = (it) => h("li", { key: it.source }, name(it.source), massBar(it.discounted));
  heaviest.sort((a, b) => a.source.localeCompare(b.source));
  const more = answer.sources - heaviest.length;
  return [
    claimTriangle(answer, true),
    h(
      "p.reading",
      h("strong", chance(answer.probability)),
      h("small", { title: restsOn(answer) }, "likely"),
    ),
    verdict(answer.truth),
    h("ul.voices", heaviest.map(voice)),
    more > 0 && h("p.quiet", `and ${more} more`),
    !answer.sources && h("p.quiet", "Has heard no opinion"),
  ];
}

function caseSeen({ slots, rows, closed }) {
  const slot = ([title, answer]) => [h("dt", name(title)), h("dd", slotValue(answer))];
  return [
    h("dl.pairs", Object.entries(slots).map(slot)),
    h("p.quiet", plural(rows, "row"), closed && tag("closed")),
  ];
}

function compare(nodes, subject) {
  const isClaim = subject[0] === "claims";
  const names = nodes.map((node) => node.name);
  const load = (signal) => askAll(names, subject, { explain: isClaim || null }, signal);
  const answers = watch(JSON.stringify([subject, names]), load, { always: true });
  const witness = (node, answer) =>
    h(
      "article.witness",
      { key: node.name, class: `side-${node.side}`, "aria-label": `Seen by ${node.name}` },
      h("h3.side", name(node.name)),
      answer ? (isClaim ? claimSeen : caseSeen)(answer) : nothing("No answer"),
    );
  return loaded(answers, (all) => {
    const distinct = new Set(all.filter(Boolean).map((it) => JSON.stringify(it))).size;
    const state =
      distinct > 1 ? tag(`${distinct} different answers`, "warn") : tag("the same answer", "good");
    return [
      h("p.subject", linkTo(subject), all.filter(Boolean).length > 1 && state),
      h(
        "div.witnesses",
        nodes.map((node, index) => witness(node, all[index])),
      ),
    ];
  });
}

export function witnesses({ nodes }, recent, query) {
  const asked = subjectOf(query);
  if (asked) offered.set(JSON.stringify(asked), asked);
  offer(recent.data?.items ?? []);
  const subject = asked ?? offered.values().next().value;
  if (subject) return section(TITLE, picker(subject), compare(nodes, subject));
  const opinion = { source: "scout", claim: "db-is-down", vote: true };
  const invitation = () =>
    empty("State an opinion, and see it reach every node:", ["opinions", opinion]);
  return section(TITLE, null, loaded(recent, invitation));
}
