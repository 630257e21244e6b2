// A label stays in the browser's storage until the server says that it is on the disk.

const PREFIX = "judgelab.unsaved.";
export const RETRY_MS = 1000;

export async function call(path, options = {}) {
  let response, body;
  try {
    response = await fetch(path, { ...options, signal: AbortSignal.timeout(15000) });
    body = await response.json();
  } catch {
    throw new Error("The server does not answer. If it has stopped, start it again.");
  }
  if (!response.ok) throw new Error(body.error);
  return body;
}

export class Outbox {
  #labels = new Map();
  #sending = false;
  #typedAt = -Infinity;
  trouble = "";

  // Labels for other items wait in storage until the server has those items again.
  constructor(items, onChange) {
    this.onChange = onChange;
    for (const [key, text] of Object.entries(localStorage)) {
      const label = key.startsWith(PREFIX) && JSON.parse(text);
      if (label && items.has(label.item)) this.#labels.set(key, label);
    }
    setInterval(() => performance.now() - this.#typedAt > RETRY_MS && this.send(), RETRY_MS);
    addEventListener("beforeunload", (event) => this.trouble && event.preventDefault());
  }

  get unsaved() {
    return [...this.#labels.values()];
  }

  // While its reason is being typed it is only stored, or the file would get a line for each letter.
  add(label, stillTyping) {
    const key = `${PREFIX}${label.item}.${label.annotator}`;
    this.#labels.set(key, label);
    if (stillTyping) this.#typedAt = performance.now();
    else this.send();
    localStorage.setItem(key, JSON.stringify(label));
  }

  async send() {
    if (this.#sending) return;
    this.#sending = true;
    try {
      while (this.#labels.size) await this.#sendOldest();
    } catch (error) {
      this.trouble = error.message;
    }
    this.#sending = false;
    this.onChange();
  }

  async #sendOldest() {
    const [[key, label]] = this.#labels;
    const body = JSON.stringify(label);
    await call("api/label", { method: "POST", headers: { "Content-Type": "application/json" }, body });
    this.trouble = "";
    // It may have been changed meanwhile, here or in another tab.
    if (this.#labels.get(key) === label) this.#labels.delete(key);
    if (localStorage.getItem(key) === body) localStorage.removeItem(key);
  }
}
