// The page around the feed: users, conversations, the compose box, and polling.
import { changedMessages, get, post } from "./api.js";
import { h, patch } from "./dom.js";
import { drawThreads, sendOnEnter } from "./feed.js";
import { drawConversations, drawScenarios } from "./sidebar.js";
import { holdingStill, inView, jumpTo, pointerIsInFeed, scroller, turningTo } from "./viewport.js";

const POLL_MS = 500;
const TOAST_MS = 6000;
const AWAIT_ANSWER_MS = 4000;
const CHAT = "chat";

const $ = (selector) => document.querySelector(selector);
const setup = await untilAnswered(() => get("setup"));
const app = { users: setup.users, user: null, redraw, say, goTo, expectPrivate };
const read = new Set();
const scrollTops = new Map();
const unsent = new Map();
let messages = [];
let conversation = setup.channel;
/** Picks the message that this person has asked for. It alone may scroll the feed, until they touch it. */
let awaited = null;
let refreshing = Promise.resolve();

async function untilAnswered(call) {
  for (;;) {
    const reply = await call().catch(() => null);
    $("#offline").hidden = Boolean(reply);
    if (reply) return reply;
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}

function messagesIn(id) {
  const channel = id === CHAT ? app.user.chat : id;
  return messages.filter((each) => each.channel === channel && [null, app.user.key].includes(each.private_to));
}

function unreadIn(id) {
  return messagesIn(id).filter((each) => !read.has(each.id));
}

function elementOf(message) {
  return $(`[data-message="${message.id}"]`);
}

function titleOf(id) {
  if (id === CHAT) return "Chat with Pawl";
  const name = id.replace(/^19:|@.*$/g, "");
  return setup.channels.find((channel) => channel.id === id)?.name ?? name.charAt(0).toUpperCase() + name.slice(1);
}

function drawFeed() {
  const threads = drawThreads(messagesIn(conversation), app, { replies: conversation !== CHAT });
  const hint = `${setup.scenarios.length ? "Try a scenario" : "Send an alert"}, or send Pawl /help.`;
  patch($("#feed"), threads.length ? threads : [h("div", { class: "empty" }, h("strong", {}, "All quiet"), hint)]);
}

function drawFrame() {
  for (const message of unreadIn(conversation)) if (inView(elementOf(message))) read.add(message.id);
  const unread = unreadIn(conversation).length;
  $("#unseen").hidden = !unread;
  $("#unseen").textContent = unread > 1 ? `Show the latest of ${unread} new messages` : "Show new message";
  const channels = [...setup.channels.map((each) => each.id), ...messages.map((each) => each.channel)];
  const ids = [...new Set(channels)].filter((id) => !id.startsWith("a:"));
  drawConversations([...ids, CHAT].map((id) => ({
    id,
    name: titleOf(id),
    kind: id === CHAT ? "chat" : "channel",
    current: id === conversation,
    unread: unreadIn(id).length,
  })), openConversation);
  $("#title").textContent = titleOf(conversation);
  $("#roles").textContent = `${app.user.name} · ${app.user.roles}`;
  $("#to-bot").hidden = $("#privately").hidden = conversation === CHAT;
}

function redraw() {
  holdingStill(drawFeed);
  drawFrame();
}

function openConversation(id) {
  scrollTops.set(conversation, scroller.scrollTop);
  conversation = id;
  awaited = null;
  turningTo(scrollTops.get(id) ?? 0, drawFeed);
  drawFrame();
}

function goTo(id) {
  const message = messages.find((each) => each.id === id);
  if (!message) return toast("That message has been deleted.", true);
  if (message.channel !== conversation) openConversation(message.channel);
  jumpTo(elementOf(message));
  elementOf(message).focus({ preventScroll: true });
  drawFrame();
}

/** A click may be answered by a new message that only the clicker sees. */
function expectPrivate(clicked) {
  expectBriefly((answer) => answer.private_to === app.user.key && answer.channel === clicked.channel);
}

function showUnread() {
  const unread = unreadIn(conversation);
  const latest = elementOf(unread.at(-1));
  for (const message of unread) read.add(message.id);
  jumpTo(latest);
  latest.focus({ preventScroll: true });
  drawFrame();
}

function receive(latest) {
  const known = new Set(messages.map((each) => each.id));
  messages = latest;
  redraw();
  for (const message of messagesIn(conversation)) {
    if (known.has(message.id) || !awaited?.(message)) continue;
    jumpTo(elementOf(message));
    awaited = null;
    if (!message.from_bot) expectBriefly((answer) => answer.thread === message.thread || conversation === CHAT);
  }
  drawFrame();
}

function expectBriefly(wanted) {
  awaited = wanted;
  setTimeout(() => awaited === wanted && (awaited = null), AWAIT_ANSWER_MS);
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
async function act(path, body, wanted) {
  awaited = wanted;
  const reply = await post(path, body).catch((error) => toast(error.message, true));
  if (wanted && awaited === wanted) expectBriefly(reply ? wanted : null);
  await refresh();
  return reply ?? null;
}

function say(fields) {
  const where = conversation === CHAT ? { personal: true } : { channel: conversation };
  const user = app.user.key;
  return act("say", { user, ...where, ...fields }, (message) => message.user === user);
}

async function runScenario(name) {
  if (conversation === CHAT) openConversation(setup.channel);
  const reply = await act(`scenarios/${encodeURIComponent(name)}`, {}, pointerIsInFeed() ? null : () => true);
  if (reply?.text) toast(reply.text);
}

function switchUser(key) {
  const box = $("#compose textarea");
  unsent.set(app.user?.key, box.value);
  app.user = app.users.find((user) => user.key === key) ?? app.users[0];
  box.value = unsent.get(app.user.key) ?? "";
  $("#user").value = app.user.key;
  sessionStorage.setItem("user", app.user.key);
  document.cookie = `pawl_demo_user=${encodeURIComponent(app.user.key)}; path=/console; samesite=lax`;
  awaited = null;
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
drawScenarios(setup.scenarios, runScenario);
$("#compose").onsubmit = compose;
$("#compose textarea").onkeydown = sendOnEnter;
$("#unseen").onclick = showUnread;
scroller.onscroll = drawFrame;
for (const type of ["pointermove", "pointerdown", "wheel", "keydown", "focusin"]) {
  scroller.addEventListener(type, () => (awaited = null), { capture: true, passive: true });
}
switchUser(sessionStorage.getItem("user"));
poll();
