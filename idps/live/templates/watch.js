// The page asks for each frame and scene when it is ready for it, so nothing can queue up.
const PATIENCE_MS = 2500;
const FINAL = "#signal:is(.lost, .ended, .stopped)";
const canvas = document.querySelector("canvas");
const painter = canvas.getContext("2d", { alpha: false });
const body = document.body.classList;
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
let finished = false;
let expiry;

async function ask(path) {
  const answer = await fetch(path, { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (!answer.ok) throw new Error(answer.statusText);
  return answer;
}

async function followPicture() {
  let after = -1;
  let painted;
  while (!finished) {
    try {
      const answer = await (await ask(`picture/${after}`)).arrayBuffer();
      if (!answer.byteLength) continue;
      after = new DataView(answer).getUint32(0);
      await painted;
      painted = paint(answer.slice(4), after); // The next is fetched while this one is decoded.
    } catch {
      painted = undefined;
      await pause(500);
    }
  }
}

async function paint(jpeg, index) {
  const picture = await createImageBitmap(new Blob([jpeg], { type: "image/jpeg" }));
  if (canvas.width !== picture.width) canvas.width = picture.width;
  if (canvas.height !== picture.height) canvas.height = picture.height;
  painter.drawImage(picture, 0, 0);
  canvas.dataset.frame = index;
  picture.close();
}

async function followScene() {
  let after = -1;
  while (!finished) {
    try {
      const scene = await (await ask(`scene/${after}`)).json();
      if (scene.html) show(scene);
      after = scene.version;
      finished = scene.last;
    } catch {
      // A result is not shown after idps has stopped answering.
      body.add(document.querySelector(FINAL) ? "expired" : "cut-off");
      after = -1;
      await pause(1000);
    }
  }
  await fetch("done", { method: "POST" }).catch(() => {});
}

function show(scene) {
  document.getElementById("scene").innerHTML = scene.html;
  body.remove("cut-off", "expired");
  clearTimeout(expiry);
  if (scene.left_s) expiry = setTimeout(() => body.add("expired"), 1000 * scene.left_s + 100);
}

followPicture();
followScene();
