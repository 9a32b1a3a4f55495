// Draws each .plot element from its data-figure, once it can be seen, in the theme's colours.

const plotly = window.Plotly ? Promise.resolve() : new Promise((loaded) => {
  const script = Object.assign(document.createElement("script"), { onload: loaded });
  script.src = new URL("pcmi/plotly.min.js", document.baseURI);
  document.head.append(script);
});
const CONFIG = { displayModeBar: false, typesetMath: false };
const inView = new Set();

async function draw(plot) {
  await plotly;
  if (!plot.clientWidth) return;
  const style = getComputedStyle(plot);
  const state = [plot.clientWidth, plot.offsetHeight, style.color, plot.dataset.figure].join();
  if (plot.drawn === state) return;
  plot.drawn = state;
  const { data, layout } = JSON.parse(plot.dataset.figure, (key, value) =>
    key.endsWith("color") ? style.getPropertyValue(value.slice(4, -1)).trim() : value);
  layout.width = Math.max(plot.clientWidth, layout.meta?.minWidth ?? 0);
  layout.height = plot.offsetHeight - (layout.width > plot.clientWidth ? 12 : 0); // the scroll bar
  const isNew = !plot.firstChild;
  if (isNew) plot.append(document.createElement("div"));
  await Plotly.react(plot.firstChild, data, layout, CONFIG);
  if (isNew) {
    plot.firstChild.on("plotly_click", ({ points }) =>
      plot.dispatchEvent(new CustomEvent("point", { bubbles: true, detail: points[0].customdata })));
  }
}

const sizes = new ResizeObserver((entries) =>
  entries.forEach(({ target }) => inView.has(target) && draw(target)));
const views = new IntersectionObserver((entries) => entries.forEach(({ target, isIntersecting }) => {
  if (!isIntersecting) return inView.delete(target);
  inView.add(target);
  draw(target);
}), { rootMargin: "600px" });
new MutationObserver(() => inView.forEach(draw)).observe(document.body, { attributeFilter: ["class"] });

export function keep(plot) {
  sizes.observe(plot);
  views.observe(plot);
  if (inView.has(plot)) draw(plot);
}

export function drop(plot) {
  sizes.unobserve(plot);
  views.unobserve(plot);
  inView.delete(plot);
  if (plot.firstChild) Plotly.purge(plot.firstChild);
}
