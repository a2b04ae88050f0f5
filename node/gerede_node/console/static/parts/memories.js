// A memory's name is a hash, so people are shown its text.

import { h } from "../core/dom.js";
import { read } from "../core/live.js";
import { href } from "../core/place.js";
import { brief } from "./text.js";

const MEMORY = /^mem-[0-9a-f]{20}$/;

/** For a record, which has only the claim's name. */
export const wordsOf = (claim) =>
  (MEMORY.test(claim) && read(["claims", claim]).data?.text) || claim;

export const claimLink = (claim, text = wordsOf(claim)) =>
  h("a", { href: href(["claims", claim]) }, brief(text, text === claim ? Infinity : 160));
