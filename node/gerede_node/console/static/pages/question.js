// A claim or a fused slot in the one shape that the review queue shows.

import { read } from "../core/live.js";
import { subjectOf } from "../parts/queue.js";
import { sidesOfClaim, sidesOfSlot } from "../parts/scores.js";
import { mayResolve } from "../parts/session.js";

function side({ opinion: { belief, disbelief } }) {
  return belief === disbelief ? "unsure" : belief > disbelief;
}

function ofClaim(answer) {
  const isTrue = answer.probability >= 0.5;
  // A claim's shares are towards true, and a slot's towards its favourite.
  const accounts = (answer.accounts ?? []).map((it) => ({
    ...it,
    value: side(it),
    share: isTrue ? it.share : -it.share,
  }));
  const candidates = [true, false].map((value) => ({
    value,
    probability: value ? answer.probability : 1 - answer.probability,
    sources: accounts.filter((it) => it.value === value).map((it) => it.source),
  }));
  const { probability } = candidates[isTrue ? 0 : 1];
  const sides = sidesOfClaim(answer);
  return { ...answer, value: isTrue, probability, candidates, accounts, sides };
}

function ofSlot(answer, definition) {
  if (!answer?.candidates) return null;
  const given = new Set(answer.candidates.map((it) => JSON.stringify(it.value)));
  const allowed = definition?.values ?? (definition?.type === "boolean" ? [true, false] : []);
  const others = allowed.filter((it) => !given.has(JSON.stringify(it)));
  return {
    accounts: [],
    ...answer,
    candidates: [...answer.candidates, ...others.map((value) => ({ value, sources: [] }))],
    sides: sidesOfSlot(answer),
  };
}

/** A key must go on meaning the same candidate when a new row or fit changes their order. */
function numbered(item, question) {
  if (!question) return null;
  const json = (it) => JSON.stringify(it.value);
  item.order = [...new Set([...(item.order ?? []), ...question.candidates.map(json)])];
  const candidates = question.candidates
    .map((it) => ({ ...it, number: item.order.indexOf(json(it)) + 1 }))
    .sort((a, b) => a.number - b.number);
  return { ...question, candidates };
}

/** A reading of an item of the queue. Its data is null if the slot has since been emptied. */
export function questionOf(item, definition) {
  const { type, name, slot } = item;
  const reading = read(type ? ["cases", type, name] : ["claims", name], { explain: true });
  const [answer, isAllowed] = [reading.data, mayResolve(subjectOf(item))];
  if (!answer || isAllowed === undefined) return { ...reading, data: undefined };
  const question = numbered(item, type ? ofSlot(answer.slots[slot], definition) : ofClaim(answer));
  return { ...reading, data: question && { ...question, isAllowed } };
}
