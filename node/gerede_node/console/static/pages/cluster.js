// The nodes and their links, to look at and to break.

import { network } from "../charts/network.js";
import { controls, members, survey } from "../core/cluster.js";
import { h } from "../core/dom.js";
import { count, plural } from "../core/format.js";
import { read, refresh, status, watch } from "../core/live.js";
import { button, heading, loaded, section, table } from "../parts/blocks.js";
import { notify } from "../parts/dialog.js";
import { may, session } from "../parts/session.js";
import { talk } from "../parts/talk.js";
import { name, nothing, listed, separated, some, tag } from "../parts/text.js";
import { witnesses } from "./witnesses.js";

const OVERHEARD = 7;
const MAX_LOST_IDS = 3;
const MAX_ISOLATE_BUTTONS = 5;

const digests = (nodes) => new Set(nodes.map((node) => node.status.digest)).size;

/** The state of the cluster, as a title and a line that says what follows from it. */
function summary({ nodes, running, sides }) {
  const agree = digests(running) === 1;
  if (sides.length > 1) {
    const groups = sides.map((side) => listed(side.map(name)));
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
  if (running.length < nodes.length) {
    const title = `${running.length} of ${plural(nodes.length, "node")} answering`;
    return [title, "Writes go on. A node that comes back catches up by itself."];
  }
  if (nodes.length === 1)
    return ["One node, on its own", "Others join it with gerede node --join."];
  return agree
    ? [
        `${nodes.length} nodes, one memory`,
        "They hold the same records, so they give the same answers.",
      ]
    : [`${nodes.length} nodes, catching up`, "All are connected, and records are on their way."];
}

function steering(cluster) {
  const steer = may("admin") && !session.space && controls(cluster);
  if (!steer || cluster.nodes.length === 1) return null;
  const told = (act) => (links) =>
    act(links)
      .catch((error) => notify(error.message))
      .then(refresh);
  return { cut: told(steer.cut), mend: told(steer.mend), heal: told(steer.heal) };
}

function actions({ nodes, links }, steer) {
  const isolate = (node) =>
    button(["Isolate ", name(node.name)], () =>
      steer.cut(links.filter((link) => link.ends.includes(node.name))),
    );
  return [
    nodes.length <= MAX_ISOLATE_BUTTONS && nodes.map(isolate),
    button("Heal", steer.heal, { class: links.some((it) => it.state === "cut") && "primary" }),
  ];
}

// A node of an earlier version reports neither `damaged` nor `upkeep`.
function troubles({ faults, unread, clashes, damaged = [], upkeep }) {
  return [
    damaged.length > 0 && tag("damaged", "bad"),
    upkeep?.repairing && tag("repairing", "warn"),
    faults?.drop > 0 && tag(`drops ${faults.drop}`, "warn"),
    faults?.delay_ms > 0 && tag(`delays ${count(faults.delay_ms)} ms`, "warn"),
    Boolean(faults?.clock_skew_ms) && tag(`clock ${count(faults.clock_skew_ms)} ms off`, "warn"),
    unread > 0 && tag(`${count(unread)} unread`, "warn"),
    clashes.map((it) => tag(["two nodes are named ", name(it)], "bad")),
  ];
}

function losses({ name: node, status: { damaged = [] } }) {
  const id = (it) => h("code", it);
  return damaged.map(({ records, ids, file }) =>
    h(
      "p.problem",
      [name(node), ` has lost ${plural(records, "record")} to a damaged disk`],
      ids.length > 0 && [" (", some(ids, id, MAX_LOST_IDS), ")"],
      [", which no peer has sent again. The damaged log is kept as ", h("code", file), "."],
    ),
  );
}

function nodeTable({ nodes, running }) {
  function twins(node) {
    const same = running.filter((it) => it !== node && it.status.digest === node.status.digest);
    return same.length ? separated(same.map((it) => name(it.name))) : nothing("none");
  }
  const known = (cell) => (node) => (node.status ? cell(node) : nothing());
  const columns = [
    {
      title: "Node",
      cell: (it) => [
        h("b.side", name(it.name)),
        it.status ? troubles(it.status) : tag("no answer", "bad"),
      ],
    },
    { title: "Records", class: "number", cell: known((it) => count(it.status.records)) },
    {
      title: "Digest",
      cell: known(({ status }) => h("code", { title: status.digest }, status.digest.slice(0, 8))),
    },
    { title: "In sync with", cell: known(twins) },
  ];
  return table(columns, nodes, (it) => ({ key: it.name, class: `side-${it.side}` }));
}

export function clusterPage(query) {
  const names = members(status().data);
  const load = (signal) => survey(names, signal);
  const surveyed = watch("survey", load, { always: true, variant: JSON.stringify(names) });
  const recent = read(["records"], { order: "newest", limit: 100 });
  return loaded(surveyed, (cluster) => {
    const [title, lede] = summary(cluster);
    const steer = steering(cluster);
    const hint = steer && "Drag across links to cut them. Click a cut to mend it.";
    const overheard = ({ items }) =>
      items.length ? talk(items.slice(0, OVERHEARD)) : h("p.quiet", "Nothing yet.");
    return [
      heading({ title, lede, actions: steer && actions(cluster, steer) }),
      h(
        "div.columns.narrow-first",
        h("div.stage", network(cluster, steer), h("p.hint", hint)),
        witnesses(cluster, recent, query),
        section(
          "Nodes",
          "Equal digests mean equal records",
          nodeTable(cluster),
          cluster.running.map(losses),
        ),
        section(
          "Overheard",
          ["The latest records on ", name(status().data.node)],
          loaded(recent, overheard),
        ),
      ),
    ];
  });
}
