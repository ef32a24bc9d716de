// Thumbnails. One is fetched only when it comes into sight, and only once.

import { element } from "./dom.js";
import { tr } from "./translation.js";

const AT_ONCE = 3; // Leaves some of the browser's connections free for edits.

const images = new Map();
const inSight = new Set();
let loading = 0;

const watcher = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) inSight[isIntersecting ? "add" : "delete"](target);
  loadSome();
});

function loadSome() {
  for (const image of inSight) {
    if (loading >= AT_ONCE) return;
    inSight.delete(image);
    watcher.unobserve(image);
    loading += 1;
    image.onload = image.onerror = () => {
      loading -= 1;
      loadSome();
    };
    image.src = `thumbnail/${image.dataset.frame}`;
  }
}

function imageOf(frame, place) {
  const name = `${place} ${frame.id}`;
  if (!images.has(name)) {
    images.set(name, element("img", { alt: "", draggable: "false", "data-frame": frame.id }));
    watcher.observe(images.get(name));
  }
  return images.get(name);
}

/** A frame's thumbnail and what is known of it. `place` names the part of the page. */
export function tile(frame, place, attributes) {
  const unused = frame.left_out ? tr("Left out") : frame.status === "failed" ? tr("Unreadable")
    : frame.missing ? tr("Spoilt") : tr("Not used");
  const title = [frame.name, frame.time, frame.reason].filter(Boolean).join(" · ");
  return element(`button.tile.${frame.left_out ? "left-out" : (frame.status ?? "scored")}`,
    { title, "data-frame": frame.id, ...attributes },
    imageOf(frame, place),
    element("span.badges", {},
      (frame.status ?? "scored") === "scored" && !frame.left_out
        ? frame.jes_type && element(`span.type.${frame.jes_type}`, {}, frame.jes_type)
        : element(frame.missing ? "span.unused.missing" : "span.unused", {}, unused),
      frame.decides && element("span.decides", { title: tr("Without this frame, the prediction would change") }, tr("Decides")),
      frame.proposed && element("span.run", {}, tr("Run {proposed}", frame)),
      frame.corrected && element("span.mark", { title: tr("Corrected") }, "✎"),
      frame.checked && element("span.mark.done", { title: tr("Confirmed") }, "✓")),
    element("span.caption", {}, element("b", {}, frame.number), " ", frame.time ?? frame.name));
}
