// Search: what recall finds, and agents by their names.

import { h } from "../core/dom.js";
import { chance } from "../core/format.js";
import { read } from "../core/live.js";
import { amended, href } from "../core/place.js";
import { heading, section } from "../parts/blocks.js";
import { loaded, unheard } from "../parts/knowing.js";
import { listing, paged } from "../parts/lists.js";
import { agent, agents, alarms, brief, name, tag, value, when } from "../parts/text.js";

const [PAGE, MOST] = [25, 100];
// Enough that no passage is left out for its length.
const CHARACTERS_EACH = 2000;
const TONES = {
  confirmed: "good",
  disputed: "warn",
  doubted: "bad",
  distrusted: "bad",
  refuted: "bad",
};

function passage(it) {
  const target = it.type ? ["cases", it.type, it.name] : [`${it.on ?? it.kind}s`, it.name];
  const dissent = ({ source, text }) =>
    h("small.note.caution", agent(source), text ? [" says: ", value(text, 200)] : " disagrees");
  return h(
    "li",
    h(
      "span",
      h("a", { href: href(target) }, brief(it.text, 400)),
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

const none = () => unheard("None found.");

/** The agent of that very name comes first, and then the others by weight. */
function members(q) {
  const page = paged(["trust"], { contains: q, limit: PAGE });
  const exact = (page.data?.items.length && read(["trust"], { agent: q }).data?.items) || [];
  const line = (it) => h("li", { key: it.agent }, h("span", agent(it.agent)), alarms(it));
  const view = (items) =>
    h("ul.talk", [...exact, ...items.filter((it) => it.agent !== exact[0]?.agent)].map(line));
  return listing(page, view, none());
}

export function searchPage({ q, all }) {
  if (!q) return heading({ title: "Search", lede: "Press / and ask a question." });
  const limit = all ? MOST : PAGE;
  const passages = ({ items, more }) => [
    items.length ? h("ul.talk", items.map(passage)) : none(),
    more &&
      (all
        ? h("p.quiet", `These are the best ${items.length}. More words would narrow it.`)
        : h("p.pager", h("a", { href: amended({ all: 1 }) }, "Show more"))),
  ];
  const recalled = read(["recall"], { q, limit, max_chars: limit * CHARACTERS_EACH });
  return [
    heading({
      title: ["Search for “", name(q), "”"],
      lede: "By relevance, and by how far each is believed.",
    }),
    h(
      "div.columns.wide-first",
      section("Claims, notes, cases and facts", null, loaded(recalled, passages)),
      section("Agents", null, members(q)),
    ),
  ];
}
