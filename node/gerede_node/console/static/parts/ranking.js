// All agents with their trust, for the pages that sort or search them.

import { get } from "../core/api.js";
import { watch } from "../core/live.js";

const MAX_AGENTS = 5000;

/** `{ agents, more }`: the heaviest agents, and whether there are others. */
export const ranking = () =>
  watch("ranking", async (signal) => {
    // An agent whose weight changes between two pages may be on both.
    const agents = new Map();
    let cursor = null;
    do {
      const page = await get(["trust"], { query: { limit: 1000, cursor }, signal });
      for (const trust of page.items) agents.set(trust.agent, trust);
      cursor = page.next;
    } while (cursor && agents.size < MAX_AGENTS);
    return { agents: [...agents.values()], more: Boolean(cursor) };
  });

export const named = (agents, text) =>
  agents.filter((it) => it.agent.toLowerCase().includes(text.toLowerCase()));
