// One claim: what each source says, and how much of it counts.

import { legend, massBar, massLegend } from "../charts/bars.js";
import { claimTriangle, MAX_DRAWN } from "../charts/triangle.js";
import { h } from "../core/dom.js";
import { chance, fraction, plural } from "../core/format.js";
import { read } from "../core/live.js";
import { href } from "../core/place.js";
import { figure, heading, section, table } from "../parts/blocks.js";
import { stateOpinion } from "../parts/forms.js";
import { empty, loaded } from "../parts/knowing.js";
import { byShare, grounds, restsOn, SHARE } from "../parts/learnt.js";
import { listing, sliced } from "../parts/lists.js";
import { resolveClaim } from "../parts/resolving.js";
import { scored, sidesOfClaim } from "../parts/scores.js";
import { agent, brief, cutShort, name, tag, verdict } from "../parts/text.js";
import { history } from "./records.js";

const SOURCES = 25;
const RECORDS = 8;
const TITLE_CHARACTERS = 120;
const COLUMNS = [
  { title: "Source", cell: (it) => [h("b", agent(it.source)), it.weight === 0 && tag("muted")] },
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

function accounts(answer) {
  const view = (shown) => table(COLUMNS, shown, (it) => ({ key: it.source }));
  return [
    listing(sliced(byShare(answer.accounts), SOURCES, "sources"), view, h("p.quiet", "None.")),
    cutShort(answer, { claim: answer.claim }),
  ];
}

export function claimPage(query, claim) {
  const answer = read(["claims", claim], { explain: true });
  function view(answer) {
    if (!answer.sources && answer.truth === null) {
      return empty("Nobody has an opinion on this claim.", "State one:", [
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
          answer.sources > MAX_DRAWN && `The ${MAX_DRAWN} heaviest; the table has more`,
          claimTriangle(answer),
          key,
          h("p.hint", "The less a source is trusted, the further it is drawn towards uncertainty."),
        ),
        h(
          "div.stack",
          answer.truth !== null && section("Scored", null, scored({ claim }, sidesOfClaim(answer))),
          section("Sources", massLegend(), accounts(answer)),
          section("History", "Newest first", history({ claim }, RECORDS)),
        ),
      ),
    ];
  }
  const { sources, opinions, truth, text } = answer.data ?? {};
  return [
    heading({
      above: [["Claims", "claims"]],
      title: text ? brief(text, TITLE_CHARACTERS) : name(claim),
      lede: answer.data && [
        `${plural(opinions, "opinion")} from ${plural(sources, "source")}`,
        text && [" · ", name(claim)],
        verdict(truth),
      ],
      actions: [
        h("a.button", { href: href(["cluster"], { claim }) }, "Compare nodes"),
        resolveClaim(claim, sidesOfClaim(answer.data)),
        stateOpinion(claim, truth != null),
      ],
    }),
    loaded(answer, view),
  ];
}
