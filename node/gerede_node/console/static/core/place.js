// Where the user is. All of it is in the URL's fragment, so every view can be linked to.

import { address } from "./api.js";
import { redraw } from "./live.js";

export const href = (names, query) => `#/${address(names, query)}`;

export function here() {
  const [, path, search] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  const query = Object.fromEntries(new URLSearchParams(search));
  try {
    return { names: path.split("/").filter(Boolean).map(decodeURIComponent), query };
  } catch {
    return { names: [path], query };
  }
}

/** This page, with some of its parameters changed. */
export function amended(changes) {
  const { names, query } = here();
  return href(names, { ...query, ...changes });
}

/** Changes parameters without adding to the browser's history, as for typing or sliding. */
export function amend(changes) {
  location.replace(amended(changes));
  redraw();
}

const SPACE = /spaces\/[^/]+\/$/;

/** The path of the console of another space. */
export const pathOfSpace = (space) => `${location.pathname.replace(SPACE, "")}spaces/${space}/`;

/** This page, as the node at another address serves it. */
export const servedBy = (api) =>
  `${api.replace(/\/$/, "")}/${location.pathname.match(SPACE) ?? ""}${location.hash}`;
