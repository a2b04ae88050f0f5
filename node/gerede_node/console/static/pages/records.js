// Records, newest first: all of them, or those by, about or on something.

import { h } from "../core/dom.js";
import { words } from "../core/format.js";
import { href } from "../core/place.js";
import { heading, section } from "../parts/blocks.js";
import { unheard } from "../parts/knowing.js";
import { listing, paged } from "../parts/lists.js";
import { claimLink } from "../parts/memories.js";
import { retract } from "../parts/retracting.js";
import { talk } from "../parts/talk.js";
import { agent as agentLink, link } from "../parts/text.js";

const RECORDS = 50;

/** The live records that pass the filters, each with its Retract. */
export function history(filters, limit, none, parameter) {
  const query = { ...filters, live: true, order: "newest", limit };
  return listing(paged(["records"], query, { parameter }), (it) => talk(it, retract), none);
}

const derived = (source) => [
  "These were given directly. Resolutions score it too: see its ",
  h("a", { href: href(["claims"], { source, resolved: true }) }, "resolved claims"),
  " and its ",
  h("a", { href: href(["records"], { source, kind: "row" }) }, "rows"),
  ".",
];

export function recordsPage({ kind, source, agent, claim, type, case: title, fact }) {
  const filters = { kind, source, agent, claim, type, case: title, fact };
  const subject = claim ? claimLink(claim) : fact ? link("facts", fact) : null;
  const file = type && link("cases", ...[type, title].filter(Boolean));
  return [
    heading({
      title: [
        kind ? [h("span.kind", words(kind)), " records"] : "Records",
        source && [" by ", agentLink(source)],
        agent && [" about ", agentLink(agent)],
        (subject || file) && [" on ", subject || file],
      ],
      lede: kind === "outcome" && agent ? derived(agent) : "Without those that were retracted.",
    }),
    section("Newest first", null, history(filters, RECORDS, unheard("There are none."))),
  ];
}
