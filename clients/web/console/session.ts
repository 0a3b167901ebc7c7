// The connection to the server: its token, and its latest revision.
import { Code, ConnectError, createBerth } from "@berthproject/client";

import { sleep, Store } from "./store";

/** The token lasts as long as the tab. It is never in an address or in localStorage. */
export const access = new Store({ token: sessionStorage.getItem("token") ?? "", asking: false, refused: false });

export function setToken(token: string) {
  if (token) sessionStorage.setItem("token", token);
  else sessionStorage.removeItem("token");
  access.set({ token, asking: false, refused: false });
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
    sessionStorage.removeItem("token");
    access.set({ token: "", asking: true, refused: token !== "" });
  }
}

export const live = new Store({
  state: "connecting" as "connecting" | "live" | "offline" | "denied",
  revision: 0n,
  /** Counts the server's returns. What was asked before one may be of another inventory. */
  returns: 0,
});

/** Has every question on the page asked again. */
export const askAgain = () => live.set({ ...live.value, returns: live.value.returns + 1 });

export const isDenied = (error: unknown) => ConnectError.from(error).code === Code.PermissionDenied;

export const visible = new Store(!document.hidden);
document.addEventListener("visibilitychange", () => visible.set(!document.hidden));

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
    const connected = (revision: bigint) =>
      live.set({ state: "live", revision, returns: live.value.returns + Number(live.value.state === "offline") });
    try {
      const options = { signal: AbortSignal.any([signal, hidden.signal]) };
      // Status is unary, so it succeeds or fails at once. An empty inventory's watch is silent.
      connected((await berth.inventory.status({}, options)).revision);
      for await (const { revision } of berth.inventory.watch({ revisionOnly: true }, options)) connected(revision);
    } catch (error) {
      if (signal.aborted || hidden.signal.aborted) continue;
      noticeRefusal(error, token);
      const { code } = ConnectError.from(error);
      if (code === Code.PermissionDenied || code === Code.Unauthenticated) return live.set({ ...live.value, state: "denied" });
      live.set({ ...live.value, state: "offline" });
    } finally {
      hidden.abort();
    }
    await sleep(1000);
  }
}
