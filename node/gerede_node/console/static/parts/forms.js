// The forms that state, remember and mute. Each is offered only to those who may send it.

import { massBar } from "../charts/bars.js";
import { h } from "../core/dom.js";
import { fraction } from "../core/format.js";
import { href } from "../core/place.js";
import { field, opener, option } from "./dialog.js";
import { wordsOf } from "./memories.js";
import { may } from "./session.js";
import { name, value } from "./text.js";

function masses({ side = "true", sure = "0.9" }) {
  const [belief, disbelief] = side === "true" ? [+sure, 0] : [0, +sure];
  return { belief, disbelief };
}

/** With no `claim`, the form asks for one. */
export function stateOpinion(claim, isResolved) {
  const sure = { name: "sure", type: "range", min: 0, max: 1, step: 0.05, value: 0.9 };
  const fields = (values) => [
    !claim && field("Claim", { name: "claim", required: true }),
    h(
      "fieldset",
      h("legend", "I hold it to be"),
      option("True", { name: "side", value: "true", checked: true }),
      option("False", { name: "side", value: "false" }),
    ),
    field(`How sure: ${fraction(+(values.sure ?? sure.value))}`, sure),
    massBar({ ...masses(values), uncertainty: 1 - (values.sure ?? sure.value) }),
  ];
  const form = {
    title: "State an opinion",
    subject: claim && value(wordsOf(claim)),
    effect: ({ source }) => [
      ["It replaces any earlier opinion of ", name(source)],
      isResolved
        ? ". The claim is resolved, so no score and no probability will change."
        : ", and counts by that source's weight.",
    ],
    fields,
    path: "opinions",
    record: (values) => ({ claim: claim ?? values.claim, ...masses(values) }),
    verb: "State it",
    done: "Opinion stated.",
    then: (values) => claim || (location.hash = href(["claims", values.claim])),
  };
  return may(form.path) && opener(form.title, form, { class: "primary" });
}

export function remember() {
  const form = {
    title: "Remember something",
    effect: ({ source }) => [
      ["It becomes a claim with the vote of ", name(source)],
      ", which others can recall, back and dispute.",
    ],
    fields: () => field("Text", { name: "text", required: true }),
    path: "memories",
    record: ({ text }) => ({ text }),
    verb: "Remember it",
    done: "Remembered.",
  };
  return may(form.path) && opener("Remember", form);
}

export function mute({ agent, muted }) {
  const verb = muted ? "Unmute" : "Mute";
  const effect = muted
    ? "It gets its weight back, and all that it has said counts again."
    : "It gets weight 0. Its rows drop out of cases, and its announcements are not delivered.";
  const form = {
    title: `${verb} this agent`,
    subject: name(agent),
    effect: () => effect,
    path: "mutes",
    record: () => ({ agent, muted: !muted }),
    verb,
    done: `${verb}d.`,
  };
  return may(form.path) && opener(verb, form);
}
