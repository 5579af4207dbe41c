"use strict";
// What the other scripts share. Text only ever reaches the page as text nodes.

const INDEX = JSON.parse(document.getElementById("index").textContent);
const INK = "#1f2328",
  QUIET = "#59636e",
  LINE = "#d8dee4",
  HARM = "#d55e00",
  SAFE = "#6f42c1";
const FONT = "12px system-ui, sans-serif";

function el(name, attributes, ...children) {
  const node = document.createElement(name);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) node.addEventListener(key.slice(2), value);
    else if (value != null) node.setAttribute(key, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return node;
}

const link = (place) => `#${new URLSearchParams(place)}`;
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
// To the millisecond, since a last safe moment can be one tick before its harm.
const clock = (time_s) => `${time_s.toFixed(3)} s`;
const lasting = (time_s) =>
  time_s > 0 && time_s < 1 ? `${+(time_s * 1000).toPrecision(3)} ms` : `${+time_s.toFixed(2)} s`;
const code = (text) => el("code", {}, text);
const lookUp = (table, key, otherwise) => (Object.hasOwn(table, key) ? table[key] : otherwise);

/** Move the focus without scrolling, even to a heading or a row, which Tab does not stop at. */
function focusOn(node) {
  if (node.tabIndex < 0) node.tabIndex = -1;
  node.focus({ preventScroll: true });
}

function colourKey(entries) {
  const swatch = (colour) => el("i", { style: `background:${colour}` });
  return el(
    "p",
    { class: "key" },
    entries.map(([name, colour]) => el("span", {}, swatch(colour), name)),
  );
}

/** A cleared drawing context whose unit is the CSS pixel, and the canvas's size in those. */
function surface(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = FONT;
  return { pen, width, height };
}

/** The largest of 1, 2 and 5 times a power of ten that is at most `most`. */
function roundStep(most) {
  const power = 10 ** Math.floor(Math.log10(most));
  return +(power * [5, 2, 1].find((step) => step * power <= most * 1.000001)).toPrecision(1);
}

async function inflate(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}
