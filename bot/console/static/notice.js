// One line that floats over the page, so that showing it moves nothing.

/** With no text, takes it away. */
export function notify(text, title, act) {
  const place = document.querySelector("#notice");
  if (!place || place.querySelector("span")?.textContent === text) return;
  place.replaceChildren();
  if (!text) return;
  const line = place.appendChild(document.createElement("div"));
  line.appendChild(document.createElement("span")).textContent = text;
  Object.assign(line.appendChild(document.createElement("button")), { type: "button", textContent: title, onclick: act, accessKey: "u" });
}
