import { useLayoutEffect, useState } from "preact/hooks";

/** A value that lives outside any component. */
export class Store<T> extends EventTarget {
  constructor(public value: T) {
    super();
  }

  set(value: T) {
    this.value = value;
    this.dispatchEvent(new Event("change"));
  }

  /** Resolves once the value passes a test, or the signal is aborted. */
  async until(test: (value: T) => boolean, signal: AbortSignal) {
    while (!test(this.value) && !signal.aborted) {
      await new Promise<void>((resolve) => {
        const done = new AbortController();
        const wake = () => {
          done.abort();
          resolve();
        };
        this.addEventListener("change", wake, { signal: done.signal });
        signal.addEventListener("abort", wake, { signal: done.signal });
      });
    }
  }
}

/** Returns a store's value, and renders again when it changes. */
export function useStore<T>(store: Store<T>): T {
  const [, setSeen] = useState(store.value);
  useLayoutEffect(() => {
    const update = () => setSeen(store.value);
    store.addEventListener("change", update);
    return () => store.removeEventListener("change", update);
  }, [store]);
  return store.value;
}

export const sleep = (milliseconds: number) => new Promise((resolve) => setTimeout(resolve, milliseconds));
