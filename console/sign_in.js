// Asks for a token, where the server needs one.

import { hasToken, setToken } from "./api.js";
import { html } from "./dom.js";
import { sentence } from "./format.js";
import { command, note, notice } from "./widgets.js";

// `error` is the refusal that led here.
export function signInForm(error, onToken) {
  const input = html("input", {
    id: "token",
    type: "password",
    required: true,
    autocomplete: "current-password",
    pattern: "\\s*[!-~]+\\s*",
    title: "A token has no spaces or accents.",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    setToken(input.value.trim());
    onToken();
  };
  document.title = "Sign in · noflip";
  const refusal = error.code === 403 ? sentence(error.message) : hasToken() && "The server does not know that token.";
  return html(
    "form.card.stack.sign-in",
    { onsubmit },
    html("h1", "Sign in"),
    refusal && notice("critical", { role: "alert" }, refusal),
    html("label.field", "Token", input),
    note(
      "It needs the role operate or admin, and is kept only in this tab. ",
      command("noflip-server tokens add"),
      " makes one.",
    ),
    html("button.primary", "Sign in"),
  );
}
