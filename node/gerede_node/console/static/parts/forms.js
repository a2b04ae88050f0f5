// The buttons that write, each shown only to a role that may use it.

import { massBar } from "../charts/bars.js";
import { h } from "../core/dom.js";
import { fraction } from "../core/format.js";
import { href } from "../core/place.js";
import { field, opener, option } from "./dialog.js";
import { may, session } from "./session.js";
import { name } from "./text.js";

function masses({ side = "true", sure = "0.9" }) {
  const [belief, disbelief] = side === "true" ? [+sure, 0] : [0, +sure];
  return { belief, disbelief };
}

/** With no `claim`, the form asks for one. */
export function stateOpinion(claim) {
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
    about: "It replaces this source's earlier opinion, and counts by the source's weight.",
    fields,
    path: "opinions",
    record: (values) => ({ claim: claim ?? values.claim, ...masses(values) }),
    verb: "State it",
    done: "Opinion stated.",
    then: (values) => claim || (location.hash = href(["claims", values.claim])),
  };
  return may("agent") && opener(form.title, form, { class: "primary" });
}

export function remember() {
  const form = {
    title: "Remember something",
    about: "It becomes a claim with your vote, which others can recall, back and dispute.",
    fields: () => field("Text", { name: "text", required: true }),
    path: "memories",
    record: ({ text }) => ({ text }),
    verb: "Remember it",
    done: "Remembered.",
  };
  return may("agent") && opener("Remember", form);
}

export function retract({ id, source }, noun) {
  const form = {
    title: `Retract this ${noun}`,
    about: ["Every answer will be as if ", name(source), " had never written it."],
    path: "retractions",
    record: () => ({ target: id }),
    verb: "Retract",
    done: "Retracted.",
  };
  const allowed = may("admin") || (may("agent") && source === session.name);
  const attributes = { class: "plain", "aria-label": `Retract the ${noun} of ${source}` };
  return allowed && opener("Retract", form, attributes);
}

export function mute({ agent, muted }) {
  const verb = muted ? "Unmute" : "Mute";
  const effect = muted
    ? " gets its weight back, and all that it has said counts again."
    : " gets weight 0. Its rows drop out of cases, and its announcements are not delivered.";
  const form = {
    title: `${verb} this agent`,
    about: [name(agent), effect],
    path: "mutes",
    record: () => ({ agent, muted: !muted }),
    verb,
    done: `${verb}d.`,
  };
  return may("admin") && opener(verb, form);
}
