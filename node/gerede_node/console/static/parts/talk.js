// Records, each told as a sentence.

import { h } from "../core/dom.js";
import { fraction, words } from "../core/format.js";
import { fitHref, fitTitle } from "./learnt.js";
import { claimLink } from "./memories.js";
import { agent, ago, link, name, value, when } from "./text.js";

const claim = (record) => claimLink(record.claim, record.text);
const file = (record) => link("cases", record.type, record.case);
const fact = (record) => link("facts", record.fact);

function stance({ evidence: [support, against] = [0, 0] }) {
  if (support === against) return "is unsure of ";
  return support > against ? "believes " : "doubts ";
}

const PREDICATES = {
  opinion: (it) => [stance(it), claim(it)],
  memory: (it) => ["remembers ", claim(it)],
  outcome: (it) => [
    ["scores ", agent(it.agent), ` ${fraction(it.score)}`],
    it.opponent && [" against ", agent(it.opponent)],
  ],
  resolution: (it) => [
    ["resolves ", it.claim ? claim(it) : [name(it.slot), " of ", file(it)]],
    [" as ", value(it.truth, 40)],
  ],
  profile: (it) => ["describes ", agent(it.agent)],
  entry: (it) => (it.tool ? ["calls ", name(it.tool)] : ["notes “", value(it.text, 60), "”"]),
  case_type: (it) => ["defines ", link("cases", it.name)],
  row: (it) => ["gives ", value(it.value, 40), " as ", name(it.slot), " of ", file(it)],
  alias: (it) => [
    ["equates ", value(it.value, 40), " with ", value(it.same_as, 40), " as ", name(it.slot)],
    it.case ? [" of ", file(it)] : [" of every ", link("cases", it.type)],
  ],
  closing: (it) => [it.closed === false ? "reopens " : "closes ", file(it)],
  listener: (it) => (it.listening === false ? "stops listening" : "starts listening"),
  announcement: (it) => ["announces ", fact(it)],
  absorption: (it) =>
    it.agent ? ["tells ", agent(it.agent), " ", fact(it)] : ["learns ", fact(it)],
  delivery: (it) => ["hears ", fact(it)],
  receipt: () => "reads its inbox",
  fit: (it) => [
    "fits a model to ",
    h("a", { href: fitHref(it) }, it.slot ? fitTitle(it) : "the claims"),
    it.parts > 1 && ` (part ${it.part + 1} of ${it.parts})`,
  ],
  retraction: () => "retracts a record",
  erasure: () => "erases some records",
  expiry: (it) => ["expires the journal entries from before ", when(Date.parse(it.before))],
  mute: (it) => [it.muted === false ? "unmutes " : "mutes ", agent(it.agent)],
  revocation: (it) => ["revokes the tokens of ", agent(it.agent)],
};

export function told(record) {
  const predicate = PREDICATES[record.kind]?.(record) ?? `writes a ${words(record.kind)} record`;
  const note = record.note && h("small.note", value(record.note, 200));
  const isByNode = record.kind === "fit" || record.kind === "expiry";
  const author = isByNode ? ["Node ", name(record.source)] : agent(record.source);
  return h("span", author, " ", predicate, note);
}

/** `action(record)` may put a button after each. */
export const talk = (records, action) =>
  h(
    "ol.talk",
    records.map((it) => h("li", { key: it.id }, told(it), action?.(it), ago(it.id))),
  );
