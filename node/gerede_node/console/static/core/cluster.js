// The whole cluster, as seen and steered through this node.

import { get, request } from "./api.js";
import { labels } from "./format.js";

// A peer that hangs must not hold up the picture of the others for long.
const PATIENCE_MS = 4000;
// Under writes, two healthy nodes are seldom equal. One is behind if it lacks what is this old.
const LAG_MS = 3000;
const COLOURS = 4;
const LABEL_CHARACTERS = 9;

/** Asks every node at once, so that the answers are of one moment. Each has `data` or `error`. */
export function askAll(nodes, names, query, signal) {
  const ask = (node) =>
    get(names, { query, node, signal, patience_ms: PATIENCE_MS }).then(
      (data) => ({ data }),
      (error) => ({ error }),
    );
  return Promise.all(nodes.map(ask));
}

export function members(status) {
  const names = new Set([status.node, ...status.peers.map((peer) => peer.node)]);
  return [...names].sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
}

function linkBetween(a, b) {
  const either = (holds) => holds(a.status, b.name) || holds(b.status, a.name);
  const cut = either((status, name) => status?.faults?.block.includes(name));
  const alive = either((status, name) =>
    status?.peers.some((peer) => peer.node === name && peer.state === "alive"),
  );
  const ends = [a.name, b.name];
  const otherwise = a.status || b.status ? "lost" : "unknown";
  return { key: JSON.stringify(ends), ends, state: cut ? "cut" : alive ? "alive" : otherwise };
}

/** The groups of names that records can pass between, perhaps by way of others. */
function sidesOf(names, links) {
  const sideOf = new Map(names.map((name) => [name, [name]]));
  for (const { ends, state } of links) {
    const [a, b] = ends.map((name) => sideOf.get(name));
    if (state !== "alive" || !a || !b || a === b) continue;
    a.push(...b);
    for (const name of b) sideOf.set(name, a);
  }
  return [...new Set(sideOf.values())];
}

// What the last few surveys found, oldest first.
let seen = [];

/** The nodes that lack records which are no longer new, or null if it is too early to tell. */
function laggards(running) {
  const leader = running.reduce((a, b) => (b.status.records > a.status.records ? b : a));
  const others = running.filter((it) => it.status.digest !== leader.status.digest);
  const digests = running.map((it) => it.status.digest).join();
  const now = { time_ms: performance.now(), most: leader.status.records, digests };
  const isOld = (it) => now.time_ms - it.time_ms >= LAG_MS;
  const then = seen.findLast(isOld);
  seen = [then, ...seen.filter((it) => !isOld(it)), { ...now, agree: !others.length }];
  seen = seen.filter(Boolean);
  if (!then) return seen.some((it) => it.agree) ? [] : null;
  return others.filter((it) => it.status.records < then.most || then.digests === digests);
}

/** A node has a `status` and is `running`, or is `refusing`, or is `silent`. */
export async function survey(own, names, signal) {
  const answers = await askAll(names, ["status"], {}, signal);
  const short = labels(names, LABEL_CHARACTERS);
  const nodes = answers.map(({ data: status, error }, index) => {
    return { name: names[index], label: short[index], status, error };
  });
  for (const { name, error } of nodes) {
    // Only a wait that runs out can be a peer's doing. Any other break is on the way to this node.
    if (error && (name === own || (error.status === 0 && !error.isLate))) throw error;
  }
  const links = nodes.flatMap((a, index) => nodes.slice(index + 1).map((b) => linkBetween(a, b)));
  const running = nodes.filter((it) => it.status);
  const refusing = nodes.filter((it) => it.error && !it.error.isSilence);
  const silent = nodes.filter((it) => it.error?.isSilence);
  const answering = nodes.filter((it) => !silent.includes(it));
  const sides = sidesOf(
    answering.map((it) => it.name),
    links,
  );
  for (const it of answering) it.side = sides.findIndex((side) => side.includes(it.name)) % COLOURS;
  return { nodes, links, running, refusing, silent, sides, behind: laggards(running) };
}

let steering = Promise.resolve();

/**
 * Sets each node's faults to `change(faults, node)`, after any change that is still under way.
 * Gives the `node` and `error` of each that could not be changed.
 */
function steer(nodes, change) {
  async function apply(node) {
    const signal = AbortSignal.timeout(PATIENCE_MS);
    const { faults } = await request("GET", ["status"], { node, signal });
    if (faults) await request("PUT", ["faults"], { node, signal, body: change(faults, node) });
  }
  const attempt = (node) => apply(node).catch((error) => ({ node, error }));
  steering = steering.then(() => Promise.all(nodes.map(attempt)));
  return steering.then((failures) => failures.filter(Boolean));
}

/** The ways to steer the nodes, or null if none is known to allow faults. */
export function controls({ nodes, running }) {
  const setLinks = (blocked) => (links) =>
    steer([...new Set(links.flatMap((it) => it.ends))], (faults, node) => {
      const own = links.filter(({ ends }) => ends.includes(node));
      const peers = own.map(({ ends }) => ends.find((name) => name !== node));
      const others = faults.block.filter((name) => !peers.includes(name));
      return { ...faults, block: blocked ? [...others, ...peers] : others };
    });
  const names = nodes.map((it) => it.name);
  if (!running.some((it) => it.status.faults)) return null;
  return { cut: setLinks(true), mend: setLinks(false), heal: () => steer(names, () => ({})) };
}
