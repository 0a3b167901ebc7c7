import { ChangeType, timestampDate, type Commit, type ObjectChange } from "@berthproject/client";

import { refText } from "../format";
import { Name } from "./basics";

export const verbs: Record<ChangeType, string> = {
  [ChangeType.UNSPECIFIED]: "Changed",
  [ChangeType.CREATED]: "Created",
  [ChangeType.UPDATED]: "Updated",
  [ChangeType.DELETED]: "Deleted",
};

export const timeOf = ({ time }: Commit) => (time ? timestampDate(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" }) : "");

/** What happened to one object, field by field. */
export function ObjectDiff({ change: { ref, type, actor, fields } }: { change: ObjectChange }) {
  return (
    <div class="change">
      <div class="row">
        <span class={`tag verb ${type === ChangeType.DELETED ? "bad" : type === ChangeType.CREATED ? "good" : ""}`}>{verbs[type]}</span>
        <Name of={refText(ref)} />
        {actor && <span class="muted actor">by {actor}</span>}
      </div>
      {fields.map(({ path, before, after }) => (
        <div class="diff">
          <div class="muted">{path}</div>
          {before && <del>{before}</del>}
          {after && <ins>{after}</ins>}
        </div>
      ))}
    </div>
  );
}
