// Values that judges have declared the same: those that bear on a case, and the form for another.

import { parse } from "../core/api.js";
import { h } from "../core/dom.js";
import { read, readAll } from "../core/live.js";
import { menu, opener, option } from "./dialog.js";
import { lines } from "./folding.js";
import { retract } from "./retracting.js";
import { may } from "./session.js";
import { agent, name, slotName, value } from "./text.js";
import { exactly } from "./truths.js";

const SHOWN = 5;

/** A reading of the aliases for one case, and then those for its whole type. */
export function aliasesOf({ type, case: title }, as_of) {
  const query = { type, kind: "alias", live: true, as_of };
  const [own, shared] = [title, null].map((it) => readAll(["records"], { ...query, case: it }));
  const data = own.data && shared.data && [...own.data, ...shared.data];
  return { ...own, data, error: own.error ?? shared.error };
}

export function aliasList(aliases, as_of) {
  const line = (it) =>
    h(
      "li",
      { key: it.id },
      h(
        "span",
        value(it.value),
        h("span.quiet", " is the same as "),
        value(it.same_as),
        h("small.note", it.case ? "In this case" : "In every case", ", by ", agent(it.source)),
        it.note && h("small.note", value(it.note, 200)),
      ),
      !as_of && retract(it),
    );
  return aliases.length > 0 && [h("h4", "Aliases"), h("ul.aliases", lines(aliases, SHOWN, line))];
}

/** What the node's model finds alike. Nothing is merged until a judge says so. */
export function suggestedAliases(place) {
  const found = read(["cases", place.type, place.case, "suggestions"]).data?.items ?? [];
  const line = (it) =>
    h(
      "li",
      { key: JSON.stringify([it.value, it.same_as]) },
      h("span", value(it.value), h("span.quiet", " may be the same as "), value(it.same_as)),
      may("aliases") &&
        opener("Make an alias", form(place, [it.value, it.same_as]), { class: "plain" }),
    );
  const own = found.filter((it) => it.slot === place.slot);
  return own.length > 0 && [h("h4", "Suggested aliases"), h("ul.aliases", lines(own, SHOWN, line))];
}

export function declareAlias(place, { candidates, truth }) {
  // An alias is also the cure for a truth that matches no candidate.
  const unmatched = truth !== null && !candidates.some((it) => it.right);
  const offered = [...candidates.map((it) => it.value), ...(unmatched ? [truth] : [])];
  if (offered.length < 2 || !may("aliases")) return null;
  const attributes = { class: "plain", "aria-label": `Add alias in ${place.slot}` };
  return opener("Add alias", form(place, offered), attributes);
}

function form({ type, case: title, slot }, offered) {
  const entries = offered.map((it) => [JSON.stringify(it), exactly(it)]);
  const others = (first) => entries.filter(([json]) => json !== first);
  // A menu has no room for a long value.
  function effect({ value = entries[0][0], same_as }) {
    const [second] = others(value).find(([json]) => json === same_as) ?? others(value)[0];
    const whole = (json) => h("q", name(exactly(parse(json))));
    const follows = "Their sources add up, and scores follow, also where the slot is resolved.";
    return [whole(value), " and ", whole(second), " will count as one. ", follows];
  }
  const fields = ({ value = entries[0][0] }) => [
    menu("This value", { name: "value" }, entries),
    menu("Is the same as", { name: "same_as" }, others(value)),
    h(
      "fieldset",
      h("legend", "It holds in"),
      option("This case", { name: "scope", value: "case", checked: true }),
      option(["Every case of ", name(type)], { name: "scope", value: "type" }),
    ),
  ];
  return {
    title: "Declare two values the same",
    subject: slotName({ type, case: title, slot }),
    effect,
    fields,
    path: "aliases",
    record: ({ value, same_as, scope }) => ({
      type,
      case: scope === "case" ? title : undefined,
      slot,
      value: parse(value),
      same_as: parse(same_as),
    }),
    verb: "Declare",
    done: "Alias declared.",
  };
}
