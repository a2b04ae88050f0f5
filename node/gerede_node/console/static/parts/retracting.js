// The form that takes a record back, and says what that will and will not undo.

import { h } from "../core/dom.js";
import { opener } from "./dialog.js";
import { loaded } from "./knowing.js";
import { scoresOf } from "./scores.js";
import { may, session } from "./session.js";
import { told } from "./talk.js";
import { name } from "./text.js";

const SIDE = "It stops counting. What its source had said before holds again.";
// By kind: where it is posted, and what retracting one does.
const KINDS = new Map([
  ["opinion", ["opinions", SIDE]],
  ["memory", ["memories", SIDE]],
  ["row", ["rows", SIDE]],
  ["resolution", ["resolutions", "Truth and scores go by any other resolution, or are undone."]],
  ["alias", ["aliases", "The two values stop counting as one, and scores follow."]],
  ["closing", ["closings", "The case is open or closed by its other closings, or else open."]],
  ["outcome", ["outcomes", "Ratings are worked out again without it."]],
  ["mute", ["mutes", "The agent is muted or not by the last of its other mutes."]],
]);

/** A source cannot dodge a loss by taking back the side that it was scored on. */
function onScore(record, signer) {
  const { source } = record;
  const fate =
    signer === source
      ? " keeps its score, right or wrong: a source cannot take back what it was scored on."
      : " is scored again as if it had not written this.";
  const view = ({ scores, truncated }) =>
    (truncated || Object.hasOwn(scores, source)) &&
    h("p.caution", "This is resolved. ", name(source), fate);
  return loaded(scoresOf(record), view);
}

export function retract(record) {
  const { id, kind, source } = record;
  const [path, effect] = KINDS.get(kind) ?? [];
  const isAllowed = may(path) && (session.signs_for_others || source === session.name);
  const form = {
    title: `Retract this ${kind}`,
    subject: told(record),
    effect: (values) => [effect, effect === SIDE && onScore(record, values.source)],
    path: "retractions",
    record: () => ({ target: id }),
    verb: "Retract",
    done: "Retracted.",
  };
  const attributes = { class: "plain", "aria-label": `Retract the ${kind} of ${source}` };
  return isAllowed && opener("Retract", form, attributes);
}
