// The review queue as one person works through it. Its order holds still until it is read again.

import { get, LONG_S } from "../core/api.js";
import { redraw } from "../core/live.js";
import { Outbox } from "../core/outbox.js";

const PAGE = 50;
// The next page is read this many questions before it is needed.
const AHEAD = 5;

// What was resolved from this tab, oldest first. It outlives a queue, so that undoing does too.
export const decisions = [];

export const keyOf = ({ type, name, slot }) => JSON.stringify([type, name, slot]);
export const decisionOn = (item) => decisions.find((it) => keyOf(it.item) === keyOf(item));

export const subjectOf = ({ type, name, slot }) =>
  type ? { type, case: name, slot } : { claim: name };

export class Queue {
  items = [];
  // At `items.length`, the person is past the last question.
  position = 0;
  skipped = new Set();
  // Undefined until the first page is read, and null after the last.
  next = undefined;
  isReading = false;
  error = null;
  outbox = new Outbox();

  constructor(type) {
    this.type = type;
    this.extend();
  }

  get isSending() {
    return this.outbox.isSending;
  }

  get current() {
    return this.items[this.position];
  }

  async extend() {
    if (this.isReading || this.next === null) return;
    this.isReading = true;
    const query = { type: this.type, limit: PAGE, cursor: this.next, timeout: LONG_S };
    try {
      const { items, next } = await get(["review"], { query });
      // A fit between two pages can put a question on both.
      const known = new Set(this.items.map(keyOf));
      this.items.push(...items.filter((it) => !known.has(keyOf(it))));
      this.next = next;
    } catch (error) {
      this.error = error;
    }
    this.isReading = false;
    redraw();
  }

  moveTo(position) {
    this.position = Math.max(0, Math.min(this.items.length, position));
    this.error = null;
    if (this.position + AHEAD >= this.items.length) this.extend();
  }

  advance() {
    const open = this.items.findIndex((it, index) => index > this.position && !decisionOn(it));
    this.moveTo(open < 0 ? this.items.length : open);
  }

  skip() {
    if (this.current) this.skipped.add(keyOf(this.current));
    this.advance();
  }

  /** `sides` names the sources that have taken one, or is null if they are not all known. */
  async resolve(truth, source, sides) {
    const item = this.current;
    const accepted = await this.send("resolutions", { ...subjectOf(item), truth, source });
    if (!accepted) return;
    decisions.push({ item, truth, source, sides, id: accepted.ids[0] });
    this.advance();
  }

  /** Retracts the last resolution, and goes back to its question. */
  async undo() {
    const { item, id, source } = decisions.at(-1);
    if (!(await this.send("retractions", { target: id, source }))) return false;
    decisions.pop();
    const index = this.items.findIndex((it) => keyOf(it) === keyOf(item));
    if (index < 0) this.items.splice(this.position, 0, item);
    else this.moveTo(index);
    return true;
  }

  async send(path, record) {
    this.error = null;
    const accepted = await this.outbox.send(path, record);
    this.error = this.outbox.error;
    return accepted;
  }
}
