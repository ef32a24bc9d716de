// Frames' full images. The last few are kept, and the next are fetched before they are wanted.

const KEPT = 8;

const images = new Map();

/** The frame's image, which may still be loading. Its `ready` says whether it could be. */
export function imageOf(id) {
  const image = images.get(id) ?? Object.assign(new Image(), { src: `picture/${id}` });
  image.ready ??= image.decode().then(() => true, () => {
    images.delete(id);
    return false;
  });
  images.delete(id);
  images.set(id, image);
  if (images.size > KEPT) images.delete(images.keys().next().value);
  return image;
}

export function fetchNeighbours({ number }, { frames }) {
  for (const frame of [frames[number], frames[number - 2]]) {
    if (frame && frame.status !== "failed") imageOf(frame.id);
  }
}
