// The console in Teams. Cookies may be blocked there, so each page is fetched with Teams' token.
import { run } from "./console.js";
import { adopt, parse } from "./live.js";
import { notify } from "./notice.js";

const HOME = "/console/";
let here = HOME;
let turn = 0;

async function fetchAsUser(path, options = {}) {
  const token = await microsoftTeams.authentication.getAuthToken();
  return fetch(path, { ...options, credentials: "omit", headers: { ...options.headers, Authorization: `Bearer ${token}` } });
}

async function open() {
  const own = ++turn;
  const wanted = new URL(location.hash.slice(1), location.origin + HOME);
  const response = await fetchAsUser(wanted.origin === location.origin && wanted.pathname.startsWith(HOME) ? wanted : HOME);
  const page = parse(await response.text());
  if (own !== turn) return;
  const { pathname, search } = new URL(response.url);
  here = pathname + search;
  document.title = page.title;
  document.body.replaceChildren(...page.body.childNodes);
  adopt(document.body);
  scrollTo(0, 0);
  document.querySelector("main")?.focus({ preventScroll: true });
}

const reopen = () => open().catch((error) => notify(`That page could not be opened: ${error.message ?? error}`, "Try again", reopen));

function go(event, path) {
  event.preventDefault();
  if (location.hash === `#${path}`) reopen();
  else location.hash = path;
}

function follow(event) {
  const href = event.target.closest("a")?.getAttribute("href") ?? "";
  if (href.startsWith(HOME)) go(event, href);
  if (!href.startsWith("#")) return;
  event.preventDefault();
  document.querySelector(href).scrollIntoView();
  document.querySelector(href).focus();
}

function search(event) {
  const action = event.target.getAttribute("action");
  if (action) go(event, `${action}?${new URLSearchParams(new FormData(event.target))}`);
}

function wear(theme) {
  document.documentElement.dataset.theme = ["dark", "contrast"].includes(theme) ? "dark" : "light";
}

try {
  await microsoftTeams.app.initialize();
  const context = await microsoftTeams.app.getContext();
  microsoftTeams.app.notifySuccess();
  wear(context.app.theme);
  microsoftTeams.app.registerOnThemeChangeHandler(wear);
  if (context.page.subPageId && !location.hash) history.replaceState(null, "", `#${HOME}${context.page.subPageId}`);
  await open();
  addEventListener("hashchange", reopen);
  addEventListener("click", follow);
  addEventListener("submit", search);
  run({ here: () => here, fetch: fetchAsUser });
} catch (error) {
  const why = window.microsoftTeams ? (error.message ?? error) : "its script could not be loaded";
  document.querySelector("#opening").textContent = `Teams did not sign you in (${why}). This page works only as Pawl's tab in Teams.`;
}
