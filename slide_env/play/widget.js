// Draws the view that Python sends, and reports clicks and keys. It knows none of the rules.
// Everything from Python goes in as textContent, never as HTML.

const POLL_MS = 40;
const PATIENCE_MS = 3000;
const RESTARTED = "The kernel has restarted. Run this cell again to play.";
const SILENT = "No answer from the kernel. Wait if it is busy, or else run this cell again.";
const MOVES = ["↑ Up", "↓ Down", "← Left", "→ Right"];
const BUTTONS = { new_game: "New game", reset: "Reset", undo: "Undo", hint: "Hint", solve: "Solve" };
const MOVE_KEYS = { arrowup: 0, arrowdown: 1, arrowleft: 2, arrowright: 3, w: 0, s: 1, a: 2, d: 3 };
const COMMAND_KEYS = { n: "new_game", r: "reset", u: "undo", h: "hint", " ": "solve" };

function add(parent, tag, className, text = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.className = className;
  element.textContent = text;
  return element;
}

function addFigure(parent, name, caption) {
  const figure = add(parent, "div", "sp-figure");
  add(figure, "div", "sp-caption", caption);
  return add(figure, "div", `sp-number sp-${name}`);
}

function makeBoard(parent, { shape: [rows, cols], goal }, send) {
  const board = add(parent, "div", "sp-board");
  board.style.setProperty("--rows", rows);
  board.style.setProperty("--cols", cols);
  const side = Math.floor(300 / Math.max(rows, cols));
  board.style.setProperty("--full-side", `clamp(34px, ${side}px, 92px)`);
  const tiles = new Map();
  goal.forEach((number, home) => {
    if (number === 0) return;
    const tile = add(board, "div", "sp-tile");
    add(tile, "span", "", number);
    tile.dataset.tile = number;
    tile.style.setProperty("--home-row", Math.floor(home / cols));
    tile.style.setProperty("--home-col", home % cols);
    tile.addEventListener("click", () => send("click", Number(tile.dataset.cell)));
    tiles.set(number, tile);
  });

  function show(view) {
    view.tiles.forEach((number, cell) => {
      const tile = tiles.get(number);
      if (!tile) return;
      tile.dataset.cell = cell;
      tile.style.setProperty("--row", Math.floor(cell / cols));
      tile.style.setProperty("--col", cell % cols);
      tile.classList.toggle("sp-home", number === goal[cell]);
      tile.classList.toggle("sp-movable", view.sources.includes(cell));
      tile.classList.toggle("sp-hint", cell === view.hint);
    });
  }
  return { board, show };
}

function makeGoal(parent, view) {
  const figure = add(parent, "div", "sp-goal");
  add(figure, "div", "sp-caption", "Goal");
  const { board, show } = makeBoard(figure, view, () => {});
  show({ tiles: view.goal, sources: [] });
  board.setAttribute("role", "img");
  board.setAttribute("aria-label", `The goal, row by row, with 0 as the blank: ${view.goal}`);
}

function makePolicy(parent) {
  const policy = add(parent, "div", "sp-policy");
  add(policy, "div", "sp-caption", "Agent's move probabilities");
  const rows = MOVES.map((name) => {
    const row = add(policy, "div", "sp-action");
    add(row, "span", "", name);
    const bar = add(add(row, "div", "sp-track"), "div", "sp-bar");
    return { row, bar, percent: add(row, "span", "sp-percent") };
  });
  return ({ probabilities, valid }) => {
    policy.classList.toggle("sp-unknown", !probabilities);
    rows.forEach(({ row, bar, percent }, action) => {
      const share = probabilities ? probabilities[action] : 0;
      row.classList.toggle("sp-invalid", !valid.includes(action));
      bar.style.width = `${100 * share}%`;
      percent.textContent = probabilities ? `${Math.round(100 * share)}%` : "–";
    });
  };
}

// JupyterLab's plain keys cut and change cells, so none gets past the board but Escape, the way
// out. Keys with a modifier are the notebook's, as for saving. A capital letter counts as plain.
function isForNotebook({ key, ctrlKey, metaKey, altKey, shiftKey }) {
  if (["Control", "Meta", "Alt", "Shift"].includes(key)) return false; // it would take the focus
  return key === "Escape" || ctrlKey || metaKey || altKey || (shiftKey && key.length > 1);
}

function render({ model, el }) {
  const first = model.get("_view");
  const root = add(el, "div", "slide-puzzle");
  add(root, "style", "", `.${model.get("_still")} { display: none; }`);
  let pollTimer, silenceTimer;
  function send(command, ...args) {
    silenceTimer ??= setTimeout(() => warn(SILENT), PATIENCE_MS);
    model.send({ command, arguments: args });
  }
  function warn(text) {
    if (warning.textContent !== RESTARTED || !text) warning.textContent = text;
    root.classList.toggle("sp-cut-off", Boolean(text));
  }
  const label = add(root, "div", "sp-label");
  const body = add(root, "div", "sp-body");
  const { board, show: showBoard } = makeBoard(body, first, send);
  board.tabIndex = 0;
  board.setAttribute("role", "group");
  board.setAttribute("aria-label", "Sliding puzzle. The arrow keys slide a tile.");
  if (first.shows_goal) makeGoal(body, first);
  const panel = add(body, "div", "sp-panel");
  const figures = add(panel, "div", "sp-figures");
  const moves = addFigure(figures, "moves", "Moves");
  const best = addFigure(figures, "best", "Optimal");
  const value = first.has_agent && addFigure(figures, "value", "Agent's value");
  const distance = addFigure(figures, "distance", "True distance");
  const showPolicy = first.has_agent && makePolicy(panel);
  const message = add(panel, "div", "sp-message");
  message.setAttribute("role", "status");
  const controls = add(root, "div", "sp-controls");
  const warning = add(root, "div", "sp-warning");
  warning.setAttribute("role", "alert");
  const buttons = {};
  for (const [command, name] of Object.entries(BUTTONS)) {
    buttons[command] = add(controls, "button", "", name);
    buttons[command].addEventListener("click", ({ detail: clicks }) => {
      // Solve is also Stop, so a double click would take itself back.
      if (command !== "solve" || clicks < 2) send(command);
      board.focus({ preventScroll: true }); // a button that gets disabled would drop the keys
    });
  }

  root.addEventListener("keydown", (event) => {
    if (isForNotebook(event)) return;
    event.stopPropagation();
    const key = event.key.toLowerCase();
    if (key === " " && event.target !== board) return; // it presses the button that has focus
    if (!(key in MOVE_KEYS || key in COMMAND_KEYS)) return;
    event.preventDefault();
    if (key in MOVE_KEYS) send("move", MOVE_KEYS[key]);
    else if (key !== " " || !event.repeat) send(COMMAND_KEYS[key]);
  });

  function show() {
    const view = model.get("_view");
    const unknown = view.busy ? "…" : "–";
    showBoard(view);
    moves.textContent = view.moves;
    best.textContent = view.best ?? unknown;
    distance.textContent = view.distance ?? unknown;
    if (view.has_agent) {
      value.textContent = view.value?.toFixed(1) ?? unknown;
      showPolicy(view);
    }
    if (message.textContent !== view.message) message.textContent = view.message;
    buttons.reset.disabled = buttons.undo.disabled = view.moves === 0;
    buttons.hint.disabled = buttons.solve.disabled = view.solved;
    buttons.solve.textContent = view.solving ? "Stop" : BUTTONS.solve;
    root.classList.toggle("sp-solved", view.solved);
    warn("");
    clearTimeout(silenceTimer);
    silenceTimer = undefined;
    // One poll for each answer, so none pile up while the kernel runs another cell.
    clearTimeout(pollTimer);
    if (view.busy) pollTimer = setTimeout(() => send("poll"), POLL_MS);
  }

  function showExtras() {
    const picture = model.get("_picture");
    label.textContent = model.get("label");
    body.classList.toggle("sp-picture", Boolean(picture));
    body.style.setProperty("--picture", picture ? `url("${picture}")` : "none");
  }

  const listeners = {
    "change:_view": show,
    "change:label": showExtras,
    "change:_picture": showExtras,
    comm_live_update: () => warn(RESTARTED), // any other loss of the kernel shows as silence
  };
  for (const [event, listener] of Object.entries(listeners)) model.on(event, listener);
  showExtras();
  show();
  return () => {
    clearTimeout(pollTimer);
    clearTimeout(silenceTimer);
    for (const [event, listener] of Object.entries(listeners)) model.off(event, listener);
  };
}

export default { render };
