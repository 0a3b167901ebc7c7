import type { Commit } from "@berthproject/client";

import { count, number, parseRef, some } from "../format";
import { Answer } from "../parts/answer";
import { Button, Empty, Few, Heading, Icon, Panel, Revealed } from "../parts/basics";
import { ObjectDiff, timeOf, verbs } from "../parts/changes";
import { onSubmit, Suggest } from "../parts/forms";
import { useQuery } from "../query";
import { go, linkTo, linkWith, parameter, revisionOf } from "../route";
import { berth } from "../session";

export function History() {
  const [object, search, actor] = ["object", "search", "actor"].map(parameter);
  const [from, show] = [revisionOf(parameter("from") ?? null), revisionOf(parameter("show") ?? null)];
  const wanted = { filter: { ...(object && parseRef(object)), search }, actor };
  const query = useQuery([wanted, String(from), String(show)], async ({ view, options }) => {
    const page = await berth.history.history({ ...wanted, revision: from || view.revision, pageSize: 15 }, options);
    // A page begins at the last revision that matches, which may be before the one asked for.
    const isShown = ({ revision }: Commit) => !show || revision === show;
    const shown = page.commits.find(isShown) ?? (show ? (await berth.history.history({ ...wanted, revision: show, pageSize: 1 }, options)).commits.find(isShown) : undefined);
    // An older page never changes, so no later revision should have it asked again.
    return { ...page, show, shown, revision: from ? 2n ** 64n : page.revision };
  });
  const filtered = Boolean(object || search || actor);
  return (
    <>
      <Heading title="History" lead="Every revision of the inventory, with what it changed and who changed it.">
        {object && <span class="step">Only {object}<a href={linkTo("history")} aria-label="Show every object"><Icon name="close" /></a></span>}
        <form class="row" onSubmit={onSubmit((fields) => go(linkWith({ ...fields, from: undefined, show: undefined })))}>
          <Suggest label="Object" name="search" placeholder="any part of Kind/namespace/name" wide value={search} />
          <Suggest label="By" name="actor" among={[...new Set(query.data?.commits.flatMap(actorsOf))]} placeholder="anyone" value={actor} />
          <Button submit>Search</Button>
        </form>
      </Heading>
      <Answer to={query}>
        {({ commits, nextRevision, oldestRevision, show, shown }) => commits.length === 0 && !show ? (
          filtered ? <Empty title="No change matches">None since revision {String(oldestRevision)}, the oldest that is kept.</Empty>
            : <Empty title="Nothing has changed yet">Each write to the inventory makes a revision.</Empty>
        ) : (
          <div class="columns master">
            <Panel title="Revisions">
              <ol class="timeline">
                {commits.map((commit) => (
                  <li key={commit.revision}>
                    <a class="item" href={linkWith({ show: commit.revision })} aria-current={commit.revision === shown?.revision}>
                      <span class="revision">{String(commit.revision)}</span>
                      <span><strong>{gist(commit)}</strong><span class="detail">{[timeOf(commit), ...actorsOf(commit)].join(" · ")}</span></span>
                    </a>
                  </li>
                ))}
              </ol>
              {(from > 0n || nextRevision > 0n) && (
                <div class="row more">
                  {from > 0n && <a class="button" href={linkWith({ from: undefined, show: undefined })}>Latest</a>}
                  {nextRevision > 0n && <a class="button" href={linkWith({ from: nextRevision, show: undefined })}>Older</a>}
                </div>
              )}
            </Panel>
            {!shown ? (
              <Empty title={`Revision ${show} has no such change`}>{filtered && <a href={linkTo("history", { show })}>See all that it changed</a>}</Empty>
            ) : show ? <Revealed key={show}><Revision commit={shown} /></Revealed> : <Revision commit={shown} />}
          </div>
        )}
      </Answer>
    </>
  );
}

function Revision({ commit }: { commit: Commit }) {
  const { revision, changes, moreChanges } = commit;
  const tools = (
    <>
      {revision > 1n && <a class="button" href={linkTo("cluster", { revision: revision - 1n })}>See the cluster just before</a>}
      <a class="button" href={linkTo("cluster", { revision })}>See the cluster as of this revision<Icon name="arrow" /></a>
    </>
  );
  return (
    <Panel title={`Revision ${revision}`} hint={`${timeOf(commit)} · ${count(changes.length + moreChanges, "object")}`} tools={tools}>
      <Few key={revision} of={changes} first={20}>{(shown) => shown.map((change) => <ObjectDiff change={change} />)}</Few>
      {moreChanges > 0 && <p class="muted more">The first {changes.length} are here. For all, run <code>berth diff {String(revision - 1n)} {String(revision)}</code>.</p>}
    </Panel>
  );
}

const actorsOf = ({ changes }: Commit) => [...new Set(changes.map((change) => change.actor).filter(Boolean))].slice(0, 2);

/** "Created Deployment api and 5 more": the first change, and a count of the rest. */
function gist({ changes, moreChanges }: Commit) {
  const [first] = changes;
  if (!first) return "No change";
  if (moreChanges > 0) return `Changed ${number(changes.length + moreChanges)} objects`;
  return some([`${verbs[first.type]} ${first.ref?.kind} ${first.ref?.name}`], 1, changes.length);
}
