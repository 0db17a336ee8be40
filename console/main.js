// Shows the page that the address names, and keeps it up to date.

import { ApiError, hasToken, setToken } from "./api.js";
import { html, redraw, redrawOnChange } from "./dom.js";
import { sentence } from "./format.js";
import { modelPage } from "./model_page.js";
import { modelsPage } from "./models_page.js";
import { signInForm } from "./sign_in.js";
import { refreshAges, time } from "./time.js";
import { notice } from "./widgets.js";

const kPollMs = 5000;
const main = document.querySelector("main");
const signOut = document.getElementById("sign-out");

// A page has an `element`, a `show` that takes the rest of the address, and a `refresh` that reads from the server.
let page;
let pageModel;
let lastHeard;
let signingIn = false;
let timer;

const showFailure = redrawOnChange(
  document.getElementById("connection"),
  (message, heard) =>
    message &&
    notice(
      "critical",
      html("b", sentence(message)),
      heard && [" This page was last right ", time(heard), "."],
      " The console keeps trying.",
    ),
);

function signIn(error) {
  signingIn = true;
  document.querySelector("dialog")?.close();
  redraw(
    main,
    signInForm(error, () => {
      signingIn = false;
      route();
    }),
  );
  main.querySelector("input").focus();
}

async function refresh() {
  clearTimeout(timer);
  if (signingIn) return;
  const asked = page;
  const error = await asked.refresh().then(
    () => undefined,
    (failure) => failure,
  );
  if (asked !== page || signingIn) return;
  if (error && !(error instanceof ApiError)) reportError(error);
  const refused = error?.code === 401 || error?.code === 403;
  signOut.hidden = refused || !hasToken();
  showFailure(refused ? undefined : error?.message, error && lastHeard);
  if (refused) return signIn(error);
  if (!error) lastHeard = new Date().toISOString();
  refreshAges();
  clearTimeout(timer);
  timer = setTimeout(() => document.hidden || refresh(), kPollMs);
}

// The addresses are #/ and #/models/NAME, which a tab and its argument may follow.
function route() {
  if (signingIn) return;
  const [, kind, name, ...rest] = location.hash.split("/");
  const model = kind === "models" && name ? name : undefined;
  if (!page || model !== pageModel) {
    [page, pageModel, lastHeard] = [model ? modelPage(model, refresh) : modelsPage(), model, undefined];
    document.getElementById("outcome").replaceChildren();
  }
  document.querySelector("dialog")?.close();
  if (!page.element.isConnected) {
    redraw(main, page.element).focus({ preventScroll: true });
    scrollTo(0, 0);
  }
  page.show(...rest);
  refresh();
}

signOut.onclick = () => {
  setToken(undefined);
  location.reload();
};
addEventListener("hashchange", route);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
route();
