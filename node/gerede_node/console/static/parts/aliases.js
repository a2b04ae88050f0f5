// Values that judges have declared the same: those that bear on a case, and the form for another.

import { get, parse } from "../core/api.js";
import { h } from "../core/dom.js";
import { shortened, spelling } from "../core/format.js";
import { watch } from "../core/live.js";
import { menu, opener, option } from "./dialog.js";
import { retract } from "./forms.js";
import { may } from "./session.js";
import { agent, name, value } from "./text.js";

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

export function declareAlias({ type, case: title, slot }, { candidates, truth }) {
  // An alias is also the cure for a truth that matches no candidate.
  const unmatched = truth !== null && !candidates.some((it) => it.right);
  const offered = [...candidates.map((it) => it.value), ...(unmatched ? [truth] : [])];
  if (offered.length < 2 || !may("judge")) return null;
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
  const form = {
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
  return opener("Add alias", form, { class: "plain", "aria-label": `Add alias in ${slot}` });
}
