// Keys for the enlarged frame. Everything else on the page works without scripts.
const LINKS = { Escape: ".close", ArrowLeft: "[rel=prev]", ArrowRight: "[rel=next]" };
addEventListener("keydown", (event) => {
  const link = LINKS[event.key] && document.querySelector(".frame:target " + LINKS[event.key]);
  if (link && !event.altKey && !event.metaKey) link.click();
});
