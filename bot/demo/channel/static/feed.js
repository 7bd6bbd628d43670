// The threads of one conversation, as one user sees them.
import { post } from "./api.js";
import { drawCard, newView } from "./card.js";
import { h } from "./dom.js";
import { clockTime, withMentions } from "./text.js";

const CARD = "application/vnd.microsoft.card.adaptive";
const ERROR = "application/vnd.microsoft.error";
const TINTS = 4;

// These three are keyed by user and message: what one person typed or unfolded is theirs alone.
const views = new Map();
const drafts = new Map();
/** The bot's answer to each user's last click on each message. Nobody else sees it. */
const answers = new Map();

/** `app` has `user`, `users`, `redraw`, `say`, `goTo` and `expectPrivate`. */
export function drawThreads(messages, app, { replies }) {
  const threads = new Map();
  for (const message of messages) threads.set(message.thread, [...(threads.get(message.thread) ?? []), message]);
  return [...threads].map(([id, posts]) =>
    h("section", { class: "thread", "data-thread": id, "data-key": `thread ${id}` },
      posts.map((message) => drawMessage(message, app)),
      replies && replyBox(id, app)));
}

export function sendOnEnter(event) {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  event.target.form.requestSubmit();
}

function replyBox(thread, app) {
  const draft = `${app.user.key} ${thread}`;
  const box = h("textarea", {
    rows: 1,
    "aria-label": "Reply",
    placeholder: "Reply to Pawl in this thread",
    "data-key": `reply ${thread}`,
    on: { input: (event) => drafts.set(draft, event.target.value), keydown: sendOnEnter },
  });
  box.value = drafts.get(draft) ?? "";
  const submit = async (event) => {
    event.preventDefault();
    const text = drafts.get(draft);
    if (!text?.trim()) return;
    drafts.delete(draft);
    app.redraw();
    if (!(await app.say({ text, thread })) && !drafts.get(draft)) drafts.set(draft, text);
    app.redraw();
  };
  return h("form", { class: "reply-box", on: { submit } }, box, h("button", { "aria-label": "Send reply" }, "Reply"));
}

function avatar(author, app) {
  if (!author) return h("img", { class: "avatar", src: "/demo/static/pawl.svg", alt: "" });
  const initials = author.name.split(" ").slice(0, 2).map((word) => [...word][0]).join("");
  return h("span", { class: `avatar tint-${app.users.indexOf(author) % TINTS}`, "aria-hidden": "true" }, initials);
}

function drawMessage(message, app) {
  const { id, activity } = message;
  const author = message.user && (app.users.find((user) => user.key === message.user) ?? activity.from);
  const name = author?.name ?? "Pawl";
  const ownKey = `${app.user.key} ${id}`;
  const answer = answers.get(ownKey);
  const posted = (activity.attachments ?? []).filter((each) => each.contentType === CARD).map((each) => each.content);
  // As in Teams, a card that answers a click shows to the clicker until the message is next edited.
  const cards = answer?.card && answer.edits === message.edits ? [answer.card] : posted;
  if (!views.has(ownKey)) views.set(ownKey, newView());
  const press = (action, data) => pressButton(message, action, data, ownKey, app);
  const kind = id === message.thread ? "message" : "message reply";
  return h("article", { class: kind, tabindex: -1, "data-message": id, "data-key": `message ${id}`, "aria-label": `Message from ${name}` },
    avatar(author, app),
    h("header", {},
      h("strong", {}, name),
      !author && h("span", { class: "tag" }, "Bot"),
      h("time", { datetime: message.time }, clockTime(message.time)),
      message.edits > 0 && h("span", {}, "Edited"),
      message.private_to && h("span", { class: "tag private" }, "Only you can see this")),
    h("div", { class: "content", "data-key": `content ${id}` },
      activity.text && h("p", { class: "said" }, withMentions(activity.text, activity.entities)),
      cards.map((card, index) => drawCard(card, { key: `${id}.${index}`, view: views.get(ownKey), redraw: app.redraw, press, goTo: app.goTo })),
      answer?.text && drawAnswer(answer, ownKey, app)));
}

function drawAnswer({ card, edits, text, failed }, ownKey, app) {
  const click = () => {
    answers.set(ownKey, { card, edits });
    app.redraw();
  };
  return h("div", { class: failed ? "answer failed" : "answer", role: failed ? "alert" : "status" },
    h("p", {}, h("small", {}, failed ? "Error · only you can see this" : "Only you can see this"), text),
    h("button", { type: "button", "aria-label": "Dismiss", on: { click } }, "×"));
}

/** Sends a click and keeps its answer. Returns whether the inputs have done their job and can be cleared. */
async function pressButton(message, action, data, ownKey, app) {
  const request = { user: app.user.key, message: message.id, data };
  const executes = action.type === "Action.Execute";
  // A reply that is only words leaves the card as this person last saw it.
  const { card, edits } = answers.get(ownKey) ?? {};
  answers.set(ownKey, { card, edits });
  app.expectPrivate(message);
  const reply = await (executes ? post("click", { ...request, verb: action.verb }) : post("submit", request))
    .catch((error) => ({ type: ERROR, value: { message: error.message } }));
  if (reply.type === CARD) answers.set(ownKey, { card: reply.value, edits: message.edits });
  else if (reply.type === ERROR) answers.set(ownKey, { card, edits, text: reply.value?.message ?? "That did not work.", failed: true });
  else if (reply.value) answers.set(ownKey, { card, edits, text: String(reply.value) });
  app.redraw();
  return reply.type === CARD || !reply.type;
}
