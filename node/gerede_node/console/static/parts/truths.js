// Values as a judge chooses and types them.

import { parse } from "../core/api.js";
import { spelling } from "../core/format.js";

export const EXAMPLES = { number: "12.5", boolean: "true", set: '["a", "b"]' };

const FITS = {
  number: (it) => typeof it === "number" || JSON.isRawJSON?.(it),
  boolean: (it) => typeof it === "boolean",
  set: Array.isArray,
};

function asJson(text) {
  try {
    return parse(text);
  } catch {
    return undefined;
  }
}

/** Whole, and with quotes around a text that would otherwise read as some other value. */
export function exactly(value) {
  const isPlain =
    typeof value === "string" && value === value.trim() && asJson(value) === undefined;
  return isPlain ? spelling(value) : JSON.stringify(value);
}

/** The value that a text stands for in a slot of this type. Throws if it stands for none. */
export function typed(text, type) {
  const read = asJson(text);
  if (type === "string") return text;
  if (type) {
    if (FITS[type](read) && ![Infinity, -Infinity].includes(read)) return read;
    throw new Error(`Write a ${type} as JSON, such as ${EXAMPLES[type]}.`);
  }
  // A version such as 1.10 is no number.
  const isRespelt = typeof read === "number" && String(read) !== text;
  return read === undefined || read === null || isRespelt ? text : read;
}

export function typeOf(value) {
  if (typeof value === "string") return "text";
  return (
    Object.keys(FITS)
      .find((it) => FITS[it](value))
      ?.replace("set", "list") ?? "object"
  );
}
