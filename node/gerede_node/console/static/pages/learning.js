// What has been learnt: all fits in a list, and one fit with its calibration and its sources.

import { calibration } from "../charts/calibration.js";
import { LONG_S, request } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, points } from "../core/format.js";
import { readAll, redraw, refresh } from "../core/live.js";
import { href } from "../core/place.js";
import { button, figure, heading, section, table } from "../parts/blocks.js";
import { loaded, unheard } from "../parts/knowing.js";
import { fitHref, fitTitle, restsOn } from "../parts/learnt.js";
import { notify, warn } from "../parts/notice.js";
import { may } from "../parts/session.js";
import { ago, name, nothing } from "../parts/text.js";
import { evaluation } from "./evaluation.js";
import { sources } from "./sources.js";

const CLAIMS = { type: null, slot: null };
const NEEDS =
  "A fit needs about 20 resolutions, or 50 questions that several sources have answered. " +
  "Until then, each source counts by its weight.";

let isLearning = false;

const allFits = () => readAll(["fits"]);
const fitTo = ({ type, slot }, fits) => fits.find((it) => it.type === type && it.slot === slot);
const basisOf = (fit) => restsOn({ basis: fit?.basis ?? "weights", learnt_from: fit?.truths });
const reviewHref = ({ type }) => href(["review"], { type });

async function learn() {
  if (isLearning) return;
  isLearning = true;
  redraw();
  await request("POST", ["learn"], { body: {}, query: { timeout: LONG_S } }).then(
    ({ fits }) =>
      notify(fits.length ? "Every fit is up to date." : "There is too little to learn from."),
    (error) => warn(error.message),
  );
  isLearning = false;
  refresh();
}

const learnNow = () =>
  may("learn") &&
  button(isLearning ? "Learning…" : "Learn now", learn, {
    class: "primary",
    "aria-disabled": isLearning && "true",
  });

function overview(types, fits) {
  const slots = types.flatMap(({ name: type, slots }) =>
    Object.keys(slots)
      .filter((slot) => slots[slot].mode === "fused")
      .map((slot) => ({ type, slot })),
  );
  const lines = [CLAIMS, ...slots].map((place) => ({ place, fit: fitTo(place, fits) }));
  const fitted = (title, classes, cell) => ({
    title,
    class: classes,
    cell: ({ fit }) => (fit ? cell(fit) : nothing()),
  });
  const columns = [
    {
      title: "About",
      cell: ({ place }) => h("b", h("a", { href: fitHref(place) }, fitTitle(place))),
    },
    { title: "Answers", cell: ({ fit }) => basisOf(fit) },
    fitted("Questions", "number wide", (it) => count(it.questions)),
    fitted("Sources", "number wide", (it) => count(it.sources)),
    fitted("Calibration error", "number wide", ({ calibration_error: error }) =>
      error === null ? nothing() : points(error),
    ),
    fitted("Fitted", "number", (it) => ago(it.id)),
  ];
  return [
    table(
      columns,
      lines.toSorted((a, b) => !a.fit - !b.fit),
      ({ place }) => ({ key: fitHref(place) }),
    ),
    lines.some((it) => !it.fit) && h("p.quiet", NEEDS),
  ];
}

export function learningPage() {
  const [types, fits] = [readAll(["case-types"]), allFits()];
  return [
    heading({
      title: "Learning",
      lede: "Whom to believe about what, as learnt for claims and for each fused slot.",
      actions: learnNow(),
    }),
    section(
      "Fits",
      "Nodes fit by themselves when writes pause",
      loaded(types, (all) => loaded(fits, (it) => overview(all, it))),
    ),
  ];
}

const figures = ({ questions, truths, sources, calibration_error: error }) =>
  h(
    "dl.figures",
    figure(
      "Calibration error",
      error === null ? "—" : points(error),
      "between probability and hit rate",
    ),
    figure("Questions", count(questions), "that it learnt from"),
    figure("Truths", count(truths), "resolved among them"),
    figure("Sources", count(sources), "that it knows"),
  );

function fitPage(place) {
  const fits = allFits();
  const fit = fits.data && fitTo(place, fits.data);
  const invitation = h("a", { href: reviewHref(place) }, "Resolve some in the review queue.");
  const calibrated = () =>
    section(
      "Calibration",
      "Of resolved questions, each held out",
      fit.calibration.length
        ? calibration(fit)
        : h("p.quiet", "Without truths, nothing tells how often it is right. ", invitation),
    );
  const view = () => [
    fit && figures(fit),
    h(
      "div.stack",
      fit
        ? sources(place)
        : h(
            "div.empty",
            h("p", "Nothing has been learnt here yet."),
            h("p", NEEDS, " ", invitation),
          ),
      h("div.columns", fit && calibrated(), evaluation(place)),
    ),
  ];
  return [
    heading({
      above: [["Learning", "learning"]],
      title: fitTitle(place),
      lede: fit && [`Answers are ${basisOf(fit)}. Fitted by `, name(fit.node), ", ", ago(fit.id)],
      actions: [h("a.button", { href: reviewHref(place) }, "Review"), learnNow()],
    }),
    loaded(fits, view),
  ];
}

export const claimsFitPage = (query, word) =>
  word === "claims" ? fitPage(CLAIMS) : heading({ title: "There is no such page" });

export function slotFitPage(query, type, slot) {
  const types = readAll(["case-types"]).data;
  const isFused = (it) => it.name === type && it.slots[slot]?.mode === "fused";
  if (!types || types.some(isFused)) return fitPage({ type, slot });
  return [
    heading({ above: [["Learning", "learning"]], title: fitTitle({ type, slot }) }),
    unheard("No case type has such a fused slot."),
  ];
}
