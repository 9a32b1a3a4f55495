// Shows the panels that the server draws, and reports clicks on them.
// An element with data-action (quick), data-turn-action (samples) or data-word sends its data-*.

import { drop, keep } from "./plots.js";

const NUMBERS = ["turn", "candidate", "word", "fact"];
const sorting = { column: 0, descending: false };

export function show(element, html) {
  const host = (element.host ??= element.insertAdjacentElement("afterend", document.createElement("div")));
  if (host.html === html) return;
  host.html = html;
  host.className = "pcmi";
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

export function save(element, file) {
  if (!file?.name) return;
  const href = URL.createObjectURL(new Blob([file.text]));
  Object.assign(document.createElement("a"), { href, download: file.name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// Gives a message back to the box, unless something newer has been typed there.
export function restore(element, message) {
  const box = document.querySelector("#message textarea");
  if (!message?.text || box.value) return;
  box.value = message.text;
  box.dispatchEvent(new Event("input", { bubbles: true }));
}

export function listen(trigger) {
  if (localStorage.pcmiTheme) document.body.classList.toggle("dark", localStorage.pcmiTheme === "dark");

  function report(element, more = {}) {
    const data = { ...element.closest("[data-turn]")?.dataset, ...element.closest("[data-candidate]")?.dataset };
    Object.assign(data, element.dataset, more);
    for (const key of NUMBERS) if (key in data) data[key] = Number(data[key]);
    if (data.turnAction) trigger("submit", { ...data, action: data.turnAction });
    else trigger(element.dataset.word ? "select" : data.action === "stop" ? "stop" : "click", data);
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
    edit(button) {
      const exchange = button.closest(".exchange");
      const box = Object.assign(document.createElement("textarea"), { className: "editor", ariaLabel: "Edit your message" });
      box.value = exchange.querySelector(".user").textContent;
      exchange.querySelector(".said").after(box);
      box.focus();
      box.onblur = () => box.remove();
      box.onkeydown = (event) => {
        const send = event.key === "Enter" && !event.shiftKey && !event.isComposing;
        if (send) report(exchange, { turnAction: "edit", text: box.value });
        if (send || event.key === "Escape") box.blur(), event.preventDefault();
      };
    },
  };

  document.addEventListener("click", ({ target }) => {
    const element = target.closest?.(".pcmi :is([data-action], [data-turn-action], [data-local], .askable [data-word])");
    if (!element || !getSelection().isCollapsed && element.tagName !== "BUTTON") return;
    if (element.dataset.local) LOCAL[element.dataset.local](element);
    else report(element);
  });
  document.addEventListener("change", ({ target }) => {
    if (target.matches(".pcmi select")) report(target, { action: "display", value: target.value });
  });
  document.addEventListener("point", ({ detail }) => {
    if (detail !== null) trigger("click", { action: "plot", candidate: detail });
  });
  // Enter acts as a click, and the arrow keys walk along a reply's words.
  document.addEventListener("keydown", (event) => {
    const { target, key } = event;
    if (!target.matches?.(".pcmi :is([tabindex]):not(button)")) return;
    if (key === "Enter") target.click();
    const words = [...(target.closest(".askable")?.querySelectorAll("[data-word]") ?? [])];
    const step = { ArrowRight: 1, ArrowLeft: -1 }[key];
    if (step) words[words.indexOf(target) + step]?.focus();
  });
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
