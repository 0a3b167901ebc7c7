import { ConnectError } from "@berthproject/client";
import { useEffect, useState } from "preact/hooks";

import { route } from "./route";
import { live, visible } from "./session";
import { sleep } from "./store";

export interface Query<T> {
  data?: T;
  error?: ConnectError;
  /** The question has changed, so data, if any, answers an earlier one. */
  busy: boolean;
}

/** What a question needs: the revision to ask, and the options of its calls. */
export interface Asking {
  view: { revision: bigint };
  options: { signal: AbortSignal };
}

/**
 * Asks a question of the address's revision, and again when `key` changes. If that is
 * the latest, it also asks as the inventory moves on, but keeps the server busy for at
 * most a tenth of the time. An answer that changes by itself is asked for `every` so
 * many milliseconds instead. With no question, it stays busy.
 */
export function useQuery<T extends { revision: bigint }>(key: unknown[], ask: ((asking: Asking) => Promise<T>) | undefined, every?: number): Query<T> {
  const { revision } = route.value;
  const question = JSON.stringify([String(revision), ...key]);
  const [answer, setAnswer] = useState<{ question?: string; data?: T; error?: ConnectError }>({});

  useEffect(() => {
    const abandon = new AbortController();
    const { signal } = abandon;
    void (async () => {
      while (ask && !signal.aborted) {
        const began = performance.now();
        let { revision: seen, returns } = live.value;
        let result;
        try {
          result = { data: await ask({ view: { revision }, options: { signal } }) };
          seen = result.data.revision;
        } catch (error) {
          result = { error: ConnectError.from(error) };
        }
        if (signal.aborted) return;
        setAnswer({ question, ...result });
        await sleep(Math.max(every ?? 500, 9 * (performance.now() - began)));
        if (!every) await live.until((now) => now.returns !== returns || (!revision && now.revision > seen), signal);
        await visible.until(Boolean, signal);
      }
    })();
    return () => abandon.abort();
  }, [question]);

  const busy = answer.question !== question;
  return { data: answer.data, error: busy ? undefined : answer.error, busy };
}
