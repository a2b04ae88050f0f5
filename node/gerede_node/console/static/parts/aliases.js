// Values that judges have declared the same: those that bear on a case, and the form for another.

import { get, parse } from "../core/api.js";
import { h } from "../core/dom.js";
import { shortened, spelling } from "../core/format.js";
import { read, watch } from "../core/live.js";
import { menu, opener, option } from "./dialog.js";
import { retract } from "./forms.js";
import { may } from "./session.js";
import { agent, name, value } from "./text.js";

const MAX_SUGGESTED = 5;

/** A reading of the aliases for one case and for its whole type. The API lists only all at once. */
export function aliasesOf({ type, case: title }, as_of) {
  const bears = (alias) => alias.type === type && (alias.case ?? title) === title;
  async function load(signal) {
    const [found, query] = [[], { kind: "alias", live: true, limit: 1000, as_of }];
    do {
      const { items, next } = await get(["records"], { query, signal });
      found.push(...items.filter(bears));
      query.cursor = next;
    } while (query.cursor);
    return found;
  }
  return watch(JSON.stringify(["aliases", type, title]), load, { variant: as_of });
}

export function aliasList(aliases) {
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
      retract(it, "alias"),
    );
  return aliases.length > 0 && [h("h4", "Aliases"), h("ul.aliases", aliases.map(line))];
}

/** What the node's model finds alike. Nothing is merged until a judge says so. */
export function suggestedAliases(place, as_of) {
  const found = read(["cases", place.type, place.case, "suggestions"], { as_of }).data?.items ?? [];
  const line = (it) =>
    h(
      "li",
      { key: JSON.stringify([it.value, it.same_as]) },
      h("span", value(it.value), h("span.quiet", " may be the same as "), value(it.same_as)),
      may("judge") && opener("Make an alias", form(place, [it.value, it.same_as]), { class: "plain" }),
    );
  const own = found.filter((it) => it.slot === place.slot).slice(0, MAX_SUGGESTED);
  return own.length > 0 && [h("h4", "Suggested aliases"), h("ul.aliases", own.map(line))];
}

export function declareAlias(place, { candidates, truth }) {
  // An alias is also the cure for a truth that matches no candidate.
  const unmatched = truth !== null && !candidates.some((it) => it.right);
  const offered = [...candidates.map((it) => it.value), ...(unmatched ? [truth] : [])];
  if (offered.length < 2 || !may("judge")) return null;
  const attributes = { class: "plain", "aria-label": `Add alias in ${place.slot}` };
  return opener("Add alias", form(place, offered), attributes);
}

function form({ type, case: title, slot }, offered) {
  const entries = offered.map((it) => [JSON.stringify(it), shortened(spelling(it), 120)]);
  const fields = ({ value = entries[0][0] }) => [
    menu("This value", { name: "value" }, entries),
    menu(
      "Is the same as",
      { name: "same_as" },
      entries.filter(([json]) => json !== value),
    ),
    h(
      "fieldset",
      h("legend", "It holds in"),
      option("This case", { name: "scope", value: "case", checked: true }),
      option(["Every case of ", name(type)], { name: "scope", value: "type" }),
    ),
  ];
  return {
    title: "Declare two values the same",
    about: "Their sources add up, and scores follow, also where the slot is already resolved.",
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
