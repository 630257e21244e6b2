import { Outbox, RETRY_MS, call } from "./outbox.js";

const AHEAD = 10; // items fetched early, so that the next one is there at once
const UNSURE = { name: "unsure", key: "u", value: null };
const HEADINGS = {
  history: "Conversation so far",
  question: "Question",
  note: "Note",
  references: "Reference",
  answer: "Answer",
  answer_a: "Answer A",
  answer_b: "Answer B",
  contexts: "Contexts",
  contexts_a: "Contexts of A",
  contexts_b: "Contexts of B",
};

const $ = (id) => document.getElementById(id);
const typedName = (new URLSearchParams(location.search).get("annotator") ?? "").trim();
const items = new Map();
let session, outbox, position;
let clockLead = 0; // how far the server's clock is ahead of this one
let shown = null; // the id of the item on the screen
let typed = ""; // the start of a level with several digits
let loadTrouble = "";

// All text goes in through append(), which never reads it as markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function setText(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text; // a screen reader announces every change
}

function card(heading, texts, className = "") {
  const paragraphs = texts.map((text) => element("p", { dir: "auto" }, text));
  return element("section", { className: `card ${className}` }, element("h2", {}, heading), ...paragraphs);
}

function cards(item) {
  return Object.entries(HEADINGS)
    .filter(([field]) => item[field]?.length)
    .map(([field, heading]) => card(heading, [item[field]].flat(), field.replace("_", " ")));
}

function fetchItem(id) {
  if (!items.has(id)) {
    items.set(id, call(`api/item?id=${id}`));
    items.get(id).catch(() => items.delete(id));
  }
  return items.get(id);
}

async function patiently(load) {
  for (;;) {
    try {
      const loaded = await load();
      loadTrouble = "";
      return loaded;
    } catch (error) {
      loadTrouble = error.message;
      drawTrouble();
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
}

function firstUnlabelled() {
  const index = session.queue.findIndex((id) => !session.labels[id]);
  return index < 0 ? session.queue.length : index;
}

async function go(index) {
  const id = session.queue[index];
  [position, shown, typed] = [index, null, ""];
  $("reason").value = session.labels[id]?.reason ?? localStorage.getItem(draftKey(id)) ?? "";
  const done = ["Every item has your label. You can go back to change one, or close this page."];
  $("item").replaceChildren(...(id ? [] : [card("Finished", done)]));
  draw();
  if (!id) return;
  const item = await patiently(() => fetchItem(id));
  if (position !== index) return;
  shown = id;
  $("item").replaceChildren(...cards(item));
  document.querySelector("main").scrollTo(0, 0);
  document.querySelector("main").focus();
  session.queue.slice(index, index + AHEAD).forEach(fetchItem);
  draw();
}

// Of two labels the later one stands, so a correction must be later even if a clock is wrong.
function timeAfter(label) {
  return new Date(Math.max(Date.now() + clockLead, label ? new Date(label.time).getTime() + 1 : 0));
}

function save(value, stillTyping = false) {
  const [reason, time] = [$("reason").value.toWellFormed(), timeAfter(session.labels[shown])];
  session.labels[shown] = { item: shown, annotator: session.annotator, value, reason, time };
  outbox.add(session.labels[shown], stillTyping);
  localStorage.removeItem(draftKey(shown));
}

function draftKey(id) {
  return `judgelab.draft.${id}.${session.annotator}`;
}

// A reason is saved with its label. Until there is one, it waits in the browser's storage.
function keepReason() {
  if (session.labels[shown]) save(session.labels[shown].value, true);
  else localStorage.setItem(draftKey(shown), $("reason").value);
  draw();
}

function choose(choice) {
  if (!shown) return;
  save(choice.value);
  go(firstUnlabelled());
}

// There is no skipping ahead: labels of only the easy items would not be a random sample.
function step(by) {
  const index = position + by;
  if (index >= 0 && (by < 0 || session.labels[session.queue[position]])) go(index);
}

function drawTrouble() {
  const count = outbox?.unsaved.length;
  const kept = `Not saved yet: ${count} ${count === 1 ? "label" : "labels"}, kept in this browser. Trying again.`;
  const trouble = outbox?.trouble ? `${kept} ${outbox.trouble}` : loadTrouble;
  setText("trouble", trouble);
  $("trouble").hidden = !trouble;
}

function draw() {
  const label = session.labels[session.queue[position]];
  const [done, total] = [Object.keys(session.labels).length, session.queue.length];
  Object.assign($("progress"), { max: total, value: done });
  setText("count", `${label ? `Item ${position + 1} · ` : ""}${done} of ${total} labelled`);
  const settled = !label && $("reason").value ? "Label this item to save its reason" : done ? "Saved" : "";
  setText("saved", outbox.trouble ? "Not saved" : outbox.unsaved.length ? "Saving…" : settled);
  session.choices.forEach((choice, index) => {
    const picked = typed ? choice.key === typed : choice.value === label?.value;
    Object.assign($("choices").children[index], { disabled: !shown, ariaPressed: String(picked) });
  });
  $("back").disabled = position === 0;
  $("next").disabled = !label;
  $("reason").disabled = !shown;
  drawTrouble();
}

// On a scale from 1 to 10, the key 1 waits for a 0 or for Enter.
function type(key) {
  const text = key === "enter" ? typed : typed + key;
  const possible = session.choices.filter((choice) => choice.key.startsWith(text));
  const exact = possible.find((choice) => choice.key === text);
  typed = possible.length ? text : "";
  if (exact && (possible.length === 1 || key === "enter")) choose(exact);
  else draw();
}

// On a layout with no Latin letters, or none of the digits unshifted, a key counts by its place.
function keyOf(event) {
  const place = /^(?:Key|Digit)(.)$/.exec(event.code)?.[1];
  return (place && !/^[a-z0-9]$/i.test(event.key) ? place : event.key).toLowerCase();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const key = keyOf(event);
  if (event.target === $("reason")) {
    if (key === "enter" || key === "escape") document.querySelector("main").focus();
  } else if (key === "arrowleft" || key === "arrowright") {
    step(key === "arrowleft" ? -1 : 1);
  } else if (key === "r") {
    event.preventDefault();
    $("reason").focus();
  } else if (!event.repeat) {
    type(key); // a key that is held down must not label what nobody has read
  }
}

function choiceButton(choice) {
  const hint = choice.key === choice.name.toLowerCase() ? "" : element("kbd", {}, choice.key);
  // The second click of a double click would label the next item unread.
  return element("button", { onclick: (event) => event.detail < 2 && choose(choice) }, choice.name, hint);
}

async function start() {
  session = await patiently(() => call(`api/session?${new URLSearchParams({ annotator: typedName })}`));
  clockLead = new Date(session.now) - Date.now();
  outbox = new Outbox(new Set(session.queue), draw);
  for (const label of outbox.unsaved) {
    const isOutdated = new Date(label.time) < new Date(session.labels[label.item]?.time);
    if (label.annotator.toLowerCase() === session.annotator && !isOutdated) session.labels[label.item] = label;
  }
  session.choices.push(UNSURE);
  $("metric").textContent = session.metric.replaceAll("_", " ");
  $("who").textContent = typedName;
  $("criterion").append(element("strong", {}, `${session.lead} `), session.text, session.legend);
  $("choices").append(...session.choices.map(choiceButton));
  $("back").onclick = () => step(-1);
  $("next").onclick = () => step(1);
  $("reason").oninput = keepReason;
  $("reason").onchange = () => outbox.send();
  $("work").hidden = $("controls").hidden = false;
  addEventListener("keydown", onKey);
  go(firstUnlabelled());
}

if (typedName) {
  start();
} else {
  $("welcome").hidden = false;
  $("name").focus();
}
