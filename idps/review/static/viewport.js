// Zoom and pan: where source pixels lie on the screen. A pixel's centre has whole coordinates.

const MARGIN = 12;
const MOST_ZOOM = 24;

export class Viewport {
  zoom = 1;
  x = 0;
  y = 0;
  fitted = true;

  constructor(node, onChange) {
    this.node = node;
    this.onChange = onChange;
  }

  get size() {
    return [this.node.clientWidth, this.node.clientHeight];
  }

  get fittingZoom() {
    const [[width, height], [left, top, right, bottom]] = [this.size, this.box];
    return Math.max(0.01, Math.min((width - MARGIN) / (right - left), (height - MARGIN) / (bottom - top)));
  }

  fit(box = this.box) {
    const [[width, height], [left, top, right, bottom]] = [this.size, (this.box = box)];
    this.zoom = this.fittingZoom;
    this.x = (width - this.zoom * (left + right - 1)) / 2;
    this.y = (height - this.zoom * (top + bottom - 1)) / 2;
    this.fitted = true;
    this.onChange();
  }

  /** Zoom about a point on the screen, which stays where it is. */
  zoomBy(factor, about = this.size.map((side) => side / 2)) {
    const [x, y] = this.toSource(about);
    this.zoom = Math.min(this.zoom * factor, MOST_ZOOM);
    if (this.zoom <= this.fittingZoom) this.fit();
    else this.panBy(about[0] - x * this.zoom - this.x, about[1] - y * this.zoom - this.y);
  }

  /** Some of the image always stays in sight. */
  panBy(dx, dy) {
    const [[width, height], [left, top, right, bottom]] = [this.size, this.box];
    const keep = (offset, low, high, side) =>
      Math.min(Math.max(offset, side / 4 - high * this.zoom), (3 * side) / 4 - low * this.zoom);
    this.x = keep(this.x + dx, left, right, width);
    this.y = keep(this.y + dy, top, bottom, height);
    this.fitted = false;
    this.onChange();
  }

  toSource([x, y]) {
    return [(x - this.x) / this.zoom, (y - this.y) / this.zoom];
  }

  toScreen([x, y]) {
    return [x * this.zoom + this.x, y * this.zoom + this.y];
  }

  /** A canvas's context, cleared, that draws in source pixels. */
  begin(canvas) {
    const [width, height] = this.size.map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const context = canvas.getContext("2d");
    context.resetTransform();
    context.clearRect(0, 0, width, height);
    context.scale(devicePixelRatio, devicePixelRatio);
    context.transform(this.zoom, 0, 0, this.zoom, this.x, this.y);
    return Object.assign(context, { lineCap: "round", lineJoin: "round", globalAlpha: 1 });
  }
}
