/** The pictures under the builder's cards. `NetPictures` fetches them, once for all columns. */
import { use, useLayoutEffect } from "react";
import { create } from "zustand";
import { api } from "../api/client";
import type { Wire } from "../api/types";
import { tally } from "./FeatureMaps";
import classes from "./LayerPictures.module.css";
import { Neurons } from "./Neurons";
import { Outputs } from "./Outputs";
import { spelled, usePassage } from "./passage";
import { Picture } from "./Picture";
import { indices } from "./pixels";
import { Bars } from "./Read";
import { openGates, usePicked } from "./store";
import {
  kindOf,
  OtherRunContext,
  useClasses,
  useOutline,
  useRecurrent,
  useSummaries,
  useTask,
} from "./subject";
import { useInside, useView } from "./useView";
import { Wires } from "./Wires";

interface Fetched {
  diagram?: Wire["Diagram"] | null;
  inside?: Wire["Inside"] | null;
  timeline?: Wire["Timeline"] | null;
}

/** By the id of another run, or "" for the playground. */
const useAllFetched = create<Record<string, Fetched | undefined>>(() => ({}));

const useOwner = () => use(OtherRunContext)?.run.id ?? "";

function useFetched(): Fetched {
  const owner = useOwner();
  return useAllFetched((all) => all[owner]) ?? {};
}

function useShared<Kind extends keyof Fetched>(kind: Kind, view: Fetched[Kind]): void {
  const owner = useOwner();
  useLayoutEffect(() => {
    useAllFetched.setState({ [owner]: { [kind]: view } });
    return () => useAllFetched.setState({ [owner]: undefined });
  }, [owner, kind, view]);
}

/** Lies over the whole net. */
export function NetPictures() {
  const kind = kindOf(useOutline());
  if (kind === "image") return <ImageNet />;
  if (kind === "sequence") return <SequenceNet />;
  return kind && <DenseNet />;
}

const KEYS = {
  points:
    "Each small square is a neuron, and shows what it answers at every position. Each line is a weight. Orange is positive and blue is negative.",
  table:
    "Each small square is a neuron, and its bars show what it answers to each kind of row. Each line is a weight: orange if positive, blue if negative.",
  image:
    "The small squares show a layer’s weights, or what its neurons make of the image on the left. Orange is positive and blue is negative.",
  sequence:
    "The small pictures show what each layer’s neurons make of one sequence, step by step. Orange is positive and blue is negative.",
};

/** What the pictures under the cards are. */
export function PictureKey() {
  const kind = kindOf(useOutline());
  return <p className={classes.key}>{kind && KEYS[kind]}</p>;
}

function SequenceNet() {
  const body = usePassage();
  const [{ ref }, timeline] = useView(
    (at) => api.POST("/api/runs/{id}/views/timeline", { ...at, body }),
    JSON.stringify(body),
  );
  useShared("timeline", timeline);
  return <div ref={ref} className={classes.overlay} />;
}

function DenseNet() {
  const [{ ref }, diagram] = useView((at) => api.GET("/api/runs/{id}/views/neurons", at));
  useShared("diagram", diagram);
  const shown = useFetched().diagram; // so that the wires come in step with the neurons that they join
  return (
    <div ref={ref} className={classes.overlay}>
      {shown && <Wires diagram={shown} />}
    </div>
  );
}

function ImageNet() {
  const [{ ref }, inside] = useInside(false);
  useShared("inside", inside);
  return <div ref={ref} className={classes.overlay} />;
}

/** `layers` are indices into the blueprint's layers, the output last; the input has none. */
export function LayerPictures({ layers }: { layers: number[] }) {
  const kind = kindOf(useOutline());
  const { diagram, inside, timeline } = useFetched();
  const [first, last] = [(layers[0] ?? -1) + 1, (layers.at(-1) ?? -1) + 1];
  // The column takes its room before the pictures come, so that they move nothing.
  const [summaries, task] = [useSummaries(), useTask()];
  const classifies = useClasses().length > 0 && task?.purpose === "predict" && !task.embeds;
  const isOutput = kind === "image" && classifies && last > 0 && last === summaries.length;
  const isAlone = summaries.slice(0, -1).every(({ parameters }) => !parameters);
  return (
    <div
      className={classes.column}
      data-kind={kind}
      data-input={!last || undefined}
      data-classes={isOutput ? (isAlone ? "weights" : "outputs") : undefined}
    >
      {inside && <Maps inside={inside} first={first} last={last} />}
      {timeline && <OverTime timeline={timeline} first={first} last={last} />}
      {diagram && <Neurons diagram={diagram} first={first} last={last} />}
    </div>
  );
}

/** For the layers that are numbered from `first` to `last`; the input is 0. */
function Maps({ inside, first, last }: { inside: Wire["Inside"]; first: number; last: number }) {
  const names = useClasses();
  const recurrent = useRecurrent(first, last);
  const isOutput = last === inside.layers.length && inside.predicted !== null;
  const weighted = parseInt(inside.first?.name ?? "");
  const weights = first <= weighted && weighted <= last ? inside.first : null;
  const layer = weights ?? inside.layers[last - 1];
  const open = (title: string) => ({
    type: "button" as const,
    className: classes.maps,
    "data-outputs": isOutput || undefined,
    title: `${title}. Open the feature maps`,
    onClick: () => usePicked.setState({ opened: weights || isOutput || !last ? "" : `${last}` }),
  });
  if (!last) {
    const label = names.length ? `labelled ${names[inside.truth ?? 0]}` : "an example";
    const name = inside.truth === null ? "your picture" : label;
    return (
      <button {...open("The image whose maps are shown")}>
        <Picture of={inside.image} />
        <small>{name}</small>
      </button>
    );
  }
  if (isOutput && !weights) {
    return (
      <button {...open("The output for each class")}>
        <Outputs inside={inside} />
      </button>
    );
  }
  if (!layer) return null;
  if (recurrent) return <ToGates layer={layer} />;
  return (
    <button {...open(`The ${layer.shows} of layer ${layer.name}`)}>
      <Tiles layer={layer} names={isOutput ? names : undefined} />
    </button>
  );
}

function Tiles({ layer, names }: { layer: Wire["LayerPictures"]; names?: string[] }) {
  return (
    <>
      <span className={classes.tiles} data-shows={layer.shows}>
        {indices(layer.pictures.count).map((i) => (
          <span key={i}>
            <Picture of={layer.pictures} index={i} />
            {names && <small>{names[i]}</small>}
          </span>
        ))}
      </span>
      <small>
        {names ? "weights, by class" : tally(layer)}
        {layer.shows === "steps" && ", time →"}
      </small>
    </>
  );
}

interface OverTimeProps {
  timeline: Wire["Timeline"];
  first: number;
  last: number;
}

/** What the layers numbered from `first` to `last` make of one sequence; the input is 0. */
function OverTime({ timeline: { layers, steps }, first, last }: OverTimeProps) {
  const [outline, recurrent, layer] = [useOutline(), useRecurrent(first, last), layers[last - 1]];
  if (layer && recurrent) return <ToGates layer={layer} />;
  return (
    <div className={classes.maps}>
      {layer && <Tiles layer={layer} />}
      {!last && steps.tokens && (
        <span className={classes.passage}>“{spelled(steps.tokens, outline)}”</span>
      )}
      {!last && steps.values && <Bars values={steps.values} />}
    </div>
  );
}

function ToGates({ layer }: { layer: Wire["LayerPictures"] }) {
  return (
    <button type="button" className={classes.maps} onClick={openGates}>
      <Tiles layer={layer} />
      <small className={classes.link}>Open the gates</small>
    </button>
  );
}
