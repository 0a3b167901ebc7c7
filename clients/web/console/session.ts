// The connection to the server: its token, its latest revision, and how far it can be trusted.
import { Code, ConnectError, createBerth, type StatusResponse } from "@berthproject/client";

import { forgetAll, recall, remember } from "./memory";
import { go } from "./route";
import { sleep, Store } from "./store";

/** The token lasts as long as the tab. It is never in an address or in localStorage. */
export const access = new Store({ token: recall("token") ?? "", asking: false, refused: false });

export function setToken(token: string) {
  remember("token", token || undefined);
  live.set({ ...live.value, state: "connecting", stale: undefined, confined: false }); // what was known held for another token
  access.set({ token, asking: false, refused: false });
}

/** Leaves nothing for the tab's next user. The address may hold a manifest too. */
export function signOut() {
  forgetAll();
  go("#/", "replace");
  setToken("");
}

export const askForToken = () => access.set({ ...access.value, asking: true });

export const berth = createBerth({
  baseUrl: new URL(".", location.href).href,
  token: () => access.value.token,
  interceptors: [
    (next) => async (request) => {
      const { token } = access.value;
      try {
        return await next(request);
      } catch (error) {
        noticeRefusal(error, token);
        throw error;
      }
    },
  ],
});

function noticeRefusal(error: unknown, token: string) {
  if (ConnectError.from(error).code === Code.Unauthenticated && token === access.value.token && !access.value.asking) {
    remember("token");
    access.set({ token: "", asking: true, refused: token !== "" });
  }
}

export const live = new Store({
  state: "connecting" as "connecting" | "live" | "offline" | "silent" | "denied",
  revision: 0n,
  /** Why the server's copy of the cluster is stale, if it is. */
  stale: undefined as string | undefined,
  /** The token may neither read the inventory nor ask about all of it. */
  confined: false,
  /** Counts the server's returns. What was asked before one may be of another inventory. */
  returns: 0,
});

/** Has every question on the page asked again. */
export const askAgain = () => live.set({ ...live.value, returns: live.value.returns + 1 });

export const isDenied = (error: unknown) => ConnectError.from(error).code === Code.PermissionDenied;

export const visible = new Store(!document.hidden);
document.addEventListener("visibilitychange", () => visible.set(!document.hidden));

/** A quiet watch looks just like a hung server, so the server is asked how it is, and given so long to say. */
const [PULSE, PATIENCE] = [3000, 10_000];

function staleness({ mirror, replica }: StatusResponse) {
  if (mirror?.state?.stale) return mirror.cause;
  return replica?.state?.stale ? replica.cause : undefined;
}

/** Follows revisions and takes the server's pulse, until either fails. */
async function listen(signal: AbortSignal) {
  const status = () => berth.inventory.status({}, { signal, timeoutMs: PATIENCE });
  // Status is unary, so it succeeds or fails at once. An empty inventory's watch is silent.
  const first = await status();
  const { state, returns } = live.value;
  live.set({ state: "live", revision: first.revision, stale: staleness(first), confined: false, returns: returns + Number(state === "offline" || state === "silent") });
  const watch = async () => {
    for await (const { revision } of berth.inventory.watch({ revisionOnly: true }, { signal })) live.set({ ...live.value, revision });
  };
  const pulse = async () => {
    for (;;) {
      await sleep(PULSE);
      const stale = staleness(await status());
      const turned = (stale === undefined) !== (live.value.stale === undefined);
      if (stale !== live.value.stale) live.set({ ...live.value, stale, returns: live.value.returns + Number(turned) });
    }
  };
  await Promise.race([watch(), pulse()]);
}

/**
 * Keeps `live` up to date until the signal is aborted. A hidden tab lets go of its
 * watch, since a browser has only six connections to a server for all its tabs.
 */
export async function follow(signal: AbortSignal) {
  const { token } = access.value;
  while (!signal.aborted) {
    await visible.until(Boolean, signal);
    const hidden = new AbortController();
    void visible.until((is) => !is, hidden.signal).then(() => hidden.abort());
    try {
      await listen(AbortSignal.any([signal, hidden.signal]));
    } catch (error) {
      if (signal.aborted || hidden.signal.aborted) continue;
      noticeRefusal(error, token);
      const { code } = ConnectError.from(error);
      if (code === Code.Unauthenticated) return;
      if (code === Code.PermissionDenied) {
        const confined = await berth.whatIf.whatIf({}, { signal }).then(() => false, isDenied);
        return signal.aborted ? undefined : live.set({ ...live.value, state: "denied", stale: undefined, confined });
      }
      live.set({ ...live.value, state: code === Code.DeadlineExceeded ? "silent" : "offline" });
    } finally {
      hidden.abort();
    }
    await sleep(1000);
  }
}
