// The review queue: open questions, those likeliest to be wrong first, to be settled by keyboard.

import { gauge } from "../charts/bars.js";
import { token } from "../core/api.js";
import { h } from "../core/dom.js";
import { chance, count, spelling } from "../core/format.js";
import { draw, readAll } from "../core/live.js";
import { here, href } from "../core/place.js";
import { button, heading, section } from "../parts/blocks.js";
import { field } from "../parts/dialog.js";
import { lines } from "../parts/folding.js";
import { loaded } from "../parts/knowing.js";
import { backing, likelihood } from "../parts/learnt.js";
import { choices } from "../parts/lists.js";
import { notify } from "../parts/notice.js";
import { decisionOn, decisions, keyOf, Queue, subjectOf } from "../parts/queue.js";
import { barred } from "../parts/resolving.js";
import { scored } from "../parts/scores.js";
import { may, operator, session } from "../parts/session.js";
import { shares } from "../parts/shares.js";
import { brief, name, tag, value } from "../parts/text.js";
import { exactly, EXAMPLES, typed } from "../parts/truths.js";
import { questionOf } from "./question.js";

// How many questions the list shows, and how many of them come before the current one.
const [LISTED, BEFORE] = [10, 3];
const MAX_CANDIDATES = 30;
const ALIASES = { ArrowRight: "j", ArrowLeft: "k" };

let queue, queueToken, alias;
// By key: what it does on the page as last drawn, so that nobody resolves what they have not seen.
let commands = new Map();

const focus = (selector) => document.querySelector(selector)?.focus();
const titleOf = ({ name: title, text, slot }) => [
  text ? brief(text) : name(title),
  slot && [" / ", name(slot)],
];
const hrefOf = ({ type, name }) => href(type ? ["cases", type, name] : ["claims", name]);

/** Does something to the queue, and leaves the focus on the question that it then shows. */
const step = (act) => async () => {
  if (queue.isSending) return;
  const sending = act();
  if (sending instanceof Promise) await sending;
  draw();
  focus(".question");
};

const isJudge = () => may("resolutions");
const signer = () => (!session.name && alias) || operator();
const settle = (truth, { sides }) => step(() => queue.resolve(truth, signer(), sides));
const isOpen = (question) =>
  question?.isAllowed && question?.truth === null && !decisionOn(queue.current);
const isFreeText = (definition) => definition && definition.type !== "boolean";

async function undo() {
  if (await queue.undo()) notify("The resolution is retracted.");
}

/** Each is a key, its text, and what it does if it can be used now. */
function offered(question, definition) {
  const open = isOpen(question);
  const mayUndo =
    decisions.length > 0 && (session.signs_for_others || decisions.at(-1).source === session.name);
  const judging = [
    ["a", "Accept the favourite", open && settle(question.value, question)],
    ["t", "Type a truth", open && isFreeText(definition) && (() => focus(".question input"))],
    ["s", "Skip", queue.current && step(() => queue.skip())],
    ["u", "Undo", mayUndo && step(undo)],
  ];
  return [
    ...(isJudge() ? judging : []),
    ["k", "Previous", queue.position > 0 && step(() => queue.moveTo(queue.position - 1))],
    ["j", "Next", queue.current && step(() => queue.moveTo(queue.position + 1))],
    ["r", "Read again", !queue.isReading && step(() => (queue = new Queue(queue.type)))],
  ];
}

const keyed = (key) => h("kbd", { "aria-hidden": "true" }, key);

const command = ([key, text, act]) =>
  button([keyed(key), text], act || null, {
    key,
    class: key === "a" && "primary",
    "aria-keyshortcuts": key,
    "aria-disabled": !act && "true",
  });

function candidates(question) {
  const favourite = JSON.stringify(question.value);
  function line(it) {
    const chosen = JSON.stringify(it.value) === favourite;
    const pick = {
      class: "pick",
      "aria-label": `Resolve as ${exactly(it.value)}`,
      "aria-keyshortcuts": it.number < 10 && it.number,
    };
    return h(
      "li",
      { key: it.number, class: chosen && "chosen" },
      h(
        "span",
        isOpen(question) && button(it.number, settle(it.value, question), pick),
        name(exactly(it.value)),
        chosen && question.truth === null && tag("favourite", "good"),
        backing(it),
      ),
      it.probability !== undefined && gauge(it.probability, chosen ? "belief" : "ink", chance),
    );
  }
  return h("ol.candidates", lines(question.candidates, MAX_CANDIDATES, line));
}

function otherTruth(question, { type, values }) {
  function onsubmit(event) {
    event.preventDefault();
    const text = event.currentTarget.elements.truth.value.trim();
    if (!text) return;
    try {
      settle(values?.find((it) => spelling(it) === text) ?? typed(text, type), question)();
    } catch (error) {
      queue.error = error;
      draw();
    }
  }
  const label = "Another truth (Enter resolves, Escape leaves)";
  return h("form", { onsubmit }, field(label, { name: "truth", placeholder: EXAMPLES[type] }));
}

function details(question, definition) {
  if (!question) return h("p.quiet", "Its rows have since been withdrawn.");
  return [
    h("p.value", value(question.value, 600), question.truth !== null && tag("resolved", "good")),
    question.truth === null && likelihood(question, queue.current),
    candidates(question),
    isJudge() && question.isAllowed === false && barred(),
    isOpen(question) && isFreeText(definition) && otherTruth(question, definition),
    question.truth !== null && [
      h("h4", "Scored"),
      scored(subjectOf(queue.current), question.sides),
    ],
    question.accounts.length > 0 && [h("h4", "Who said what"), shares(question.accounts)],
  ];
}

function ending() {
  if (queue.isReading) return h("p.loading", { "aria-busy": "true" }, "Ranking open questions…");
  if (queue.next !== null) return h("p.quiet", "The queue could not be read to its end.");
  return queue.items.length
    ? h("p", "That was the last. Read the queue again for what is still open.")
    : h("p", "Nothing is waiting. Unresolved claims and fused slots of open cases come here.");
}

function card(reading, definition) {
  const item = queue.current;
  const total = `${count(queue.items.length)}${queue.next ? "+" : ""}`;
  const content = item && [
    h("h2", h("a", { href: hrefOf(item) }, titleOf(item))),
    h(
      "small",
      item.type ? name(item.type) : "claim",
      ` · ${count(queue.position + 1)} of ${total}`,
    ),
    loaded(reading, (it) => details(it, definition)),
  ];
  const label = item
    ? [item.text ?? item.name, item.slot].filter(Boolean).join(" / ")
    : "End of the queue";
  return h(
    "article.question.slot",
    { key: item ? keyOf(item) : "end", tabindex: -1, "aria-label": label },
    content ?? ending(),
  );
}

function list() {
  const first = Math.max(0, Math.min(queue.position - BEFORE, queue.items.length - LISTED));
  function line(item, offset) {
    const [index, decision] = [first + offset, decisionOn(item)];
    return h(
      "li",
      { key: keyOf(item), "aria-current": index === queue.position && "true" },
      button(
        titleOf(item),
        step(() => queue.moveTo(index)),
        { class: "plain" },
      ),
      decision ? tag("resolved", "good") : queue.skipped.has(keyOf(item)) && tag("skipped"),
      !decision && h("small", chance(item.probability)),
    );
  }
  return h("ol.talk.queue", queue.items.slice(first, first + LISTED).map(line));
}

function lastDecision() {
  const { item, truth, sides, id } = decisions.at(-1) ?? {};
  const oninput = (event) => (alias = event.target.value.trim());
  const told = item && [
    h("p", "Resolved ", titleOf(item), " as ", h("b", value(truth, 60)), "."),
    h("div", { key: id }, scored(subjectOf(item), sides)),
  ];
  return section(
    "Last resolution",
    null,
    h(
      "div.decision",
      { "aria-live": "polite" },
      told ?? h("p.quiet", "Whom it scores right and wrong will show here."),
    ),
    !session.name && field("Resolve as the source", { placeholder: operator(), oninput }),
  );
}

function desk(types) {
  const definitionOf = (item) => types.find((it) => it.name === item?.type)?.slots[item.slot];
  const [item, following] = queue.items.slice(queue.position);
  const definition = definitionOf(item);
  const reading = item && questionOf(item, definition);
  // Read ahead, so that the next question shows at once.
  if (following) questionOf(following, definitionOf(following));
  const question = reading?.data;
  const keys = offered(question, definition);
  const picks = isOpen(question) ? question.candidates : [];
  commands = new Map([
    ...keys.map(([key, , act]) => [key, act]),
    ...picks.map((it) => [String(it.number), settle(it.value, question)]),
  ]);
  const fused = types.filter((it) => Object.values(it.slots).some(({ mode }) => mode === "fused"));
  return [
    choices("Which questions", [
      ["All", { type: null }],
      ...fused.map((it) => [name(it.name), { type: it.name }]),
    ]),
    h(
      "div.actions.keys",
      { role: "group", "aria-label": "Keys" },
      keys.map(command),
      isJudge()
        ? h("small", h("kbd", "1"), "to ", h("kbd", "9"), "resolve as that candidate")
        : h("small", "Resolving needs the role judge."),
    ),
    queue.isSending && h("p.loading", { role: "status" }, "Sending…"),
    queue.error && h("p.problem", { role: "alert" }, queue.error.message),
    h(
      "div.columns.wide-first",
      card(reading, definition),
      h(
        "div.stack",
        isJudge() && lastDecision(),
        queue.items.length > 0 && section("Queue", "Least sure first", list()),
      ),
    ),
  ];
}

export function reviewPage({ type }) {
  if (!queue || queue.type !== type || queueToken !== token()) {
    [queue, queueToken] = [new Queue(type), token()];
  }
  return [
    heading({
      title: "Review",
      lede: "The answers likeliest to be wrong. Each truth teaches the fits.",
    }),
    loaded(readAll(["case-types"]), desk),
  ];
}

// Whoever looks at a case and comes back finds their place. An empty queue has none to keep.
addEventListener("hashchange", () => {
  if (here().names[0] !== "review") alias = null;
  if (here().names[0] !== "review" && !queue?.current && !queue?.isSending) queue = null;
});

addEventListener("keydown", (event) => {
  if (!document.querySelector(".question") || event.ctrlKey || event.metaKey || event.altKey)
    return;
  if (event.target.closest("input, select, dialog")) {
    if (event.key === "Escape" && event.target.closest("main")) focus(".question");
    return;
  }
  const key = ALIASES[event.key] ?? event.key;
  const act = commands.get(key);
  // A key that is held down may move, but must not resolve one question after another.
  if (!act || (event.repeat && !"jk".includes(key))) return;
  event.preventDefault();
  act();
});
