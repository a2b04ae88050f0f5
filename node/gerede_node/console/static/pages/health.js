// The state of the cluster, as a title and a line that says what follows from it.

import { h } from "../core/dom.js";
import { plural, quoted } from "../core/format.js";
import { listed, name } from "../parts/text.js";

const names = (nodes) => listed(nodes.map((it) => name(it.name)));
const verb = (nodes, one, many) => (nodes.length === 1 ? one : many);

function split({ running, sides }) {
  const groups = sides.map((side) => listed(side.map(name)));
  const agree = new Set(running.map((it) => it.status.digest)).size === 1;
  return [
    `Split ${sides.length === 2 ? "in two" : `${sides.length} ways`}, and still taking writes`,
    [
      groups.map((group, index) => [index > 0 && (index > 1 ? " or " : " cannot hear "), group]),
      agree
        ? ". So far they hold the same records."
        : ". Until they meet, their answers may differ.",
    ],
  ];
}

function alone({ gossip, cluster }) {
  const options = (text) => h("code", text);
  return gossip
    ? [
        "Another joins it with ",
        options(`--join ${quoted(gossip)} --cluster=${quoted(cluster)}`),
        ", the same secret, and a name and ports of its own.",
      ]
    : ["It takes no peers until it is started with a secret: ", options("--secret-file FILE"), "."];
}

export function summary(cluster, own) {
  const { nodes, refusing, silent, sides, behind } = cluster;
  const all = plural(nodes.length, "node");
  if (sides.length > 1) return split(cluster);
  if (silent.length) {
    return [
      `${nodes.length - silent.length} of ${all} answering`,
      [
        [names(silent), verb(silent, " does", " do"), " not answer ", name(own.node)],
        ": stopped, or cut off and still taking writes. That cannot be told from here.",
      ],
    ];
  }
  if (refusing.length) {
    const refuse = verb(refusing, " runs, but refuses", " run, but refuse");
    return [`${all}, not all in view`, [names(refusing), refuse, " this page's questions."]];
  }
  if (nodes.length === 1) return ["One node, on its own", alone(own)];
  if (!behind) return [`${all}, all connected`, "Comparing what they hold…"];
  if (!behind.length) return [`${all}, one memory`, "Each keeps up with the others' records."];
  return [
    [`${all}, with `, names(behind), " catching up"],
    "All are connected, but some records have been on their way for seconds.",
  ];
}
