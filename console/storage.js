// Keeps values in the browser. Where it refuses, as it may in a private window, they last until the page is closed.

function storeIn(storageName) {
  const unsaved = new Map();
  // Several servers may share an origin, each under a path of its own.
  const fullKey = (key) => `noflip ${location.pathname} ${key}`;
  return {
    get(key) {
      if (unsaved.has(key)) return structuredClone(unsaved.get(key));
      try {
        return JSON.parse(window[storageName].getItem(fullKey(key))) ?? undefined;
      } catch {
        return undefined;
      }
    },
    // An undefined value removes the key.
    set(key, value) {
      try {
        if (value === undefined) window[storageName].removeItem(fullKey(key));
        else window[storageName].setItem(fullKey(key), JSON.stringify(value));
        unsaved.delete(key);
      } catch {
        unsaved.set(key, value);
      }
    },
    isSaved: (key) => !unsaved.has(key),
  };
}

// The first outlasts a reload, and the second also the closing of the browser.
export const tabStore = storeIn("sessionStorage");
export const browserStore = storeIn("localStorage");
