// The conversations and the scenarios: a column at desktop width, and a strip that scrolls on a phone.
import { h, patch } from "./dom.js";

const strip = document.querySelector("aside");
const more = document.querySelector("#more");

/** Each conversation has `id`, `name`, `kind`, `current` and `unread`. */
export function drawConversations(conversations, open) {
  patch(document.querySelector("#conversations"), conversations.map(({ id, name, kind, current, unread }) =>
    h("button", { class: kind, title: id, "data-key": id, "aria-current": String(current), on: { click: () => open(id) } },
      h("span", {}, name),
      !current && unread > 0 && h("span", { class: "unread", role: "img", "aria-label": `${unread} new` }, unread))));
  showWhetherMore();
}

export function drawScenarios(scenarios, run) {
  document.querySelector("#scenarios").append(...scenarios.map((scenario) => scenarioButton(scenario, run)));
  document.querySelector("#try").hidden = !scenarios.length;
}

function scenarioButton({ name, label, description }, run) {
  // Not `disabled`, which would throw the focus out of the list.
  const click = async ({ currentTarget: button }) => {
    if (button.hasAttribute("aria-disabled")) return;
    button.setAttribute("aria-disabled", "true");
    await run(name);
    button.removeAttribute("aria-disabled");
  };
  return h("button", { "aria-label": label, title: description, "data-scenario": name, on: { click } },
    h("strong", {}, label), h("span", {}, description));
}

function showWhetherMore() {
  more.classList.toggle("needed", strip.scrollLeft + strip.clientWidth < strip.scrollWidth - 1);
}

more.onclick = () => strip.scrollBy({ left: strip.clientWidth * 0.7, behavior: "smooth" });
strip.onscroll = showWhetherMore;
new ResizeObserver(showWhetherMore).observe(strip);
