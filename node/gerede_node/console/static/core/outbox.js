// The one way to write a record. It goes with a key, so that sending it again stores it once.

import { Failure, request } from "./api.js";
import { redraw, refresh } from "./live.js";

// Twice what a node lets a write take.
const PATIENCE_MS = 10_000;
const UNSURE = "no answer came, so it may or may not be saved. Sending it again saves it only once";
const CHANGED =
  "the first attempt was saved after all, as it then stood. Send again to add this too";

// `crypto.randomUUID` is missing from a page that is served over plain HTTP.
const newKey = () => `console-${crypto.getRandomValues(new BigUint64Array(2)).join("-")}`;

export class Outbox {
  isSending = false;
  // Whether an attempt may have been stored, although it failed.
  isUnsure = false;
  error = null;
  #key = newKey();

  /** The node's reply, or nothing if there is an `error`. */
  async send(path, record) {
    if (this.isSending) return;
    Object.assign(this, { isSending: true, error: null });
    redraw();
    try {
      const [body, signal] = [{ ...record, key: this.#key }, AbortSignal.timeout(PATIENCE_MS)];
      const accepted = await request("POST", [path], { body, signal });
      this.#begin();
      return accepted;
    } catch (error) {
      this.error = this.#explained(error);
    } finally {
      this.isSending = false;
      refresh();
    }
  }

  #begin() {
    [this.#key, this.isUnsure] = [newKey(), false];
  }

  #explained(error) {
    if (error.field === "key") {
      this.#begin();
      return new Failure(error.status, CHANGED);
    }
    if (!error.isSilence) return error;
    this.isUnsure = true;
    return new Failure(0, UNSURE);
  }
}
