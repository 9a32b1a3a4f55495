// Shows what the server draws, and reports clicks on it.
// An element with data-action (quick), data-turn-action (samples) or data-word sends its data-*.

import { closeEditor, openEditor, placeEditor } from "./editor.js";
import * as messages from "./messages.js";
import { drop, keep } from "./plots.js";

const NUMBERS = ["turn", "candidate", "word", "fact"];
const sorting = { column: 0, descending: false };
const hosts = {}, drawings = {}, latest = {};
const notice = Object.assign(document.createElement("div"), { className: "pcmi" });
let trigger, start;
const started = new Promise((resolve) => (start = () => trigger && hosts.compose && resolve()));

export function mount(name, element, html) {
  hosts[name] = element.insertAdjacentElement("afterend", document.createElement("div"));
  hosts[name].className = "pcmi";
  show(name, drawings[name] ?? html);
  if (name !== "compose") return;
  const box = hosts.compose.querySelector("textarea");
  messages.attach(box, () => {
    showPending("");
    showNotice({ text: "The server does not answer. Your message is back in the box.", kind: "error" });
  });
  box.focus({ preventScroll: true });
  start();
}

const CHANNELS = {
  panels(panels) {
    const editing = document.activeElement.matches(".editor textarea");
    for (const [name, html] of Object.entries(panels)) show(name, html);
    if (!document.querySelector(".editor")) placeEditor(editing);
  },
  progress({ html, waiting, outcomes }) {
    showPending(html);
    if (messages.settle(waiting, outcomes)) trigger("click", { action: "stop" });
  },
  notice: showNotice,
  restore: (text) => messages.giveBack(text),
  tab: openTab,
  download({ name, text }) {
    const href = URL.createObjectURL(new Blob([text]));
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  },
};

// Answers can overtake each other. A drawing that is older than the one shown is dropped.
export async function receive(channel, text) {
  if (!text) return;
  const { run, order, place, value } = JSON.parse(text);
  await started;
  const overtaken = latest[channel]?.run === run && latest[channel].order > order;
  if (overtaken && ["panels", "progress"].includes(channel)) return;
  latest[channel] = { run, order };
  CHANNELS[channel](value, place);
}

function show(name, html) {
  const host = hosts[name];
  drawings[name] = html;
  if (!host || host.html === html) return;
  host.html = html;
  const focused = host.contains(document.activeElement) && document.activeElement.dataset.key;
  const scroll = document.getElementById("scroll");
  const following = scroll && scroll.scrollHeight - scroll.scrollTop - scroll.clientHeight < 60;
  const before = host.querySelectorAll(".exchange").length;

  // Plots stay alive from one drawing to the next: updating one is much quicker than making one.
  const plots = [...host.querySelectorAll(".plot")];
  host.innerHTML = html ?? "";
  for (const fresh of host.querySelectorAll(".plot")) {
    const plot = plots.shift() ?? fresh;
    plot.dataset.figure = fresh.dataset.figure;
    if (plot !== fresh) fresh.replaceWith(plot);
    keep(plot);
  }
  plots.forEach(drop);
  host.querySelectorAll("table.pool").forEach(sort);
  if (focused) host.querySelector(`[data-key="${focused}"]`)?.focus({ preventScroll: true });
  if (scroll?.contains(host) && (following || host.querySelectorAll(".exchange").length > before)) {
    scroll.scrollTop = scroll.scrollHeight;
  }
}

// A click that was meant for Stop, or that comes just too late, must find nothing else in its place.
function showPending(html) {
  show("pending", html);
  const busy = html.trim() !== "";
  for (const button of hosts.compose.querySelectorAll(".tools button")) button.disabled = (button.id === "stop") !== busy;
}

// After the element that caused it, or above the message box if that is not in view any more.
function showNotice({ text, kind }, place) {
  if (!text) return notice.remove();
  const line = Object.assign(document.createElement("p"), { className: `notice ${kind}`, role: "alert", textContent: text });
  const cause = document.getElementById(place);
  const anchor = cause?.offsetParent ? cause : document.getElementById("above-compose");
  const progressing = anchor.nextSibling === notice && kind === "news";
  notice.replaceChildren(line);
  anchor.after(notice);
  if (!progressing) notice.scrollIntoView({ block: "nearest" });
}

function openTab(name) {
  for (const button of document.querySelectorAll("[role=tab]")) {
    const open = button.dataset.tab === name;
    button.ariaSelected = open;
    document.getElementById(`tab-${button.dataset.tab}`).toggleAttribute("data-open", open);
  }
}

function report(element, more = {}) {
  const data = { ...element.closest("[data-turn]")?.dataset, ...element.closest("[data-candidate]")?.dataset };
  Object.assign(data, element.dataset, more);
  for (const key of NUMBERS) if (key in data) data[key] = Number(data[key]);
  data.place = element.closest("#inspector [id^=panel-]")?.id ?? "";
  if ("text" in data) data.key = messages.keep(data.text);
  if (data.turnAction) trigger("submit", { ...data, action: data.turnAction });
  else trigger(element.dataset.word ? "select" : "click", data);
}

const LOCAL = {
  theme() {
    localStorage.pcmiTheme = document.body.classList.toggle("dark") ? "dark" : "light";
  },
  picture(button) {
    const plot = button.closest(".pcmi").querySelector(".js-plotly-plot");
    Plotly.downloadImage(plot, { format: "png", scale: 2, filename: "pcmi-attribution" });
  },
  sort(button) {
    const column = button.closest("th").cellIndex;
    sorting.descending = column === sorting.column ? !sorting.descending : column > 1;
    sorting.column = column;
    sort(button.closest("table"));
  },
  tab: (button) => openTab(button.dataset.tab),
  send: (element) => report(element, { turnAction: "send", text: messages.take() }),
  edit: (button) => openEditor(button.closest(".exchange")),
  saveEdit: (element) => report(element.closest(".exchange"), { turnAction: "edit", text: closeEditor() }),
  cancelEdit: closeEditor,
};

export function listen(gradioTrigger) {
  trigger = gradioTrigger;
  start();
  if (localStorage.pcmiTheme) document.body.classList.toggle("dark", localStorage.pcmiTheme === "dark");

  document.addEventListener("click", ({ target, detail }) => {
    const element = target.closest?.(".pcmi :is([data-action], [data-turn-action], [data-local], .askable [data-word])");
    if (!element || !getSelection().isCollapsed && element.tagName !== "BUTTON") return;
    if (detail > 1 && element.matches("[data-turn-action], #send")) return; // a double click asks once
    if (element.dataset.local) LOCAL[element.dataset.local](element);
    else report(element);
  });
  document.addEventListener("change", ({ target }) => {
    if (target.matches(".pcmi select")) report(target, { action: "display", value: target.value });
    if (target.type === "file") {
      notice.remove();
      nameApart(target);
    }
  }, { capture: true });
  document.addEventListener("point", ({ detail }) => {
    if (detail !== null) trigger("click", { action: "plot", candidate: detail });
  });
  // Enter sends or acts as a click, and the arrow keys walk along a reply's words or the tabs.
  document.addEventListener("keydown", (event) => {
    const { target, key } = event;
    if (target.matches?.(".pcmi textarea")) {
      const editing = target.closest(".editor");
      if (key === "Escape" && editing) closeEditor();
      if (key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      LOCAL[editing ? "saveEdit" : "send"](target);
    } else if (target.matches?.(".pcmi :is([tabindex]:not(button), [role=tab])")) {
      if (key === "Enter" && target.role !== "tab") target.click();
      const row = [...(target.closest(".askable, [role=tablist]")?.querySelectorAll("[data-word], [role=tab]") ?? [])];
      const step = { ArrowRight: 1, ArrowLeft: -1 }[key];
      if (step) row[row.indexOf(target) + step]?.focus();
    }
  });
}

// Gradio would give two visitors' equal uploads one path. The server takes the prefix off again.
function nameApart(input) {
  const renamed = new DataTransfer();
  for (const file of input.files) renamed.items.add(new File([file], `${messages.randomKey()}-${file.name}`));
  input.files = renamed.files;
}

function sort(table) {
  const key = (row) => row.cells[sorting.column].dataset.sort ?? row.cells[sorting.column].textContent;
  const order = (a, b) => (sorting.column === 1 ? key(a).localeCompare(key(b)) : key(a) - key(b));
  const rows = [...table.tBodies[0].rows].sort((a, b) => (sorting.descending ? order(b, a) : order(a, b)));
  table.tBodies[0].append(...rows);
  for (const heading of table.tHead.rows[0].cells) {
    const direction = sorting.descending ? "descending" : "ascending";
    heading.ariaSort = heading.cellIndex === sorting.column ? direction : null;
  }
}
