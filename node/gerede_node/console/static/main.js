// The frame around every page, and which page a URL means.

import { h } from "./core/dom.js";
import { draw, read, redraw, show, status } from "./core/live.js";
import { here, href } from "./core/place.js";
import { agentPage } from "./pages/agent.js";
import { agentsPage } from "./pages/agents.js";
import { casePage } from "./pages/case.js";
import { casesPage } from "./pages/cases.js";
import { claimPage } from "./pages/claim.js";
import { claimsPage } from "./pages/claims.js";
import { clusterPage } from "./pages/cluster.js";
import { factPage, factsPage } from "./pages/knowledge.js";
import { claimsFitPage, learningPage, slotFitPage } from "./pages/learning.js";
import { recordsPage } from "./pages/records.js";
import { reviewPage } from "./pages/review.js";
import { runPage, runsPage } from "./pages/runs.js";
import { searchPage } from "./pages/search.js";
import { button, heading } from "./parts/blocks.js";
import { staleness, unreached } from "./parts/knowing.js";
import { notice } from "./parts/notice.js";
import { identity, tokenPrompt, whoami } from "./parts/session.js";
import { spacePicker } from "./parts/spaces.js";
import { name } from "./parts/text.js";

// By the first name in the URL: a title, and the page for each number of further names.
const SECTIONS = new Map([
  ["cluster", ["Cluster", clusterPage]],
  ["agents", ["Agents", agentsPage, agentPage]],
  ["runs", ["Runs", runsPage, runsPage, runPage]],
  ["claims", ["Claims", claimsPage, claimPage]],
  ["cases", ["Cases", casesPage, casesPage, casePage]],
  ["review", ["Review", reviewPage]],
  ["learning", ["Learning", learningPage, claimsFitPage, slotFitPage]],
  ["facts", ["Knowledge", factsPage, factPage]],
  ["records", ["Records", recordsPage]],
  ["search", ["Search", searchPage]],
]);
// Other pages lead to these.
const UNLISTED = ["records", "search"];
const ICON = import.meta.resolve("./icon.svg");
const THEME = "gerede.theme";
// The sample team announces this fact first of all.
const SAMPLE_FACT = "gerede-sample-data";

const root = document.documentElement;
const focus = (selector) => document.querySelector(selector).focus({ preventScroll: true });
const missingPage = () => heading({ title: "There is no such page" });

function switchTheme() {
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? preferred) === "dark" ? "light" : "dark";
  localStorage.setItem(THEME, root.dataset.theme);
}

function searchBox(text) {
  function onsubmit(event) {
    event.preventDefault();
    location.hash = href(["search"], { q: event.currentTarget.elements.q.value.trim() });
  }
  const input = { type: "search", name: "q", dir: "auto", value: text, required: true };
  const labels = { placeholder: "Search", "aria-label": "Search", "aria-keyshortcuts": "/" };
  return h("form", { role: "search", onsubmit }, h("input", { ...input, ...labels }));
}

function masthead(current, query) {
  const tab = ([path, [title]]) =>
    !UNLISTED.includes(path) &&
    h("a", { href: href([path]), "aria-current": path === current && "page" }, title);
  return h(
    "header.masthead",
    button("Skip to the page", () => focus("main"), { class: "skip" }),
    h("a.brand", { href: "#/" }, h("img", { src: ICON, alt: "" }), "Gerede"),
    h("nav", { "aria-label": "Sections" }, [...SECTIONS].map(tab)),
    searchBox(current === "search" ? query.q : ""),
    button("", switchTheme, { class: "theme", "aria-label": "Switch between light and dark" }),
  );
}

/** Says what a reader must know before believing the page. */
function strip(own) {
  const { data, error } = own;
  const user = identity();
  const sample = read(["facts", SAMPLE_FACT]).data?.announced;
  const far = unreached().length;
  const reach = far > 0 && `, which cannot reach ${far} of its ${data.peers.length} peers`;
  const state = error
    ? h("span.pulse.bad", { role: "alert" }, error.message, staleness(own), " Trying again…")
    : data && h("span.pulse", { class: reach && "warn" }, "Live from ", name(data.node), reach);
  const label = sample && h("span.sample", "Sample data: a made-up team");
  return h("div.strip", state, label, data && spacePicker(data.space), user);
}

function screen() {
  const { names, query } = here();
  const [current = "cluster", ...rest] = names;
  const [title = "Not found", ...pages] = SECTIONS.get(current) ?? [];
  const own = status();
  const refused = own.error?.status === 401;
  const user = refused ? {} : whoami();
  const page = refused ? () => tokenPrompt(own.error) : (pages[rest.length] ?? missingPage);
  const ready = refused || (own.data && (user.data || user.error));
  document.title = [rest.at(-1), title, "Gerede"].filter(Boolean).join(" · ");
  return [
    masthead(current, query),
    (own.data || own.error) && !refused && strip(own),
    h("main", { key: JSON.stringify(names), tabindex: -1 }, ready && page(query, ...rest)),
    notice(),
  ];
}

addEventListener("hashchange", ({ oldURL, newURL }) => {
  const [before, after] = [oldURL, newURL].map((url) => new URL(url).hash.split("?")[0]);
  if (before === after) return redraw();
  draw();
  scrollTo(0, 0);
  focus("main");
});

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.closest("input, select, dialog")) return;
  event.preventDefault();
  focus("[role=search] input");
});

if (localStorage.getItem(THEME)) root.dataset.theme = localStorage.getItem(THEME);
show(document.getElementById("console"), screen);
// Times such as "5 min ago" go on while nothing is written.
setInterval(redraw, 5000);
