// The nodes and their links, to look at and to break.

import { network } from "../charts/network.js";
import { controls, members, survey } from "../core/cluster.js";
import { h } from "../core/dom.js";
import { count, plural } from "../core/format.js";
import { read, refresh, status, watch } from "../core/live.js";
import { href, servedBy } from "../core/place.js";
import { button, heading, section, table } from "../parts/blocks.js";
import { loaded, unheard } from "../parts/knowing.js";
import { notify, warn } from "../parts/notice.js";
import { session } from "../parts/session.js";
import { talk } from "../parts/talk.js";
import { name, nothing, separated, some, tag } from "../parts/text.js";
import { summary } from "./health.js";
import { witnesses } from "./witnesses.js";

const OVERHEARD = 7;
const MAX_LOST_IDS = 3;
const MAX_ISOLATE_BUTTONS = 5;

function steering(cluster) {
  const steer = session.role === "admin" && !session.space && controls(cluster);
  if (!steer || cluster.nodes.length === 1) return null;
  const failure = ({ node, error }) => [
    [name(node), error.isSilence ? " did not answer" : ` refused (${error.message})`],
    ", so its faults are as they were. ",
  ];
  const told = (act, done) => async (links) => {
    const failures = await act(links);
    failures.length ? warn(failures.map(failure)) : notify(done);
    refresh();
  };
  return { cut: told(steer.cut), mend: told(steer.mend), heal: told(steer.heal, "Healed.") };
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

const absence = (error) =>
  error.isSilence
    ? tag("no answer", "bad")
    : [tag(error.isPassing ? "busy" : "refused", "warn"), h("small.note", error.message)];

const restarting = () =>
  h(
    "p.quiet",
    "A node that comes back catches up by itself. When one of its nodes stops, ",
    h("code", "gerede dev"),
    " prints the command that starts it again.",
  );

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
        it.label !== it.name && tag(name(it.label)),
        it.status ? troubles(it.status) : absence(it.error),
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

/** The page hears of the cluster only through its own node. */
function blind({ node, peers }) {
  function line({ node, api }) {
    const target = /^https?:\/\//.test(api) && servedBy(api);
    return h("li", h("span", h("a", { href: target }, name(node))), h("small", name(api)));
  }
  return [
    heading({
      title: [name(node), " does not answer"],
      lede:
        peers.length > 0 &&
        "This page hears of the others only through it. How they are cannot be told from here.",
    }),
    peers.length > 0 && section("The other nodes' consoles", null, h("ul.talk", peers.map(line))),
  ];
}

export function clusterPage(query) {
  const { data: own, error } = status();
  const names = members(own);
  const load = (signal) => survey(own.node, names, signal);
  const surveyed = watch("survey", load, { always: true, variant: JSON.stringify(names) });
  const recent = read(["records"], { order: "newest", limit: 100 });
  if (error?.isSilence || surveyed.error?.isSilence) return blind(own);
  const overheard = ({ items }) =>
    items.length ? talk(items.slice(0, OVERHEARD)) : unheard("Nothing yet.");
  return loaded(surveyed, (cluster) => {
    const [title, lede] = summary(cluster, own);
    const steer = steering(cluster);
    const hint = steer && "Drag across links to cut them. Click a cut to mend it.";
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
          cluster.silent.length > 0 && own.faults && restarting(),
        ),
        section(
          "Overheard",
          [
            "The latest on ",
            name(own.node),
            " · ",
            h("a", { href: href(["records"]) }, "All records"),
          ],
          loaded(recent, overheard),
        ),
      ),
    ];
  });
}
