// Shows times in the reader's zone. The console adds their age, which in a saved report would go out of date.

import { html } from "./dom.js";

function ageOf(date) {
  const minutes = Math.floor((Date.now() - date) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 120) return `${minutes} min ago`;
  const hours = Math.floor(minutes / 60);
  return hours < 48 ? `${hours} hours ago` : `${Math.floor(hours / 24)} days ago`;
}

function describeTime(date) {
  const saved = document.body.classList.contains("saved");
  const year = saved || date.getFullYear() !== new Date().getFullYear() ? "numeric" : undefined;
  const style = { year, month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", timeZoneName: "short" };
  const exact = date.toLocaleString("en-GB", style);
  return saved ? exact : `${ageOf(date)} (${exact})`;
}

export const time = (timestamp) =>
  timestamp && html("time", { datetime: timestamp }, describeTime(new Date(timestamp)));

export function refreshAges() {
  for (const element of document.querySelectorAll("time")) {
    const text = describeTime(new Date(element.dateTime));
    if (element.textContent !== text) element.textContent = text;
  }
}
