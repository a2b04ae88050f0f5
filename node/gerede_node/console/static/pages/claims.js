// Claims: first those on which sources disagree, then all.

import { gauge, massBar, massLegend } from "../charts/bars.js";
import { claimsTriangle } from "../charts/triangle.js";
import { LONG_S } from "../core/api.js";
import { h } from "../core/dom.js";
import { chance, count } from "../core/format.js";
import { heading, section, table } from "../parts/blocks.js";
import { remember, stateOpinion } from "../parts/forms.js";
import { empty, unheard } from "../parts/knowing.js";
import { restsOn } from "../parts/learnt.js";
import { choices, filter, listing, paged, turn, wanted } from "../parts/lists.js";
import { claimLink } from "../parts/memories.js";
import { agent, verdict } from "../parts/text.js";

// A hurried ranking may overlook recent claims, and improves with no further write.
const RERANK_MS = 15_000;
// Each ranking is asked for if the one before left claims out, and is shown once it is there.
const QUICK = { hurried: true };
const DEEP = { hurried: true, ranked: 5000, timeout: 60 };
const WHOLE = { ranked: Number.MAX_SAFE_INTEGER, timeout: LONG_S };
const VIEWS = [
  ["All", { resolved: null }],
  ["Open", { resolved: "false" }],
  ["Resolved", { resolved: "true" }],
];
const COLUMNS = [
  {
    title: "Claim",
    cell: (it) => [h("b", claimLink(it.claim, it.text ?? it.claim)), verdict(it.truth)],
  },
  {
    title: "Likely",
    class: "likely",
    cell: (it) => [h("b", chance(it.probability)), h("small.note", restsOn(it))],
  },
  { title: "Trusted", cell: (it) => massBar(it.trusted) },
  { title: "Sources", class: "number wide", cell: (it) => count(it.sources) },
  { title: "Conflict", class: "wide", cell: (it) => gauge(it.conflict, "warn") },
];

const view = (claims) => table(COLUMNS, claims, (it) => ({ key: it.claim }));

function conflicted(source, isWhole) {
  const rank = (effort, variant) =>
    paged(
      ["claims"],
      { order: "conflict", limit: 8, source, ...effort },
      { parameter: "conflicts", variant },
    );
  if (isWhole) return rank(WHOLE);
  const quick = rank(QUICK, Math.floor(Date.now() / RERANK_MS));
  const deep = quick.data?.partial && rank(DEEP);
  return deep?.data && !deep.error ? deep : quick;
}

export function claimsPage({ source, resolved, ranked, cursor }) {
  const contains = wanted();
  const all = paged(["claims"], { limit: 25, contains, source, resolved });
  const disputed = conflicted(source, ranked === "all");
  const top = heading({
    above: source ? [["Claims", "claims"]] : undefined,
    title: source ? ["Claims that ", agent(source), " has spoken on"] : "Claims",
    lede: "What the team believes, once each source is counted by its record.",
    actions: !source && [remember(), stateOpinion()],
  });
  if (all.data?.items.length === 0 && !(contains || source || resolved || cursor)) {
    const opinion = { source: "scout", claim: "db-is-down", belief: 0.7, disbelief: 0.1 };
    const invitation = "A claim begins with the first:";
    return [top, empty("Nobody has stated an opinion yet.", invitation, ["opinions", opinion])];
  }
  const listed = [disputed, all].flatMap((it) => it.data?.items ?? []);
  const distinct = new Map(listed.map((it) => [it.claim, it]));
  const isPartial = disputed.data?.partial;
  return [
    top,
    h(
      "div.columns.wide-first",
      h(
        "div.stack",
        section(
          "Most conflicted",
          massLegend(),
          isPartial &&
            h(
              "p.caution",
              "Only some are ranked, so the worst may be missing. ",
              turn("Rank them all", { ranked: "all", conflicts: null }),
            ),
          listing(disputed, view, !isPartial && unheard("No two sources disagree.")),
        ),
        section(
          "All claims",
          h("div.controls", choices("Which claims", VIEWS), filter()),
          listing(all, view, unheard("No claim fits.")),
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
