// A probability, what it rests on, and each source's share in it.

import { shareBar } from "../charts/bars.js";
import { h } from "../core/dom.js";
import { chance, plural, signed } from "../core/format.js";
import { href } from "../core/place.js";
import { agents, name, nothing, some, value } from "./text.js";

const MAX_SPELLINGS = 5;

export const restsOn = ({ basis, learnt_from }) =>
  ({
    resolution: "resolved",
    truths: `learnt from ${plural(learnt_from, "truth")}`,
    agreement: "learnt from agreement alone",
    weights: "by weight",
  })[basis];

/** The page of the fit to a slot or, without one, to claims. */
export const fitHref = ({ type, slot }) =>
  href(slot ? ["learning", type, slot] : ["learning", "claims"]);

export const fitTitle = ({ type, slot }) => (slot ? [name(type), " / ", name(slot)] : "Claims");

/** What an open answer rests on, as a link to its fit. */
export const grounds = (answer, place) => [
  h("a", { href: fitHref(place) }, restsOn(answer)),
  answer.topic && [", in the topic ", name(answer.topic)],
];

export const likelihood = (answer, place) =>
  h("p.likelihood", h("b", chance(answer.probability)), " likely, ", grounds(answer, place));

export const SHARE = {
  title: "Share",
  cell: ({ share }) => h("span.gauge.share", h("span", signed(share)), shareBar(share)),
};

export const byShare = (accounts) =>
  accounts.toSorted((a, b) => Math.abs(b.share) - Math.abs(a.share) || b.weight - a.weight);

/** Who gave a candidate, and in which other spellings. */
export const backing = ({ also, sources }) => [
  also &&
    h(
      "small.also",
      "also ",
      some(also, (it) => h("q", value(it, 60)), MAX_SPELLINGS),
    ),
  h("small", sources.length ? agents(sources) : nothing("Nobody gave this")),
];
