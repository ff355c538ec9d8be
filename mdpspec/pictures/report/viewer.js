// The picture: pan, zoom, and finding the state under a click.

const LARGEST_ZOOM = 60;
const CLICK_SLACK = 5; // pixels

class Viewer {
  // Each box is [state, left, top, right, bottom], in shares of the picture's size.
  constructor(boxes, onPick) {
    Object.assign(this, { boxes, onPick, zoom: 1, x: 0.5, y: 0.5, pointers: new Map() });
    this.viewport = byId("viewport");
    this.stage = byId("stage");
    this.image = this.stage.querySelector("img");
    if (!this.image) return;
    this.stage.style.position = "absolute";
    this.image.addEventListener("load", () => this.draw());
    addEventListener("resize", () => this.draw());
    this.listen();
    this.draw();
  }

  listen() {
    byId("zoom-in").onclick = () => this.zoomBy(1.5);
    byId("zoom-out").onclick = () => this.zoomBy(1 / 1.5);
    byId("zoom-fit").onclick = () => this.zoomBy(0);
    this.viewport.addEventListener("keydown", (event) => this.press(event));
    this.viewport.onwheel = (event) => {
      // A plain wheel scrolls the page, until the reader has turned to the picture.
      if (!event.ctrlKey && this.zoom === 1) return;
      event.preventDefault();
      this.zoomBy(Math.exp(-event.deltaY / 300), event);
    };
    this.viewport.onpointerdown = (event) => {
      this.viewport.setPointerCapture(event.pointerId);
      this.pointers.set(event.pointerId, event);
      this.travel = this.pointers.size > 1 ? Infinity : 0;
    };
    this.viewport.onpointermove = (event) => this.drag(event);
    this.viewport.onpointerup = this.viewport.onpointercancel = (event) => {
      const isClick = this.pointers.delete(event.pointerId) && this.travel < CLICK_SLACK;
      if (isClick && event.type === "pointerup") this.onPick(this.stateAt(event));
    };
  }

  press(event) {
    const act = {
      "+": () => this.zoomBy(1.5),
      "=": () => this.zoomBy(1.5),
      "-": () => this.zoomBy(1 / 1.5),
      0: () => this.zoomBy(0),
      ArrowLeft: () => this.panBy(60, 0),
      ArrowRight: () => this.panBy(-60, 0),
      ArrowUp: () => this.panBy(0, 60),
      ArrowDown: () => this.panBy(0, -60),
    }[event.key];
    if (!act || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    act();
  }

  drag(event) {
    const before = this.pointers.get(event.pointerId);
    if (!before) return;
    this.pointers.set(event.pointerId, event);
    const gap = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
    const other = [...this.pointers.values()].find((each) => each !== event);
    this.travel += gap(event, before);
    if (other) this.zoomBy(gap(event, other) / (gap(before, other) || 1), other);
    else this.panBy(event.clientX - before.clientX, event.clientY - before.clientY);
  }

  // Where a pointer is, in shares of the picture's size.
  shares({ clientX, clientY }) {
    const { left, top, width, height } = this.image.getBoundingClientRect();
    return [(clientX - left) / width, (clientY - top) / height];
  }

  stateAt(pointer) {
    const [x, y] = this.shares(pointer);
    let [nearest, least] = [null, CLICK_SLACK];
    for (const [state, left, top, right, bottom] of this.boxes) {
      const across = Math.max(left - x, x - right, 0) * this.width;
      const gap = Math.hypot(across, Math.max(top - y, y - bottom, 0) * this.height);
      if (gap < least) [nearest, least] = [state, gap];
    }
    return nearest;
  }

  zoomBy(factor, pointer) {
    const zoom = Math.min(Math.max(this.zoom * factor, 1), LARGEST_ZOOM);
    const [x, y] = pointer ? this.shares(pointer) : [this.x, this.y];
    this.x = x + ((this.x - x) * this.zoom) / zoom;
    this.y = y + ((this.y - y) * this.zoom) / zoom;
    this.zoom = zoom;
    this.draw();
  }

  panBy(across, down) {
    this.x -= across / this.width;
    this.y -= down / this.height;
    this.draw();
  }

  // `x` and `y` are the point of the picture that is in the middle of the viewport.
  draw() {
    const { naturalWidth, naturalHeight } = this.image;
    if (!naturalWidth) return;
    const room = this.viewport.clientWidth;
    const fit = Math.min(room / naturalWidth, (0.7 * innerHeight) / naturalHeight, 1.4);
    const tall = Math.max(naturalHeight * fit, 240);
    this.width = naturalWidth * fit * this.zoom;
    this.height = naturalHeight * fit * this.zoom;
    const within = (share, half) => (half >= 0.5 ? 0.5 : Math.min(Math.max(share, half), 1 - half));
    this.x = within(this.x, room / 2 / this.width);
    this.y = within(this.y, tall / 2 / this.height);
    this.viewport.style.height = `${tall}px`;
    this.viewport.classList.toggle("zoomed", this.zoom > 1);
    Object.assign(this.stage.style, {
      width: `${this.width}px`,
      left: `${room / 2 - this.x * this.width}px`,
      top: `${tall / 2 - this.y * this.height}px`,
    });
  }

  // Outline a state, and say whether the picture has it.
  mark(state) {
    const boxes = this.boxes.filter((box) => box[0] === state);
    const percent = (share) => `${100 * share}%`;
    this.stage.querySelectorAll(".marker").forEach((marker) => marker.remove());
    for (const [, left, top, right, bottom] of boxes) {
      const marker = this.stage.appendChild(element("div", { className: "marker" }));
      Object.assign(marker.style, {
        left: percent(left),
        top: percent(top),
        width: percent(right - left),
        height: percent(bottom - top),
      });
    }
    if (boxes.length && this.zoom > 1 && !boxes.some((box) => this.isInView(box))) {
      const [, left, top, right, bottom] = boxes[0];
      [this.x, this.y] = [(left + right) / 2, (top + bottom) / 2];
      this.draw();
    }
    return boxes.length > 0;
  }

  isInView([, left, top, right, bottom]) {
    const across = this.viewport.clientWidth / 2 / this.width;
    const down = this.viewport.clientHeight / 2 / this.height;
    const [x, y] = [this.x, this.y];
    return right > x - across && left < x + across && bottom > y - down && top < y + down;
  }
}
