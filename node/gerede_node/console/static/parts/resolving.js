// The forms that resolve a claim or a slot. Each shows whom it would score before it is sent.

import { parse } from "../core/api.js";
import { h } from "../core/dom.js";
import { field, opener, option } from "./dialog.js";
import { supposed } from "./scores.js";
import { may } from "./session.js";
import { value } from "./text.js";

const EXAMPLES = { number: "12.5", boolean: "true", set: '["a", "b"]' };

const truths = (...options) => h("fieldset", h("legend", "The truth is"), options);

/** `truthOf(values)` is undefined until one is given, and throws if it cannot be read. */
function resolve({ title, subject, sides, inputs, truthOf }, attributes) {
  function preview(values) {
    let truth;
    try {
      truth = truthOf(values);
    } catch (error) {
      return h("p.quiet", error.message);
    }
    if (truth === undefined) return h("p.quiet", "Give the truth to see whom it scores.");
    return supposed(subject, sides, truth, values.source);
  }
  const form = {
    title,
    about: "Sources are scored on the sides that they took before the first resolution.",
    fields: (values) => [
      inputs(values),
      h("div.preview", { "aria-live": "polite" }, h("h3", "It would score"), preview(values)),
    ],
    path: "resolutions",
    record: (values) => ({ ...subject, truth: truthOf(values) }),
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

function typed(text, type) {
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

export function resolveSlot(place, definition, candidates, sides) {
  const asking = definition.mode === "estimate" ? MEASURED : chosen(definition, candidates);
  const attributes = { class: "plain", "aria-label": `Resolve ${place.slot}` };
  return resolve({ title: "Resolve the slot", subject: place, sides, ...asking }, attributes);
}
