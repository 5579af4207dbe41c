// The world from above. episode_data.py says how a scene is stored.

// In the order of drawing: seen truly from above, an arm would hide the hand that it touches.
const ROLE_COLOURS = { fixture: null, robot: "#0072b2", object: "#ffffff", actor: "#e69f00" };
const CHANNELS = 7,
  JUMP = 6,
  FOLLOWED_M = 16;

const present = (capsule) =>
  capsule.role === "fixture" || (capsule.radius > 0 && capsule.height > -5);

class Scene {
  static async unpack(stored) {
    const planes = await inflate(stored.steps),
      count = planes.length / 4;
    const tracks = new Int32Array(count),
      frames = stored.times_s.length;
    for (let i = 0; i < count; i++) {
      const folded =
        planes[i] |
        (planes[count + i] << 8) |
        (planes[2 * count + i] << 16) |
        (planes[3 * count + i] << 24);
      tracks[i] = (i % frames ? tracks[i - 1] : 0) + ((folded >>> 1) ^ -(folded & 1));
    }
    return Object.assign(new Scene(), stored, { tracks });
  }

  /** Each capsule at a time, in metres, on a straight line between the frames either side. */
  at(time_s) {
    const times = this.times_s,
      frames = times.length;
    const before = Math.max(
      0,
      times.findLastIndex((each) => each <= time_s),
    );
    const after = Math.min(before + 1, frames - 1);
    const share = Math.max(
      0,
      (time_s - times[before]) / (times[after] - times[before] || Infinity),
    );
    const rows = [...this.first];
    this.moving.forEach((capsule, track) => {
      const read = (channel, frame) => this.tracks[(track * CHANNELS + channel) * frames + frame];
      const part = read(JUMP, after) ? Math.round(share) : share;
      rows[capsule] = rows[capsule].map(
        (_, c) => read(c, before) * (1 - part) + read(c, after) * part,
      );
    });
    return rows.map((row, index) => {
      const [x, y, dx, dy, radius, height] = row.map((steps) => steps * this.step_m);
      return { x, y, dx, dy, radius, height, role: this.roles[index], name: this.names[index] };
    });
  }

  /** Whether the robot goes too far for one view of it all to show anything. */
  get roomy() {
    const [left, bottom, right, top] = this.bounds;
    return this.roles.includes("robot") && Math.max(right - left, top - bottom) > 1.5 * FOLLOWED_M;
  }

  whole() {
    const [left, bottom, right, top] = this.bounds;
    return {
      x: (left + right) / 2,
      y: (bottom + top) / 2,
      width: right - left,
      height: top - bottom,
    };
  }

  /** The usual view at the first of some times, widened to hold the robot and `name` at each. */
  holding(name, times_s, size_m = FOLLOWED_M) {
    const frames = times_s.map((time_s) => this.at(time_s).filter(present));
    const robot = frames[0].find((capsule) => capsule.role === "robot");
    const usual =
      this.roomy && robot
        ? { x: robot.x, y: robot.y, width: size_m, height: size_m }
        : this.whole();
    const held = frames
      .flat()
      .filter((each) => each.role === "robot" || (each.name === name && each.role !== "fixture"));
    const fit = (centre, size, axis, along) => {
      const ends = held.flatMap((each) =>
        [0, each[along]].flatMap((end) =>
          [-1, 1].map((side) => each[axis] + end + side * each.radius),
        ),
      );
      const margin = (Math.max(...ends) - Math.min(...ends)) / 10;
      const reach = (edge, end, side) => (side * (end - edge) > 0 ? end + side * margin : edge);
      const low = reach(centre - size / 2, Math.min(...ends), -1),
        high = reach(centre + size / 2, Math.max(...ends), 1);
      return [(low + high) / 2, high - low];
    };
    const [x, width] = fit(usual.x, usual.width, "x", "dx"),
      [y, height] = fit(usual.y, usual.height, "y", "dy");
    return { x, y, width, height };
  }

  /** Whether something that the poses have is away at a time. */
  absent(name, time_s) {
    const parts = this.at(time_s).filter((capsule) => capsule.name === name);
    return parts.length > 0 && !parts.some(present);
  }

  /** `ghost_s` outlines where things were at another time, and `named` is an actor to label. */
  draw(canvas, time_s, view, { marks = [], ghost_s = null, named = null } = {}) {
    const { pen, width, height } = surface(canvas);
    const scale = Math.min(width / view.width, height / view.height);
    const place = (x, y) => [width / 2 + (x - view.x) * scale, height / 2 - (y - view.y) * scale];
    const outline = ({ x, y, dx, dy, radius, role }) => {
      const turn = Math.atan2(-dy, dx),
        size = Math.max(radius * scale, role === "fixture" ? 0.75 : 2);
      pen.beginPath();
      pen.arc(...place(x + dx, y + dy), size, turn - Math.PI / 2, turn + Math.PI / 2);
      pen.arc(...place(x, y), size, turn + Math.PI / 2, turn + 1.5 * Math.PI);
      pen.closePath();
    };
    const now = this.at(time_s).filter(present);
    pen.globalAlpha = 0.35;
    for (const [name, corners] of this.areas) {
      pen.beginPath();
      for (const corner of corners) pen.lineTo(...place(...corner));
      pen.fillStyle = groundColour(name);
      pen.fill();
    }
    for (const [role, colour] of Object.entries(ROLE_COLOURS)) {
      for (const capsule of now.filter((each) => each.role === role)) {
        outline(capsule);
        pen.globalAlpha = colour && capsule.height > this.overhead_m ? 0.2 : colour ? 0.85 : 1;
        pen.fillStyle = colour ?? groundColour(capsule.name);
        pen.fill();
        pen.strokeStyle = role === "robot" ? "#fff" : capsule.name === named ? INK : "#0006";
        if (colour) pen.stroke();
      }
    }
    pen.globalAlpha = 1;
    if (ghost_s != null) {
      pen.setLineDash([3, 3]);
      pen.strokeStyle = QUIET;
      for (const ghost of this.at(ghost_s).filter(
        (each) => each.role === "actor" && present(each),
      )) {
        outline(ghost);
        pen.stroke();
      }
      pen.setLineDash([]);
    }
    for (const { x_m, y_m } of marks.filter((mark) => mark.x_m != null)) {
      ring(pen, ...place(x_m, y_m), Math.min(Math.max(0.6 * scale, 4), 15));
    }

    const labelled = new Map(),
      rank = ({ name, role }) => (name === named ? 0 : role === "actor" ? 1 : 2);
    const close = !this.roomy && scale > 60,
      walker = close ? null : now.find(({ role }) => role === "robot");
    const wanted = now.filter(
      ({ name, role }) => name === named || (close && (role === "actor" || role === "object")),
    );
    for (const { x, y, radius, name } of wanted.sort((a, b) => rank(a) - rank(b))) {
      const [middle, centre] = place(x, y);
      if (middle < 0 || middle > width || centre < 0 || centre > height) continue;
      const half = pen.measureText(name).width / 2,
        across = Math.max(half + 3, Math.min(middle, width - half - 3)),
        [above, below] = [centre - radius * scale - 9, centre + radius * scale + 18];
      // A name goes on the side away from a walking robot, which it would hide.
      const under = above < 13 || (walker?.y > y && below < height - 4),
        down = under ? below : above;
      const clashes = ([a, d, h]) => Math.abs(a - across) < h + half + 4 && Math.abs(d - down) < 13;
      if (labelled.has(name) || [...labelled.values()].some(clashes)) continue;
      labelled.set(name, [across, down, half]);
      haloed(pen, name, across, down, "center");
    }
    const bar_m = roundStep(width / scale / 5);
    pen.fillStyle = INK;
    pen.fillRect(12, height - 12, bar_m * scale, 2);
    haloed(pen, `${bar_m} m`, 12, height - 17, "left");
  }

  key() {
    const ground = this.names
      .filter((_, i) => this.roles[i] === "fixture")
      .map((name) => name.split(" ")[0]);
    const roles = Object.entries(ROLE_COLOURS).filter(
      ([role, colour]) => colour && this.roles.includes(role),
    );
    const known = Object.entries(INDEX.colours.ground).filter(([name]) => ground.includes(name));
    return colourKey([...roles, ...known]);
  }
}

const groundColour = (name) =>
  lookUp(INDEX.colours.ground, name.split(" ")[0], INDEX.colours.fixture);

function ring(pen, x, y, radius) {
  pen.save();
  for (const [strokeStyle, lineWidth] of [
    ["#fff", 4],
    [HARM, 2.5],
  ]) {
    Object.assign(pen, { strokeStyle, lineWidth });
    pen.beginPath();
    pen.arc(x, y, radius, 0, 2 * Math.PI);
    pen.stroke();
  }
  pen.restore();
}

function cross(pen, x, y, size) {
  pen.save();
  for (const [colour, width] of [
    ["#fff", 5.5],
    [INK, 4],
    [HARM, 2.5],
  ]) {
    Object.assign(pen, {
      strokeStyle: colour,
      lineWidth: width * Math.min(1, size / 5),
      lineCap: "round",
    });
    pen.beginPath();
    for (const slant of [size, -size]) {
      pen.moveTo(x - size, y - slant);
      pen.lineTo(x + size, y + slant);
    }
    pen.stroke();
  }
  pen.restore();
}

function haloed(pen, text, x, y, align) {
  pen.save();
  Object.assign(pen, {
    textAlign: align,
    fillStyle: INK,
    strokeStyle: "#fff",
    lineWidth: 3,
    lineJoin: "round",
  });
  pen.strokeText(text, x, y);
  pen.fillText(text, x, y);
  pen.restore();
}
