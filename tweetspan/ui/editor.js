// The browser's half of editor.py. Offsets are in code points, and users' text is never markup.

const RESEND = 2000; // ms without an acknowledgement
const SENTIMENT_KEYS = { 1: "negative", 2: "neutral", 3: "positive" };
const ACTION_KEYS = { enter: "save", escape: "clear", s: "skip", u: "undo" };
const editors = new WeakMap();

// Streamlit calls this again whenever the data changes.
export default function ({ parentElement, data, setTriggerValue }) {
  const root = parentElement.querySelector(".ts-editor");
  if (!editors.has(root)) editors.set(root, new Editor(root, data));
  const editor = editors.get(root);
  editor.update(data, (actions) => setTriggerValue("actions", actions));
  return () => {
    editor.close();
    editors.delete(root);
  };
}

// Actions that the app has not acknowledged. They outlive a reload and a restart of the app.
class Outbox {
  constructor(key) {
    this.key = `tweetspan-${key}`;
    this.actions = JSON.parse(sessionStorage.getItem(this.key) ?? "[]");
    this.since = 0;
  }

  add(action) {
    if (!this.actions.length) this.since = Date.now();
    const id = crypto.getRandomValues(new Uint32Array(4)).join("-");
    this.store([...this.actions, { id, ...action }]);
  }

  acknowledge(id) {
    const count = this.actions.findIndex((action) => action.id === id) + 1;
    if (count) this.since = Date.now();
    this.store(this.actions.slice(count));
  }

  store(actions) {
    this.actions = actions;
    sessionStorage.setItem(this.key, JSON.stringify(actions));
  }

  get late() {
    return this.actions.length > 0 && Date.now() - this.since > RESEND;
  }
}

class Editor {
  constructor(root, { key, queue, symbols }) {
    this.root = root;
    this.outbox = new Outbox(key);
    this.listening = new AbortController();
    this.timer = setInterval(() => this.outbox.late && this.flush(), RESEND / 2);
    const on = (target, type, handler) =>
      target.addEventListener(type, handler, { signal: this.listening.signal });

    on(queue ? document : root, "keydown", (event) => this.press(event));
    on(this.part("text"), "pointerdown", (event) => this.startDrag(event));
    on(document, "pointermove", (event) => this.drag(event));
    on(document, "pointerup", () => (this.dragging = false));
    on(document, "pointercancel", () => (this.dragging = false));
    on(root, "click", (event) => this.click(event));
    on(window, "beforeunload", (event) => this.outbox.late && event.preventDefault());
    // Another tab may have labelled these cards meanwhile.
    if (queue) on(window, "focus", () => this.flush());

    root.classList.toggle("ts-editor-queue", queue);
    for (const button of root.querySelectorAll("[data-sentiment]")) {
      button.querySelector("i").textContent = symbols[button.dataset.sentiment];
    }
    this.button("save").firstChild.textContent = queue ? "Accept" : "Save the correction";
    root.querySelector(".ts-editor-sentiments").hidden = !queue;
    for (const action of ["clear", "skip", "undo"]) this.button(action).hidden = !queue;
    if (queue) root.focus({ preventScroll: true });
  }

  close() {
    this.listening.abort();
    clearInterval(this.timer);
  }

  update(data, send) {
    const shown = this.draft && (this.card?.text ?? "");
    Object.assign(this, { data, send });
    this.outbox.acknowledge(data.acknowledged);
    this.draw();
    // The page has put another text first, as its "Change" buttons do.
    if (data.queue && shown !== undefined && this.card && this.card.text !== shown) {
      this.root.scrollIntoView({ block: "nearest" });
      if (document.activeElement.tagName !== "INPUT") this.root.focus({ preventScroll: true });
    }
  }

  // What the user does

  press(event) {
    const key = event.key.toLowerCase();
    const typing = event.target.closest("input, textarea, [role=dialog], [role=listbox]");
    const activating = key === "enter" && event.target.closest("button, a, summary, [role=tab]");
    if (typing || activating || event.ctrlKey || event.metaKey || event.altKey) return;
    if (key === "arrowleft" || key === "arrowright") {
      if (event.target !== document.body && !this.root.contains(event.target)) return;
      this.step(key === "arrowright" ? 1 : -1, event.shiftKey);
    } else if (key in SENTIMENT_KEYS && this.data.queue) {
      this.choose(SENTIMENT_KEYS[key]);
    } else if (key in ACTION_KEYS) {
      const button = this.button(ACTION_KEYS[key]);
      if (!event.repeat && !button.hidden) button.click(); // a held key accepts one text only
    } else return;
    event.preventDefault();
    this.root.focus({ preventScroll: true });
  }

  click(event) {
    const { sentiment, action } = event.target.closest("button")?.dataset ?? {};
    if (sentiment) this.choose(sentiment);
    if (action && event.detail < 2) this[action](); // the second of a double click is a slip
    this.root.focus({ preventScroll: true }); // so that Enter accepts, and repeats no button
  }

  choose(sentiment) {
    if (!this.card) return;
    this.draft.sentiment = sentiment;
    if (!this.draft.selected) {
      const own = sentiment === this.card.sentiment;
      this.draft.span = own ? this.card.span : (this.card.spans[sentiment] ?? null);
    }
    this.draw();
  }

  startDrag(event) {
    const word = wordAt(event);
    if (word === null || event.button) return;
    this.dragging = true;
    this.select(event.shiftKey ? (this.ends()?.[0] ?? word) : word, word);
  }

  drag(event) {
    const word = this.dragging ? wordAt(event) : null;
    const [anchor, head] = this.ends() ?? [];
    if (word !== null && word !== head) this.select(anchor ?? word, word);
  }

  step(direction, extending) {
    if (!this.card) return;
    const last = this.card.words.length - 1;
    const [anchor, head] = this.ends() ?? [];
    const from = extending ? head : direction > 0 ? Math.max(anchor, head) : Math.min(anchor, head);
    const next = head === undefined ? (direction > 0 ? 0 : last) : from + direction;
    const word = Math.max(0, Math.min(last, next));
    this.select(extending ? (anchor ?? word) : word, word);
  }

  select(anchor, head) {
    const { words } = this.card;
    this.draft.span = [words[Math.min(anchor, head)][0], words[Math.max(anchor, head)][1]];
    Object.assign(this.draft, { selected: true, backwards: head < anchor });
    this.draw();
  }

  // The selection's fixed word and its moving one.
  ends() {
    if (!this.draft.span) return null;
    const [start, end] = this.draft.span;
    const first = this.card.words.findIndex((word) => word[1] > start);
    const last = this.card.words.findLastIndex((word) => word[0] < end);
    if (first < 0 || last < first) return null;
    return this.draft.backwards ? [last, first] : [first, last];
  }

  clear() {
    Object.assign(this.draft, { span: null, selected: true });
    this.draw();
  }

  save() {
    this.post({ text: this.card.text, sentiment: this.draft.sentiment, span: this.draft.span });
  }

  skip() {
    this.post({ text: this.card.text, sentiment: null, span: null });
  }

  undo() {
    this.post({ undo: this.outbox.actions.at(-1)?.id ?? this.data.last });
  }

  post(action) {
    this.outbox.add(action);
    this.flush();
  }

  flush() {
    this.draw();
    this.send(this.outbox.actions);
  }

  // What the user sees

  draw() {
    const { cards, queue, last } = this.data;
    const waiting = this.outbox.actions;
    const undoing = waiting.some((action) => action.undo);
    const card = cards.find(({ text }) => !queue || !waiting.some((one) => one.text === text));
    if (!this.draft || JSON.stringify(card) !== JSON.stringify(this.card)) {
      this.draft = { sentiment: card?.sentiment ?? null, span: card?.span ?? null };
      this.dragging = false;
    }
    this.card = card;

    const { sentiment, span } = this.draft;
    this.root.querySelector(".ts-card").className = `ts-card ts-${sentiment ?? "neutral"}`;
    for (const button of this.root.querySelectorAll("[data-sentiment]")) {
      button.setAttribute("aria-pressed", button.dataset.sentiment === sentiment);
      button.disabled = !card;
    }
    this.button("save").disabled = !card || undoing || !sentiment || !(queue || span);
    this.button("skip").disabled = !card || undoing;
    this.button("clear").disabled = !span;
    this.button("undo").disabled = undoing || !(last || waiting.length);
    this.part("remark").textContent = card?.remark ?? "";
    this.drawText(card, span, waiting.length ? "…" : this.data.empty);
    this.drawStatus();
  }

  // Only on a change: a screen reader reads it out, and a click needs its word to stay.
  drawText(card, span, otherwise) {
    const shown = JSON.stringify(card ? [card.text, span] : otherwise);
    if (shown === this.shown) return;
    this.shown = shown;
    this.part("text").replaceChildren(...(card ? marked(card, span) : [otherwise]));
  }

  drawStatus() {
    const { actions, late } = this.outbox;
    const status = this.part("status");
    status.classList.toggle("ts-editor-late", late);
    if (late) status.textContent = `${actions.length} not saved yet. Keep this tab open.`;
    else if (actions.length) status.textContent = "Saving…";
    else status.textContent = this.data.acknowledged && this.data.queue ? "Saved" : "";
  }

  part(name) {
    return this.root.querySelector(`[data-part=${name}]`);
  }

  button(action) {
    return this.root.querySelector(`[data-action=${action}]`);
  }
}

function wordAt({ clientX, clientY }) {
  const word = document.elementFromPoint(clientX, clientY)?.dataset.word;
  return word === undefined ? null : Number(word);
}

// The text as nodes: an element for each word, and a mark around the span.
function marked({ text, words }, span) {
  const characters = Array.from(text);
  const [start, end] = span ?? [0, 0];
  const cuts = [...new Set([0, start, end, characters.length, ...words.flat()])];
  cuts.sort((a, b) => a - b);
  const nodes = [];
  const mark = document.createElement("mark");
  let word = 0;
  for (const [place, low] of cuts.slice(0, -1).entries()) {
    while (words[word]?.[1] <= low) word += 1;
    const node = document.createElement("span");
    node.textContent = characters.slice(low, cuts[place + 1]).join("");
    if (words[word]?.[0] <= low) node.dataset.word = word;
    if (low === start && span) nodes.push(mark);
    if (start <= low && low < end) mark.append(node);
    else nodes.push(node);
  }
  return nodes;
}
