// Draws the view that Python sends, and reports clicks and keys. It knows none of the rules.
// Everything from Python goes in as textContent, never as HTML.

const POLL_MS = 40;
const PATIENCE_MS = 3000;
const RERUN = "For a new game, run the cells above and then this one.";
const RESTARTED = `The kernel has restarted. ${RERUN}`;
const SILENT = `No answer from the kernel. Wait if it is busy. ${RERUN}`;
const MOVE_KEYS = { arrowup: 0, arrowdown: 1, arrowleft: 2, arrowright: 3, w: 0, s: 1, a: 2, d: 3 };
const PASSED_ON = ["ctrl+s", "meta+s", "shift+enter"];

const figure = (name, caption) =>
  `<div><div class="sp-caption">${caption}</div><div class="sp-number sp-${name}"></div></div>`;
const action = (name) =>
  `<div class="sp-action">${name}<div class="sp-bar"></div><div class="sp-percent"></div></div>`;
const page = ({ shows_goal, has_agent }) => `
  <div class="sp-label"></div>
  <div class="sp-body">
    <div class="sp-board" tabindex="0" role="group" aria-label="Puzzle: arrow keys play, Escape leaves"></div>
    <div class="sp-goal" ${shows_goal ? "" : "hidden"}><div class="sp-caption">Goal</div></div>
    <div class="sp-panel">
      <div class="sp-figures">
        ${figure("moves", "Moves")} ${figure("best", "Optimal")}
        ${has_agent ? figure("value", "Agent's value") : ""} ${figure("distance", "True distance")}
      </div>
      <div class="sp-policy" ${has_agent ? "" : "hidden"}>
        <div class="sp-caption">Agent's move probabilities</div>
        ${["↑ Up", "↓ Down", "← Left", "→ Right"].map(action).join("")}
      </div>
      <div class="sp-message" role="status"></div>
    </div>
  </div>
  <div class="sp-controls"></div>
  <div class="sp-warning" role="alert"></div>`;

function add(parent, tag, properties) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

// Fills a board with tiles, and returns the function that puts them in their cells.
function makeTiles(board, { shape: [rows, cols], goal, side }, onClick) {
  board.style = `--rows: ${rows}; --cols: ${cols}; --side: ${side}px`;
  const tiles = goal.map((number) => {
    const tile = add(board, "div", { className: "sp-tile", textContent: number, hidden: !number });
    tile.dataset.tile = number;
    tile.onclick = () => onClick?.(Number(tile.dataset.cell));
    return tile;
  });
  return (view) =>
    tiles.forEach((tile, home) => {
      const cell = view.tiles.indexOf(goal[home]);
      tile.dataset.cell = cell;
      tile.style = `--tile:${goal[home]}; --row:${Math.floor(cell / cols)}; --col:${cell % cols}`;
      tile.classList.toggle("sp-home", cell === home && !tile.hidden);
      tile.classList.toggle("sp-movable", view.sources.includes(cell));
      tile.classList.toggle("sp-hint", cell === view.sources[view.hint]);
    });
}

// A notebook's keys cut and change cells, or move the focus to where other keys do. So any click in
// the widget gives the keys to the board. Only the keys to save and to run the cell are passed on.
function takeKeys(root, board, commands, send) {
  root.addEventListener("mousedown", (event) => {
    event.preventDefault(); // the browser would move the focus to the cell
    board.focus({ preventScroll: true });
  });
  root.addEventListener("keydown", (event) => {
    const key = event.key === " " ? "space" : event.key.toLowerCase();
    const held = ["ctrl", "meta", "alt", "shift"].filter((name) => event[`${name}Key`]);
    if (PASSED_ON.includes([...held, key].join("+"))) return;
    event.stopPropagation();
    if (held.some((name) => name !== "shift")) return; // the browser's own, such as Ctrl+R
    if (key === "space" && event.target !== board) return; // it presses the button that has focus
    if (key in MOVE_KEYS || key in commands || key === "tab") event.preventDefault();
    if (key in MOVE_KEYS) send("move", MOVE_KEYS[key]);
    else if (key in commands && !(key === "space" && event.repeat)) send(commands[key]);
    else if (key === "tab") {
      const stops = [board, ...root.querySelectorAll("button")];
      stops.at((stops.indexOf(event.target) + (event.shiftKey ? -1 : 1)) % stops.length).focus();
    } else if (key === "escape") {
      event.target.blur();
      (root.closest(".jp-Cell") ?? root.closest("[tabindex]"))?.focus({ preventScroll: true });
    }
  });
}

function render({ model, el }) {
  const setup = model.get("_setup");
  const root = add(el, "div", { className: "slide-puzzle", innerHTML: page(setup) });
  add(root, "style", { textContent: `.${setup.still_class} { display: none; }` });
  const part = (name, within = root) => within.querySelector(`.sp-${name}`);
  let pollTimer, silenceTimer, sheetUrl;

  function send(command, ...args) {
    silenceTimer ??= setTimeout(() => warn(SILENT), PATIENCE_MS);
    model.send({ command, arguments: args });
  }
  function warn(text) {
    if (text !== SILENT || !part("warning").textContent) part("warning").textContent = text;
    root.classList.toggle("sp-cut-off", Boolean(text));
  }

  takeKeys(root, part("board"), setup.keys, send);
  const showTiles = makeTiles(part("board"), setup, (cell) => send("click", cell));
  const goalBoard = setup.shows_goal && add(part("goal"), "div", { className: "sp-board" });
  if (goalBoard) makeTiles(goalBoard, setup)({ tiles: setup.goal, sources: [] });
  const buttons = Object.values(setup.keys).map((command) => {
    // Solve is also Stop, so the second click of a double click would cancel the first.
    const onclick = ({ detail: clicks }) => (command !== "solve" || clicks < 2) && send(command);
    return add(part("controls"), "button", { name: command, onclick });
  });

  function show() {
    const view = model.get("_view");
    const texts = { ...view, value: view.value?.toFixed(1), label: model.get("label") };
    for (const name of ["label", "moves", "best", "distance", "value", "message"]) {
      const text = String(texts[name] ?? (view.busy ? "…" : "–"));
      // A screen reader announces every write, even of the same text.
      if (part(name) && part(name).textContent !== text) part(name).textContent = text;
    }
    showTiles(view);
    root.querySelectorAll(".sp-action").forEach((row, move) => {
      const percent = view.probabilities && Math.round(100 * view.probabilities[move]);
      row.setAttribute("aria-disabled", view.sources[move] < 0);
      part("bar", row).style.width = `${percent ?? 0}%`;
      part("percent", row).textContent = percent === null ? "–" : `${percent}%`;
    });
    for (const button of buttons) {
      const [label, isUsable] = view.buttons[button.name];
      if (button.textContent !== label) button.textContent = label;
      // Not `disabled`: the browser reports no click on such a button, and drops its focus.
      button.setAttribute("aria-disabled", !isUsable);
    }
    warn("");
    clearTimeout(silenceTimer);
    silenceTimer = undefined;
    // One poll for each answer, so that none pile up while the kernel runs another cell.
    clearTimeout(pollTimer);
    if (view.busy) pollTimer = setTimeout(() => send("poll"), POLL_MS);
  }
  // The browser reads this URL again for every tile that changes, so it must be a short one.
  function showSheet() {
    URL.revokeObjectURL(sheetUrl);
    sheetUrl = URL.createObjectURL(new Blob([model.get("_sheet")], { type: "image/jpeg" }));
    root.style.setProperty("--sheet", `url("${sheetUrl}")`);
  }

  const listeners = Object.entries({
    "change:_view": show,
    "change:label": show,
    "change:_sheet": showSheet,
    comm_live_update: () => warn(RESTARTED), // any other loss of the kernel shows as silence
  });
  for (const [event, listener] of listeners) model.on(event, listener);
  showSheet();
  show();
  return () => {
    [pollTimer, silenceTimer].forEach((timer) => clearTimeout(timer));
    URL.revokeObjectURL(sheetUrl);
    for (const [event, listener] of listeners) model.off(event, listener);
  };
}

export default { render };
