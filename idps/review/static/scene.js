// A frame's vessels and areas as paths, and which of them lies under a point.

const probe = document.createElement("canvas").getContext("2d");
probe.lineJoin = "round";

export function pathOf(points, closed) {
  const path = new Path2D();
  path.moveTo(...points[0]);
  for (const point of points) path.lineTo(...point);
  if (closed) path.closePath();
  return path;
}

/** A closed curve through a flat list of corners, each rounded off over at most `radius`. */
function curveOf(flat, [left, top], step, radius) {
  const count = flat.length / 2;
  const corner = (i) => [left + flat[2 * (i % count)] * step, top + flat[2 * (i % count) + 1] * step];
  const towards = ([x, y], [u, v]) => {
    const share = Math.min(0.5, radius / (Math.hypot(u - x, v - y) || 1));
    return [x + (u - x) * share, y + (v - y) * share];
  };
  const path = new Path2D();
  for (let i = 1; i <= count; i += 1) {
    path.lineTo(...towards(corner(i), corner(i - 1)));
    path.quadraticCurveTo(...corner(i), ...towards(corner(i), corner(i + 1)));
  }
  path.closePath();
  return path;
}

export class Scene {
  constructor({ origin, step, rims, vessels, avas }) {
    this.vessels = vessels.map((vessel) => ({ ...vessel, kind: "vessel", path: new Path2D() }));
    this.avas = avas.map((ava) => ({ ...ava, kind: "ava", type: "AVA", path: pathOf(ava.outline, true) }));
    // One path a vessel draws several times faster than one for the whole layer.
    this.layers = { AVA: this.avas.map((ava) => ava.path) };
    for (const [layer, vessel, flat] of rims) {
      const curve = curveOf(flat, origin, step, 3 * step);
      this.vessels[vessel]?.path.addPath(curve);
      ((this.layers[layer] ??= {})[vessel] ??= new Path2D()).addPath(curve);
    }
  }

  /** The nearest vessel within `reach` of a point, or else the area round it, of these kinds. */
  at([x, y], reach, kinds, hiddenLayers) {
    const shown = (thing) => kinds.includes(thing.kind) && !hiddenLayers.has(thing.type);
    const near = this.vessels.filter((vessel) => {
      const [left, top, right, bottom] = vessel.box;
      return x > left - reach && x < right + reach && y > top - reach && y < bottom + reach && shown(vessel);
    });
    const within = (thing) => probe.isPointInPath(thing.path, x, y, "evenodd");
    let found = near.find(within);
    for (const width of [reach / 2, reach, 2 * reach]) {
      probe.lineWidth = width;
      found ??= near.find((vessel) => probe.isPointInStroke(vessel.path, x, y));
    }
    return found ?? this.avas.find((ava) => shown(ava) && within(ava)) ?? null;
  }
}
