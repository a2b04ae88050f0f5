// Who the user is, and the prompt for a token where the node wants one.

import { setToken, token } from "../core/api.js";
import { h } from "../core/dom.js";
import { forget, read } from "../core/live.js";
import { button, heading } from "./blocks.js";
import { name } from "./text.js";

const SOURCE = "gerede.source";
const ROLES = ["monitor", "reader", "agent", "judge", "admin"];

export const session = { name: null, role: "reader", space: null };

export const may = (role) => ROLES.indexOf(session.role) >= ROLES.indexOf(role);

/** Without a token, the user goes by the name that they last wrote under. */
export const ownSource = () => session.name ?? localStorage.getItem(SOURCE) ?? "operator";
export const rememberSource = (text) => localStorage.setItem(SOURCE, text);

function use(text) {
  setToken(text);
  forget();
}

export function identity() {
  Object.assign(session, read(["whoami"]).data ?? { name: null, role: "reader" });
  if (!session.name) return null;
  const signOut = button("Sign out", () => use(""), { class: "plain" });
  return h("span.identity", name(session.name), h("span.quiet", session.role), signOut);
}

export function tokenPrompt(refusal) {
  function onsubmit(event) {
    event.preventDefault();
    use(event.currentTarget.elements.token.value.trim());
  }
  const input = { name: "token", type: "password", required: true, pattern: "\\s*[!-~]+\\s*" };
  return [
    heading({
      title: "This node needs a token",
      lede: "Whoever holds the cluster secret can make one. The browser keeps it for this tab only.",
    }),
    h(
      "form.narrow",
      { onsubmit },
      h("pre", "gerede token NAME --role admin"),
      h("label.field", h("span", "Token"), h("input", { ...input, autocomplete: "off" })),
      token() && h("p.problem", { role: "alert" }, refusal.message),
      h("button.primary", "Sign in"),
    ),
  ];
}
