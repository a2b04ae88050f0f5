// One claim: what each source says, and how much of it counts.

import { legend, massBar, massLegend } from "../charts/bars.js";
import { claimTriangle } from "../charts/triangle.js";
import { h } from "../core/dom.js";
import { chance, count, fraction, plural } from "../core/format.js";
import { read } from "../core/live.js";
import { href } from "../core/place.js";
import { empty, figure, heading, loaded, pager, section, table } from "../parts/blocks.js";
import { retract, stateOpinion } from "../parts/forms.js";
import { byShare, grounds, restsOn, SHARE } from "../parts/learnt.js";
import { resolveClaim } from "../parts/resolving.js";
import { scored, sidesOfClaim } from "../parts/scores.js";
import { talk } from "../parts/talk.js";
import { agent, name, value, verdict } from "../parts/text.js";

const SOURCES = 25;
const RECORDS = 8;
const TITLE_CHARACTERS = 120;
const COLUMNS = [
  { title: "Source", cell: (it) => h("b", agent(it.source)) },
  { title: "As stated", cell: (it) => massBar(it.opinion) },
  { title: "Weight", class: "number wide", cell: (it) => `× ${fraction(it.weight)}` },
  { title: "Discounted", class: "wide", cell: (it) => massBar(it.discounted) },
  SHARE,
];

function figures(answer) {
  const { probability, truth, trusted, conflict } = answer;
  return h(
    "dl.figures",
    figure("Likely", chance(probability), truth === null ? grounds(answer, {}) : restsOn(answer)),
    figure("Belief", fraction(trusted.belief), "evidence for"),
    figure("Disbelief", fraction(trusted.disbelief), "evidence against"),
    figure("Uncertainty", fraction(trusted.uncertainty), "evidence lacking"),
    figure("Conflict", fraction(conflict), "1 when the sides cancel"),
  );
}

function accounts({ accounts, sources, truncated }, query) {
  const first = Number(query.sources) || 0;
  const shown = byShare(accounts).slice(first, first + SOURCES);
  return [
    table(COLUMNS, shown, (it) => ({ key: it.source })),
    truncated &&
      h("p.quiet", `Only ${count(accounts.length)} of the ${count(sources)} sources are listed.`),
    pager(first + SOURCES < accounts.length ? first + SOURCES : null, "sources"),
  ];
}

export function claimPage(query, claim) {
  const answer = read(["claims", claim], { explain: true });
  const records = read(["records"], {
    claim,
    live: true,
    order: "newest",
    limit: RECORDS,
    cursor: query.cursor,
  });
  const history = ({ items, next }) => [talk(items, (it) => retract(it, it.kind)), pager(next)];
  function view(answer) {
    if (!answer.sources && answer.truth === null) {
      return empty("Nobody has an opinion on this claim yet:", [
        "opinions",
        { source: "scout", claim, vote: true },
      ]);
    }
    const key = legend(
      ["stated", "as stated"],
      ["solid", "discounted"],
      ["together", "all together"],
    );
    return [
      answer.text?.length > TITLE_CHARACTERS && h("p.prose", name(answer.text)),
      figures(answer),
      h(
        "div.columns.narrow-first",
        section(
          "Opinion triangle",
          null,
          claimTriangle(answer),
          key,
          h("p.hint", "The less a source is trusted, the further it is drawn towards uncertainty."),
        ),
        h(
          "div.stack",
          answer.truth !== null && section("Scored", null, scored({ claim }, sidesOfClaim(answer))),
          section("Sources", massLegend(), accounts(answer, query)),
          section("History", "Newest first", loaded(records, history)),
        ),
      ),
    ];
  }
  const { sources, opinions, truth, text } = answer.data ?? {};
  return [
    heading({
      above: [["Claims", "claims"]],
      title: text ? value(text, TITLE_CHARACTERS) : name(claim),
      lede: answer.data && [
        `${plural(opinions, "opinion")} from ${plural(sources, "source")}`,
        text && [" · ", name(claim)],
        verdict(truth),
      ],
      actions: [
        h("a.button", { href: href(["cluster"], { claim }) }, "Compare nodes"),
        resolveClaim(claim, sidesOfClaim(answer.data)),
        stateOpinion(claim),
      ],
    }),
    loaded(answer, view),
  ];
}
