// The page asks for each picture and scene when it is ready for it, so nothing can queue up.
const PATIENCE_MS = 2500;
const FINAL = "#signal:is(.lost, .closed, .ended, .stopped)";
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
      const answer = await (await ask(`picture?after=${after}`)).arrayBuffer();
      if (!answer.byteLength) continue;
      after = new DataView(answer).getUint32(0);
      await painted;
      painted = paint(answer.slice(4)); // The next is fetched while this one is decoded.
    } catch {
      painted = undefined;
      await pause(500);
    }
  }
}

async function paint(jpeg) {
  const picture = await createImageBitmap(new Blob([jpeg], { type: "image/jpeg" }));
  if (canvas.width !== picture.width) canvas.width = picture.width;
  if (canvas.height !== picture.height) canvas.height = picture.height;
  painter.drawImage(picture, 0, 0);
  picture.close();
}

async function followScene() {
  let after = -1;
  while (!finished) {
    try {
      const scene = await (await ask(`scene?after=${after}`)).json();
      if (scene.html) show(scene);
      after = scene.version;
      finished = scene.last;
    } catch {
      // A result must not outlive the program that vouches for it.
      body.add(document.querySelector(FINAL) ? "expired" : "cut-off");
      after = -1;
      await pause(1000);
    }
  }
}

function show(scene) {
  document.getElementById("scene").innerHTML = scene.html;
  body.remove("cut-off", "expired");
  clearTimeout(expiry);
  if (scene.left_s) expiry = setTimeout(() => body.add("expired"), 1000 * scene.left_s + 100);
}

followPicture();
followScene();
