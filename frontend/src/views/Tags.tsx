/** A net that gives any number of tags: what it finds, misses and makes up. */
import type { ReactNode } from "react";
import { api } from "../api/client";
import { chance } from "../ui/format";
import { Frame, tried } from "./Frame";
import classes from "./tables.module.css";
import { useView } from "./useView";

const VERDICTS = ["found", "missed", "wrong"];

const Tag = ({ verdict, children }: { verdict: string; children: ReactNode }) => (
  <span className={classes.tag} data-verdict={verdict} title={verdict}>
    {children}
  </span>
);

export function Tags() {
  const [frame, view] = useView((at) => api.GET("/api/runs/{id}/views/tags", at));
  if (!view) return <Frame {...frame} />;
  const caption = (
    <>
      <span>
        {VERDICTS.map((verdict) => (
          <Tag key={verdict} verdict={verdict}>
            {verdict}
          </Tag>
        ))}
      </span>
      Each tag’s probability, for {tried(view)}.
    </>
  );
  return (
    <Frame {...frame} caption={caption}>
      <div className={classes.list} tabIndex={0} role="group" aria-label="Tags of each example">
        <table>
          <tbody>
            {view.tags.map((tags, i) => (
              <tr key={i}>
                <td>{i + 1}</td>
                <td className={classes.tags} width="100%">
                  {tags.map((tag) => (
                    <Tag
                      key={tag.name}
                      verdict={tag.given ? (tag.true ? "found" : "wrong") : "missed"}
                    >
                      {tag.name} {chance(tag.probability)}
                    </Tag>
                  ))}
                  {!tags.length && "None, and rightly so"}
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </Frame>
  );
}
