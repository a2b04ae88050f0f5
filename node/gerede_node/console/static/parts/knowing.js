// The one way to say what is known. "No" is for the pages to say; here are the other answers.

import { token } from "../core/api.js";
import { h } from "../core/dom.js";
import { plural, quoted, second } from "../core/format.js";
import { status } from "../core/live.js";
import { may, session } from "./session.js";
import { name } from "./text.js";

// Away from the default ports, which this node or its gossip may have.
const SAMPLE_PORT = location.port.startsWith("86") ? 9610 : 8610;

export function verdictOn(error) {
  if (error.isSilence) return "No answer";
  if (error.isPassing) return "No answer yet";
  return error.status === 404 ? "Not heard of" : "Refused";
}

export const staleness = ({ data, time_ms }) =>
  data !== undefined && ` What follows is from ${second(time_ms)}.`;

export const unreached = () => status().data?.peers.filter((it) => it.state !== "alive") ?? [];

/** That this node has not heard of something does not mean that the cluster has not. */
function beyondReach() {
  const [far, node] = [unreached().length, status().data?.node];
  const doubt = ` cannot reach ${plural(far, "peer")}, so what was said there cannot be told from here.`;
  return far > 0 && h("p.caution", name(node), doubt);
}

export const unheard = (...text) => [h("p.quiet", text), beyondReach()];

/** `view(data)` once a reading has any. Data that could not be renewed stays, under the error. */
export function loaded(reading, view) {
  const { data, error } = reading;
  const told = error && [h("b", verdictOn(error), ". "), error.message, staleness(reading)];
  return [
    error && h("p.problem", { role: "alert" }, told),
    error?.status === 404 && beyondReach(),
    data === undefined && !error && h("p.loading", { "aria-busy": "true" }, "Reading…"),
    data !== undefined && view(data),
  ];
}

function command([path, { source, ...rest }]) {
  const credentials = token() && ' -H "Authorization: Bearer $GEREDE_TOKEN"';
  const body = session.signs_for_others ? { source, ...rest } : rest;
  return (
    `curl ${quoted(String(new URL(`v1/${path}`, location)))}${credentials} \\\n` +
    `  -H 'Content-Type: application/json' \\\n  -d ${quoted(JSON.stringify(body))}`
  );
}

/**
 * What a page says when it has nothing to show. If the user may make all the `writes` that would
 * fill it, they follow the `invitation`. A write is a path and a body, or false for a refused one.
 */
export function empty(text, invitation, ...writes) {
  const isAllowed = writes.every((it) => it && may(it[0]));
  const sample = h("code", `gerede dev --sample --port ${SAMPLE_PORT}`);
  return h(
    "div.empty",
    h("p", text, isAllowed && ` ${invitation}`),
    beyondReach(),
    isAllowed && h("pre", writes.map(command).join("\n")),
    !token() && h("p.quiet", "Or watch a made-up team at work: ", sample),
  );
}
