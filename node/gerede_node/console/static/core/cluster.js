// The whole cluster, as seen and steered through this node.

import { get, request } from "./api.js";

// A peer that hangs must not hold up the picture of the others for long.
const PATIENCE_MS = 4000;
const COLOURS = 4;

/** Asks every node at once, so that the answers are of one moment. One that fails gives null. */
export function askAll(nodes, names, query, signal) {
  const ask = (node) => get(names, { query, node, signal, patience_ms: PATIENCE_MS });
  return Promise.all(nodes.map((node) => ask(node).catch(() => null)));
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
  return { key: JSON.stringify(ends), ends, state: cut ? "cut" : alive ? "alive" : "lost" };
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

export async function survey(names, signal) {
  const statuses = await askAll(names, ["status"], {}, signal);
  const nodes = names.map((name, index) => ({ name, status: statuses[index] }));
  const links = nodes.flatMap((a, index) => nodes.slice(index + 1).map((b) => linkBetween(a, b)));
  const running = nodes.filter((node) => node.status);
  const sides = sidesOf(
    running.map((node) => node.name),
    links,
  );
  for (const node of running) node.side = sides.findIndex((it) => it.includes(node.name)) % COLOURS;
  return { nodes, links, running, sides };
}

let steering = Promise.resolve();

/** Sets each node's faults to `change(faults, node)`, after any change that is still under way. */
function steer(nodes, change) {
  async function apply(node) {
    const signal = AbortSignal.timeout(2 * PATIENCE_MS);
    const { faults } = await request("GET", ["status"], { node, signal });
    await request("PUT", ["faults"], { node, signal, body: change(faults, node) });
  }
  steering = steering.catch(() => {}).then(() => Promise.all(nodes.map(apply)));
  return steering;
}

/** The ways to steer those nodes that answer and allow faults, or null if there are none. */
export function controls({ running }) {
  const nodes = running.filter((node) => node.status.faults).map((node) => node.name);
  const setLinks = (blocked) => (links) =>
    steer(nodes, (faults, node) => {
      const own = links.filter(({ ends }) => ends.includes(node));
      const peers = own.map(({ ends }) => ends.find((name) => name !== node));
      const others = faults.block.filter((name) => !peers.includes(name));
      return { ...faults, block: blocked ? [...others, ...peers] : others };
    });
  if (!nodes.length) return null;
  return { cut: setLinks(true), mend: setLinks(false), heal: () => steer(nodes, () => ({})) };
}
