// Claims: first those on which sources disagree, then all.

import { gauge, massBar, massLegend } from "../charts/bars.js";
import { claimsTriangle } from "../charts/triangle.js";
import { h } from "../core/dom.js";
import { chance, count } from "../core/format.js";
import { read } from "../core/live.js";
import { empty, filter, heading, loaded, pager, section, table } from "../parts/blocks.js";
import { remember, stateOpinion } from "../parts/forms.js";
import { restsOn } from "../parts/learnt.js";
import { claimLink } from "../parts/memories.js";
import { verdict } from "../parts/text.js";

// A hurried ranking may overlook recent claims, and improves with no further write.
const RERANK_MS = 15_000;
const COLUMNS = [
  { title: "Claim", cell: (it) => [h("b", claimLink(it.claim, it.text ?? it.claim)), verdict(it.truth)] },
  { title: "Likely", cell: (it) => [h("b", chance(it.probability)), h("small.note", restsOn(it))] },
  { title: "Trusted", cell: (it) => massBar(it.trusted) },
  { title: "Sources", class: "number wide", cell: (it) => count(it.sources) },
  { title: "Conflict", class: "wide", cell: (it) => gauge(it.conflict, "warn") },
];

const listing =
  (parameter, otherwise) =>
  ({ items, next }) => [
    items.length ? table(COLUMNS, items, (it) => ({ key: it.claim })) : h("p.quiet", otherwise),
    pager(next, parameter),
  ];

export function claimsPage({ conflicts, cursor, prefix }) {
  const all = read(["claims"], { limit: 25, cursor, prefix });
  const ranked = { order: "conflict", hurried: true, limit: 8, cursor: conflicts };
  const disputed = read(["claims"], ranked, Math.floor(Date.now() / RERANK_MS));
  const top = heading({
    title: "Claims",
    lede: "What the team believes, once each source is counted by its record.",
    actions: [remember(), stateOpinion()],
  });
  if (all.data?.items.length === 0 && !prefix && !cursor) {
    const opinion = { source: "scout", claim: "db-is-down", belief: 0.7, disbelief: 0.1 };
    return [
      top,
      empty("Nobody has stated an opinion yet. A claim begins with the first:", [
        "opinions",
        opinion,
      ]),
    ];
  }
  const listed = [disputed, all].flatMap((it) => it.data?.items ?? []);
  const distinct = new Map(listed.map((it) => [it.claim, it]));
  return [
    top,
    h(
      "div.columns.wide-first",
      h(
        "div.stack",
        section(
          "Most conflicted",
          massLegend(),
          loaded(disputed, listing("conflicts", "No two sources disagree.")),
        ),
        section(
          "All claims",
          filter("Name begins with", "prefix"),
          loaded(all, listing("cursor", "No claim begins so.")),
        ),
      ),
      section(
        "Where they stand",
        "The claims on this page",
        claimsTriangle([...distinct.values()]),
      ),
    ),
  ];
}
