// The forms that resolve a claim or a slot. Each shows whom it would score before it is sent.

import { parse } from "../core/api.js";
import { h } from "../core/dom.js";
import { readAll } from "../core/live.js";
import { field, opener, option } from "./dialog.js";
import { loaded } from "./knowing.js";
import { wordsOf } from "./memories.js";
import { supposed } from "./scores.js";
import { may, mayResolve } from "./session.js";
import { name, separated, slotName, value } from "./text.js";
import { exactly, EXAMPLES, typed, typeOf } from "./truths.js";

const EFFECT =
  "Each source, except the first resolver, is scored on the side that it had taken by the first " +
  "resolution.";

const truths = (...options) => h("fieldset", h("legend", "The truth is"), options);

export const barred = () => h("small", "A judge may not rule on its own score.");

/** A reading of what else a slot's last resolution counts as right. */
function alsoOf({ type, case: title, slot }) {
  const all = readAll(["records"], { type, case: title, kind: "resolution", live: true });
  return { ...all, data: all.data && (all.data.findLast((it) => it.slot === slot)?.also ?? []) };
}

const keeping = (also) =>
  also.length > 0 &&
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
function resolve({ title, subject, place, sides, inputs, truthOf, mayHaveAlso }, attributes) {
  const earlier = () => (mayHaveAlso ? alsoOf(place) : { data: [] });

  function record(values) {
    const { data: also } = earlier();
    if (!also) throw new Error("The last resolution has not been read yet.");
    const isKept = also.length > 0 && values.also !== "drop";
    return { ...place, truth: truthOf(values), also: isKept ? also : undefined };
  }

  function preview(values) {
    let proposed;
    try {
      proposed = record(values);
    } catch (error) {
      return h("p.quiet", error.message);
    }
    if (proposed.truth === undefined) return h("p.quiet", "Give the truth to see whom it scores.");
    return [
      values.other && h("p.quiet", `Its type is ${typeOf(proposed.truth)}.`),
      supposed(place, sides, proposed, values.source),
    ];
  }
  const form = {
    title,
    subject,
    effect: () => EFFECT,
    fields: (values) => [
      inputs(values),
      loaded(earlier(), keeping),
      h("div.preview", { "aria-live": "polite" }, h("h3", "It would score"), preview(values)),
    ],
    path: "resolutions",
    record,
    verb: "Resolve",
    done: "Resolved.",
  };
  const isAllowed = mayResolve(place);
  if (isAllowed) return opener("Resolve", form, attributes);
  return may(form.path) && isAllowed === false && barred();
}

export const resolveClaim = (claim, sides) =>
  resolve({
    title: "Resolve the claim",
    subject: value(wordsOf(claim)),
    place: { claim },
    sides,
    inputs: () =>
      truths(
        option("True", { name: "truth", value: "true" }),
        option("False", { name: "truth", value: "false" }),
      ),
    truthOf: ({ truth }) => truth && parse(truth),
  });

function chosen({ values, type }, candidates) {
  const known = values ?? candidates.map((it) => it.value);
  const inputs = ({ truth }) =>
    truths(
      known.map((it) => option(name(exactly(it)), { name: "truth", value: JSON.stringify(it) })),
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
    { title: "Resolve the slot", subject: slotName(place), place, sides, mayHaveAlso, ...asking },
    attributes,
  );
}
