// A review in progress. Each label is stored in the browser as it is given, and stays until the server has taken it.

import { call, newRequestId } from "./api.js";
import { browserStore } from "./storage.js";

// A draft is a ReviewSheet whose items have a `label` and a `sent_label`, with the `position` of the text on show.
// It is read from the store for every change, so that two tabs add to one draft.
export function reviewDraft(model) {
  const key = `review ${model}`;
  const read = () => browserStore.get(key);
  const unsent = (draft = read()) => draft?.items.filter((item) => item.label && item.label !== item.sent_label) ?? [];

  function edit(change) {
    const draft = read();
    if (draft) change(draft);
    browserStore.set(key, draft);
  }

  function setLabel(id, label) {
    edit((draft) => {
      const item = draft.items.find((one) => one.id === id);
      if (item) item.label = label;
      draft.request_id = newRequestId();
    });
  }

  // Sends the labels that the server does not have. They are no random sample, so they go as complaints.
  async function send() {
    const draft = read();
    const items = unsent(draft);
    // An id from an update's sheet would make an evaluation take all the model's feedback for that sheet.
    const rows = items.map(({ id, text, text_pair, label }) => ({
      id: draft.update ? "" : id,
      text,
      text_pair,
      label,
    }));
    const reply = await call(model, "sendFeedback", { rows, source: "SOURCE_COMPLAINT", request_id: draft.request_id });
    edit((now) => {
      for (const item of now.items)
        item.sent_label =
          items.find(({ text, text_pair }) => text === item.text && text_pair === item.text_pair)?.label ?? item.sent_label;
      now.request_id = newRequestId();
    });
    return { ...reply, rows: rows.length };
  }

  const isAtRisk = () => !browserStore.isSaved(key) && unsent().length > 0;

  return {
    read,
    unsent,
    setLabel,
    send,
    isAtRisk,
    // Another tab may have started a review meanwhile, whose labels must not be lost.
    start: (sheet) => unsent().length === 0 && browserStore.set(key, { ...sheet, position: 0 }),
    moveTo: (position) => edit((draft) => (draft.position = Math.min(Math.max(position, 0), draft.items.length))),
    close: () => unsent().length === 0 && browserStore.set(key, undefined),
  };
}
