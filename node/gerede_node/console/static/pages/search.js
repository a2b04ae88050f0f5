// Search: what recall finds, and agents by their names.

import { h } from "../core/dom.js";
import { chance } from "../core/format.js";
import { read } from "../core/live.js";
import { amended, href } from "../core/place.js";
import { heading, loaded, section } from "../parts/blocks.js";
import { named, ranking } from "../parts/ranking.js";
import { agent, agents, alarms, name, tag, value, when } from "../parts/text.js";

const [PAGE, MOST] = [25, 100];
// Enough that no passage is left out for its length.
const CHARACTERS_EACH = 2000;
const TONES = { confirmed: "good", disputed: "warn", doubted: "bad", distrusted: "bad", refuted: "bad" };

function passage(it) {
  const target = it.type ? ["cases", it.type, it.name] : [`${it.on ?? it.kind}s`, it.name];
  const dissent = ({ source, text }) =>
    h("small.note.caution", agent(source), text ? [" says: ", value(text, 200)] : " disagrees");
  return h(
    "li",
    h(
      "span",
      h("a", { href: href(target) }, value(it.text, 400)),
      h(
        "small.note",
        it.about ? ["note on “", value(it.about, 80), "”"] : it.kind,
        it.sources.length > 0 && [" · ", agents(it.sources)],
        " · ",
        when(Date.parse(it.at)),
      ),
      it.dissent.map(dissent),
    ),
    tag(`${it.standing} ${chance(it.probability)}`, TONES[it.standing]),
  );
}

const found = (items, item) =>
  items.length ? h("ul.talk", items.map(item)) : h("p.quiet", "None found.");

export function searchPage({ q, all }) {
  if (!q) return heading({ title: "Search", lede: "Press / and ask a question." });
  const limit = all ? MOST : PAGE;
  const passages = ({ items, more }) => [
    found(items, passage),
    more &&
      (all
        ? h("p.quiet", `These are the best ${items.length}. More words would narrow it.`)
        : h("p.pager", h("a", { href: amended({ all: 1 }) }, "Show more"))),
  ];
  const members = ({ agents }) =>
    found(named(agents, q).slice(0, PAGE), (it) => h("li", h("span", agent(it.agent)), alarms(it)));
  const recalled = read(["recall"], { q, limit, max_chars: limit * CHARACTERS_EACH });
  return [
    heading({
      title: ["Search for “", name(q), "”"],
      lede: "By relevance, and by how far each is believed.",
    }),
    h(
      "div.columns.wide-first",
      section("Claims, notes, cases and facts", null, loaded(recalled, passages)),
      section("Agents", null, loaded(ranking(), members)),
    ),
  ];
}
