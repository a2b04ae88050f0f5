// Whom a truth scores right and wrong, or would. The node decides; nothing is matched here.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { fraction } from "../core/format.js";
import { read, watch } from "../core/live.js";
import { loaded } from "./knowing.js";
import { agent, name, nothing, some } from "./text.js";

const MAX_NAMES = 24;

const pathOf = ({ claim, type, case: title }) =>
  claim ? ["claims", claim, "scores"] : ["cases", type, title, "scores"];

/** Who has taken a side, or null if that cannot be told. */
export function sidesOfClaim(answer) {
  if (!answer || answer.truncated) return null;
  return (answer.accounts ?? []).filter((it) => it.opinion.uncertainty < 1).map((it) => it.source);
}

export function sidesOfSlot({ candidates, truncated }) {
  const isPartial = truncated || candidates.some((it) => it.truncated);
  return isPartial ? null : candidates.flatMap((it) => it.sources);
}

function tally({ right, wrong, scores, truncated }, named) {
  const shares = new Map(Object.entries(scores));
  const even = [...shares.keys()].filter((it) => shares.get(it) === 0.5);
  const scored = (source) => {
    const share = shares.get(source);
    return [named(source), share > 0 && share < 1 && h("small", ` ${fraction(share)}`)];
  };
  const line = (label, tone, sources) => [
    h("dt", { class: tone }, label),
    h("dd", sources.length ? some(sources, scored, MAX_NAMES) : nothing("nobody")),
  ];
  return [
    h(
      "dl",
      line("Right", "good", right),
      line("Wrong", "bad", wrong),
      even.length > 0 && line("Neither", null, even),
    ),
    truncated &&
      h("p.quiet", "More are scored than the node lists. Each agent’s page has its own."),
  ];
}

/** `sides` names the sources that have taken one, or is null if they are not all known. */
function report(answer, sides, named) {
  const { resolver, unmatched } = answer;
  const exempt = sides ? " its own side is not scored." : " any side of its own is not scored.";
  return [
    tally(answer, named),
    unmatched && h("p.caution", "This truth matches no candidate."),
    resolver &&
      (!sides || sides.includes(resolver)) &&
      h("p.quiet", "As ", name(resolver), " is the first to resolve it,", exempt),
  ];
}

/** A `subject` is `{ claim }` or `{ type, case, slot }`. */
export const scoresOf = (subject, as_of) => read(pathOf(subject), { slot: subject.slot, as_of });

export function scored(subject, sides, as_of) {
  const view = (it) => it.truth !== null && report(it, sides, agent);
  return h("div.scores", loaded(scoresOf(subject, as_of), view));
}

/** If `source` were to resolve it so. Names are no links here, as a link would leave the form. */
export function supposed(subject, sides, { truth, also }, source) {
  const query = {
    slot: subject.slot,
    truth: JSON.stringify(truth),
    also: JSON.stringify(also),
    source,
  };
  const load = (signal) => get(pathOf(subject), { query, signal });
  const answer = watch("supposed", load, { variant: JSON.stringify([subject, query]) });
  return h(
    "div.scores",
    { "aria-busy": answer.behind && "true" },
    loaded(answer, (it) => report(it, sides, name)),
  );
}
