/** Siamese nets: the embedding as a map, the distances of pairs, and the hardest triplets. */
import { useState } from "react";
import { api } from "../api/client";
import type { Wire } from "../api/types";
import { classColour, css, NEGATIVE, POSITIVE } from "../theme/colours";
import { brief, chance, count } from "../ui/format";
import { Frame } from "./Frame";
import { fitted, layOut, type Point } from "./layout";
import { Picture } from "./Picture";
import { type Line, LineKey, Lines } from "./Plot";
import classes from "./siamese.module.css";
import { useOutline, useShownSpec } from "./subject";
import { useView } from "./useView";

function Accuracy() {
  const [{ ref }, view] = useView((at) => api.GET("/api/runs/{id}/views/one-shot", at));
  return (
    <span ref={ref} className={classes.accuracy}>
      {view && (
        <>
          {view.ways}-way one-shot: <b>{chance(view.accuracy)}</b>. Raw pixels:{" "}
          <b>{chance(view.raw_pixels)}</b>, on the same {count(view.trials)} trials.
        </>
      )}
    </span>
  );
}

export function EmbeddingMap() {
  const [frame, view] = useView((at) => api.GET("/api/runs/{id}/views/embedding", at));
  const unseen = !!useOutline()?.validation_examples;
  const [laid, setLaid] = useState<{ view: Wire["EmbeddingMap"]; points: Point[] }>();
  if (view && view !== laid?.view) setLaid({ view, points: layOut(view.distances, laid?.points) });
  const identities = [...new Set(view?.identities)];
  const about = `${identities.length} ${unseen ? "unseen" : "training"} identities, a colour each. Near means alike.`;
  const caption = view && (
    <>
      {about} {unseen && <Accuracy />}
    </>
  );
  return (
    <Frame {...frame} caption={caption}>
      {view && laid && (
        <div className={classes.map} role="img" aria-label={`Map of the embedding. ${about}`}>
          {fitted(laid.points).map(([x, y], i) => {
            const color = css(classColour(identities.indexOf(view.identities[i] ?? 0)));
            return (
              <div key={i} style={{ left: `${100 * x}%`, top: `${100 * y}%`, color }}>
                <Picture of={view.pictures} index={i} smooth />
              </div>
            );
          })}
        </div>
      )}
    </Frame>
  );
}

export function Distances() {
  const [frame, view] = useView((at) => api.GET("/api/runs/{id}/views/pairs", at));
  const triplet = useShownSpec().loss.type === "triplet";
  if (!view) return <Frame {...frame} />;
  const { edges, threshold } = view;
  const bars = (name: string, colour: string, counts: number[]): Line => {
    const total = counts.reduce((a, b) => a + b, 0);
    const height = (bin: number) => (100 * (counts[bin] ?? 0)) / total;
    const points = edges.flatMap((edge, i): Point[] => [
      [edge, height(i - 1)],
      [edge, height(i)],
    ]);
    return { name, colour, points, filled: true };
  };
  const both = [
    bars("same", css(POSITIVE), view.same),
    bars("different", css(NEGATIVE), view.different),
  ];
  const top = 1.15 * Math.max(...both.flatMap(({ points }) => points.map(([, y]) => y)));
  const cut: Line = {
    name: `${triplet ? "best threshold" : "threshold"} ${brief(threshold)}`,
    colour: "var(--mantine-color-text)",
    points: [0, top].map((y) => [threshold, y]),
    dashed: true,
  };
  const about = `It accepts ${chance(view.same_accepted)} of same pairs, and rejects ${chance(view.different_rejected)} of different ones.`;
  const caption = (
    <>
      <LineKey lines={[...both, cut]} /> {about}
    </>
  );
  return (
    <Frame {...frame} caption={caption}>
      <Lines
        lines={[...both, cut]}
        across={[edges[0] ?? 0, edges.at(-1) ?? 1]}
        up={[0, top]}
        names={[triplet ? "squared distance" : "distance, −z", "% of pairs"]}
        label={about}
      />
    </Frame>
  );
}

export function Hardest() {
  const [frame, view] = useView((at) => api.GET("/api/runs/{id}/views/triplets", at));
  const caption =
    "An anchor, its farthest match and the nearest stranger, with their distances. Red: the stranger is nearer.";
  return (
    <Frame {...frame} caption={view && caption}>
      {view && (
        <div className={classes.triplets} tabIndex={0} role="group" aria-label="Hardest triplets">
          {view.distances.map(([match = 0, stranger = 0], i) => (
            <div key={i}>
              {["anchor", brief(match), brief(stranger)].map((note, role) => (
                <div key={role} data-wrong={(role === 2 && stranger <= match) || undefined}>
                  <Picture of={view.pictures} index={3 * i + role} smooth />
                  {note}
                </div>
              ))}
            </div>
          ))}
        </div>
      )}
    </Frame>
  );
}
