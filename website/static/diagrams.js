// Draws each Mermaid diagram so that its labels can be read: left to right where there is room,
// and else from the top down. One that is still too wide scrolls sideways.

const SMALLEST_SCALE = 0.75; // Labels are 16 px at full size, so never under 12 px.
const boxes = [...document.querySelectorAll(".mermaid")];
const darkScreen = matchMedia("(prefers-color-scheme: dark)");
let drawings = 0;

async function draw(mermaid, source) {
  const { svg } = await mermaid.render(`diagram-${drawings++}`, source);
  const drawing = document.createRange().createContextualFragment(svg).firstElementChild;
  const smallestWidth = drawing.viewBox.baseVal.width * SMALLEST_SCALE;
  drawing.style.minWidth = `${smallestWidth}px`;
  return { drawing, smallestWidth };
}

async function drawToFit(mermaid, box) {
  const { source } = box.dataset;
  const asWritten = await draw(mermaid, source);
  if (asWritten.smallestWidth <= box.clientWidth) return asWritten.drawing;
  const upright = await draw(mermaid, source.replace(/^(\s*(?:flowchart|graph)) LR\b/m, "$1 TD"));
  return (upright.smallestWidth < asWritten.smallestWidth ? upright : asWritten).drawing;
}

async function drawAll() {
  // The site carries its own copy, so a reader's browser contacts nobody else.
  const { default: mermaid } = await import("./mermaid/mermaid.esm.min.mjs");
  const { theme } = document.body.dataset;
  const dark = theme === "dark" || (theme !== "light" && darkScreen.matches);
  mermaid.initialize({
    startOnLoad: false,
    theme: dark ? "dark" : "default",
    flowchart: { nodeSpacing: 20, rankSpacing: 30, padding: 8 },
  });
  for (const box of boxes) box.replaceChildren(await drawToFit(mermaid, box));
}

if (boxes.length) {
  let queue = Promise.resolve();
  const redraw = () => (queue = queue.then(drawAll).catch(console.error));
  let width = 0;
  new ResizeObserver(() => {
    if (width !== boxes[0].clientWidth) redraw();
    width = boxes[0].clientWidth;
  }).observe(document.body);
  new MutationObserver(redraw).observe(document.body, { attributeFilter: ["data-theme"] });
  darkScreen.addEventListener("change", redraw);
}
