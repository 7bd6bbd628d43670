// The page around the feed: users, conversations, scenarios, the compose box, and polling.
import { changedMessages, get, post } from "./api.js";
import { h, keepingFocus, patch } from "./dom.js";
import { drawThreads, sendOnEnter } from "./feed.js";

const POLL_MS = 500;
const TOAST_MS = 6000;
const NEAR_END_PX = 80;
const CHAT = "chat";

const $ = (selector) => document.querySelector(selector);
const scroller = $("#scroller");
const setup = await get("setup");
const app = { users: setup.users, user: null, redraw, say };
let messages = [];
let conversation = setup.channel;
/** Set when this person has just acted: the next new message is theirs to see, wherever they had scrolled. */
let expecting = true;
let refreshing = Promise.resolve();

function visibleMessages() {
  const channel = conversation === CHAT ? app.user.chat : conversation;
  return messages.filter((each) => each.channel === channel && [null, app.user.key].includes(each.private_to));
}

function titleOf(id) {
  if (id === CHAT) return "Chat with Pawl";
  const known = setup.channels.find((channel) => channel.id === id);
  if (known) return known.name;
  const name = id.replace(/^19:|@.*$/g, "");
  return name.charAt(0).toUpperCase() + name.slice(1);
}

function redraw() {
  const inChat = conversation === CHAT;
  const chats = app.users.map((user) => user.chat);
  const channels = new Set([...setup.channels.map((each) => each.id), ...messages.map((each) => each.channel).filter((id) => !chats.includes(id))]);
  patch($("#conversations"), [...channels, CHAT].map((id) =>
    h("button", {
      class: id === CHAT ? "chat" : "channel",
      "aria-current": String(id === conversation),
      on: { click: () => openConversation(id) },
    }, titleOf(id))));
  $("#title").textContent = titleOf(conversation);
  $("#roles").textContent = `${app.user.name} · ${app.user.roles}`;
  $("#to-bot").hidden = $("#privately").hidden = inChat;
  const threads = drawThreads(visibleMessages(), app, { replies: !inChat });
  const empty = h("div", { class: "empty" }, h("strong", {}, "All quiet"), "Try a scenario, or send Pawl /help.");
  keepingFocus(scroller, () => patch($("#feed"), threads.length ? threads : [empty]));
}

function openConversation(id) {
  conversation = id;
  redraw();
  showNewest();
}

function newest() {
  return $(`[data-message="${visibleMessages().at(-1)?.id}"]`);
}

function showNewest() {
  const message = newest();
  $("#unseen").hidden = true;
  if (message?.matches(".reply")) message.scrollIntoView({ block: "nearest" });
  else message?.parentElement.scrollIntoView({ block: "start" });
}

/** An edit never scrolls. A new message does, unless this person is typing or reading further up. */
function receive(latest) {
  const last = visibleMessages().at(-1)?.id ?? 0;
  const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_END_PX;
  const typing = scroller.contains(document.activeElement) && document.activeElement.matches("input, textarea, select");
  messages = latest;
  redraw();
  const arrived = visibleMessages().at(-1);
  if (!arrived || Number(arrived.id) <= Number(last)) return;
  const startsThread = arrived.id === arrived.thread;
  if (expecting || (atEnd && !typing && (startsThread || $("#feed").lastChild.contains(newest())))) showNewest();
  else $("#unseen").hidden = inView(newest());
  expecting &&= !arrived.from_bot;
}

function inView(element) {
  const [box, frame] = [element.getBoundingClientRect(), scroller.getBoundingClientRect()];
  return box.top < frame.bottom && box.bottom > frame.top;
}

/** Calls run one after another, so an older answer never overwrites a newer one. */
function refresh() {
  refreshing = refreshing.then(changedMessages).then(
    (latest) => {
      $("#offline").hidden = true;
      if (latest) receive(latest);
    },
    () => ($("#offline").hidden = false),
  ).catch(reportError);
  return refreshing;
}

function toast(text, failed = false) {
  const element = h("p", { class: failed ? "toast failed" : "toast" }, text);
  $("#toasts").append(element);
  setTimeout(() => element.remove(), TOAST_MS);
}

/** Posts something that this person did. Returns the reply, or null after showing why it failed. */
async function act(path, body) {
  expecting = true;
  const reply = await post(path, body).catch((error) => toast(error.message, true));
  await refresh();
  return reply ?? null;
}

function say(fields) {
  const where = conversation === CHAT ? { personal: true } : { channel: conversation };
  return act("say", { user: app.user.key, ...where, ...fields });
}

function scenarioButton({ name, label, description }) {
  const click = async ({ currentTarget: button }) => {
    button.disabled = true;
    if (conversation === CHAT) openConversation(setup.channel);
    const reply = await act(`scenarios/${encodeURIComponent(name)}`);
    button.disabled = false;
    if (reply?.text) toast(reply.text);
  };
  return h("button", { "aria-label": label, title: description, "data-scenario": name, on: { click } },
    h("strong", {}, label), h("span", {}, description));
}

function switchUser(key) {
  app.user = app.users.find((user) => user.key === key) ?? app.users[0];
  $("#user").value = app.user.key;
  sessionStorage.setItem("user", app.user.key);
  redraw();
}

async function compose(event) {
  event.preventDefault();
  const box = $("#compose textarea");
  const text = box.value;
  if (!text.trim()) return;
  box.value = "";
  const targeted = conversation !== CHAT && $("#privately input").checked;
  if (!(await say({ text, targeted }))) box.value ||= text;
}

async function poll() {
  await refresh();
  setTimeout(poll, POLL_MS);
}

$("#user").append(...app.users.map((user) => h("option", { value: user.key }, user.name)));
$("#user").onchange = (event) => switchUser(event.target.value);
$("#scenarios").append(...setup.scenarios.map(scenarioButton));
$("#try").hidden = !setup.scenarios.length;
$("#compose").onsubmit = compose;
$("#compose textarea").onkeydown = sendOnEnter;
$("#unseen").onclick = showNewest;
scroller.onscroll = () => {
  if (!$("#unseen").hidden) $("#unseen").hidden = !newest() || inView(newest());
};
switchUser(sessionStorage.getItem("user"));
poll();
