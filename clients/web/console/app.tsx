import type { FunctionComponent } from "preact";
import { useEffect, useErrorBoundary, useLayoutEffect, useRef, useState } from "preact/hooks";

import { Button, Empty, Icon } from "./parts/basics";
import { linkTo, linkWith, route } from "./route";
import { access, askForToken, follow, live, setToken, signOut } from "./session";
import { useStore } from "./store";
import { subjectParameters } from "./subject";
import { Audit } from "./views/audit";
import { Capacity } from "./views/capacity";
import { Cluster } from "./views/cluster";
import { Consolidate } from "./views/consolidate";
import { Explain } from "./views/explain";
import { Gate } from "./views/gate";
import { History } from "./views/history";
import { Overview } from "./views/overview";
import { Resilience } from "./views/resilience";
import { Rollout } from "./views/rollout";
import { Upgrade } from "./views/upgrade";
import { WhatIf } from "./views/whatif";

/** A view `needs` the right to read the inventory, or to ask about all of it, unless a confined caller can use it. */
const views: { path: string; title: string; View: FunctionComponent; hasSubject?: true; needs?: "read" | "ask" }[] = [
  { path: "overview", title: "Overview", View: Overview },
  { path: "cluster", title: "Cluster", View: Cluster, needs: "read" },
  { path: "explain", title: "Explain", View: Explain, hasSubject: true },
  { path: "gate", title: "Gate", View: Gate, hasSubject: true },
  { path: "capacity", title: "Capacity", View: Capacity, hasSubject: true },
  { path: "rollout", title: "Rollout", View: Rollout, hasSubject: true, needs: "ask" },
  { path: "whatif", title: "What if", View: WhatIf, needs: "read" },
  { path: "resilience", title: "Resilience", View: Resilience, needs: "ask" },
  { path: "upgrade", title: "Upgrade", View: Upgrade, needs: "ask" },
  { path: "consolidate", title: "Consolidate", View: Consolidate, needs: "ask" },
  { path: "history", title: "History", View: History, needs: "read" },
  { path: "audit", title: "Audit", View: Audit, needs: "read" },
];

export function App() {
  const { view, revision, query } = useStore(route);
  const { token, asking, refused } = useStore(access);
  const current = views.find(({ path }) => path === view);
  const main = useRef<HTMLElement>(null);
  const [crash, recover] = useErrorBoundary();

  useEffect(() => {
    const stop = new AbortController();
    if (!asking) void follow(stop.signal);
    return () => stop.abort();
  }, [token, asking]);
  useEffect(() => {
    document.title = current ? `${current.title} · Berth` : "Berth";
    scrollTo(0, 0);
  }, [view]);
  useEffect(recover, [query]);

  return (
    <>
      <button class="button skip" onClick={() => main.current?.focus()}>Skip to the content</button>
      <header class="bar">
        <a class="brand" href={linkTo("overview")}><img src="icon.svg" alt="" width={22} height={22} />Berth</a>
        <nav aria-label="Views">{!asking && <Tabs />}</nav>
        {!asking && <Connection />}
        {token && <Button quiet onClick={signOut}>Sign out</Button>}
        <ThemeSwitch />
      </header>
      {!asking && <Trouble />}
      {revision > 0n && !asking && (
        <p class="past">
          <Icon name="clock" />
          <span>Every view is as of <strong>revision {String(revision)}</strong>.</span>
          <a href={linkWith({ revision: undefined })}>Return to the latest</a>
        </p>
      )}
      <main ref={main} tabIndex={-1}>
        {asking ? <TokenPrompt refused={refused} canCancel={token !== ""} />
          : crash ? <Empty title="This view could not be shown">{String(crash)}</Empty>
          : current ? <current.View key={token} />
          : <Empty title="There is no such view"><a href={linkTo("overview")}>Go to the overview</a></Empty>}
      </main>
    </>
  );
}

function Tabs() {
  const { view } = useStore(route);
  const { state, confined } = useStore(live);
  const subject = views.find(({ path }) => path === view)?.hasSubject ? subjectParameters() : {};
  return views.filter(({ needs }) => !needs || state !== "denied" || (needs === "ask" && !confined)).map(({ path, title, hasSubject }) => (
    <a key={path} href={linkTo(path, hasSubject && path !== view ? subject : {})} aria-current={path === view ? "page" : undefined}>{title}</a>
  ));
}

function Connection() {
  const { state, revision, stale } = useStore(live);
  if (state === "denied") return <Button quiet label="Not live: this token may not watch. Use another" onClick={askForToken}>Not live</Button>;
  const text = { connecting: "Connecting", offline: "Reconnecting", silent: "Not answering", live: stale === undefined ? "Live" : "Stale" }[state];
  return (
    <a class={`connection ${text === "Stale" ? "stale" : state}`} href={linkTo("history")}>
      {text}{state === "live" && <> <span class="muted">revision {String(revision)}</span></>}
    </a>
  );
}

/** Says in every view that what it shows may no longer be so. */
function Trouble() {
  const { state, stale } = useStore(live);
  const text = state === "silent" ? "The server has stopped answering, so what is shown may be out of date."
    : state === "live" && stale !== undefined && `The server's copy of the cluster is stale, so what is shown may be out of date: ${stale}`;
  return text ? <p class="past trouble" role="alert"><Icon name="warn" /><span>{text}</span></p> : null;
}

/** Follows the system until it is used. */
function ThemeSwitch() {
  const [theme, setTheme] = useState(localStorage.getItem("theme"));
  useLayoutEffect(() => {
    if (theme) document.documentElement.dataset.theme = theme;
  }, [theme]);
  const flip = () => {
    const dark = theme ? theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    localStorage.setItem("theme", dark ? "light" : "dark");
    setTheme(dark ? "light" : "dark");
  };
  return <Button quiet label="Switch between light and dark" onClick={flip}><Icon name="theme" /></Button>;
}

function TokenPrompt({ refused, canCancel }: { refused: boolean; canCancel: boolean }) {
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => input.current?.focus(), []);
  const submit = (event: Event) => {
    event.preventDefault();
    setToken(input.current!.value.trim());
  };
  return (
    <form class="panel sign-in" onSubmit={submit}>
      <h1>Sign in</h1>
      <p class="muted">This server needs a bearer token. It is kept until you close the tab.</p>
      <label class="field">
        <span>Token</span>
        <input ref={input} type="password" required autocomplete="off" pattern="\s*[!-~]+\s*" title="A token has no spaces or accents" />
      </label>
      {refused && <p class="tone bad" role="alert"><Icon name="bad" />The server did not accept that token.</p>}
      <div class="row">
        <Button primary submit>Sign in</Button>
        {canCancel && <Button onClick={() => setToken(access.value.token)}>Cancel</Button>}
      </div>
    </form>
  );
}
