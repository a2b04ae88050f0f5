// The forms that resolve a claim or a slot. Each shows whom it would score before it is sent.

import { get, parse } from "../core/api.js";
import { h } from "../core/dom.js";
import { watch } from "../core/live.js";
import { field, opener, option } from "./dialog.js";
import { supposed } from "./scores.js";
import { may } from "./session.js";
import { separated, value } from "./text.js";

export const EXAMPLES = { number: "12.5", boolean: "true", set: '["a", "b"]' };

const truths = (...options) => h("fieldset", h("legend", "The truth is"), options);

/** What else a slot's last resolution counts as right. The API lists only all of them at once. */
async function alsoOf({ type, case: title, slot }, signal) {
  const query = { kind: "resolution", live: true, order: "newest", limit: 1000 };
  do {
    const { items, next } = await get(["records"], { query, signal });
    const last = items.find((it) => it.type === type && it.case === title && it.slot === slot);
    if (last) return last.also;
    query.cursor = next;
  } while (query.cursor);
}

const keeping = (also) =>
  h(
    "fieldset",
    h(
      "legend",
      "The last resolution also counts as right: ",
      separated(also.map((it) => value(it, 40))),
    ),
    option("Keep", { name: "also", value: "keep", checked: true }),
    option("Drop", { name: "also", value: "drop" }),
  );

/** `truthOf(values)` is undefined until one is given, and throws if it cannot be read. */
function resolve({ title, subject, sides, inputs, truthOf, mayHaveAlso }, attributes) {
  const earlier = () =>
    mayHaveAlso ? watch("also", (signal) => alsoOf(subject, signal)).data : undefined;

  function preview(values) {
    let truth;
    try {
      truth = truthOf(values);
    } catch (error) {
      return h("p.quiet", error.message);
    }
    if (truth === undefined) return h("p.quiet", "Give the truth to see whom it scores.");
    const also = values.also === "drop" ? undefined : earlier();
    return supposed(subject, sides, { truth, also }, values.source);
  }
  const form = {
    title,
    about: "Sources are scored on the sides that they took before the first resolution.",
    fields: (values) => [
      inputs(values),
      earlier()?.length > 0 && keeping(earlier()),
      h("div.preview", { "aria-live": "polite" }, h("h3", "It would score"), preview(values)),
    ],
    path: "resolutions",
    record: async (values) => ({
      ...subject,
      truth: truthOf(values),
      also: mayHaveAlso && values.also !== "drop" ? await alsoOf(subject) : undefined,
    }),
    verb: "Resolve",
    done: "Resolved.",
  };
  return may("judge") && opener("Resolve", form, attributes);
}

export const resolveClaim = (claim, sides) =>
  resolve({
    title: "Resolve the claim",
    subject: { claim },
    sides,
    inputs: () =>
      truths(
        option("True", { name: "truth", value: "true" }),
        option("False", { name: "truth", value: "false" }),
      ),
    truthOf: ({ truth }) => truth && parse(truth),
  });

export function typed(text, type) {
  if (!EXAMPLES[type]) return text;
  try {
    return parse(text);
  } catch {
    throw new Error(`Write a ${type} as JSON, such as ${EXAMPLES[type]}.`);
  }
}

function chosen({ values, type }, candidates) {
  const known = values ?? candidates.map((it) => it.value);
  const inputs = ({ truth }) =>
    truths(
      known.map((it) => option(value(it, 60), { name: "truth", value: JSON.stringify(it) })),
      !values && option("Something else", { name: "truth", value: "" }),
      truth === "" &&
        field("Value", { name: "other", required: true, placeholder: EXAMPLES[type] }),
    );
  const truthOf = ({ truth, other }) => {
    if (truth) return parse(truth);
    return other ? typed(other, type) : undefined;
  };
  return { inputs, truthOf };
}

const MEASURED = {
  inputs: () =>
    field("The true number", { name: "truth", type: "number", step: "any", required: true }),
  truthOf: ({ truth }) => (truth ? Number(truth) : undefined),
};

export function resolveSlot(place, definition, slot, sides) {
  const mayHaveAlso = definition.mode === "fused" && slot?.truth != null;
  const asking =
    definition.mode === "estimate" ? MEASURED : chosen(definition, slot?.candidates ?? []);
  const attributes = { class: "plain", "aria-label": `Resolve ${place.slot}` };
  return resolve(
    { title: "Resolve the slot", subject: place, sides, mayHaveAlso, ...asking },
    attributes,
  );
}
