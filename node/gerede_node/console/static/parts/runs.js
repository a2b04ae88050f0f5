// Runs in a table, and their alarms.

import { h } from "../core/dom.js";
import { age, count, second, words } from "../core/format.js";
import { table } from "./blocks.js";
import { link, tag } from "./text.js";

export const runAlarms = ({ alarms, standing }) =>
  alarms.map((it) =>
    standing.includes(it) ? tag(words(it), "bad") : tag(`${words(it)}, over`, "warn"),
  );

function latest(run) {
  const time_ms = Date.parse(run.latest);
  return h("time", { datetime: run.latest, title: second(time_ms) }, age(time_ms));
}

export function runsTable(runs, withAgents) {
  const by = (it) => withAgents && h("small.note", "by ", link("runs", it.agent));
  const columns = [
    { title: "Run", cell: (it) => [h("b", link("runs", it.agent, it.run)), by(it)] },
    { title: "Alarms", cell: (it) => h("div.tags", runAlarms(it)) },
    { title: "Steps", class: "number", cell: (it) => count(it.steps) },
    { title: "Latest", class: "number wide", cell: latest },
  ];
  return table(columns, runs, (it) => ({ key: `${it.agent}\n${it.run}` }));
}
