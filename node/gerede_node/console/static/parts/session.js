// Who the user is and what the node lets them do, and the prompt for a token where it wants one.

import { setToken, token } from "../core/api.js";
import { h } from "../core/dom.js";
import { quoted } from "../core/format.js";
import { forget, read } from "../core/live.js";
import { button, heading } from "./blocks.js";
import { name } from "./text.js";

const NOBODY = { name: null, role: null, space: null, posts: [], signs_for_others: false };

export const session = { ...NOBODY };

export const whoami = () => read(["whoami"]);

/** Whether the node takes this user's posts to a path. */
export const may = (path) => session.posts.includes(path);

/** The same for resolving one claim or case. Undefined until the node answers; null if it fails. */
export function mayResolve({ claim, type, case: title }) {
  if (!may("resolutions") || session.signs_for_others) return may("resolutions");
  const { data, error } = read(["whoami"], { claim, type, case: title });
  return data ? data.posts.includes("resolutions") : error && null;
}

/** The name that every form signs with, unless it is told another for that one record. */
export const operator = () => session.name ?? "operator";

export function signIn(text) {
  setToken(text.trim());
  forget();
}

export function identity() {
  Object.assign(session, whoami().data ?? NOBODY);
  if (!session.name) return null;
  const signOut = button("Sign out", () => signIn(""), { class: "plain" });
  return h("span.identity", name(session.name), h("span.quiet", session.role), signOut);
}

export function tokenField(label) {
  const input = { name: "token", type: "password", required: true, pattern: "\\s*[!-~]+\\s*" };
  return h("label.field", h("span", label), h("input", { ...input, autocomplete: "off" }));
}

export function tokenPrompt({ cluster, message }) {
  function onsubmit(event) {
    event.preventDefault();
    signIn(event.currentTarget.elements.token.value);
  }
  const whose = cluster ? ` --cluster=${quoted(cluster)}` : "";
  return [
    heading({
      title: "This node needs a token",
      lede: "Whoever holds the cluster secret can make one. The browser keeps it for this tab only.",
    }),
    h(
      "form.narrow",
      { onsubmit },
      h("pre", `gerede token NAME --role admin${whose} --secret-file FILE`),
      tokenField("Token"),
      token() && h("p.problem", { role: "alert" }, message),
      h("button.primary", "Sign in"),
    ),
  ];
}
