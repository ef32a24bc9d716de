// Zoom, dragging and keys for the enlarged figure. Everything else works without scripts.
const STEP = 1.4;
const MAX_WIDTH = 8000;
const CONTROLS = {
  Escape: ".close", ArrowLeft: "[rel=prev]", ArrowRight: "[rel=next]",
  "+": "[value=in]", "=": "[value=in]", "-": "[value=out]", 0: "[value=fit]",
};
const enlarged = (selector) => document.querySelector(`figure:target ${selector}`);

// Scale the image by `factor`, and keep the point under (x, y) where it is.
function zoom(factor, x, y) {
  const [view, stack] = [enlarged(".view"), enlarged(".stack")];
  const old = stack.getBoundingClientRect();
  const fit = Math.min(view.offsetWidth, (view.offsetHeight * old.width) / old.height);
  const width = Math.max(Math.floor(fit) - 1, Math.min(factor * old.width, MAX_WIDTH));
  stack.style.setProperty("--width", `${width}px`);
  [x, y] = [x ?? view.clientWidth / 2, y ?? view.clientHeight / 2];
  bring((x - old.left) / old.width, (y - old.top) / old.height, x, y);
}

// Scroll a point of the image, given as shares of its sides, to (x, y) or else to the middle.
function bring(across, down, x, y) {
  const [view, box] = [enlarged(".view"), enlarged(".stack").getBoundingClientRect()];
  view.scrollBy(
    box.left + across * box.width - (x ?? view.clientWidth / 2),
    box.top + down * box.height - (y ?? view.clientHeight / 2),
  );
}

addEventListener("click", (event) => {
  const button = event.target.closest("nav button");
  if (button) zoom({ in: STEP, out: 1 / STEP, fit: 0 }[button.value]);
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const box = link.getBoundingClientRect();
  location.replace(link.hash); // Not a new history entry, so that Back leaves the report.
  if (!enlarged(".view")) return;
  const pointed = event.detail && link.matches(".enlarge");
  if (pointed) bring((event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height);
  else bring(0.5, 0.5);
});
addEventListener("keydown", (event) => {
  const control = CONTROLS[event.key] && enlarged(CONTROLS[event.key]);
  if (!control || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  control.click();
});
for (const view of document.querySelectorAll(".view")) {
  const whenEnlarged = (type, handle) => view.addEventListener(type, (event) => {
    if (view === enlarged(".view")) handle(event);
  }, { passive: false });
  whenEnlarged("wheel", (event) => {
    event.preventDefault();
    const pixels = event.deltaMode ? 100 * Math.sign(event.deltaY) : event.deltaY;
    zoom(STEP ** (-pixels / 150), event.clientX, event.clientY);
  });
  whenEnlarged("dragstart", (event) => event.preventDefault());
  whenEnlarged("pointermove", (event) => {
    if (event.buttons === 1 && event.pointerType === "mouse") view.scrollBy(-event.movementX, -event.movementY);
  });
}
for (const button of document.querySelectorAll("nav button")) button.hidden = false;
