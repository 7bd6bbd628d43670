// Draws Teams' Chart.Line element, for series whose x values are numbers.
import { h } from "./dom.js";

const WIDTH = 520, HEIGHT = 130, LEFT = 48, RIGHT = 14, TOP = 8, BOTTOM = 34;

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const short = (number) => Number(number.toPrecision(3)).toLocaleString("en-US");

export function lineChart({ data, xAxisTitle = "", yAxisTitle = "" }) {
  const points = data.flatMap((series) => series.values);
  const [left, right] = [Math.min, Math.max].map((pick) => pick(...points.map((point) => point.x)));
  const top = Math.max(...points.map((point) => point.y)) || 1;
  const x = (value) => LEFT + ((value - left) / (right - left || 1)) * (WIDTH - LEFT - RIGHT);
  const y = (value) => HEIGHT - BOTTOM - (value / top) * (HEIGHT - TOP - BOTTOM);
  const label = (text, atX, atY, anchor) => svg("text", { x: atX, y: atY, "text-anchor": anchor }, text);
  const drawing = svg(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": data.map((series) => series.legend).join(", ") },
    ...[0, top / 2, top].flatMap((value) => [
      svg("line", { x1: LEFT, x2: WIDTH - RIGHT, y1: y(value), y2: y(value) }),
      label(short(value), LEFT - 6, y(value) + 4, "end"),
    ]),
    ...[left, (left + right) / 2, right].map((value) => label(short(value), x(value), y(0) + 14, "middle")),
    label(yAxisTitle, 0, HEIGHT - 3, "start"),
    label(xAxisTitle, (LEFT + WIDTH) / 2, HEIGHT - 3, "middle"),
    ...data.map(({ values }, index) =>
      svg("polyline", { class: `series-${index % 5}`, points: values.map((one) => `${x(one.x)},${y(one.y)}`).join(" ") })),
  );
  const legend = data.map((series, index) => h("span", { class: `series-${index % 5}` }, series.legend));
  return h("figure", { class: "chart" }, drawing, h("figcaption", {}, legend));
}
