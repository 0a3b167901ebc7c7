import type { Commit } from "@berthproject/client";

import { count, number, parseRef, some } from "../format";
import { Answer, Empty, Few, Heading, Icon, Panel, Revealed } from "../parts/basics";
import { ObjectDiff, timeOf, verbs } from "../parts/changes";
import { useQuery } from "../query";
import { linkTo, linkWith, parameter, revisionOf } from "../route";
import { berth } from "../session";

export function History() {
  const [object, from, show] = [parameter("object"), revisionOf(parameter("from") ?? null), revisionOf(parameter("show") ?? null)];
  const filter = object ? parseRef(object) : undefined;
  const query = useQuery([object, String(from), String(show)], async ({ view, options }) => {
    const page = await berth.history.history({ revision: from || view.revision, filter, pageSize: 15 }, options);
    const listed = show ? page.commits.find((commit) => commit.revision === show) : page.commits[0];
    const shown = listed ?? (show ? (await berth.history.history({ revision: show, filter, pageSize: 1 }, options)).commits[0] : undefined);
    // An older page never changes, so no later revision should have it asked again.
    return { ...page, shown, revision: from ? 2n ** 64n : page.revision };
  });
  return (
    <>
      <Heading title="History" lead="Every revision of the inventory, with what it changed and who changed it.">
        {object && <span class="step">Only {object}<a href={linkTo("history")} aria-label="Show every object"><Icon name="close" /></a></span>}
      </Heading>
      <Answer to={query}>
        {({ commits, nextRevision, shown }) => !shown ? <Empty title="Nothing has changed yet">Each write to the inventory makes a revision.</Empty> : (
          <div class="columns master">
            <Panel title="Revisions">
              <ol class="timeline">
                {commits.map((commit) => (
                  <li key={commit.revision}>
                    <a class="item" href={linkWith({ show: commit.revision })} aria-current={commit.revision === shown.revision}>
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
            {show ? <Revealed key={show}><Revision commit={shown} /></Revealed> : <Revision commit={shown} />}
          </div>
        )}
      </Answer>
    </>
  );
}

function Revision({ commit }: { commit: Commit }) {
  const { revision, changes, moreChanges } = commit;
  return (
    <Panel
      title={`Revision ${revision}`} hint={`${timeOf(commit)} · ${count(changes.length + moreChanges, "object")}`}
      tools={<a class="button" href={linkTo("cluster", { revision })}>See the cluster as of this revision<Icon name="arrow" /></a>}
    >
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
